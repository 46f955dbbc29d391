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
    early, late = _halves(fits)
    chosen: dict[str, Any] = {}
    for side in (matchup, Matchup(matchup.baseline, matchup.challenger)):
        names = [name for name in own_parameters(fits[fits["algorithm"] == side.challenger]) if name not in chosen]
        if names:
            chosen |= _best(select(early, chosen), side, measure, names)
    return Tuned(select(late, chosen), chosen)


def each_at_its_best(fits: pd.DataFrame, measure: str, baseline: str) -> pd.DataFrame:
    """The fits to judge, for all algorithms at once."""
    if not own_parameters(fits):
        return fits
    early, late = _halves(fits)
    everyone = list(fits["algorithm"].unique())
    for name in everyone:
        names = own_parameters(fits[fits["algorithm"] == name])
        rival = next((other for other in (baseline, *everyone) if other != name), name)
        if names:
            late = select(late, _best(early, Matchup(name, rival), measure, names))
    return late


def _halves(fits: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Not odd and even repeats, since those differ in which algorithm goes first."""
    repeats = sorted(fits["repeat"].unique())
    if len(repeats) < 2:
        return fits, fits
    early = fits["repeat"].isin(repeats[: len(repeats) // 2])
    return fits[early], fits[~early]


def _best(fits: pd.DataFrame, matchup: Matchup, measure: str, names: list[str]) -> dict[str, Any]:
    """A saving counts only from values whose clusters are not clearly worse, if there are any."""
    ranking = _by_value(fits, matchup, measure, names)
    if ranking.empty:
        first = fits.loc[fits["algorithm"] == matchup.challenger, names].iloc[0]
        return {name: first[name] for name in names}
    quality = quality_measure(fits)
    if MEASURES[measure].saving and quality:
        clusters = _by_value(fits, matchup, quality, names)
        sound = ranking.merge(clusters.loc[~clusters["worse"], names])
        ranking = ranking if sound.empty else sound
    best = ranking.sort_values("middle", ascending=MEASURES[measure].better == "lower", kind="stable")
    return {name: best[name].iloc[0] for name in names}


def _by_value(fits: pd.DataFrame, matchup: Matchup, measure: str, names: list[str]) -> pd.DataFrame:
    pairs = paired(fits, matchup, measure)
    if pairs.empty:
        return fits[names].head(0).assign(middle=0.0, worse=False)
    cells = Cells.of(pairs)
    intervals = cells.means(names).intervals()
    values = cells.settings[names].drop_duplicates().sort_values(names)
    worse = [one.sign < 0 and not cells.is_close(one, MEASURES[measure].ratio) for one in intervals]
    return values.assign(middle=[one.middle for one in intervals], worse=worse)
