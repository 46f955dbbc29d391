"""Standard k-means: the loss is ‖x − c‖² and a centre is the mean of its rows."""

from typing import NamedTuple

import numpy as np

from kmexp.base.arrays import Floats, Indices, Labels, Reals
from kmexp.clustering.chunking import chunk_count
from kmexp.clustering.distances import nearest_members, squared_norm
from kmexp.clustering.losses.base import Loss, Step, Stepper
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.board import launch
from kmexp.clustering.machinery.compiling import also_compiled, kernel
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.threads import threaded
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Assignment, Search
from kmexp.clustering.sums import MASS, SQUARES, add_row, add_up, empty_sums, sum_chunks

# A running sum that has fallen this far below its peak has lost four digits to cancellation, and is taken afresh.
_CANCELLED = 1e-4
_PEAK_MASS, _PEAK_SQUARES, _IS_CANCELLED = range(3)  # the columns of `cancellation`
_LOOK_AHEAD = 12  # moved rows are scattered over memory, so they are fetched early


class SquaredLoss(Loss):
    def of(self, squared: Floats) -> Floats:
        return squared

    def weights(self, squared: Floats) -> Floats:
        return np.ones(len(squared))

    def _fast_stepper(self, search: Search) -> Stepper:
        return _RunningMeans(self, search)


def cluster_means(rows: Rows, centres: Floats, labels: Labels) -> Floats:
    """The mean of each cluster's rows, or its centre if it has none."""
    means = np.empty(centres.shape)
    _fill_means(_sums_of(rows, labels, centres), centres, centres, np.zeros((len(centres), 3)), means)
    return means


@also_compiled
def _cost_of_moves(moved: int, width: int) -> float:
    return moved * (6.0 * width + 32)


