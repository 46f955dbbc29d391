"""Points rounded to 16-bit integers, each in steps of its own. They take half the memory and time that singles do.

A distance between two rounded points is within the sum of their `errors` of the true one.
"""

from typing import NamedTuple

import numpy as np

from kmexp.base.arrays import Index, Reals, Singles, Words
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import also_compiled, inlined, subroutine
from kmexp.clustering.machinery.lanes import SINGLES, TwoVectors, Vector
from kmexp.clustering.searches.batches import EDGE, Frame

LENGTH = 32760  # of every point in its steps, so that each value fits in 16 bits and each dot product in 32

_SHORTEST = np.float32(1e-10)
_GROUP = 16  # rows whose steps are taken together, since each takes long to arrive


class Quantised(NamedTuple):
    pairs: Words  # (points + 1, words) two columns in each word, padded with zeros
    steps: Singles  # (points,)
    norms: Singles  # (points,) squared, and shrunk by `norm_error`
    errors: Singles  # (points,) how far each point was moved


@inlined
def norm_error(width: int) -> float:
    """The rounding error of ‖x‖² + ‖c‖² − 2x·c, relative to the first two terms."""
    return (width / SINGLES + 24) * 2.0**-24


@also_compiled
def empty_like(_: Quantised, count: int, width: int) -> Quantised:
    pairs = np.empty((count + 1, ((width + SINGLES - 1) & -SINGLES) // 2), np.int32)
    per_row = np.empty((3, count), np.float32)
    return Quantised(pairs, per_row[0], per_row[1], per_row[2])


@subroutine
def quantise(
    points: Quantised,  # OUT
    start: int,
    X: Reals,  # (rows, columns)
    frame: Frame,
) -> None:
    """Copy X to the rows from `start`."""
    steps, norms, errors = points.steps[start:], points.norms[start:], points.errors[start:]
    shrink = np.float32(1 - norm_error(X.shape[1]))
    for first in range(0, len(X), _GROUP):
        group = range(np.uint64(first), np.uint64(min(first + _GROUP, len(X))))
        for row in group:
            steps[row] = max(np.sqrt(_squared_length(X, np.int64(row), frame)), _SHORTEST) * np.float32(1 / LENGTH)
        for row in group:
            norm, missed = _round(X, np.int64(row), frame, np.float32(1) / steps[row], points.pairs[start:])
            norms[row] = norm * shrink * steps[row] * steps[row]
            errors[row] = (np.sqrt(missed) * np.float32(1.01) + np.float32(0.02)) * steps[row]  # with room for rounding


@inlined
def _load(X: Reals, row: Index, column: int, count: int, frame: Frame) -> Vector:
    """Cut off at the edge, so that no square overflows. That can only shorten a distance."""
    values = lanes.load_relative(X, row * X.shape[1] + column, count, frame.origin, column, frame.scale)
    return lanes.larger(lanes.smaller(values, lanes.single(EDGE)), lanes.single(-EDGE))


@inlined
def _squared_length(X: Reals, row: Index, frame: Frame) -> np.float32:
    one = other = lanes.single(0)  # they take turns, since each addition waits for the one before
    column = 0
    while column + SINGLES < X.shape[1]:
        values = _load(X, row, column, SINGLES, frame)
        one, other, column = other, lanes.multiply_add(values, values, one), column + SINGLES
    values = _load(X, row, column, X.shape[1] - column, frame)
    return lanes.total(lanes.multiply_add(values, values, one) + other)


@inlined
def _round(X: Reals, row: Index, frame: Frame, factor: np.float32, pairs: Words) -> tuple[np.float32, np.float32]:
    """Returns the squared length of the rounded point, and of what rounding took away."""
    sums, factors = (lanes.single(0), lanes.single(0)), lanes.repeat(factor)
    at, column = row * pairs.shape[1], 0
    while column + SINGLES < X.shape[1]:
        sums = _store(pairs, at + column // 2, _load(X, row, column, SINGLES, frame) * factors, sums)
        column += SINGLES
    sums = _store(pairs, at + column // 2, _load(X, row, column, X.shape[1] - column, frame) * factors, sums)
    return lanes.total(sums[0]), lanes.total(sums[1])


@inlined
def _store(pairs: Words, at: int, values: Vector, sums: TwoVectors) -> TwoVectors:
    whole = lanes.store_rounded(pairs, at, values)
    return lanes.multiply_add(whole, whole, sums[0]), lanes.multiply_add(values - whole, values - whole, sums[1])
