"""The screen for wide rows: distances between quantised points as ‖x‖² + ‖c‖² − 2x·c, with the product in integers.

The sum cancels, so its error grows with the norms. They are shrunk by that error, so each square is a lower bound.
"""

import numpy as np

from kmexp.base.arrays import Floats, Singles, Unsigned
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import allocating, inlined
from kmexp.clustering.machinery.lanes import SINGLES, FourVectors, Vector
from kmexp.clustering.searches.batches import BATCH, Batch, Frame, load_batch, new_batch, store_batch, sum_over_columns
from kmexp.clustering.searches.quantised import LENGTH, Quantised, norm_error, quantise


@allocating
def lay_out(
    _: Quantised,
    centres: Floats,  # (k, columns)
    frame: Frame,
) -> Batch:
    k, width = centres.shape
    words = (width + 1) // 2
    pairs = np.zeros((k + 1, (words + SINGLES - 1) & -SINGLES), np.int32)
    per_centre = np.zeros((3, k + SINGLES), np.float32)
    rounded = Quantised(pairs, per_centre[0], per_centre[1], per_centre[2])
    quantise(rounded, 0, centres, Frame(frame.origin.astype(np.float64), np.float64(frame.scale)))
    moved = (0.52 * np.sqrt(width) + 0.1) / LENGTH  # half a step in every column
    return new_batch(
        rounded,
        k,
        words,
        relative=3 * norm_error(width),
        cancelled=7 * norm_error(width),
        moved=moved * (1 + 2 * moved),
        centre_moved=np.float64(max(rounded.errors)),
    )


@inlined
def lengths_of(steps: Vector, batch: Batch) -> Vector:
    """At least those of the rounded points."""
    return steps * lanes.single(LENGTH * (1.01 + batch.margins.moved))


@inlined
def measure(points: Quantised, batch: Batch, k: int, rows: Unsigned) -> None:
    sum_over_columns(points.pairs, rows, batch.centres.pairs, k, batch)
    steps, norms = _look_up(points.steps, rows), _look_up(points.norms, rows)
    for centre in range(k):
        _store_squares(batch, centre, steps, norms)
    factor = lengths_of(lanes.single(1), batch)
    store_batch(batch.lengths, 0, (steps[0] * factor, steps[1] * factor, steps[2] * factor, steps[3] * factor))
    store_batch(batch.errors, 0, _look_up(points.errors, rows))


@inlined
def _look_up(table: Singles, rows: Unsigned) -> FourVectors:
    a, b, c, d = load_batch(rows, 0)
    return lanes.look_up(table, a), lanes.look_up(table, b), lanes.look_up(table, c), lanes.look_up(table, d)


@inlined
def _store_squares(batch: Batch, centre: int, steps: FourVectors, norms: FourVectors) -> None:
    factor = lanes.repeat(np.float32(-2) * batch.centres.steps[np.uint64(centre)])
    norm = lanes.load_repeated(batch.centres.norms, centre)
    products = load_batch(batch.squares, centre * BATCH)
    squares = (
        squares_from(products[0], steps[0] * factor, norms[0] + norm),
        squares_from(products[1], steps[1] * factor, norms[1] + norm),
        squares_from(products[2], steps[2] * factor, norms[2] + norm),
        squares_from(products[3], steps[3] * factor, norms[3] + norm),
    )
    store_batch(batch.squares, centre * BATCH, squares)


@inlined
def squares_from(products: Vector, factors: Vector, norms: Vector) -> Vector:
    return lanes.larger(lanes.multiply_add(lanes.as_singles(products), factors, norms), lanes.single(0))
