"""A batch of listed rows, turned so that each lane of a vector holds one row, and measured against every centre.

A screen fills in rough squared distances. The margins here turn those into bounds on the true distances.
"""

from typing import Any, NamedTuple

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Singles, Unsigned, inlined, kernel
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.panels import aligned_empty

BATCH = 4 * SINGLES
EDGE = 1e15  # beyond this length a square may overflow, and nothing is decided
EPSILON = 2.0**-23

_SPAN = 2048 // BATCH  # words of each row that are turned at a time, to stay in the first-level cache


class Margins(NamedTuple):
    relative: np.float32  # the error of a distance, relative to it
    cancelled: np.float32  # the error of its square, relative to the row's squared length
    moved: np.float32  # the farthest that rounding moves a point, relative to its length
    centre_moved: np.float32  # the farthest that it moved any of these centres


class Panel(NamedTuple):
    """The centres as a screen has rounded them, and room for a batch."""

    centres: Any
    words: int  # of 32 bits, in a row
    tag_mask: np.uint32  # the lowest bits of a square, which can be made to hold its centre
    margins: Margins
    columns: Singles  # word × row
    squares: Singles  # centre × row
    lengths: Singles  # at least those of the rows
    errors: Singles  # how far rounding has moved them
    numbers: Unsigned  # 0, 1, 2, …
    candidates: Unsigned


@kernel
def new_panel(centres: Any, k: int, words: int, errors: tuple[float, float, float, float]) -> Panel:
    """`errors` are the margins, before the tags add to them."""
    tag_mask, padded = 1, (k + SINGLES + 1) & -SINGLES
    while tag_mask < k - 1:
        tag_mask = 2 * tag_mask + 1
    relative = errors[0] + (tag_mask / 2 + 8) * EPSILON
    margins = Margins(np.float32(relative), np.float32(errors[1]), np.float32(errors[2]), np.float32(errors[3]))
    room = aligned_empty((2 + _SPAN + padded) * BATCH, np.float32).reshape((-1, BATCH))
    columns, squares, lists = room[2 : 2 + _SPAN], room[2 + _SPAN :], np.empty((2, padded), np.uint32)
    squares[k:] = 0
    for centre in range(padded):
        lists[0, centre] = centre
    return Panel(centres, words, np.uint32(tag_mask), margins, columns, squares, room[0], room[1], lists[0], lists[1])


@inlined
def four_columns(matrix: Any, rows: Unsigned, first: int, column: int, count: int) -> Any:
    """A vector for each of `count` columns and then zeros, holding the listed rows from `first`."""
    a = lanes.load_fours(matrix, rows, first, column, count)
    b = lanes.load_fours(matrix, rows, first + 1, column, count)
    c = lanes.load_fours(matrix, rows, first + 2, column, count)
    d = lanes.load_fours(matrix, rows, first + 3, column, count)
    even, odd = (lanes.evens(a, b), lanes.evens(c, d)), (lanes.odds(a, b), lanes.odds(c, d))
    return (
        lanes.evens(even[0], even[1]),
        lanes.evens(odd[0], odd[1]),
        lanes.odds(even[0], even[1]),
        lanes.odds(odd[0], odd[1]),
    )


@inlined
def sum_over_columns(matrix: Any, rows: Unsigned, theirs: Any, count: int, panel: Panel) -> None:
    """Fill `squares` with the sums of `lanes.add_term` between the listed rows and `count` centres, two at a time."""
    columns, stride, zero = panel.columns, theirs.shape[1], lanes.zeros_like(panel.squares)
    for first in range(0, panel.words, _SPAN):
        words = min(_SPAN, panel.words - first)
        _turn(matrix, rows, first, words, columns)
        for centre in range(0, count, 2):
            one = other = (zero, zero, zero, zero)
            if first:
                one, other = load_batch(panel.squares, centre * BATCH), load_batch(panel.squares, (centre + 1) * BATCH)
            there, at = centre * stride + first, 0
            while at < words * BATCH:  # not unrolled, as in `measure_eight`
                ours = load_batch(columns, at)
                one = _add_terms(one, ours, lanes.load_repeated(theirs, there))
                other = _add_terms(other, ours, lanes.load_repeated(theirs, there + stride))
                there, at = there + 1, at + columns.shape[1]
            store_batch(panel.squares, centre * BATCH, one)
            store_batch(panel.squares, (centre + 1) * BATCH, other)


@inlined
def _turn(matrix: Any, rows: Unsigned, first: int, words: int, columns: Singles) -> None:
    for place in range(0, BATCH, SINGLES):
        word = 0
        while word + 4 <= words:
            _store_four(columns, word * BATCH + place, BATCH, four_columns(matrix, rows, place, first + word, 4))
            word += 4
        if word < words:
            rest = four_columns(matrix, rows, place, first + word, words - word)
            _store_four(columns, word * BATCH + place, BATCH, rest)


@inlined
def _add_terms(totals: Any, ours: Any, theirs: Any) -> Any:
    return (
        lanes.add_term(totals[0], ours[0], theirs),
        lanes.add_term(totals[1], ours[1], theirs),
        lanes.add_term(totals[2], ours[2], theirs),
        lanes.add_term(totals[3], ours[3], theirs),
    )


@inlined
def load_batch(array: Any, at: int) -> Any:
    return (
        lanes.load(array, at),
        lanes.load(array, at + SINGLES),
        lanes.load(array, at + 2 * SINGLES),
        lanes.load(array, at + 3 * SINGLES),
    )


@inlined
def store_batch(array: Any, at: int, vectors: Any) -> None:
    _store_four(array, at, SINGLES, vectors)


@inlined
def _store_four(array: Any, at: int, stride: int, vectors: Any) -> None:
    lanes.store(array, at, vectors[0])
    lanes.store(array, at + stride, vectors[1])
    lanes.store(array, at + 2 * stride, vectors[2])
    lanes.store(array, at + 3 * stride, vectors[3])


@inlined
def rounding(distances: Any, lengths: Any, errors: Any, panel: Panel) -> Any:
    """How far it can have moved each row, and a centre that lies at this distance from it."""
    moved = lanes.single(panel.margins.moved) * (lengths + distances)
    return errors + lanes.smaller(moved, lanes.single(panel.margins.centre_moved))


@inlined
def finite(squares: Any) -> Any:
    """The edge stands in for a square that overflowed or does not exist."""
    return lanes.smaller(squares, lanes.single(EDGE**2))


@inlined
def least_root(squares: Any, panel: Panel) -> Any:
    """A lower bound on the distances between the rounded points."""
    return lanes.root(finite(squares)) * lanes.single(1 - panel.margins.relative)


@inlined
def at_least(squares: Any, lengths: Any, errors: Any, panel: Panel) -> Any:
    """It rises with the square, so it holds for any centre that is farther off, too."""
    roots = least_root(squares, panel)
    return roots - rounding(roots, lengths, errors, panel)


@inlined
def at_most(squares: Any, lengths: Any, errors: Any, panel: Panel) -> Any:
    roots = lanes.root(lanes.multiply_add(lanes.single(panel.margins.cancelled) * lengths, lengths, squares))
    reaches = roots * lanes.single(1 + panel.margins.relative) + rounding(roots, lengths, errors, panel)
    return lanes.where_below(lengths + roots, lanes.single(EDGE / 2), reaches, lanes.single(np.inf))
