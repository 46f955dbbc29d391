"""Standard k-means: the loss is ‖x − c‖² and a centre is the mean of its rows."""

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.board import claim
from kmexp.clustering.compiling import Floats, Indices, Labels, Reals, kernel
from kmexp.clustering.distances import chunk_count, nearest_members, squared_norm
from kmexp.clustering.losses.base import Loss, Step, Stepper
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Changes, Search
from kmexp.clustering.sums import MASS, SQUARES, add_row, add_up, empty_sums, sum_chunks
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
    return _means(_sums_of(rows, labels, centres), 1, centres, centres, np.zeros((len(centres), 2)))[1]


class _RunningMeans:
    """Cluster sums that are updated only for the rows that changed cluster."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._anchors: Floats | None = None

    def step(self, centres: Floats) -> Step:
        search, rows, chunks = self._search, self._search.rows, 1
        if self._anchors is None:
            self._anchors = self._begin(centres.copy())
        elif moved := sum(search.moves.counts.tolist()):
            self._chunks[0] = chunks = min(chunk_count(moved, self._smallest_chunk), len(self._sums))
            self._add_moves(chunks, moved * (6 * rows.width + 32))
        inertia, means, worn, has_empty = _means(self._sums, chunks, self._anchors, centres, self._peaks)
        if worn is not None:
            self._anchors[worn] = rows.values[nearest_members(rows.values, means, search.labels)[0][worn]]
            self._sums[0, worn] = _sums_of(rows, search.labels, self._anchors)[0, worn]
            self._peaks[worn] = 0
            inertia, means, _, has_empty = _means(self._sums, 1, self._anchors, centres, self._peaks)
        return Step(inertia, inertia, means, has_empty)

    def _begin(self, anchors: Floats) -> Floats:
        search, rows = self._search, self._search.rows
        self._sums = _sums_of(rows, search.labels, anchors)[: len(search.edges) - 1]  # no more chunks than it has
        self._peaks = np.zeros((len(anchors), 2))
        self._chunks, self._smallest_chunk = np.ones(1, np.int64), max(2 * len(anchors), min(256, 8192 // rows.width))
        self._add_moves = _add_moves.bind(
            self._sums, self._chunks, rows.values, rows.weights, anchors, search.edges, search.changes
        )
        return anchors


def _sums_of(rows: Rows, labels: Labels, anchors: Floats) -> Floats:
    """The first chunk's record holds the totals, and the others are free."""
    sums = empty_sums(sum_chunks(rows.count, len(anchors)), *anchors.shape)
    _add_rows(len(sums), rows.count * (2 * rows.width + 16), sums, rows.values, rows.weights, labels, anchors)
    add_up(sums, len(sums))
    return sums


@threaded
def _add_rows(chunks: Indices, sums: Floats, X: Reals, weights: Floats, labels: Labels, anchors: Floats) -> None:
    chunk = claim(chunks)
    while chunk >= 0:
        sums[chunk] = 0
        for row in range(np.uint64(chunk * len(X) // len(sums)), np.uint64((chunk + 1) * len(X) // len(sums))):
            weight = weights[row] if len(weights) else 1.0
            add_row(sums, chunk, X, np.int64(row), anchors, labels[row], weight)
        chunk = claim(chunks)


@threaded
def _add_moves(
    chunks: Indices,
    sums: Floats,
    used: Indices,
    X: Reals,
    weights: Floats,
    anchors: Floats,
    edges: Indices,
    changes: Changes,
) -> None:
    """Each of the `used` chunks takes several of the search's. The first adds to the totals."""
    labels, moved, sources, move_counts = changes
    parts = len(move_counts) // used[0]
    chunk = claim(chunks)
    while chunk >= 0:
        if chunk:
            sums[chunk] = 0
        for part in range(chunk * parts, (chunk + 1) * parts):
            stop = edges[part] + move_counts[part]
            for at in range(edges[part], stop):
                lanes.prefetch_row(X, moved[min(at + _LOOK_AHEAD, stop - 1)])
                row = moved[at]
                weight = weights[row] if len(weights) else 1.0
                add_row(sums, chunk, X, row, anchors, sources[at], -weight)
                add_row(sums, chunk, X, row, anchors, labels[row], weight)
        chunk = claim(chunks)


@kernel
def _means(
    sums: Floats, chunks: int, anchors: Floats, centres: Floats, peaks: Floats
) -> tuple[float, Floats, Indices | None, bool]:
    """The inertia at `centres`, the means, the clusters whose sums are worn, and whether any cluster is empty."""
    add_up(sums, chunks)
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
