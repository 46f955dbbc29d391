"""The paired effects of one challenger on one measure: at each setting, and pooled over settings.

Every figure and every claim about a pair of algorithms is a row of these tables.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmexp.base.arrays import Floats
from kmexp.experiments.analysis.estimates import Estimates, Groups, PairedValues, mean_by
from kmexp.experiments.analysis.summary import own_parameters, swept, swept_data
from kmexp.methods.scores import Measure

FIGURES = ["effect", "low", "high", "pairs", "not_converged", "trend", "trend_low", "trend_high"]
FIGURES += ["outcome", "within_5_percent", "failed", "more_repeats"]

_ROUNDING = 1e-9  # two routes to one clustering differ in their last digits
_ROOM_FOR_LUCK = 0.8  # an interval that is expected just to clear a tie does so only half of the time
_FIRST_GUESS = 30  # repeats to ask for where one repeat gives nothing to go by

Grouping = tuple[str, ...]  # the settings that rows are told apart by; they are pooled over the others


class EffectOutcome(StrEnum):
    LOWER = "lower"
    HIGHER = "higher"
    SAME = "same"  # the whole interval lies within 5% of a tie
    OPEN = "open"  # too few repeats to know
    MIXED = "mixed"  # an average over opposite effects, which claims nothing


CLEAR = (EffectOutcome.LOWER, EffectOutcome.HIGHER)


@dataclass(frozen=True)
class _Intervals:
    estimates: Estimates
    low: Floats
    high: Floats

    @staticmethod
    def of(estimates: Estimates, claims: int) -> "_Intervals":
        half_widths = estimates.half_widths(claims)
        return _Intervals(estimates, estimates.values - half_widths, estimates.values + half_widths)

    @property
    def signs(self) -> NDArray[np.int64]:
        return (self.low > _ROUNDING).astype(np.int64) - (self.high < -_ROUNDING)


class Effects:
    """`repeats` is how many were run, and `findings` how many such tables share the risk of a false claim."""

    def __init__(self, pairs: pd.DataFrame, measure: Measure, repeats: int, findings: int) -> None:
        self.paired = PairedValues.of(pairs, measure)
        self._repeats = repeats
        varied = swept(pairs)
        # An average over different data, or over an algorithm's own parameter, would mean nothing.
        self.never_pooled: Grouping = (*swept_data(pairs), *own_parameters(pairs))
        self.poolable = [name for name in varied if name not in self.never_pooled]
        self.groups = {by: self.paired.groups(by) for by in self._groupings()}
        self.claims = findings * self._count_claims()
        self._means = {by: _Intervals.of(self.paired.means(groups), self.claims) for by, groups in self.groups.items()}

    def _groupings(self) -> list[Grouping]:
        """From coarse to fine: pooled over everything, by each setting, by all but the size, and by all."""
        settings = list(dict.fromkeys(["n_rows", *self.poolable]))
        choices = [[], *([name] for name in settings), settings[1:], settings]
        return list(dict.fromkeys((*self.never_pooled, *names) for names in choices))

    def _has_trend(self, by: Grouping) -> bool:
        return "n_rows" in self.poolable and "n_rows" not in by

    def _count_claims(self) -> int:
        """Groupings that part the settings alike make the same claims, which count once."""
        distinct = {pd.factorize(groups)[0].tobytes(): by for by, groups in self.groups.items()}
        return sum(int(self.groups[by].max() + 1) * (1 + self._has_trend(by)) for by in distinct.values())

    @cached_property
    def tables(self) -> dict[Grouping, pd.DataFrame]:
        """Beside the figures, `trend_sign` is that of a clear trend, and `uneven` marks a row whose settings differ."""
        return {by: self._table(by) for by in self.groups}

    def _table(self, by: Grouping) -> pd.DataFrame:
        groups, means = self.groups[by], self._means[by]
        margins = self.paired.margins(groups)
        close = (-margins <= means.low) & (means.high <= margins)
        mixed, uneven = self._what_pooling_hides(by)
        columns = dict(zip(("effect", "low", "high"), self._in_units(means), strict=True))
        columns |= {str(name): np.bincount(groups, counts).astype(int) for name, counts in self.paired.counts.items()}
        trend_signs = np.zeros(len(margins), np.int64)
        if self._has_trend(by):
            trends = _Intervals.of(self.paired.trends(groups), self.claims)
            columns |= dict(zip(("trend", "trend_low", "trend_high"), self._in_units(trends), strict=True))
            trend_signs = trends.signs
            mixed |= (trend_signs != 0) & self._ends_are_opposite(groups)
        outcomes = np.select(
            [mixed, means.signs < 0, means.signs > 0, close],
            [EffectOutcome.MIXED, EffectOutcome.LOWER, EffectOutcome.HIGHER, EffectOutcome.SAME],
            EffectOutcome.OPEN,
        )
        more_repeats = np.where(
            outcomes == EffectOutcome.OPEN, self._repeats_to_settle(means.estimates, margins), np.nan
        )
        columns |= {"outcome": outcomes, "within_5_percent": close, "more_repeats": more_repeats}
        columns |= {"trend_sign": trend_signs, "uneven": uneven | mixed | (trend_signs != 0)}
        settings = self.paired.settings[list(by)].iloc[np.unique(groups, return_index=True)[1]]
        return pd.concat([settings.reset_index(drop=True), pd.DataFrame(columns)], axis=1)

    def _in_units(self, intervals: _Intervals) -> Floats:
        figures = np.array([intervals.estimates.values, intervals.low, intervals.high])
        return np.exp(figures.clip(max=700)) if self.paired.measure.ratio else figures

    def _what_pooling_hides(self, by: Grouping) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which rows hold clearly opposite effects, and which hold an effect that is clearly not their own."""
        groups, own = self.groups[by], self._means[by]
        lower, higher, uneven = own.signs < 0, own.signs > 0, np.zeros(len(own.low), bool)
        for finer in (other for other in self.groups if set(by) < set(other)):
            parts, of_setting = self._means[finer], self.groups[finer]
            signs, pooled = parts.signs[of_setting], own.estimates.values[groups]
            lower[groups[signs < 0]] = True
            higher[groups[signs > 0]] = True
            apart = (pooled < parts.low[of_setting]) | (pooled > parts.high[of_setting])
            uneven[groups[apart | ((signs != 0) & (own.signs[groups] == 0))]] = True
        return lower & higher, uneven

    def _ends_are_opposite(self, groups: Groups) -> NDArray[np.bool_]:
        """Whether each group's effects at its smallest and its largest size lie on two sides of a tie."""
        sizes = self.paired.settings["n_rows"]
        small, large = (
            mean_by(groups, self.paired.setting_means * (sizes == sizes.groupby(groups).transform(end)).to_numpy())
            for end in ("min", "max")
        )
        return small * large < 0

    def _repeats_to_settle(self, estimates: Estimates, margins: Floats) -> Floats:
        """About how many more would show the effect to be clear, or else to lie within 5%, if it stays as it is."""
        sizes = np.abs(estimates.values)
        wanted = _ROOM_FOR_LUCK * np.maximum(sizes, margins - sizes)
        more = np.maximum(self._repeats * (estimates.growth_for(wanted, self.claims) - 1), 10)
        more = np.where(estimates.freedom > 0, more, _FIRST_GUESS)
        step = 10 ** np.maximum(np.floor(np.log10(more)) - 1, 1)
        rounded: Floats = np.ceil(more / step) * step
        return rounded

    @property
    def at_each_setting(self) -> pd.DataFrame:
        """Laid out like a table of fits: every setting, and then `repeat`, which is empty."""
        by = max(self.tables, key=len)
        figures = self.tables[by].drop(columns=list(by)).iloc[self.groups[by]].reset_index(drop=True)
        return self.paired.settings.assign(repeat=None).join(figures)

    def along(self, x: str, fixed: Mapping[str, Any]) -> pd.DataFrame:
        """A row for each value of a setting. What is never pooled is at its `fixed` value, or else at its first."""
        if x not in self.paired.settings:
            return pd.DataFrame()
        by = (*self.never_pooled, x) if x in self.poolable else self.never_pooled
        rows = self.tables[by]
        if x not in by:  # it does not vary, or only follows from the data
            rows = rows.assign(**{x: self.paired.settings[x].groupby(self.groups[by]).first()})
        for name in self.never_pooled:
            if name != x and len(rows):
                rows = rows[rows[name] == fixed.get(name, rows[name].iloc[0])]
        return rows

    def settings_in(self, by: Grouping, rows: Sequence[int]) -> pd.DataFrame:
        """The settings that these rows of a table stand for."""
        return self.paired.settings[np.isin(self.groups[by], rows)]
