"""Distances from listed quantised rows to one centre each, with the columns in the lanes."""

import numpy as np

from kmexp.base.arrays import Unsigned, Words
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import inlined, subroutine
from kmexp.clustering.machinery.lanes import SINGLES, Vector
from kmexp.clustering.searches.batches import Batch
from kmexp.clustering.searches.products import squares_from
from kmexp.clustering.searches.quantised import Quantised


@subroutine
def measure_singly(
    points: Quantised,
    batch: Batch,
    rows: Unsigned,  # (count + SINGLES or more,) INOUT
    centres: Unsigned,  # (count + SINGLES or more,) INOUT
    count: int,
    squares: Unsigned,  # (count + SINGLES or more,) OUT
) -> None:
    """Tagged squares. It works in whole vectors."""
    rows[count : count + SINGLES] = centres[count : count + SINGLES] = 0
    theirs, keep = batch.centres, lanes.repeat(np.uint32(~batch.tag_mask))
    for i in range(0, count, SINGLES):
        products = _multiply_eight(points.pairs, theirs.pairs, rows, centres, i)
        if SINGLES == 16:
            products = _join_fours(products, _multiply_eight(points.pairs, theirs.pairs, rows, centres, i + 8))
        row, centre = lanes.load(rows, i), lanes.load(centres, i)
        factors = lanes.look_up(points.steps, row) * lanes.look_up(theirs.steps, centre) * lanes.single(-2)
        norms = lanes.look_up(points.norms, row) + lanes.look_up(theirs.norms, centre)
        lanes.store(squares, i, lanes.tagged(squares_from(products, factors, norms), keep, centre))


@inlined
def _multiply_eight(ours: Words, theirs: Words, rows: Unsigned, centres: Unsigned, i: int) -> Vector:
    return _join_fours(
        _multiply_four(ours, theirs, rows, centres, i), _multiply_four(ours, theirs, rows, centres, i + 4)
    )


@inlined
def _multiply_four(ours: Words, theirs: Words, rows: Unsigned, centres: Unsigned, i: int) -> Vector:
    """Every four lanes hold a part of each of the four sums. Beyond a row's end, the centre has only zeros."""
    a, b = _starts(rows, i, ours.shape[1]), _starts(centres, i, theirs.shape[1])
    first = second = third = fourth = lanes.repeat(np.int32(0))
    for column in range(0, theirs.shape[1], SINGLES):
        first = _add_products(first, ours, a[0] + column, theirs, b[0] + column)
        second = _add_products(second, ours, a[1] + column, theirs, b[1] + column)
        third = _add_products(third, ours, a[2] + column, theirs, b[2] + column)
        fourth = _add_products(fourth, ours, a[3] + column, theirs, b[3] + column)
    return _join(_join(first, second), _join(third, fourth))


@inlined
def _add_products(totals: Vector, ours: Words, here: int, theirs: Words, there: int) -> Vector:
    return lanes.add_term(totals, lanes.load(ours, here), lanes.load(theirs, there))


@inlined
def _starts(indices: Unsigned, i: int, width: int) -> tuple[int, int, int, int]:
    return indices[i] * width, indices[i + 1] * width, indices[i + 2] * width, indices[i + 3] * width


@inlined
def _join(a: Vector, b: Vector) -> Vector:
    return lanes.evens(a, b) + lanes.odds(a, b)


@inlined
def _join_fours(a: Vector, b: Vector) -> Vector:
    return lanes.even_fours(a, b) + lanes.odd_fours(a, b)
