"""Trimmed k-means: the squared loss, without the rows that lie farthest from their centres.

Cuesta-Albertos, Gordaliza and Matrán (1997), "Trimmed k-means: an attempt to robustify quantizers".
"""

from dataclasses import dataclass

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.clustering.losses.base import Loss
from kmexp.clustering.rows import Rows


@dataclass(frozen=True)
class TrimmedLoss(Loss):
    trim: float  # a share of the rows, rounded down

    def of(self, squared: Floats) -> Floats:
        return squared * self.weights(squared)

    def weights(self, squared: Floats) -> Floats:
        kept = len(squared) - int(self.trim * len(squared) + 1e-9)
        weights = np.ones(len(squared))
        weights[np.argpartition(squared, kept - 1)[kept:]] = 0
        return weights

    def objective(self, rows: Rows, squared: Floats, weights: Floats) -> float:
        return float(rows.weigh(squared * weights).sum())
