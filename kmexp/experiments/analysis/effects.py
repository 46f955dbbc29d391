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
from kmexp.experiments.analysis.estimates import Estimates, Groups, PairedValues, first_rows, mean_by
from kmexp.experiments.analysis.summary import own_parameters, swept, swept_data
from kmexp.methods.scores import Measure

FIGURES = [
    "effect",
    "low",
    "high",
    "pairs",
    "not_converged",
    "trend",
    "trend_low",
    "trend_high",
    "outcome",
    "within_5_percent",
    "failed",
    "more_repeats",
]

_ROUNDING = 1e-9  # two routes to one clustering differ in their last digits
_ROOM_FOR_LUCK = 0.8  # an interval that is expected just to clear a tie does so only half of the time
_LARGEST_EXPONENT = 700  # whose exponential is still a finite number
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

    @cached_property
    def signs(self) -> NDArray[np.int64]:
        """1 for an interval above a tie, −1 for one below, and 0 for one that holds it."""
        return (self.low > _ROUNDING).astype(np.int64) - (self.high < -_ROUNDING)


class Effects:
    """`repeats` is how many were run, and `findings` how many such tables share the risk of a false claim."""

    def __init__(self, pairs: pd.DataFrame, measure: Measure, repeats: int, findings: int) -> None:
        self.paired = PairedValues.of(pairs, measure)
        self._repeats = repeats
        # An average over different data, or over an algorithm's own parameter, would mean nothing.
        self.never_pooled: Grouping = (*swept_data(pairs), *own_parameters(pairs))
        self.poolable = [name for name in swept(pairs) if name not in self.never_pooled]
        self.groups = {by: self.paired.groups(by) for by in self._groupings()}
        self.claims = findings * self._count_claims()
        self._means: dict[Grouping, _Intervals] = {}
        for by, groups in self.groups.items():
            self._means[by] = _Intervals.of(self.paired.means(groups), self.claims)

    def _groupings(self) -> list[Grouping]:
        """From coarse to fine: pooled over everything, by each setting, by all but the size, and by all."""
        all_but_size = [name for name in self.poolable if name != "n_rows"]
        settings = ["n_rows", *all_but_size]
        one_at_a_time = [[name] for name in settings]
        choices = [[], *one_at_a_time, all_but_size, settings]
        return list(dict.fromkeys((*self.never_pooled, *names) for names in choices))

    def _has_trend(self, by: Grouping) -> bool:
        return "n_rows" in self.poolable and "n_rows" not in by

    def _count_claims(self) -> int:
        """Groupings that split the settings alike make the same claims, which count once."""
        claims_by_split = {}
        for by, groups in self.groups.items():
            split = pd.factorize(groups)[0].tobytes()
            claims_per_row = 2 if self._has_trend(by) else 1
            claims_by_split[split] = int(groups.max() + 1) * claims_per_row
        return sum(claims_by_split.values())

    @cached_property
    def tables(self) -> dict[Grouping, pd.DataFrame]:
        """Beside the figures, `trend_sign` is that of a clear trend, and `uneven` marks a row whose settings differ."""
        return {by: self._table(by) for by in self.groups}

    def _table(self, by: Grouping) -> pd.DataFrame:
        groups = self.groups[by]
        means = self._means[by]
        margins = self.paired.margins(groups)
        is_close = (-margins <= means.low) & (means.high <= margins)
        is_mixed, is_uneven = self._what_pooling_hides(by)

        columns: dict[str, Any] = {}
        columns["effect"], columns["low"], columns["high"] = self._in_units(means)
        for name, counts in self.paired.counts.items():
            columns[name] = np.bincount(groups, counts).astype(int)

        trend_signs = np.zeros(len(margins), np.int64)
        if self._has_trend(by):
            trends = _Intervals.of(self.paired.trends(groups), self.claims)
            columns["trend"], columns["trend_low"], columns["trend_high"] = self._in_units(trends)
            trend_signs = trends.signs
            is_mixed |= (trend_signs != 0) & self._ends_are_opposite(groups)

        outcomes = np.select(
            [is_mixed, means.signs < 0, means.signs > 0, is_close],
            [EffectOutcome.MIXED, EffectOutcome.LOWER, EffectOutcome.HIGHER, EffectOutcome.SAME],
            EffectOutcome.OPEN,
        )
        more_repeats = self._repeats_to_settle(means.estimates, margins)
        columns["outcome"] = outcomes
        columns["within_5_percent"] = is_close
        columns["more_repeats"] = np.where(outcomes == EffectOutcome.OPEN, more_repeats, np.nan)
        columns["trend_sign"] = trend_signs
        columns["uneven"] = is_uneven | is_mixed | (trend_signs != 0)

        first_of_group = first_rows(groups)
        settings = {name: self.paired.settings[name].array[first_of_group] for name in by}
        return pd.DataFrame(settings | columns)

    def _in_units(self, intervals: _Intervals) -> Floats:
        """Three rows: the estimates, and the low and the high ends of their intervals."""
        figures = np.array([intervals.estimates.values, intervals.low, intervals.high])
        return np.exp(figures.clip(max=_LARGEST_EXPONENT)) if self.paired.measure.ratio else figures

    def _what_pooling_hides(self, by: Grouping) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which rows hold clearly opposite effects, and which hold an effect that is clearly not their own."""
        groups = self.groups[by]
        own = self._means[by]
        holds_lower = own.signs < 0
        holds_higher = own.signs > 0
        is_uneven = np.zeros(len(own.low), bool)
        # From here on, each array has an entry for each setting.
        pooled_effect = own.estimates.values[groups]
        pooled_is_unclear = own.signs[groups] == 0
        for finer, finer_groups in self.groups.items():
            if not set(by) < set(finer):
                continue
            parts = self._means[finer]
            signs = parts.signs[finer_groups]
            holds_lower[groups[signs < 0]] = True
            holds_higher[groups[signs > 0]] = True
            is_outside = (pooled_effect < parts.low[finer_groups]) | (pooled_effect > parts.high[finer_groups])
            only_part_is_clear = (signs != 0) & pooled_is_unclear
            is_uneven[groups[is_outside | only_part_is_clear]] = True
        return holds_lower & holds_higher, is_uneven

    def _ends_are_opposite(self, groups: Groups) -> NDArray[np.bool_]:
        """Whether each group's effects at its smallest and its largest size lie on two sides of a tie."""
        sizes = self.paired.settings["n_rows"]
        is_smallest = sizes == sizes.groupby(groups).transform("min")
        is_largest = sizes == sizes.groupby(groups).transform("max")
        at_smallest = mean_by(groups, self.paired.setting_means * is_smallest.to_numpy())
        at_largest = mean_by(groups, self.paired.setting_means * is_largest.to_numpy())
        return at_smallest * at_largest < 0

    def _repeats_to_settle(self, estimates: Estimates, margins: Floats) -> Floats:
        """About how many more would show the effect to be clear, or else to lie within 5%, if it stays as it is."""
        sizes = np.abs(estimates.values)
        wanted_half_widths = _ROOM_FOR_LUCK * np.maximum(sizes, margins - sizes)
        growth = estimates.growth_for(wanted_half_widths, self.claims)
        more = np.maximum(self._repeats * (growth - 1), 10)
        more = np.where(estimates.degrees_of_freedom > 0, more, _FIRST_GUESS)
        # Rounded up to two significant digits, and to whole tens.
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
