"""Triangle-inequality bounds (Elkan 2003, "Using the triangle inequality to accelerate k-means")."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from kmexp.base.arrays import Floats, Indices, Labels
from kmexp.clustering.distances import centre_shifts, exact_distance
from kmexp.clustering.machinery.compiling import subroutine
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.threads import threaded
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search

# The method keeps a lower bound for every row and centre. Past this many, neighbouring indices share one.
MOST_BOUNDS = 32_000_000
# Bounds are widened by more than rounding can take away, so that a tie is never pruned.
_UP, _DOWN = 1 + 1e-10, 1 - 1e-10


class ElkanBounds(NamedTuple):
    upper: Floats  # (rows,) on the distance to the row's own centre
    lower: Floats  # (rows, groups) on the distance to every centre of a group except the row's own
    shifts: Floats  # (k,) how far each centre has just moved
    group_shifts: Floats  # (groups,) the largest in each group
    halfway: Floats  # (k, k) half the distance between two centres
    nearest_halfway: Floats  # (k,) the least of those
    group_size: int


class ElkanSearch(Search):
    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k)
        self._group_size = -(-k // max(1, MOST_BOUNDS // rows.count))
        self._upper = np.empty(rows.count)
        self._lower = np.empty((rows.count, -(-k // self._group_size)))

    def _assign(self, centres: Floats) -> None:
        k = len(centres)
        if self.previous is None:
            self._upper.fill(np.inf)
            self._lower.fill(0)
        shifts = centre_shifts(centres if self.previous is None else self.previous, centres) * _UP
        group_shifts = np.maximum.reduceat(shifts, np.arange(0, k, self._group_size))
        halfway = cdist(centres, centres) / 2 * _DOWN
        np.fill_diagonal(halfway, np.inf)
        labels = self.labels.copy()
        bounds = ElkanBounds(
            self._upper, self._lower, shifts, group_shifts, halfway, halfway.min(axis=1), self._group_size
        )
        counts = np.zeros(len(self.edges) - 1, np.int64)
        _assign_rows(len(counts), 10 * self._lower.size, self.rows.values, centres, labels, bounds, self.edges, counts)
        self.distance_count += k * k + int(counts.sum())
        self._adopt(labels)


@threaded
def _assign_rows(
    chunks: Chunks,
    X: Floats,  # (rows, columns)
    centres: Floats,  # (k, columns)
    labels: Labels,  # (rows,) INOUT
    bounds: ElkanBounds,  # INOUT
    edges: Indices,  # (chunks + 1,)
    counts: Indices,  # (chunks,) OUT
) -> None:
    for chunk in chunks:
        counts[chunk] = _assign_chunk(X, centres, labels, bounds, edges[chunk], edges[chunk + 1])


@subroutine
def _assign_chunk(
    X: Floats,  # (rows, columns)
    centres: Floats,  # (k, columns)
    labels: Labels,  # (rows,) INOUT
    bounds: ElkanBounds,  # INOUT
    start: int,
    stop: int,
) -> int:
    """Returns the number of distances."""
    upper, lower, shifts, group_shifts, halfway, nearest_halfway, group_size = bounds
    count = 0
    for row in range(start, stop):
        own = labels[row]
        reach = (upper[row] + shifts[own]) * _UP
        for group in range(len(group_shifts)):
            lower[row, group] = (lower[row, group] - group_shifts[group]) * _DOWN
        best = -1.0  # the squared distance to the own centre, once it has been needed
        for group in range(len(group_shifts) if reach >= nearest_halfway[own] else 0):
            if reach < lower[row, group]:
                continue
            if best < 0:
                best = exact_distance(X, row, centres, own)
                reach = np.sqrt(best) * _UP
                count += 1
                if reach < lower[row, group]:
                    continue
            lower[row, group] = np.inf
            for centre in range(group * group_size, min((group + 1) * group_size, len(centres))):
                if centre == own:
                    continue
                if reach < halfway[own, centre]:
                    lower[row, group] = min(lower[row, group], 2 * halfway[own, centre] - reach)
                    continue
                squared, loser = exact_distance(X, row, centres, centre), centre
                count += 1
                if squared < best or (squared == best and centre < own):
                    own, loser = centre, own
                    best, squared = squared, best
                    reach = np.sqrt(best) * _UP
                lower[row, loser // group_size] = min(lower[row, loser // group_size], np.sqrt(squared) * _DOWN)
        labels[row], upper[row] = own, reach
    return count
