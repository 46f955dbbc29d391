"""A batch of listed rows, turned so that each lane of a vector holds one row, and measured against every centre.

A screen fills in rough squared distances. The margins here turn those into bounds on the true distances.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Reals, Singles, Unsigned
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import allocating, inlined
from kmexp.clustering.machinery.lanes import SINGLES, FourVectors, Vector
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


class Frame(NamedTuple):
    """A screen holds (x − origin) × scale. Both are in the precision of the rows."""

    origin: Reals  # (columns,)
    scale: Any


class Batch(NamedTuple):
    """The centres as a screen has rounded them, and room to measure `BATCH` rows against them."""

    centres: Any  # singles, or `Quantised`
    words: int  # of 32 bits, in a row
    tag_mask: np.uint32  # the lowest bits of a square, which can be made to hold its centre
    margins: Margins
    columns: Singles  # (_SPAN, BATCH) the rows, turned
    squares: Singles  # (padded k, BATCH) rough squared distances
    lengths: Singles  # (BATCH,) at least those of the rows
    errors: Singles  # (BATCH,) how far rounding has moved them
    numbers: Unsigned  # (padded k,) 0, 1, 2, …
    candidates: Unsigned  # (padded k,) room to list the centres of a close call


@allocating
def new_batch(
    centres: Any, k: int, words: int, relative: float, cancelled: float, moved: float, centre_moved: float
) -> Batch:
    """The last four are the `Margins`, before the tags add to them."""
    tag_mask = 1
    while tag_mask < k - 1:
        tag_mask = 2 * tag_mask + 1
    relative += (tag_mask / 2 + 8) * EPSILON
    margins = Margins(np.float32(relative), np.float32(cancelled), np.float32(moved), np.float32(centre_moved))

    padded = (k + SINGLES + 1) & -SINGLES
    room = aligned_empty((2 + _SPAN + padded) * BATCH, np.float32).reshape((-1, BATCH))
    lengths, errors = room[0], room[1]
    columns, squares = room[2 : 2 + _SPAN], room[2 + _SPAN :]
    squares[k:] = 0
    numbers, candidates = np.empty(padded, np.uint32), np.empty(padded, np.uint32)
    for centre in range(padded):
        numbers[centre] = centre
    return Batch(centres, words, np.uint32(tag_mask), margins, columns, squares, lengths, errors, numbers, candidates)


@inlined
def four_columns(matrix: NDArray[Any], rows: Unsigned, first: int, column: int, count: int) -> FourVectors:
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
def sum_over_columns(matrix: NDArray[Any], rows: Unsigned, theirs: NDArray[Any], count: int, batch: Batch) -> None:
    """Fill `squares` with the sums of `lanes.add_term` between the listed rows and `count` centres, two at a time."""
    columns, stride, zero = batch.columns, theirs.shape[1], lanes.zeros_like(batch.squares)
    for first in range(0, batch.words, _SPAN):
        words = min(_SPAN, batch.words - first)
        _turn(matrix, rows, first, words, columns)
        for centre in range(0, count, 2):
            one = other = (zero, zero, zero, zero)
            if first:
                one = load_batch(batch.squares, centre * BATCH)
                other = load_batch(batch.squares, (centre + 1) * BATCH)
            there, at = centre * stride + first, 0
            while at < words * BATCH:  # not unrolled, as in `measure_eight`
                ours = load_batch(columns, at)
                one = _add_terms(one, ours, lanes.load_repeated(theirs, there))
                other = _add_terms(other, ours, lanes.load_repeated(theirs, there + stride))
                there, at = there + 1, at + columns.shape[1]
            store_batch(batch.squares, centre * BATCH, one)
            store_batch(batch.squares, (centre + 1) * BATCH, other)


@inlined
def _turn(matrix: NDArray[Any], rows: Unsigned, first: int, words: int, columns: Singles) -> None:
    for place in range(0, BATCH, SINGLES):
        word = 0
        while word + 4 <= words:
            _store_four(columns, word * BATCH + place, BATCH, four_columns(matrix, rows, place, first + word, 4))
            word += 4
        if word < words:
            rest = four_columns(matrix, rows, place, first + word, words - word)
            _store_four(columns, word * BATCH + place, BATCH, rest)


@inlined
def _add_terms(totals: FourVectors, ours: FourVectors, theirs: Vector) -> FourVectors:
    return (
        lanes.add_term(totals[0], ours[0], theirs),
        lanes.add_term(totals[1], ours[1], theirs),
        lanes.add_term(totals[2], ours[2], theirs),
        lanes.add_term(totals[3], ours[3], theirs),
    )


@inlined
def load_batch(array: NDArray[Any], at: int) -> FourVectors:
    return (
        lanes.load(array, at),
        lanes.load(array, at + SINGLES),
        lanes.load(array, at + 2 * SINGLES),
        lanes.load(array, at + 3 * SINGLES),
    )


@inlined
def store_batch(array: NDArray[Any], at: int, vectors: FourVectors) -> None:
    _store_four(array, at, SINGLES, vectors)


@inlined
def _store_four(array: NDArray[Any], at: int, stride: int, vectors: FourVectors) -> None:
    lanes.store(array, at, vectors[0])
    lanes.store(array, at + stride, vectors[1])
    lanes.store(array, at + 2 * stride, vectors[2])
    lanes.store(array, at + 3 * stride, vectors[3])


@inlined
def rounding(distances: Vector, lengths: Vector, errors: Vector, batch: Batch) -> Vector:
    """How far it can have moved each row, and a centre that lies at this distance from it."""
    moved = lanes.single(batch.margins.moved) * (lengths + distances)
    return errors + lanes.smaller(moved, lanes.single(batch.margins.centre_moved))


@inlined
def finite(squares: Vector) -> Vector:
    """The edge stands in for a square that overflowed or does not exist."""
    return lanes.smaller(squares, lanes.single(EDGE**2))


@inlined
def least_root(squares: Vector, batch: Batch) -> Vector:
    """A lower bound on the distances between the rounded points."""
    return lanes.root(finite(squares)) * lanes.single(1 - batch.margins.relative)


@inlined
def at_least(squares: Vector, lengths: Vector, errors: Vector, batch: Batch) -> Vector:
    """It rises with the square, so it holds for any centre that is farther off, too."""
    roots = least_root(squares, batch)
    return roots - rounding(roots, lengths, errors, batch)


@inlined
def at_most(squares: Vector, lengths: Vector, errors: Vector, batch: Batch) -> Vector:
    roots = lanes.root(lanes.multiply_add(lanes.single(batch.margins.cancelled) * lengths, lengths, squares))
    reaches = roots * lanes.single(1 + batch.margins.relative) + rounding(roots, lengths, errors, batch)
    return lanes.where_below(lengths + roots, lanes.single(EDGE / 2), reaches, lanes.single(np.inf))
