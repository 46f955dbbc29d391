"""The two nearest centres of each row in single precision, with a bound on the rounding error.

A block of centres sits in the lanes of a vector and eight rows are measured against them at once. Each squared distance
carries its centre's index in its lowest bits, so that an integer minimum finds the distance and the label together.
"""

from typing import Any, NamedTuple

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Floats, Reals, Singles, Unsigned, inlined, kernel, leaf
from kmexp.clustering.distances import exact_distance, squared_norm
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.panels import aligned_zeros, fill_blocks, measure_eight
from kmexp.clustering.searches.pairs import in_pairs, measure_in_pairs, pair_tags
from kmexp.clustering.searches.products import BATCH, Products, bound_squares, lay_out_products, widest_square

SLACK = 8 + SINGLES  # entries by which ranking may overshoot the end of a list

_EPSILON = 2.0**-23
_EVERY_LANE = np.uint64(2**SINGLES - 1)
_FAR = np.float32(1e30).view(np.uint32)  # stands in for a second distance that overflowed or does not exist


class Panel(NamedTuple):
    """The centres as the ranking reads them, padded to whole blocks."""

    coordinates: Singles  # block × column × lane
    pairs: Singles  # the same for `measure_in_pairs`, or nothing
    products: Products  # the same for `bound_squares`, or nothing
    handicaps: Singles  # 0 for a centre and infinity for padding
    tags: Unsigned
    errors: Singles  # the part of a gap's error that comes from rounding coordinates near each centre
    tag_mask: np.uint32
    error: np.float32  # of a distance, relative to it


