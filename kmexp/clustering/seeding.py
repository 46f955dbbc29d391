"""Choosing new centres among the rows, by how much they lower the objective."""

import numpy as np

from kmexp.clustering.compiling import TILE, Floats, Indices, kernel
from kmexp.clustering.distances import chunk_edges, distances_to_own_centre, fill_tile, tile_distances
from kmexp.clustering.exponential import decay, weighted_sum
from kmexp.clustering.losses import BoundedLoss, Loss, SquaredLoss
from kmexp.clustering.rows import Rows
from kmexp.clustering.threads import claim, threaded


def draw(masses: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Row indices drawn with replacement, in proportion to `masses`."""
    cumulative = np.cumsum(masses)
    return np.searchsorted(cumulative, rng.random(count) * cumulative[-1], side="right").clip(max=len(masses) - 1)


def best_new_centre(rows: Rows, squared: Floats, loss: Loss, trials: int, rng: np.random.Generator) -> Floats:
    """Of `trials` rows drawn in proportion to their loss, the one that lowers the objective most.

    `squared` holds each row's squared distance to its nearest centre so far.
    """
    candidates = rows.values[draw(rows.weigh(loss.of(squared)), trials, rng)]
    if not isinstance(loss, SquaredLoss | BoundedLoss):
        after = [rows.weigh(loss.of(np.minimum(squared, distances_to(rows, one)))).sum() for one in candidates]
        return candidates[np.argmin(after)]
    beta = loss.beta if isinstance(loss, BoundedLoss) else 0.0
    edges = chunk_edges(rows.count)
    objectives = np.empty((len(edges) - 1, trials))
    operations = 2 * rows.values.size * trials
    _objectives_with(
        len(objectives), operations, rows.values, rows.weights, squared, candidates, beta, edges, objectives
    )
    best: Floats = candidates[objectives.sum(axis=0).argmin()]
    return best


def distances_to(rows: Rows, point: Floats) -> Floats:
    return distances_to_own_centre(rows.values, np.array(point, ndmin=2), np.zeros(rows.count, np.int32))


@threaded
def _objectives_with(
    chunks: Indices,
    X: Floats,
    weights: Floats,
    squared: Floats,
    candidates: Floats,
    beta: float,
    edges: Indices,
    objectives: Floats,
) -> None:
    """Per chunk and candidate, the objective if that candidate were added as a centre."""
    chunk = claim(chunks)
    while chunk >= 0:
        start, stop = edges[chunk], edges[chunk + 1]
        _try_candidates(X[start:stop], weights[start:stop], squared[start:stop], candidates, beta, objectives[chunk])
        chunk = claim(chunks)


@kernel
def _try_candidates(X: Floats, weights: Floats, squared: Floats, candidates: Floats, beta: float, out: Floats) -> None:
    tile, trial, unused, losses = np.empty((X.shape[1], TILE)), np.empty(TILE), np.empty(TILE), np.empty(TILE)
    scale = beta or 1.0
    out[:] = 0
    for start in range(0, len(X), TILE):
        current = squared[start : start + TILE]
        fill_tile(tile, X, start, len(current))
        for candidate in range(len(candidates)):
            tile_distances(tile, len(current), candidates[candidate], trial)
            for i in range(len(current)):
                trial[i] = scale * min(trial[i], current[i])
            if beta:
                decay(trial, len(current), unused, losses)
            out[candidate] += weighted_sum(losses if beta else trial, len(current), weights[start : start + TILE])
