"""Lower bounds on squared distances as ‖x‖² + ‖c‖² − 2x·c, which takes half the instructions of subtracting first.

The sum cancels, so its error grows with the norms. They are taken from a point among the centres, and shrunk by that
error. A norm that might overflow counts as −∞, which makes its bounds 0.
"""

from typing import Any, NamedTuple

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Floats, Singles, Unsigned, inlined, kernel
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.panels import aligned_zeros
from kmexp.clustering.searches.pairs import joined

BATCH = 32  # rows, which stay in the cache while the centres pass
_LARGEST_NORM = 1e36


class Products(NamedTuple):
    middle: Singles  # a point among the centres, padded to whole vectors
    coordinates: Singles  # of −2(c − middle): two vectors for each block and pair of columns
    norms: Singles  # infinite for padding
    error: np.float32  # of a squared distance, relative to the sum of its two norms
    rows: Singles  # room for a batch, relative to the middle
    row_norms: Singles
    squares: Singles  # row × centre: the bounds


@inlined
def pays_to_multiply(centres: Floats) -> bool:
    """Each row has to be copied first."""
    k, width = centres.shape
    return 2 * k > SINGLES and (width - 2 * SINGLES) * ((k + SINGLES - 1) // SINGLES) >= 20 * SINGLES


@kernel
def lay_out_products(centres: Floats, origin: Floats, scale: float) -> Products:
    k, width = centres.shape
    blocks, error = (k + SINGLES - 1) // SINGLES, np.float32((1.25 * width + 24) * 2.0**-24)
    middle, norms = np.zeros(width + SINGLES, np.float32), np.full(blocks * SINGLES, np.inf, np.float32)
    pairs = (width + 1) // 2
    coordinates = aligned_zeros(blocks * pairs * 2 * SINGLES).reshape((blocks, pairs, 2 * SINGLES))
    for column in range(width if k else 0):  # the median of three, so that one far centre does not move it
        a, b, c = centres[0, column], centres[k // 2, column], centres[k - 1, column]
        middle[column] = (max(min(a, b), min(max(a, b), c)) - origin[column]) * scale
    for centre in range(k):
        block, norm = centre // SINGLES, 0.0
        lane = centre % SINGLES // 4 * 4 + centre % 2 * 2 + centre // 2 % 2 * SINGLES  # which `joined` puts in order
        for column in range(width):
            value = (centres[centre, column] - origin[column]) * scale - middle[column]
            coordinates[block, column // 2, lane + column % 2] = -2 * value
            norm += value * value
        norms[centre] = _shrunk(norm, error)
    size = BATCH if k else 0
    rows, squares = np.empty((size, len(middle) & -SINGLES), np.float32), np.empty((size, len(norms)), np.float32)
    return Products(middle, coordinates, norms, error, rows, np.empty(size, np.float32), squares)


@inlined
def _shrunk(norm: Any, error: np.float32) -> Any:
    return norm * (np.float32(1) - error) if norm < _LARGEST_NORM else np.float32(-np.inf)


@inlined
def bound_squares(singles: Singles, rows: Unsigned, count: int, products: Products) -> None:
    """Fill `squares` for up to a batch of listed rows. It works in whole eights."""
    count = (count + 7) & -8
    for i in range(count):
        products.row_norms[i] = _shrunk(_copy_row(singles, rows[i], products.middle, products.rows, i), products.error)
    for block in range(len(products.coordinates)):
        for i in range(0, count, 4):
            _multiply_four(i, products, block)


@inlined
def widest_square(i: int, products: Products, centre: int) -> Any:
    """An upper bound to go with a lower one."""
    norms = abs(products.row_norms[i]) + abs(products.norms[centre])
    return products.squares[i, centre] + np.float32(2.5) * products.error * norms


@inlined
def _copy_row(singles: Singles, row: int, middle: Singles, copies: Singles, place: int) -> Any:
    """Returns the copy's squared norm."""
    width, squares = singles.shape[1], lanes.zeros_like(singles)
    source, target, column = row * width, place * copies.shape[1], 0
    while column + SINGLES < width:
        values = lanes.load(singles, source + column) - lanes.load(middle, column)
        lanes.store(copies, target + column, values)
        squares = lanes.multiply_add(values, values, squares)
        column += SINGLES
    values = lanes.load_first(singles, source + column, width - column) - lanes.load(middle, column)
    lanes.store(copies, target + column, values)
    return lanes.total(lanes.multiply_add(values, values, squares))


@inlined
def _multiply_four(first: int, products: Products, block: int) -> None:
    """Four rows against a block, two columns at a time, since repeating a value costs more than multiplying it."""
    pairs, stride, zero = products.coordinates.shape[1], products.rows.shape[1], lanes.zeros_like(products.rows)
    a = b = c = d = (zero, zero)
    for pair in range(pairs):
        theirs, ours = 2 * SINGLES * (block * pairs + pair), first * stride + 2 * pair
        halves = lanes.load(products.coordinates, theirs), lanes.load(products.coordinates, theirs + SINGLES)
        a = _add_products(a, lanes.load_pair_repeated(products.rows, ours), halves)
        b = _add_products(b, lanes.load_pair_repeated(products.rows, ours + stride), halves)
        c = _add_products(c, lanes.load_pair_repeated(products.rows, ours + 2 * stride), halves)
        d = _add_products(d, lanes.load_pair_repeated(products.rows, ours + 3 * stride), halves)
    _store(first, products, block, a)
    _store(first + 1, products, block, b)
    _store(first + 2, products, block, c)
    _store(first + 3, products, block, d)


@inlined
def _add_products(totals: Any, values: Any, halves: Any) -> Any:
    return lanes.multiply_add(values, halves[0], totals[0]), lanes.multiply_add(values, halves[1], totals[1])


@inlined
def _store(i: int, products: Products, block: int, totals: Any) -> None:
    norms = lanes.load(products.norms, SINGLES * block) + lanes.load_repeated(products.row_norms, i)
    squares = lanes.larger(joined(totals[0], totals[1]) + norms, lanes.zeros_like(products.rows))
    lanes.store(products.squares, i * len(products.norms) + SINGLES * block, squares)
