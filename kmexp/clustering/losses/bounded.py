"""The paper's loss, 1 − exp(−β‖x − c‖²): a centre is the mean of its rows weighted by exp(−β‖x − c‖²)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numba import prange

from kmexp.clustering.compiling import TILE, Floats, Indices, Labels, kernel, threaded
from kmexp.clustering.distances import nearest_members, quick_distance
from kmexp.clustering.exponential import decay, weighted_sum
from kmexp.clustering.losses.base import Step, Stepper
from kmexp.clustering.searches.base import Search
from kmexp.clustering.sums import MASS, add_chunks, add_row, empty_sums

_FAINT = 1e-200  # a cluster with less weight than this may have lost some to underflow


@dataclass(frozen=True)
class BoundedLoss:
    beta: float

    def of(self, squared_distances: Floats) -> Floats:
        return -np.expm1(-self.beta * squared_distances)

    def stepper(self, search: Search) -> Stepper:
        return partial(self._step, search)

    def _step(self, search: Search, centres: Floats) -> Step:
        rows = search.rows
        weigh = partial(_weighted_means, rows.values, rows.weights, search.labels, centres, self.beta, search.edges)
        objective, inertia, means, faint = weigh(np.zeros(len(centres)))
        search.distance_count += rows.count
        if not faint:
            return Step(objective, inertia, means, False)
        # Shifting a cluster's exponents by their smallest scales all its weights alike, and leaves its mean as it is.
        members, smallest = nearest_members(rows.values, centres, search.labels)
        search.distance_count += 2 * rows.count
        return Step(objective, inertia, weigh(smallest)[2], bool((members < 0).any()))


@threaded
def _weighted_means(
    X: Floats, weights: Floats, labels: Labels, centres: Floats, beta: float, edges: Indices, shifts: Floats
) -> tuple[float, float, Floats, bool]:
    sums = empty_sums(len(edges) - 1, len(centres), X.shape[1])
    scores = np.empty((len(edges) - 1, 2))
    for chunk in prange(len(edges) - 1):
        start, stop = edges[chunk], edges[chunk + 1]
        scores[chunk, 0], scores[chunk, 1] = _weigh_chunk(
            X[start:stop], weights[start:stop], labels[start:stop], centres, beta, shifts, sums[chunk]
        )
    return _finish(sums, scores, centres)


@kernel
def _weigh_chunk(
    X: Floats, weights: Floats, labels: Labels, centres: Floats, beta: float, shifts: Floats, sums: Floats
) -> tuple[float, float]:
    squared, exponents, pulls, losses = np.empty(TILE), np.empty(TILE), np.empty(TILE), np.empty(TILE)
    objective = inertia = 0.0
    shifted = shifts.any()
    for start in range(0, len(X), TILE):
        own, counts = labels[start : start + TILE], weights[start : start + TILE]
        size = len(own)
        for i in range(size):
            squared[i] = quick_distance(X, start + i, centres, own[i])
        for i in range(size):
            exponents[i] = beta * (squared[i] - shifts[own[i]] if shifted else squared[i])
        decay(exponents, size, pulls, losses)
        objective += weighted_sum(losses, size, counts)
        inertia += weighted_sum(squared, size, counts)
        for i in range(len(counts)):
            pulls[i] *= counts[i]
        for i in range(size):
            add_row(sums, X, start + i, centres, own[i], pulls[i], False)
    return objective, inertia


@kernel
def _finish(sums: Floats, scores: Floats, centres: Floats) -> tuple[float, float, Floats, bool]:
    totals = sums[0]
    add_chunks(sums[1:], totals)
    means, faint = centres.copy(), False
    for cluster in range(len(centres)):
        mass = totals[cluster, MASS]
        faint |= mass < _FAINT
        for column in range(centres.shape[1] if mass > 0 else 0):
            means[cluster, column] += totals[cluster, column] / mass
    return scores[:, 0].sum(), scores[:, 1].sum(), means, faint
