"""Standard k-means: the loss is ‖x − c‖² and a centre is the mean of its rows."""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Floats, Indices, Labels, kernel
from kmexp.clustering.distances import chunk_edges, nearest_members
from kmexp.clustering.losses.base import Loss, Step, Stepper
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search
from kmexp.clustering.sums import MASS, SQUARES, add_chunks, add_row, empty_sums
from kmexp.clustering.threads import claim, threaded

# A running sum that has fallen this far below its peak has lost four digits, and is taken afresh.
_WORN = 1e-4
_LOOK_AHEAD = 12  # moved rows are scattered over memory, so they are fetched early


class SquaredLoss(Loss):
    def of(self, squared: Floats) -> Floats:
        return squared

    def weights(self, squared: Floats) -> Floats:
        return np.ones(len(squared))

    def _fast_stepper(self, search: Search) -> Stepper:
        return _RunningMeans(search).step


def cluster_means(rows: Rows, centres: Floats, labels: Labels) -> Floats:
    """The mean of each cluster's rows, or its centre if it has none."""
    no_moves = (labels[:0], labels[:0], np.empty(0, np.int64))
    edges = chunk_edges(rows.count, max(512, 16 * len(centres)))
    sums = _add_rows(rows.values, rows.weights, labels, centres, True, edges, *no_moves)
    return _means(sums, centres, centres, np.zeros((len(centres), 2)))[1]


class _RunningMeans:
    """Cluster sums that are updated only for the rows that changed cluster."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._anchors: Floats | None = None

    def step(self, centres: Floats) -> Step:
        if self._anchors is None:
            self._anchors = centres.copy()
            self._sums = self._add_rows(everything=True)
            self._peaks = np.zeros((len(centres), 2))
        else:
            self._sums += self._add_rows(everything=False)
        inertia, means, worn, has_empty = _means(self._sums, self._anchors, centres, self._peaks)
        if worn is not None:
            X = self._search.rows.values
            self._anchors[worn] = X[nearest_members(X, means, self._search.labels)[0][worn]]
            self._sums[worn] = self._add_rows(everything=True)[worn]
            self._peaks[worn] = 0
            inertia, means, _, has_empty = _means(self._sums, self._anchors, centres, self._peaks)
        return Step(inertia, inertia, means, has_empty)

    def _add_rows(self, everything: bool) -> Floats:
        search, rows = self._search, self._search.rows
        assert self._anchors is not None
        return _add_rows(
            rows.values, rows.weights, search.labels, self._anchors, everything, search.edges, *search.moves
        )


def _add_rows(
    X: Floats, weights: Floats, labels: Labels, anchors: Floats, everything: bool, edges: Indices, *moves: Any
) -> Floats:
    """The sums of all rows, or the change in them from the last moves."""
    partial = empty_sums(len(edges) - 1, len(anchors), X.shape[1])
    operations = (len(X) if everything else 4 * moves[2].sum()) * (4 * X.shape[1] + 16)
    _add_chunks_of_rows(len(partial), operations, partial, X, weights, labels, anchors, everything, edges, *moves)
    totals = empty_sums(1, len(anchors) - 1, X.shape[1])[0]
    add_chunks(partial, totals)
    return totals


@threaded
def _add_chunks_of_rows(
    chunks: Indices,
    partial: Floats,
    X: Floats,
    weights: Floats,
    labels: Labels,
    anchors: Floats,
    everything: bool,
    edges: Indices,
    moved: Labels,
    sources: Labels,
    move_counts: Indices,
) -> None:
    chunk = claim(chunks)
    while chunk >= 0:
        sums = partial[chunk]
        if everything:
            for row in range(edges[chunk], edges[chunk + 1]):
                add_row(sums, X, row, anchors, labels[row], weights[row] if len(weights) else 1.0, True)
        else:
            stop = edges[chunk] + move_counts[chunk]
            for at in range(edges[chunk], stop):
                lanes.prefetch_row(X, moved[min(at + _LOOK_AHEAD, stop - 1)])
                row = moved[at]
                weight = weights[row] if len(weights) else 1.0
                add_row(sums, X, row, anchors, sources[at], -weight, True)
                add_row(sums, X, row, anchors, labels[row], weight, True)
        chunk = claim(chunks)


@kernel
def _means(sums: Floats, anchors: Floats, centres: Floats, peaks: Floats) -> tuple[float, Floats, Indices | None, bool]:
    """The inertia at `centres`, the means, the clusters whose sums are worn, and whether any cluster is empty."""
    means, worn = centres.copy(), np.zeros(len(centres), np.bool_)
    inertia, has_empty = 0.0, False
    for cluster in range(len(centres)):
        mass, squares = sums[cluster, MASS], sums[cluster, SQUARES:MASS].sum()
        scatter, displacement = squares, 0.0
        if mass > 0:
            for column in range(centres.shape[1]):
                offset = sums[cluster, column] / mass
                means[cluster, column] = anchors[cluster, column] + offset
                scatter -= mass * offset**2
                displacement += mass * (centres[cluster, column] - anchors[cluster, column] - offset) ** 2
        else:
            has_empty = True
        inertia += max(scatter, 0.0) + displacement
        peaks[cluster, 0], peaks[cluster, 1] = max(peaks[cluster, 0], mass), max(peaks[cluster, 1], squares)
        worn[cluster] = mass < _WORN * peaks[cluster, 0] or scatter < _WORN * peaks[cluster, 1]
    return inertia, means, np.flatnonzero(worn) if worn.any() else None, has_empty
