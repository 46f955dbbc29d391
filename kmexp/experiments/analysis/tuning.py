"""An algorithm's own parameter is never averaged over. Its best value is chosen on half of the repeats, and judged on
the other half, so that the choice cannot flatter it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from kmexp.experiments.analysis.estimates import Cells
from kmexp.experiments.analysis.pairs import Matchup, paired
from kmexp.experiments.analysis.summary import measured, own_parameters, select
from kmexp.methods.scores import MEASURES


@dataclass(frozen=True)
class Tuned:
    fits: pd.DataFrame  # those to judge
    chosen: dict[str, Any]


def quality_measure(fits: pd.DataFrame) -> str | None:
    """What says whether one clustering is better than another."""
    return next((name for name in ("adjusted_rand", "silhouette") if name in measured(fits)), None)


def at_best(fits: pd.DataFrame, matchup: Matchup, measure: str) -> Tuned:
    fits = fits[fits["algorithm"].isin([matchup.challenger, matchup.baseline])]
    if not own_parameters(fits):
        return Tuned(fits, {})
    # Not odd and even repeats, since those differ in which algorithm goes first.
    repeats = sorted(fits["repeat"].unique())
    early = fits["repeat"].isin(repeats[: max(1, len(repeats) // 2)])
    chosen: dict[str, Any] = {}
    for side in (matchup, Matchup(matchup.baseline, matchup.challenger)):
        names = [name for name in own_parameters(fits[fits["algorithm"] == side.challenger]) if name not in chosen]
        if names:
            chosen |= _best(select(fits[early], chosen), side, measure, names)
    return Tuned(select(fits[~early] if len(repeats) > 1 else fits, chosen), chosen)


def _best(fits: pd.DataFrame, matchup: Matchup, measure: str, names: list[str]) -> dict[str, Any]:
    """A saving counts only from values whose clusters are not clearly worse, if there are any."""
    ranking = _by_value(fits, matchup, measure, names)
    if ranking.empty:
        first = fits.loc[fits["algorithm"] == matchup.challenger, names].iloc[0]
        return {name: first[name] for name in names}
    quality = quality_measure(fits)
    if MEASURES[measure].saving and quality:
        clusters = _by_value(fits, matchup, quality, names)
        sound = ranking.merge(clusters.loc[clusters["sign"] >= 0, names])
        ranking = ranking if sound.empty else sound
    best = ranking.sort_values("middle", ascending=MEASURES[measure].better == "lower", kind="stable")
    return {name: best[name].iloc[0] for name in names}


def _by_value(fits: pd.DataFrame, matchup: Matchup, measure: str, names: list[str]) -> pd.DataFrame:
    pairs = paired(fits, matchup, measure)
    if pairs.empty:
        return fits[names].head(0).assign(middle=0.0, sign=0)
    cells = Cells.of(pairs)
    intervals = cells.means(names).intervals()
    values = cells.settings[names].drop_duplicates().sort_values(names)
    return values.assign(middle=[one.middle for one in intervals], sign=[one.sign for one in intervals])
