"""Choosing new centres among the rows, by how much they lower the objective."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from kmexp.base.arrays import Floats, Indices, Reals
from kmexp.clustering.chunking import TILE, chunk_edges
from kmexp.clustering.distances import distances_to_own_centre
from kmexp.clustering.exponential import decay, weighted_sum
from kmexp.clustering.losses import BoundedLoss, Loss, SquaredLoss
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import inlined, kernel
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.threads import threaded
from kmexp.clustering.panels import measure_eight, panel_of, starts_from
from kmexp.clustering.rows import Rows

_RESOLVED = 1e-4  # the typical distance, as a share of the centres' coordinates, down to which singles will do


class LossTerms(NamedTuple):
    """What a kernel needs to turn squared distances into losses."""

    weights: Floats  # (rows,) or empty
    beta: float  # 0 for the squared loss
    rows: int


def draw(masses: Floats, chances: Floats) -> Indices:
    """A row for each number between 0 and 1, so that uniform ones draw in proportion to `masses`."""
    cumulative = np.cumsum(masses)
    return np.searchsorted(cumulative, chances * cumulative[-1], side="right").clip(max=len(masses) - 1)


def distances_to(rows: Rows, point: Reals) -> Floats:
    return distances_to_own_centre(rows.values, np.array(point, np.float64, ndmin=2), np.zeros(rows.count, np.int32))


def new_centres(rows: Rows, squared: Floats, loss: Loss, count: int, trials: int, rng: np.random.Generator) -> Floats:
    """One after another: of `trials` rows drawn in proportion to their loss, the one that lowers the objective most.

    `squared` holds each row's squared distance to its nearest centre so far.
    """
    chances = rng.random((count, trials))
    if not isinstance(loss, SquaredLoss | BoundedLoss):
        return rows.points(_choose_for_any_loss(rows, squared, loss, chances))
    beta = loss.beta if isinstance(loss, BoundedLoss) else 0.0
    origin = rows.points(np.array([squared.argmin()]))[0]
    scale = 1 / rows.spread
    chosen, left = _choose(rows, squared, beta, chances, origin, scale, np.float32)
    reach = np.abs(rows.points(chosen) - origin).max(initial=0) * scale
    if not (reach * _RESOLVED < np.sqrt(left) and reach < 1e15):
        chosen, _ = _choose(rows, squared, beta, chances, np.zeros(rows.width), 1.0, np.float64)
    return rows.points(chosen)


def _choose_for_any_loss(rows: Rows, squared: Floats, loss: Loss, chances: Floats) -> Indices:
    chosen = []
    for own in chances:
        candidates = draw(rows.weigh(loss.of(squared)), own)
        after = [np.minimum(squared, distances_to(rows, rows.values[row])) for row in candidates]
        best = np.argmin([rows.weigh(loss.of(one)).sum() for one in after])
        chosen.append(candidates[best])
        squared = after[best]
    return np.array(chosen, np.int64)


def _choose(
    rows: Rows, squared: Floats, beta: float, chances: Floats, origin: Floats, scale: float, precision: DTypeLike
) -> tuple[Indices, float]:
    """The chosen rows and the mean squared distance that they leave, with one pass over the rows for each."""
    panel = panel_of(rows.values, origin, scale, precision)
    trials = chances.shape[1]
    current = np.zeros(len(panel) * panel.shape[2], precision)
    with np.errstate(over="ignore", invalid="ignore"):  # the caller then tries again in doubles
        np.multiply(squared, scale, out=current[: rows.count], casting="same_kind")
        current *= scale
    loss = LossTerms(rows.weights, beta / scale**2, rows.count)
    tiles = -(-rows.count // TILE)
    # Per candidate: each row's squared distance and each tile's loss, if that candidate were added.
    after, masses = np.empty((trials, len(current)), precision), np.empty((trials, tiles))
    candidates, points = np.empty(trials, np.int64), np.empty((trials, rows.width), precision)
    edges = chunk_edges(tiles, 1)
    operations = rows.count * (2 * rows.width + (30 if beta else 6) * trials)
    chosen, best = np.empty(len(chances), np.int64), 0
    _sum_tiles(current, loss, 0, tiles, masses[0])
    for step, own in enumerate(chances):
        _draw_points(panel, current, loss, masses[best], own, candidates, points)
        _try_points(len(edges) - 1, operations, panel, current, loss, points, edges, after, masses)
        best = _keep_best(after, masses, current)
        chosen[step] = candidates[best]
    return chosen, float(current.mean(dtype=np.float64))


@inlined
def _tile_losses(squared: Reals, loss: LossTerms, tile: int, scratch: Floats, losses: Floats) -> int:
    weights, beta, rows = loss
    start, count = np.uint64(tile * TILE), min(TILE, rows - tile * TILE)
    if beta:
        for i in range(count):
            scratch[0, i] = beta * squared[start + np.uint64(i)]
        decay(scratch[0], count, scratch[1], losses)
    else:
        for i in range(count):
            losses[i] = squared[start + np.uint64(i)]
    for i in range(count if len(weights) else 0):
        losses[i] *= weights[start + np.uint64(i)]
    return count


@kernel
def _sum_tiles(
    squared: Reals,  # (padded rows,)
    loss: LossTerms,
    start: int,
    stop: int,
    masses: Floats,  # (tiles,) OUT
) -> None:
    scratch, losses, ones = np.empty((2, TILE)), np.empty(TILE), loss.weights[:0]
    for tile in range(start, stop):
        masses[tile] = weighted_sum(losses, _tile_losses(squared, loss, tile, scratch, losses), ones)


@kernel
def _draw_points(
    panel: Reals,  # (blocks, columns, lanes)
    current: Reals,  # (padded rows,)
    loss: LossTerms,
    masses: Floats,  # (tiles,)
    chances: Floats,  # (trials,)
    rows: Indices,  # (trials,) OUT
    points: Reals,  # (trials, columns) OUT
) -> None:
    """First a tile, and then a row in it."""
    scratch, losses = np.empty((2, TILE)), np.empty(TILE)
    total, count = masses.sum(), lanes.count_of(panel)
    for trial in range(len(chances)):
        tile, rest = _passing(masses, len(masses), chances[trial] * total)
        size = _tile_losses(current, loss, tile, scratch, losses)
        place, _ = _passing(losses, size, rest)
        row = tile * TILE + place
        rows[trial] = row
        for column in range(points.shape[1]):
            points[trial, column] = panel[row // count, column, row % count]


@inlined
def _passing(masses: Floats, count: int, target: float) -> tuple[int, float]:
    """Where the running sum passes the target, and how much of that is left. Rounding never picks a mass of 0."""
    last = 0
    for i in range(count):
        if masses[i] > target:
            return i, target
        if masses[i] > 0:
            last, target = i, target - masses[i]
    return last, np.inf


@threaded
def _try_points(
    chunks: Chunks,
    panel: Reals,  # (blocks, columns, lanes)
    current: Reals,  # (padded rows,)
    loss: LossTerms,
    points: Reals,  # (trials, columns)
    edges: Indices,  # (chunks + 1,)
    after: Reals,  # (trials, padded rows) OUT
    masses: Floats,  # (trials, tiles) OUT
) -> None:
    count, zero = lanes.count_of(panel), lanes.zeros_like(panel)
    for chunk in chunks:
        start, stop = edges[chunk], edges[chunk + 1]
        for first in range(0, len(points), 8):
            starts = starts_from(points, first)
            for block in range(start * TILE // count, min(stop * TILE // count, len(panel))):
                low, high = measure_eight(points, starts, panel, block, zero)
                squares = low + high  # the eight vectors, as one tuple
                before = lanes.load(current, block * count)
                for i in range(8):
                    if first + i < len(points):
                        at = (first + i) * len(current) + block * count
                        lanes.store(after, at, lanes.smaller(squares[i], before))
        for trial in range(len(points)):
            _sum_tiles(after[trial], loss, start, stop, masses[trial])


@kernel
def _keep_best(
    after: Reals,  # (trials, padded rows)
    masses: Floats,  # (trials, tiles)
    current: Reals,  # (padded rows,) OUT
) -> int:
    best, lowest = 0, np.inf
    for trial in range(len(masses)):
        objective = masses[trial].sum()
        if objective < lowest:
            best, lowest = trial, objective
    for row in range(len(current)):
        current[row] = after[best, row]
    return best
