"""Paired effects as tables. A ratio is a geometric mean, and a difference an ordinary one."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd

from kmexp.experiments.analysis.estimates import Cells, Interval
from kmexp.experiments.analysis.pairs import matchups, paired
from kmexp.experiments.analysis.patterns import claims_of
from kmexp.experiments.analysis.summary import measured, own_parameters, swept
from kmexp.methods.scores import MEASURES

_FIGURES = ["effect", "low", "high", "pairs", "not_converged", "trend", "trend_low", "trend_high"]


def effects_by(pairs: pd.DataFrame, measure: str, by: Sequence[str]) -> pd.DataFrame:
    """A row for each value of `by`. `sign` is 0 where the interval includes no effect, or where there is none."""
    return _effects(Cells.of(pairs), measure, by)


def effects_table(fits: pd.DataFrame, baseline: str = "") -> pd.DataFrame:
    """Every challenger and measure: at each setting, and pooled over settings, but never over an own parameter."""
    settings = list(dict.fromkeys(["n_rows", *swept(fits)]))
    tables = []
    for matchup in matchups(fits, baseline):
        for measure in measured(fits):
            pairs = paired(fits, matchup, measure)
            if pairs.empty:
                continue
            cells, own = Cells.of(pairs), own_parameters(pairs)
            for by in _groupings([name for name in settings if name in pairs and name not in own]):
                table = _effects(cells, measure, [*own, *by], with_trend="n_rows" not in by)
                tables.append(table.assign(challenger=matchup.challenger, baseline=matchup.baseline, measure=measure))
    columns = ["challenger", "baseline", "measure", *settings, *_FIGURES]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    whole = [name for name in settings if pd.api.types.is_integer_dtype(fits[name])]
    return table.reindex(columns=columns).astype(dict.fromkeys(whole, "Int64"))


def _groupings(settings: list[str]) -> list[tuple[str, ...]]:
    """Pooled over everything, by each setting, by all but the size, and by all of them."""
    singles = [(name,) for name in settings]
    return list(dict.fromkeys([(), *singles, tuple(name for name in settings if name != "n_rows"), tuple(settings)]))


def _effects(cells: Cells, measure: str, by: Sequence[str], with_trend: bool = False) -> pd.DataFrame:
    groups = cells.groups(by)
    count = groups.max() + 1
    claims = count if count > 1 else claims_of(cells)  # a lone effect is the verdict's, with the same interval
    intervals = cells.means(by).intervals(claims)
    table = cells.settings[list(by)].iloc[np.unique(groups, return_index=True)[1]].reset_index(drop=True)
    table[["effect", "low", "high"]] = _in_units(intervals, measure)
    table["pairs"] = np.bincount(groups, cells.counts).astype(int)
    table["not_converged"] = np.bincount(groups, cells.stopped.sum(axis=1)).astype(int)
    table["sign"] = [interval.sign for interval in intervals]
    if with_trend and "n_rows" in cells.varied:
        trends = [_trend(cells.only(groups == group), claims) for group in range(count)]
        table[["trend", "trend_low", "trend_high"]] = _in_units(trends, measure)
    return table


def _trend(cells: Cells, claims: int) -> Interval:
    weights = cells.trend_weights()
    return Interval(np.nan, np.nan, np.nan) if weights is None else cells.weighted(weights).intervals(claims)[0]


def _in_units(intervals: list[Interval], measure: str) -> pd.DataFrame:
    figures = np.array([astuple(interval) for interval in intervals])
    return pd.DataFrame(np.exp(figures) if MEASURES[measure].ratio else figures)
