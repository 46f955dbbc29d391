"""The paper's loss, 1 − exp(−β‖x − c‖²): a centre is the mean of its rows weighted by exp(−β‖x − c‖²)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmexp.base.arrays import Floats, Indices, Labels
from kmexp.clustering.chunking import TILE
from kmexp.clustering.distances import copy_into, leading_columns, nearest_members, quick_distance
from kmexp.clustering.exponential import decay, weighted_sum
from kmexp.clustering.losses.base import Loss, Step, Stepper, weighted_means
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.board import launch
from kmexp.clustering.machinery.compiling import allocating, inlined, kernel, subroutine
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.threads import threaded
from kmexp.clustering.panels import aligned_empty
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search
from kmexp.clustering.sums import MASS, add_to, add_up, empty_sums, record_of, sum_chunks

_TILE_VALUES = 1536  # so many differences wait for their weights in the first-level cache
_FEW_SUMS = 512  # up to so many, rows take turns at four copies, so that none waits for the row before
FAINT = 1e-200  # a cluster with less weight than this may have lost some to underflow


@dataclass(frozen=True)
class BoundedLoss(Loss):
    beta: float

    def of(self, squared: Floats) -> Floats:
        return -np.expm1(-self.beta * squared)

    def weights(self, squared: Floats) -> Floats:
        return _plain_weights(squared, self.beta)

    def objective(self, rows: Rows, squared: Floats, weights: Floats) -> float:
        """From the weights, where that keeps its digits: the method itself needs no second exponential."""
        total = rows.weights.sum() if rows.weights.size else rows.count
        objective = float(total - rows.weigh(weights).sum())
        return objective if objective > 1e-3 * total else super().objective(rows, squared, weights)

    def _target(self, search: Search, squared: Floats, centres: Floats, means: Floats, masses: Floats) -> Floats:
        """Shifting a cluster's exponents by their smallest scales its weights alike, and leaves its mean as it is."""
        if masses.min() >= FAINT:
            return means
        smallest = np.full(len(centres), np.inf)
        np.minimum.at(smallest, search.labels, squared)
        weights = search.rows.weigh(self.weights(squared - smallest[search.labels]))
        return weighted_means(search.rows.values, search.labels, weights, centres)[0]

    def _fast_stepper(self, search: Search) -> Stepper:
        return _WeightedMeans(self, search)


class _Weighing(NamedTuple):
    weigh_rows: Indices  # the job's record
    centres: Floats  # (k, columns)
    shifts: Floats  # (k,) taken off each cluster's squared distances
    sums: Floats  # (chunks × copies, k + 1, record)
    scores: Floats  # (chunks, 2) the objective and the inertia
    rows: int
    operations: float

    @kernel
    def advance(
        self,
        board: Indices,
        centres: Floats,  # (k, columns)
        target: Floats,  # (k, columns) OUT
    ) -> tuple[float, float, bool, int]:
        copy_into(self.centres, centres)
        launch(board, self.weigh_rows, len(self.scores), self.operations)
        add_up(self.sums, len(self.sums))
        is_faint = _fill_means(self.sums[0], centres, target)
        return self.scores[:, 0].sum(), self.scores[:, 1].sum(), not is_faint, self.rows


class _WeightedMeans(Stepper):
    _loss: BoundedLoss

    def step(self, centres: Floats) -> Step:
        search, rows = self._search, self._search.rows
        if self.compiled is None:
            self._begin(*centres.shape)
        step, is_usual = self._advance(centres)
        search.distance_count += rows.count if is_usual else 3 * rows.count
        if is_usual:
            return step
        members, self.compiled.shifts[:] = nearest_members(rows.values, centres, search.labels)
        target = self._advance(centres)[0].target
        self.compiled.shifts[:] = 0
        return Step(step.objective, step.inertia, target, bool((members < 0).any()))

    def _begin(self, k: int, width: int) -> None:
        rows, labels = self._search.rows, self._search.labels
        chunks = sum_chunks(rows.count, k)
        copies = 4 if k * width <= _FEW_SUMS else 1
        centres, shifts = np.empty((k, width)), np.zeros(k)
        sums, scores = empty_sums(chunks * copies, k, width), np.empty((chunks, 2))
        self._job = _weigh_rows.bind(rows.values, rows.weights, labels, centres, self._loss.beta, shifts, sums, scores)
        self.operations = rows.count * (5.0 * width + 40)
        self.compiled = _Weighing(self._job.record, centres, shifts, sums, scores, rows.count, self.operations)


@kernel
def _plain_weights(
    squared: Floats,  # (rows,)
    beta: float,
) -> Floats:
    """One at a time, like the plain search's distances. NumPy's exponential would be tuned where those are not."""
    weights = np.empty(len(squared))
    for row in range(len(squared)):
        weights[row] = np.exp(-beta * squared[row])
    return weights


