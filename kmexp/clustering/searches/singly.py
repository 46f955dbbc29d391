"""Distances from listed rows to one centre each, in single precision, with the columns in the lanes."""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Singles, Unsigned, inlined, leaf
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.searches.pairs import add_products, joined


@leaf
def measure_singly(
    singles: Singles, points: Singles, rows: Unsigned, centres: Unsigned, count: int, tag_mask: Any, squares: Unsigned
) -> None:
    """Tagged squared distances. `points` holds the centres, padded with zeros. It works in whole eights."""
    rows[count : count + 8] = centres[count : count + 8] = 0
    keep = lanes.repeat(np.uint32(~tag_mask))
    for i in range(0, count, 8):
        low, high = (
            _measure_four(singles, points, rows, centres, i),
            _measure_four(singles, points, rows, centres, i + 4),
        )
        totals = lanes.even_fours(low, high) + lanes.odd_fours(low, high)
        if SINGLES == 16:
            totals = lanes.even_fours(totals, totals) + lanes.odd_fours(totals, totals)
        lanes.store(squares, i, lanes.tagged(totals, keep, lanes.load(centres, i)))


@inlined
def _measure_four(singles: Singles, points: Singles, rows: Unsigned, centres: Unsigned, i: int) -> Any:
    """Every four lanes hold a part of each of the four sums."""
    width, stride, zero = singles.shape[1], points.shape[1], lanes.zeros_like(singles)
    ours = rows[i] * width, rows[i + 1] * width, rows[i + 2] * width, rows[i + 3] * width
    theirs = centres[i] * stride, centres[i + 1] * stride, centres[i + 2] * stride, centres[i + 3] * stride
    totals, column = (zero, zero, zero, zero), 0
    while column + SINGLES < width:
        totals = _add_squares(totals, singles, ours, points, theirs, column, SINGLES)
        column += SINGLES
    totals = _add_squares(totals, singles, ours, points, theirs, column, width - column)
    return joined(joined(totals[0], totals[1]), joined(totals[2], totals[3]))


@inlined
def _add_squares(totals: Any, singles: Singles, ours: Any, points: Singles, theirs: Any, column: int, size: int) -> Any:
    a = lanes.load_first(singles, ours[0] + column, size) - lanes.load(points, theirs[0] + column)
    b = lanes.load_first(singles, ours[1] + column, size) - lanes.load(points, theirs[1] + column)
    c = lanes.load_first(singles, ours[2] + column, size) - lanes.load(points, theirs[2] + column)
    d = lanes.load_first(singles, ours[3] + column, size) - lanes.load(points, theirs[3] + column)
    return add_products(totals, (a, b, c, d), (a, b, c, d))