class _Sums(NamedTuple):
    add_moves: Indices  # the job's record
    move_counts: Indices  # (search's chunks,)
    used: Indices  # (1,) how many chunks share the moves
    sums: Floats  # (chunks, k + 1, record)
    anchors: Floats  # (k, columns) the points that the sums are relative to
    cancellation: Floats  # (k, 3)

    @kernel
    def advance(
        self,
        board: Indices,
        centres: Floats,  # (k, columns)
        target: Floats,  # (k, columns) OUT
    ) -> tuple[float, float, bool, int]:
        k, width = centres.shape
        moved = self.move_counts.sum()
        if moved:
            fewest_moves = max(2 * k, min(256, 8192 // width))
            chunks = self.used[0] = min(chunk_count(moved, fewest_moves), len(self.sums))
            launch(board, self.add_moves, chunks, _cost_of_moves(moved, width))
            add_up(self.sums, chunks)
            self.move_counts[:] = 0
        inertia, is_usual = _fill_means(self.sums, self.anchors, centres, self.cancellation, target)
        return inertia, inertia, is_usual, 0


class _RunningMeans(Stepper):
    """Cluster sums that are updated only for the rows that changed cluster."""

    def step(self, centres: Floats) -> Step:
        search, rows = self._search, self._search.rows
        if self.compiled is None:
            self._begin(centres.copy())
        self.operations = _cost_of_moves(sum(search.assignment.move_counts.tolist()), rows.width)
        step, is_usual = self._advance(centres)
        if is_usual:
            return step
        sums, anchors, cancellation = self.compiled.sums, self.compiled.anchors, self.compiled.cancellation
        cancelled = np.flatnonzero(cancellation[:, _IS_CANCELLED])
        if cancelled.size:
            nearest, _ = nearest_members(rows.values, step.target, search.labels)
            anchors[cancelled] = rows.values[nearest[cancelled]]
            sums[0, cancelled] = _sums_of(rows, search.labels, anchors)[0, cancelled]
            cancellation[cancelled] = 0
            step = self._advance(centres)[0]
        return step._replace(has_empty=not (sums[0, :-1, MASS] > 0).all())

    def _begin(self, anchors: Floats) -> None:
        search, rows, used = self._search, self._search.rows, np.ones(1, np.int64)
        sums = _sums_of(rows, search.labels, anchors)[: len(search.edges) - 1]  # no more chunks than it has
        search.assignment.move_counts[:] = 0
        self._job = _add_moves.bind(sums, used, rows.values, rows.weights, anchors, search.edges, search.assignment)
        self.compiled = _Sums(
            self._job.record, search.assignment.move_counts, used, sums, anchors, np.zeros((len(anchors), 3))
        )


def _sums_of(rows: Rows, labels: Labels, anchors: Floats) -> Floats:
    """The first chunk's record holds the totals, and the others are free."""
    sums = empty_sums(sum_chunks(rows.count, len(anchors)), *anchors.shape)
    _add_rows(len(sums), rows.count * (2 * rows.width + 16), sums, rows.values, rows.weights, labels, anchors)
    add_up(sums, len(sums))
    return sums


@threaded
def _add_rows(
    chunks: Chunks,
    sums: Floats,  # (chunks, k + 1, record) OUT
    X: Reals,  # (rows, columns)
    weights: Floats,  # (rows,) or empty
    labels: Labels,  # (rows,)
    anchors: Floats,  # (k, columns)
) -> None:
    for chunk in chunks:
        sums[chunk] = 0
        for row in range(np.uint64(chunk * len(X) // len(sums)), np.uint64((chunk + 1) * len(X) // len(sums))):
            weight = weights[row] if len(weights) else 1.0
            add_row(sums, chunk, X, np.int64(row), anchors, labels[row], weight)


@threaded
def _add_moves(
    chunks: Chunks,
    sums: Floats,  # (chunks, k + 1, record) INOUT
    used: Indices,  # (1,)
    X: Reals,  # (rows, columns)
    weights: Floats,  # (rows,) or empty
    anchors: Floats,  # (k, columns)
    edges: Indices,  # (search's chunks + 1,)
    assignment: Assignment,
) -> None:
    """Each of the `used` chunks takes several of the search's. The first adds to the totals."""
    labels, moved, sources, move_counts = assignment
    parts = len(move_counts) // used[0]
    for chunk in chunks:
        if chunk:
            sums[chunk] = 0
        for part in range(chunk * parts, (chunk + 1) * parts):
            stop = edges[part] + move_counts[part]
            for at in range(edges[part], stop):
                lanes.prefetch_row(X, moved[min(at + _LOOK_AHEAD, stop - 1)])
                row = np.int64(moved[at])
                weight = weights[row] if len(weights) else 1.0
                add_row(sums, chunk, X, row, anchors, sources[at], -weight)
                add_row(sums, chunk, X, row, anchors, labels[row], weight)


@kernel
def _fill_means(
    sums: Floats,  # (chunks, k + 1, record)
    anchors: Floats,  # (k, columns)
    centres: Floats,  # (k, columns)
    cancellation: Floats,  # (k, 3) INOUT
    means: Floats,  # (k, columns) OUT
) -> tuple[float, bool]:
    """Returns the inertia at `centres`, and whether no cluster is empty or spoilt by cancellation error."""
    offsets, misses = np.empty(centres.shape[1]), np.empty(centres.shape[1])
    inertia, is_usual = 0.0, True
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
        inertia += max(scatter, 0.0) + displacement
        peak_mass = max(cancellation[cluster, _PEAK_MASS], mass)
        peak_squares = max(cancellation[cluster, _PEAK_SQUARES], squares)
        is_cancelled = mass < _CANCELLED * peak_mass or scatter < _CANCELLED * peak_squares
        cancellation[cluster, _PEAK_MASS] = peak_mass
        cancellation[cluster, _PEAK_SQUARES] = peak_squares
        cancellation[cluster, _IS_CANCELLED] = is_cancelled
        is_usual &= mass > 0 and not is_cancelled
    return inertia, is_usual