@threaded
def _weigh_rows(
    chunks: Chunks,
    X: Floats,  # (rows, columns)
    weights: Floats,  # (rows,) or empty
    labels: Labels,  # (rows,)
    centres: Floats,  # (k, columns)
    beta: float,
    shifts: Floats,  # (k,)
    sums: Floats,  # (chunks × copies, k + 1, record) OUT
    scores: Floats,  # (chunks, 2) OUT
) -> None:
    copies = len(sums) // len(scores)
    for chunk in chunks:
        start, stop = chunk * len(X) // len(scores), (chunk + 1) * len(X) // len(scores)
        own = sums[chunk * copies : (chunk + 1) * copies]
        own[:] = 0
        scores[chunk, 0], scores[chunk, 1] = _weigh_chunk(
            X[start:stop], weights[start:stop], labels[start:stop], centres, beta, shifts, own
        )


@allocating
def _weigh_chunk(
    X: Floats,  # (rows, columns)
    weights: Floats,  # (rows,) or empty
    labels: Labels,  # (rows,)
    centres: Floats,  # (k, columns)
    beta: float,
    shifts: Floats,  # (k,)
    sums: Floats,  # (copies, k + 1, record) INOUT
) -> tuple[float, float]:
    """Returns the objective and the inertia."""
    data = X, weights, labels, centres
    leading = leading_columns(X)
    tile = max(4, min(TILE, _TILE_VALUES // (leading + 4) & -4))
    scratch = np.empty((4, tile)), aligned_empty(tile * (leading + 4), np.float64)
    # Narrow rows get code of their own, with no loop over the columns.
    if leading == 0:
        return _weigh_tiles(data, beta, shifts, sums, scratch, 0)
    if leading == 4:
        return _weigh_tiles(data, beta, shifts, sums, scratch, 4)
    if leading == 8:
        return _weigh_tiles(data, beta, shifts, sums, scratch, 8)
    return _weigh_tiles(data, beta, shifts, sums, scratch, leading)


@inlined
def _weigh_tiles(
    data: tuple[Floats, Floats, Labels, Floats],
    beta: float,
    shifts: Floats,
    sums: Floats,
    scratch: tuple[Floats, Floats],
    leading: int,
) -> tuple[float, float]:
    X, weights, labels, centres = data
    per_row, differences = scratch
    squared, exponents, pulls, losses = per_row[0], per_row[1], per_row[2], per_row[3]
    objective = inertia = 0.0
    shifted, tile = shifts.any(), len(squared)
    for start in range(0, len(X), tile):
        own, counts = labels[start : start + tile], weights[start : start + tile]
        size = len(own)
        for i in range(size):
            squared[i] = quick_distance(X, start + i, centres, own[i], leading, differences, i * (leading + 4))
        for i in range(size):
            exponents[i] = beta * (squared[i] - shifts[own[i]] if shifted else squared[i])
        decay(exponents, size, pulls, losses)
        objective += weighted_sum(losses, size, counts)
        inertia += weighted_sum(squared, size, counts)
        for i in range(len(counts)):
            pulls[i] *= counts[i]
        for i in range(size):
            record = record_of(i & (len(sums) - 1), own[i], len(centres), leading)
            _add_differences(sums, record, differences, i * (leading + 4), pulls[i], leading, X, start + tile + i)
    return objective, inertia


@inlined
def _add_differences(
    sums: Floats, record: int, differences: Floats, at: int, pull: float, leading: int, X: Floats, coming: int
) -> None:
    """Meanwhile, a coming row is fetched."""
    weight, column = lanes.repeat(pull), 0
    while column < leading:
        lanes.prefetch(X, coming * X.shape[1] + column)
        add_to(sums, record + column, weight, lanes.load(differences, at + column))
        add_to(sums, record + column + 4, weight, lanes.load(differences, at + column + 4))
        column += 8
    if column == leading:
        lanes.prefetch(X, coming * X.shape[1] + column)
        add_to(sums, record + column, weight, lanes.load(differences, at + column))
    add_to(sums, record + leading + 12 + MASS, weight, lanes.repeat(1.0))


@subroutine
def _fill_means(
    totals: Floats,  # (k + 1, record)
    centres: Floats,  # (k, columns)
    means: Floats,  # (k, columns) OUT
) -> bool:
    """Returns whether any cluster is faint."""
    faint = False
    for cluster in range(len(centres)):
        mass = totals[cluster, MASS]
        faint |= mass < FAINT
        for column in range(centres.shape[1]):
            means[cluster, column] = centres[cluster, column] + (totals[cluster, column] / mass if mass > 0 else 0.0)
    return faint
