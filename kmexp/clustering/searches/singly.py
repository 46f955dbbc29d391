"""Distances from listed quantised rows to one centre each, with the columns in the lanes."""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Unsigned, Words, inlined, leaf
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.searches.batches import Panel
from kmexp.clustering.searches.products import squares_from
from kmexp.clustering.searches.quantised import Quantised


@leaf
def measure_singly(
    points: Quantised, panel: Panel, rows: Unsigned, centres: Unsigned, count: int, squares: Unsigned
) -> None:
    """Tagged squares. It works in whole vectors."""
    rows[count : count + SINGLES] = centres[count : count + SINGLES] = 0
    theirs, keep = panel.centres, lanes.repeat(np.uint32(~panel.tag_mask))
    for i in range(0, count, SINGLES):
        products = _multiply_eight(points.pairs, theirs.pairs, rows, centres, i)
        if SINGLES == 16:
            products = _join_fours(products, _multiply_eight(points.pairs, theirs.pairs, rows, centres, i + 8))
        row, centre = lanes.load(rows, i), lanes.load(centres, i)
        factors = lanes.look_up(points.steps, row) * lanes.look_up(theirs.steps, centre) * lanes.single(-2)
        norms = lanes.look_up(points.norms, row) + lanes.look_up(theirs.norms, centre)
        lanes.store(squares, i, lanes.tagged(squares_from(products, factors, norms), keep, centre))


@inlined
def _multiply_eight(ours: Words, theirs: Words, rows: Unsigned, centres: Unsigned, i: int) -> Any:
    return _join_fours(
        _multiply_four(ours, theirs, rows, centres, i), _multiply_four(ours, theirs, rows, centres, i + 4)
    )


@inlined
def _multiply_four(ours: Words, theirs: Words, rows: Unsigned, centres: Unsigned, i: int) -> Any:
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
def _add_products(totals: Any, ours: Words, here: int, theirs: Words, there: int) -> Any:
    return lanes.add_term(totals, lanes.load(ours, here), lanes.load(theirs, there))


@inlined
def _starts(listed: Unsigned, i: int, width: int) -> Any:
    return listed[i] * width, listed[i + 1] * width, listed[i + 2] * width, listed[i + 3] * width


@inlined
def _join(a: Any, b: Any) -> Any:
    return lanes.evens(a, b) + lanes.odds(a, b)


@inlined
def _join_fours(a: Any, b: Any) -> Any:
    return lanes.even_fours(a, b) + lanes.odd_fours(a, b)
