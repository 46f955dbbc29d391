"""Means and trends of paired values, with their intervals. The repeat is the unit of evidence.

Every estimate is a weighted sum of the settings' own means. So a setting counts the same however many of its fits
failed or are still to come, and a missing fit cannot shift the mix of settings. Its variance comes from how the repeats
differ, which allows for the settings of one repeat sharing their rows. With no fit missing, this is the paired t
interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import stdtrit

from kmexp.datasets.scaling import Floats
from kmexp.experiments.analysis.summary import settings_of, varied

RISK = 0.05  # that any of the claims made at once is false
MARGIN = 0.05  # within which two figures count as the same
_ROUNDING = 1e-9  # two routes to one clustering differ in their last digits

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Interval:
    """On the scale of the paired values. With one repeat, `low` and `high` are NaN."""

    middle: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """0 unless the interval lies wholly on one side of no effect."""
        if self.low > _ROUNDING:
            return 1
        return -1 if self.high < -_ROUNDING else 0


@dataclass(frozen=True)
class Estimates:
    values: Floats
    influences: Floats  # estimate × repeat: the sum of their squares is the variance
    freedom: Floats

    def intervals(self, claims: float = 1) -> list[Interval]:
        """Widened for the number of claims that are made at once (Bonferroni)."""
        margins = stdtrit(self.freedom, 1 - RISK / 2 / claims) * np.sqrt((self.influences**2).sum(axis=1))
        ends = zip(
            self.values.tolist(), (self.values - margins).tolist(), (self.values + margins).tolist(), strict=True
        )
        return [Interval(*three) for three in ends]

    def from_their_mean(self) -> "Estimates":
        return Estimates(self.values - self.values.mean(), self.influences - self.influences.mean(axis=0), self.freedom)


@dataclass(frozen=True)
class Cells:
    """Paired values, with a row for each setting and a column for each repeat. NaN marks a missing pair."""

    settings: pd.DataFrame
    values: Floats
    references: Floats
    stopped: Mask

    @staticmethod
    def of(pairs: pd.DataFrame) -> "Cells":
        names = settings_of(pairs)
        rows = pairs.groupby(names, dropna=False).ngroup().to_numpy()
        columns = pd.factorize(pairs["repeat"], sort=True)[0]
        shape = (rows.max() + 1, columns.max() + 1)
        values, references, stopped = np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, bool)
        values[rows, columns], references[rows, columns] = pairs["value"], pairs["reference"]
        stopped[rows, columns] = pairs["stopped"]
        settings = pairs[names].iloc[np.unique(rows, return_index=True)[1]].reset_index(drop=True)
        return Cells(settings, values, references, stopped)

    @property
    def counts(self) -> NDArray[np.int64]:
        counts: NDArray[np.int64] = np.isfinite(self.values).sum(axis=1)
        return counts

    @property
    def repeats(self) -> int:
        return int(np.isfinite(self.values).any(axis=0).sum())

    @cached_property
    def varied(self) -> list[str]:
        return varied(self.settings)

    def only(self, kept: Mask) -> "Cells":
        settings = self.settings[kept].reset_index(drop=True)
        return Cells(settings, self.values[kept], self.references[kept], self.stopped[kept])

    def groups(self, by: Sequence[str]) -> NDArray[np.int64]:
        """Each setting's group, numbered in sorted order."""
        if not by:
            return np.zeros(len(self.settings), np.int64)
        return np.asarray(self.settings.groupby(list(by), dropna=False).ngroup(), np.int64)

    def means(self, by: Sequence[str] = ()) -> Estimates:
        groups = self.groups(by)
        return self.weighted(1 / np.bincount(groups)[groups], groups)

    def weighted(self, weights: Floats, groups: NDArray[np.int64] | None = None) -> Estimates:
        """For each group, the sum of its settings' means with these weights."""
        groups = np.zeros(len(weights), np.int64) if groups is None else groups
        matrix = csr_array((weights, (groups, np.arange(len(weights)))))
        counts, means = self.counts, np.nanmean(self.values, axis=1)
        deviations, lone = np.nan_to_num(self.values - means[:, None]), counts == 1
        influences = deviations / np.sqrt(counts * (counts - 1).clip(1))[:, None]
        # A setting with one pair shows no spread of its own, and borrows that of the others.
        borrowed_freedom = max(1, (counts - 1).sum())
        borrowed = (deviations**2).sum() / borrowed_freedom
        variances = weights**2 * np.where(lone, borrowed, (influences**2).sum(axis=1))
        own_freedom = np.where(lone, borrowed_freedom, counts - 1)
        with np.errstate(invalid="ignore"):  # Welch and Satterthwaite's, which falls when one setting has few pairs
            freedom = np.bincount(groups, variances) ** 2 / np.bincount(groups, variances**2 / own_freedom)
        most = np.zeros(len(freedom))
        np.maximum.at(most, groups, counts - 1)
        parts = [matrix @ influences]
        if borrowed and lone.any():
            parts.append(matrix[:, np.flatnonzero(lone)].toarray() * np.sqrt(borrowed))
        return Estimates(matrix @ means, np.hstack(parts), np.fmin(freedom, most))

    def is_close(self, effect: Interval, ratio: bool) -> bool:
        """Whether the whole interval lies within 5% of the baseline."""
        typical = abs(float(np.nanmean(self.references)))
        margin = np.log1p(MARGIN) if ratio else MARGIN * typical + _ROUNDING
        return bool(-margin <= effect.low and effect.high <= margin)

    def trend_weights(self) -> Floats | None:
        """The weights that give the change for each tenfold rise in rows, with the other settings held still."""
        sizes, others = self.log_sizes, self.groups([name for name in self.varied if name != "n_rows"])
        centred: Floats = sizes - (np.bincount(others, sizes) / np.bincount(others))[others]
        spread = float(centred @ centred)
        return centred / spread if spread > _ROUNDING else None

    @property
    def log_sizes(self) -> Floats:
        sizes: Floats = np.log10(self.settings["n_rows"].to_numpy(float))
        return sizes
