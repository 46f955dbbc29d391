"""Standard k-means: the loss is ‖x − c‖² and a centre is the mean of its rows."""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.board import claim
from kmexp.clustering.compiling import Floats, Indices, Labels, kernel
from kmexp.clustering.distances import leading_columns, nearest_members, squared_norm
from kmexp.clustering.losses.base import Loss, Step, Stepper
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search
from kmexp.clustering.sums import MASS, SQUARES, add_chunks, add_row, empty_sums, sum_chunks
from kmexp.clustering.threads import threaded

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
    return _means(_sums_of(rows, labels, centres), centres, centres, np.zeros((len(centres), 2)))[1]


class _RunningMeans:
    """Cluster sums that are updated only for the rows that changed cluster."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._anchors: Floats | None = None

    def step(self, centres: Floats) -> Step:
        search, rows = self._search, self._search.rows
        if self._anchors is None:
            self._anchors = centres.copy()
            self._sums, self._peaks = _sums_of(rows, search.labels, centres), np.zeros((len(centres), 2))
        elif moved := sum(search.moves.counts.tolist()):
            _add_rows(self._sums, rows, search.labels, self._anchors, 2 * moved, search.edges, *search.moves)
        inertia, means, worn, has_empty = _means(self._sums, self._anchors, centres, self._peaks)
        if worn is not None:
            self._anchors[worn] = rows.values[nearest_members(rows.values, means, search.labels)[0][worn]]
            self._sums[0, worn] = _sums_of(rows, search.labels, self._anchors)[0, worn]
            self._peaks[worn] = 0
            inertia, means, _, has_empty = _means(self._sums, self._anchors, centres, self._peaks)
        return Step(inertia, inertia, means, has_empty)


def _sums_of(rows: Rows, labels: Labels, anchors: Floats) -> Floats:
    sums, no_edges = empty_sums(1, *anchors.shape), np.empty(0, np.int64)
    _add_rows(sums, rows, labels, anchors, rows.count, no_edges, labels[:0], labels[:0], no_edges)
    return sums


def _add_rows(sums: Floats, rows: Rows, labels: Labels, anchors: Floats, additions: int, *moves: Any) -> None:
    """Add the change from these moves or, if they have no edges, every row."""
    chunks = sum_chunks(min(additions, rows.count), len(anchors))
    partial = sums if chunks == 1 else empty_sums(chunks, *anchors.shape)
    _add_chunks_of_rows(
        chunks, additions * (2 * rows.width + 8), partial, rows.values, rows.weights, labels, anchors, *moves
    )
    if chunks > 1:
        add_chunks(partial, sums[0])


@threaded
def _add_chunks_of_rows(
    chunks: Indices,
    partial: Floats,
    X: Floats,
    weights: Floats,
    labels: Labels,
    anchors: Floats,
    edges: Indices,
    moved: Labels,
    sources: Labels,
    move_counts: Indices,
) -> None:
    leading, parts = leading_columns(X), len(move_counts) // len(partial)
    chunk = claim(chunks)
    while chunk >= 0:
        if not len(edges):
            for row in range(chunk * len(X) // len(partial), (chunk + 1) * len(X) // len(partial)):
                add_row(
                    partial, chunk, X, row, anchors, labels[row], weights[row] if len(weights) else 1.0, True, leading
                )
        for part in range(chunk * parts, (chunk + 1) * parts):
            stop = edges[part] + move_counts[part]
            for at in range(edges[part], stop):
                lanes.prefetch_row(X, moved[min(at + _LOOK_AHEAD, stop - 1)])
                row = moved[at]
                weight = weights[row] if len(weights) else 1.0
                add_row(partial, chunk, X, row, anchors, sources[at], -weight, True, leading)
                add_row(partial, chunk, X, row, anchors, labels[row], weight, True, leading)
        chunk = claim(chunks)


@kernel
def _means(sums: Floats, anchors: Floats, centres: Floats, peaks: Floats) -> tuple[float, Floats, Indices | None, bool]:
    """The inertia at `centres`, the means, the clusters whose sums are worn, and whether any cluster is empty."""
    means, worn = np.empty(centres.shape), np.zeros(len(centres), np.bool_)
    offsets, misses = np.empty(centres.shape[1]), np.empty(centres.shape[1])
    inertia, has_empty = 0.0, False
    for cluster in range(len(centres)):
        mass, squares = sums[0, cluster, MASS], sums[0, cluster, SQUARES:MASS].sum()
        scatter, displacement = squares, 0.0
        if mass > 0:
            for column in range(centres.shape[1]):
                offsets[column] = sums[0, cluster, column] / mass
            for column in range(centres.shape[1]):
                means[cluster, column] = anchors[cluster, column] + offsets[column]
                misses[column] = centres[cluster, column] - anchors[cluster, column] - offsets[column]
            scatter, displacement = squares - mass * squared_norm(offsets), mass * squared_norm(misses)
        else:
            for column in range(centres.shape[1]):
                means[cluster, column] = centres[cluster, column]
            has_empty = True
        inertia += max(scatter, 0.0) + displacement
        peaks[cluster, 0], peaks[cluster, 1] = max(peaks[cluster, 0], mass), max(peaks[cluster, 1], squares)
        worn[cluster] = mass < _WORN * peaks[cluster, 0] or scatter < _WORN * peaks[cluster, 1]
    return inertia, means, np.flatnonzero(worn) if worn.any() else None, has_empty
