"""Whether neighbouring clusters are really apart, or only slices of one hump. No scale enters into it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from kmexp.base.arrays import Floats, Indices, Labels, Reals
from kmexp.clustering.splitting import members_of

NEIGHBOURS = 2
CERTAIN = 3.0  # standard errors
DEEP = 0.6  # the rows in a valley, as a share of those in the lower hump
# Windows on the line from one centre, at 0, to the other, at 1. Beside a much larger hump the valley is off centre.
_WINDOWS, _HALF_WIDTH = np.array([0, 1, 0.5, 0.35, 0.65]), 0.14


@dataclass(frozen=True)
class Valleys:
    """Each array is cluster × neighbour, nearest first. The counts are rows in windows of one width."""

    neighbours: Indices
    humps: Indices  # around whichever of the two centres has fewer
    middles: Indices  # midway
    lows: Indices  # in the emptiest window between them

    @property
    def apart(self) -> NDArray[np.bool_]:
        """The clusters that a deep and certain valley parts from each neighbour."""
        certain = self.humps - self.lows > CERTAIN * np.sqrt(self.humps + self.lows)
        return np.asarray((certain & (self.lows <= DEEP * self.humps)).all(axis=1))

    @property
    def joined(self) -> NDArray[np.bool_]:
        """The pairs with hardly any dip between them."""
        return self.lows >= 0.85 * self.humps

    def totals(self) -> tuple[int, int]:
        """The rows in the humps and midway, over every cluster and its nearest neighbour."""
        ones, others = np.arange(len(self.neighbours)), self.neighbours[:, 0]
        once = (ones < others) | (others[others] != ones)
        return int(self.humps[once, 0].sum()), int(self.middles[once, 0].sum())


def valleys_between(X: Reals, centres: Floats, labels: Labels) -> Valleys:
    """For at least two centres."""
    k = len(centres)
    members = members_of(labels, k)
    ranks = list(range(2, min(NEIGHBOURS, k - 1) + 2))  # the first is the centre itself
    neighbours = np.asarray(KDTree(centres).query(centres, ranks)[1], np.int64)
    counts = np.zeros((*neighbours.shape, len(_WINDOWS)), np.int64)
    for (one, rank), other in np.ndenumerate(neighbours):
        axis = centres[other] - centres[one]
        if axis.any():
            axis /= axis @ axis
            ours = _positions(X[members[one]], centres[one], axis, at=0)
            theirs = _positions(X[members[other]], centres[other], axis, at=1)
            positions = np.concatenate([ours, theirs])
            counts[one, rank] = (np.abs(positions - _WINDOWS[:, None]) <= _HALF_WIDTH).sum(axis=1)
    return Valleys(neighbours, counts[..., :2].min(axis=2), counts[..., 2], counts[..., 2:].min(axis=2))


def _positions(rows: Reals, centre: Floats, axis: Floats, at: int) -> Floats:
    """Where a cluster's rows lie on the line, each as if it had not pulled its centre towards itself.

    In many columns that pull alone would open a valley between any two halves of a small hump.
    """
    offsets = rows - centre
    squared = np.einsum("ij,ij->i", offsets, offsets)
    pulls = np.minimum(squared, 2 * np.median(squared)) * (axis @ axis) / len(rows) if len(rows) else 0
    positions: Floats = at + offsets @ axis + (1 - 2 * at) * pulls
    return positions
