"""Means and trends of paired values, with their intervals. The repeat is the unit of evidence.

Every estimate is a weighted sum of the settings' own means. So a setting counts the same however many of its fits are
still to come. Its variance comes from how the repeats differ, which allows for the settings of one repeat sharing their
rows. With no fit missing, this is the paired t interval.

The t interval knows only of what it has seen. In k-means most pairs often tie, and a rare bad optimum differs by a lot.
If n pairs all tie, about 3 runs in n may still be such, so the interval is widened by what those would add.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtrit

from kmexp.base.arrays import Floats
from kmexp.experiments.analysis.summary import settings_of
from kmexp.methods.scores import Measure

SIGNIFICANCE_LEVEL = 0.05  # that any of the claims made at once is false
EQUIVALENCE_MARGIN = 0.05  # within which two figures count as the same

# How far from the usual run a rare one is taken to lie, unless a farther one has been seen.
_RARE_RATIO = 1.5
_RARE_SHARE_OF_SCORE = 0.5
_TIE = 0.1  # of that distance

Groups = NDArray[np.int64]  # a number for each setting, from 0


@dataclass(frozen=True)
class Estimates:
    """One entry for each group of settings, on the scale of the paired values."""

    values: Floats
    errors: Floats  # standard errors
    degrees_of_freedom: Floats  # 0 where there is one repeat, which gives no interval
    unseen: Floats  # how far one more rare run would move the estimate

    def half_widths(self, claims: int) -> Floats:
        """Of the 95% intervals, widened for the number of claims that are made at once (Bonferroni)."""
        seen = stdtrit(self.degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2 / claims) * self.errors
        widths: Floats = np.hypot(seen, _rare_runs(claims) * self.unseen)
        return widths

    def growth_for(self, half_widths: Floats, claims: int) -> Floats:
        """By what factor the repeats must grow to give such intervals.

        The seen part of a squared half-width falls as 1/n and the unseen part as 1/n², so this solves a quadratic.
        """
        seen = (ndtri(1 - SIGNIFICANCE_LEVEL / 2 / claims) * self.errors / half_widths) ** 2
        unseen = (_rare_runs(claims) * self.unseen / half_widths) ** 2
        growth: Floats = (seen + np.sqrt(seen**2 + 4 * unseen)) / 2
        return growth


def _rare_runs(claims: int) -> float:
    """The most runs of a kind that can be expected in a sample that shows none: 3, for a single claim."""
    return float(np.log(claims / SIGNIFICANCE_LEVEL))


@dataclass(frozen=True)
class PairedValues:
    """Paired values, with a row for each setting and a column for each repeat. NaN marks a missing pair."""

    measure: Measure
    settings: pd.DataFrame
    values: Floats
    baseline_means: Floats  # at each setting
    counts: dict[str, NDArray[np.int64]]  # at each setting: its `pairs`, and those that are `not_converged` or `failed`

    @staticmethod
    def of(pairs: pd.DataFrame, measure: Measure) -> "PairedValues":
        names = settings_of(pairs)
        rows = pairs.groupby(names, dropna=False).ngroup().to_numpy()
        columns = pd.factorize(pairs["repeat"], sort=True)[0]
        values = np.full((rows.max() + 1, columns.max() + 1), np.nan)
        values[rows, columns] = pairs["value"]
        counts = {"pairs": np.bincount(rows)}
        for name in ("not_converged", "failed"):
            counts[name] = np.bincount(rows, pairs[name]).astype(int)
        settings = pairs[names].iloc[first_rows(rows)].reset_index(drop=True)
        baseline_means = np.bincount(rows, pairs["reference"]) / np.bincount(rows)
        return PairedValues(measure, settings, values, baseline_means, counts)

    def groups(self, by: Sequence[str]) -> Groups:
        """Each setting's group, numbered in sorted order."""
        if not by:
            return np.zeros(len(self.settings), np.int64)
        return np.asarray(self.settings.groupby(list(by), dropna=False).ngroup(), np.int64)

    @cached_property
    def setting_means(self) -> Floats:
        means: Floats = np.nanmean(self.values, axis=1)
        return means

    def means(self, groups: Groups) -> Estimates:
        return self._weighted(1 / np.bincount(groups)[groups], groups)

    def trends(self, groups: Groups) -> Estimates:
        """The change for each tenfold rise in rows, with the other settings held still. NaN without two sizes."""
        sizes = np.log10(self.settings["n_rows"].to_numpy(float))
        others = self.groups([name for name in self.settings.columns if name != "n_rows"])
        centred = (sizes - mean_by(others, sizes)[others]).round(12)
        # A least-squares slope is a weighted sum too.
        with np.errstate(invalid="ignore"):
            return self._weighted(centred / np.bincount(groups, centred**2)[groups], groups)

    def margins(self, groups: Groups) -> Floats:
        """How close to no effect counts as the same."""
        if self.measure.ratio:
            return np.full(groups.max() + 1, np.log1p(EQUIVALENCE_MARGIN))
        return EQUIVALENCE_MARGIN * mean_by(groups, self._score_sizes)

    @property
    def _score_sizes(self) -> Floats:
        sizes = np.maximum(np.abs(self.baseline_means), self.measure.scale)
        return np.where(sizes > 0, sizes, 1.0)

    @cached_property
    def _unseen(self) -> Floats:
        """How far one rare run would move each setting's mean, in so far as its pairs tie."""
        pairs = self.counts["pairs"]
        distances = np.abs(self.values - np.nanmedian(self.values, axis=1, keepdims=True))
        assumed = np.log(_RARE_RATIO) if self.measure.ratio else _RARE_SHARE_OF_SCORE * self._score_sizes
        rare_distance = np.maximum(assumed, np.nanmax(distances, axis=1))
        if self.measure.whole and not self.measure.ratio:
            rare_distance = np.maximum(rare_distance, 1)
        share_tied = (distances <= _TIE * rare_distance[:, None]).sum(axis=1) / pairs
        unseen: Floats = share_tied * rare_distance / pairs
        return unseen

    def _weighted(self, weights: Floats, groups: Groups) -> Estimates:
        """For each group, the sum of its settings' means with these weights."""
        matrix = csr_array((weights, (groups, np.arange(len(weights)))))
        pairs = self.counts["pairs"]
        deviations = np.nan_to_num(self.values - self.setting_means[:, None])
        influences = deviations / np.sqrt(pairs * (pairs - 1).clip(1))[:, None]

        # A setting with one pair shows no spread of its own, and borrows that of the others.
        has_one_pair = pairs == 1
        pooled_freedom = max(1, (pairs - 1).sum())
        borrowed = has_one_pair * weights**2 * (deviations**2).sum() / pooled_freedom
        variances = ((matrix @ influences) ** 2).sum(axis=1) + np.bincount(groups, borrowed)

        # Welch and Satterthwaite's degrees of freedom, which fall when one setting has few pairs.
        shares = weights**2 * (influences**2).sum(axis=1) + borrowed
        own_freedom = np.where(has_one_pair, pooled_freedom, pairs - 1)
        with np.errstate(invalid="ignore"):
            freedom = np.bincount(groups, shares) ** 2 / np.bincount(groups, shares**2 / own_freedom)
        most_freedom = np.zeros(len(freedom))
        np.maximum.at(most_freedom, groups, pairs - 1)

        unseen = np.sqrt(np.bincount(groups, (weights * self._unseen) ** 2))
        values = np.asarray(matrix @ self.setting_means)
        return Estimates(values, np.sqrt(variances), np.fmin(freedom, most_freedom), unseen)


def first_rows(groups: NDArray[np.integer]) -> NDArray[np.intp]:
    """Where each group first occurs."""
    _, positions = np.unique(groups, return_index=True)
    return positions


def mean_by(groups: Groups, values: Floats) -> Floats:
    means: Floats = np.bincount(groups, values) / np.bincount(groups)
    return means
