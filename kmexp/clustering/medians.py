"""Exact medians by selection, which is several times as fast as sorting and does not slow down on repeated values."""

import numpy as np

from kmexp.base.arrays import Floats, Reals
from kmexp.clustering.machinery.compiling import inlined, kernel
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.threads import threaded


def median(values: Floats, weights: Floats) -> float:
    """The median, as if each value were repeated `weights` times. Empty weights count as ones."""
    if not weights.size:
        return _select_median(np.array(values, np.float64))
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    half = cumulative[-1] / 2
    low, high = np.searchsorted(cumulative, half, "left"), np.searchsorted(cumulative, half, "right")
    return (float(values[order[low]]) + float(values[order[high]])) / 2


def column_medians(X: Reals) -> Floats:
    medians = np.empty(X.shape[1])
    group = min(max(X.shape[1] // 4, 1), 8)  # columns that one pass over the rows copies
    _column_medians(-(-X.shape[1] // group), 12 * X.size, X, group, medians)
    return medians


@threaded
def _column_medians(
    chunks: Chunks,
    X: Reals,  # (rows, columns)
    group: int,
    medians: Floats,  # (columns,) OUT
) -> None:
    columns = np.empty((group, len(X) | 16), X.dtype)  # not a power of two apart, or they would share cache slots
    for chunk in chunks:
        part = X[:, chunk * group : (chunk + 1) * group]
        for start in range(0, len(X), 64):
            for column in range(part.shape[1]):
                for row in range(np.uint64(start), np.uint64(min(start + 64, len(X)))):
                    columns[column, row] = part[row, column]
        for column in range(part.shape[1]):
            medians[chunk * group + column] = _select_median(columns[column, : len(X)])


@kernel
def _select_median(
    values: Reals,  # (count,) INOUT
) -> float:
    """Each round counts those below a pivot, and keeps only the side that has the middle."""
    count = len(values)
    rank, is_odd = (count - 1) // 2, count % 2
    ceiling = np.inf  # the least that was dropped from above
    chance = 0.0
    while True:
        chance = (chance + 0.618034) % 1
        first = int(chance * count / 3)
        pivot = middle_of_three(values[first], values[first + count // 3], values[first + 2 * count // 3])
        below = above = 0
        for i in range(count):
            below += values[i] < pivot
            above += values[i] > pivot
        if rank < below:
            count, ceiling = _keep_side(values, count, pivot, -1.0), pivot
        elif rank >= count - above:
            count, rank = _keep_side(values, count, pivot, 1.0), rank - (count - above)
        elif is_odd or rank + 1 < count - above:
            return float(pivot)
        else:
            for i in range(_keep_side(values, count, pivot, 1.0)):
                ceiling = min(ceiling, values[i])
            return (float(pivot) + ceiling) / 2


@inlined
def _keep_side(values: Reals, count: int, pivot: float, sign: float) -> int:
    kept = np.uint64(0)
    for i in range(count):
        value = values[kept] = values[i]  # in any case, since a branch would be mispredicted
        kept += np.uint64(sign * value > sign * pivot)
    return int(np.int64(kept))


@inlined
def middle_of_three(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))