@kernel
def lay_out(centres: Floats, origin: Floats, scale: float, multiply: bool) -> Panel:
    k, width = centres.shape
    padded = (k + SINGLES - 1) & -SINGLES
    coordinates = aligned_zeros(padded * width).reshape((padded // SINGLES, width, SINGLES))
    handicaps, errors = np.full(padded, np.inf, np.float32), np.full(padded, np.inf, np.float32)
    fill_blocks(centres, origin, scale, 0, len(coordinates), coordinates)
    scaled = np.empty(width)
    for centre in range(k):
        for column in range(width):
            scaled[column] = (centres[centre, column] - origin[column]) * scale
        handicaps[centre] = 0
        errors[centre] = 4 * _EPSILON * np.sqrt(squared_norm(scaled)) + 1e-15  # the constant covers underflow
    tag_mask = 7
    while tag_mask < k - 1:
        tag_mask = 2 * tag_mask + 1
    # Its tag, its coordinates' rounding, and one per column, of which the root leaves a quarter of a unit.
    error = np.float32((tag_mask + 16 + min(width, 16 + width / 3)) * _EPSILON)
    pairs, products = in_pairs(coordinates[0], k), lay_out_products(centres[: k if multiply else 0], origin, scale)
    tags = pair_tags() if len(pairs) and not multiply else (np.arange(padded) & tag_mask).astype(np.uint32)
    return Panel(coordinates, pairs, products, handicaps, tags, errors, np.uint32(tag_mask), error)


@inlined
def _keep_nearest(tops: Any, totals: Any, keep: Any, tags: Any) -> Any:
    return (
        lanes.keep_two_smallest(tops[0][0], tops[0][1], lanes.tagged(totals[0], keep, tags)),
        lanes.keep_two_smallest(tops[1][0], tops[1][1], lanes.tagged(totals[1], keep, tags)),
        lanes.keep_two_smallest(tops[2][0], tops[2][1], lanes.tagged(totals[2], keep, tags)),
        lanes.keep_two_smallest(tops[3][0], tops[3][1], lanes.tagged(totals[3], keep, tags)),
    )


@inlined
def _merge(a: Any, b: Any) -> Any:
    """The (smallest, second smallest) of two such pairs."""
    best, second = lanes.keep_two_smallest(a[0], a[1], b[0])
    return best, lanes.keep_two_smallest(second, second, b[1])[0]


@inlined
def _fold(a: Any, b: Any) -> Any:
    """Merge neighbouring lanes of a and of b, and pack both results into one pair of vectors."""
    return _merge((lanes.evens(a[0], b[0]), lanes.evens(a[1], b[1])), (lanes.odds(a[0], b[0]), lanes.odds(a[1], b[1])))


@inlined
def _fold_fours(a: Any, b: Any) -> Any:
    even = lanes.even_fours(a[0], b[0]), lanes.even_fours(a[1], b[1])
    return _merge(even, (lanes.odd_fours(a[0], b[0]), lanes.odd_fours(a[1], b[1])))


@inlined
def _starts(rows: Unsigned, i: int, width: int) -> Any:
    return rows[i] * width, rows[i + 1] * width, rows[i + 2] * width, rows[i + 3] * width


@inlined
def _fold_four(tops: Any) -> Any:
    return _fold(_fold(tops[0], tops[1]), _fold(tops[2], tops[3]))


@inlined
def _store_eight(a: Any, b: Any, i: int, nearest: Unsigned, second: Unsigned) -> None:
    tops = _fold_fours(a, b)
    if SINGLES == 16:
        tops = _fold_fours(tops, tops)
    lanes.store(nearest, i, tops[0])
    lanes.store(second, i, tops[1])


@inlined
def _none_yet() -> Any:
    nothing = lanes.repeat(np.uint32(0xFFFFFFFF))
    none = (nothing, nothing)
    return none, none, none, none


@leaf
def rank_rows(singles: Singles, rows: Unsigned, count: int, panel: Panel, nearest: Unsigned, second: Unsigned) -> None:
    """Tagged squared distances to the two nearest centres. It works in whole eights of rows."""
    if len(panel.products.norms):
        for done in range(0, count, BATCH):
            bound_squares(singles, rows[done:], min(BATCH, count - done), panel.products)
            rank_batch(min(BATCH, count - done), panel, nearest[done:], second[done:])
        return
    width, keep = singles.shape[1], lanes.repeat(np.uint32(~panel.tag_mask))
    for i in range(0, count, 8):
        starts = _starts(rows, i, width), _starts(rows, i + 4, width)
        tops_a = tops_b = _none_yet()
        if len(panel.pairs):
            totals = measure_in_pairs(singles, starts, panel.pairs)
            twos = _keep_nearest(tops_a, totals, keep, lanes.load(panel.tags, 0))
            a, b = _fold(twos[0], twos[1]), _fold(twos[2], twos[3])
        else:
            for block in range(len(panel.coordinates)):
                handicap, tags = lanes.load(panel.handicaps, SINGLES * block), lanes.load(panel.tags, SINGLES * block)
                low, high = measure_eight(singles, starts, panel.coordinates, block, handicap)
                tops_a, tops_b = _keep_nearest(tops_a, low, keep, tags), _keep_nearest(tops_b, high, keep, tags)
            a, b = _fold_four(tops_a), _fold_four(tops_b)
        _store_eight(a, b, i, nearest, second)


@inlined
def rank_batch(count: int, panel: Panel, nearest: Unsigned, second: Unsigned) -> None:
    """The same from products. The nearest is rounded up, and the second down."""
    keep, squares = np.uint32(~panel.tag_mask), panel.products.squares
    for i in range(0, count, 8):
        _store_eight(_rank_four(squares, i, panel), _rank_four(squares, i + 4, panel), i, nearest, second)
    for i in range(count):
        label = nearest[i] & panel.tag_mask
        nearest[i] = np.float32(widest_square(i, panel.products, label)).view(np.uint32) & keep | label


@inlined
def _rank_four(squares: Singles, i: int, panel: Panel) -> Any:
    stride, keep, tops = squares.shape[1], lanes.repeat(np.uint32(~panel.tag_mask)), _none_yet()
    for first in range(0, stride, SINGLES):
        at = i * stride + first
        low = lanes.load(squares, at), lanes.load(squares, at + stride)
        high = lanes.load(squares, at + 2 * stride), lanes.load(squares, at + 3 * stride)
        tops = _keep_nearest(tops, low + high, keep, lanes.load(panel.tags, first))
    return _fold_four(tops)


@inlined
def at_least(tagged: Any, panel: Panel) -> np.float32:
    """A lower bound on a tagged distance, before `panel.errors`."""
    root: np.float32 = np.sqrt(np.uint32(min(tagged, _FAR)).view(np.float32))
    return root * (np.float32(1) - panel.error)


@inlined
def at_most(tagged: int, panel: Panel) -> np.float32:
    root: np.float32 = np.sqrt(np.uint32(tagged).view(np.float32))
    return root * (np.float32(1) + panel.error)


@leaf
def measure_gaps(nearest: Unsigned, second: Unsigned, count: int, panel: Panel, gaps: Singles) -> None:
    for i in range(count):
        gaps[i] = at_least(second[i], panel) - at_most(nearest[i], panel)


@leaf
def close_call(X: Reals, row: int, centres: Floats, singles: Singles, place: int, panel: Panel, reach: float) -> int:
    """The nearest centre in double precision, among those that single precision cannot put beyond `reach`."""
    limit = (reach / (1 - panel.error)) ** 2 * (1 + 4 * _EPSILON)
    within = lanes.repeat(np.float32(limit))
    best, nearest = np.inf, 0
    for block in range(len(panel.coordinates)):
        rivals = lanes.at_most(_measure_one(singles, place, panel, block), within) if limit < 1e29 else _EVERY_LANE
        while rivals:
            centre: Any = SINGLES * block + np.int64(lanes.lowest_bit(rivals))
            squared = exact_distance(X, row, centres, centre) if centre < len(centres) else np.inf
            if squared < best:
                best, nearest = squared, centre
            rivals &= rivals - np.uint64(1)
    return nearest


@inlined
def _measure_one(singles: Singles, place: int, panel: Panel, block: int) -> Any:
    """In two sums that take turns, since each addition has to wait for the one before."""
    width = singles.shape[1]
    one = other = lanes.zeros_like(singles)
    for column in range(width):
        ours = lanes.load_repeated(singles, place * width + column)
        difference = ours - lanes.load(panel.coordinates, SINGLES * (block * width + column))
        one, other = other, lanes.multiply_add(difference, difference, one)
    return one + other
