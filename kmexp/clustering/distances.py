"""Squared distances in double precision, between rows and given centres."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Floats, Index, Indices, Labels, Reals, Singles, Unsigned
from kmexp.clustering.chunking import chunk_edges
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import inlined, kernel, reordered, subroutine
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.lanes import Vector
from kmexp.clustering.machinery.threads import threaded


def read_only(values: Reals) -> NDArray[Any]:
    """A contiguous view. Numba compiles a kernel again for writable arrays, so rows are always passed like this."""
    view = np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64).view()
    view.flags.writeable = False
    return view


@inlined
def exact_distance(X: Reals, row: Index, centres: Floats, centre: int) -> float:
    """‖x − c‖², summed in column order. This one sum decides every near tie, whichever search found it."""
    total = 0.0
    for column in range(X.shape[1]):
        difference = X[row, column] - centres[centre, column]
        total += difference * difference
    return total


@subroutine
def exact_nearest(
    X: Floats,  # (rows, columns)
    row: Index,
    centres: Floats,  # (k, columns)
) -> int:
    """The nearest centre, with ties going to the lower index."""
    best, nearest = np.inf, 0
    for centre in range(len(centres)):
        squared = exact_distance(X, row, centres, centre)
        if squared < best:
            best, nearest = squared, centre
    return nearest


@inlined
def leading_columns(X: Reals) -> int:
    """The columns before a row's last vector, which holds from one to four."""
    return (X.shape[1] - 1) & -4


@inlined
def four_differences(X: Reals, row: Index, centres: Floats, centre: int, column: int, count: int) -> Vector:
    width = X.shape[1]
    ours = lanes.load_doubles(X, row * width + column, count)
    return ours - lanes.load_doubles(centres, centre * width + column, count)


@inlined
def _keep(differences: Vector, kept: Floats | None, at: int) -> Vector:
    if kept is not None:
        lanes.store(kept, at, differences)
    return differences


@inlined
def _eight_squares(
    X: Reals, row: Index, centres: Floats, centre: int, column: int, kept: Floats | None, at: int
) -> Vector:
    low = _keep(four_differences(X, row, centres, centre, column, 4), kept, at + column)
    high = _keep(four_differences(X, row, centres, centre, column + 4, 4), kept, at + column + 4)
    return lanes.multiply_add(low, low, high * high)


@inlined
def quick_distance(
    X: Reals, row: Index, centres: Floats, centre: int, leading: int, kept: Floats | None = None, at: int = 0
) -> float:
    """‖x − c‖², four columns at a time. Where `leading` is a constant, the loop is unrolled. x − c can be `kept`."""
    squares = lanes.repeat(0.0)
    column = 0
    while column + 16 <= leading:  # summed among themselves first, since each addition waits for the one before
        low = _eight_squares(X, row, centres, centre, column, kept, at)
        squares += low + _eight_squares(X, row, centres, centre, column + 8, kept, at)
        column += 16
    while column < leading:
        difference = _keep(four_differences(X, row, centres, centre, column, 4), kept, at + column)
        squares = lanes.multiply_add(difference, difference, squares)
        column += 4
    difference = _keep(four_differences(X, row, centres, centre, leading, X.shape[1] - leading), kept, at + leading)
    return lanes.total(lanes.multiply_add(difference, difference, squares))


@subroutine
def nearest_among(
    X: Reals,  # (rows, columns)
    row: Index,
    centres: Floats,  # (k, columns)
    candidates: Unsigned,  # (any,)
) -> int:
    """As `exact_nearest`, among centres in rising order. The quick sums decide, unless they nearly tie."""
    best, second, nearest = np.inf, np.inf, 0
    for centre in candidates:
        squared = quick_distance(X, row, centres, centre, leading_columns(X))
        second = min(second, max(best, squared))
        if squared < best:
            best, nearest = squared, centre
    if second > best * (1 + (X.shape[1] + 4) * 2.0**-51) + 1e-300:
        return nearest
    best = np.inf
    for centre in candidates:
        squared = exact_distance(X, row, centres, centre)
        if squared < best:
            best, nearest = squared, centre
    return nearest


def distances_to_own_centre(X: Floats, centres: Floats, labels: Labels) -> Floats:
    """‖xᵢ − c(i)‖² for every row."""
    squared = np.empty(len(X))
    edges = chunk_edges(len(X))
    _distances_to_own_centre(len(edges) - 1, 3 * X.size + 8 * len(X), read_only(X), centres, labels, edges, squared)
    return squared


@threaded
def _distances_to_own_centre(
    chunks: Chunks,
    X: Floats,  # (rows, columns)
    centres: Floats,  # (k, columns)
    labels: Labels,  # (rows,)
    edges: Indices,  # (chunks + 1,)
    squared: Floats,  # (rows,) OUT
) -> None:
    for chunk in chunks:
        for row in range(edges[chunk], edges[chunk + 1]):
            squared[row] = quick_distance(X, row, centres, labels[row], leading_columns(X))


def nearest_members(X: Floats, centres: Floats, labels: Labels) -> tuple[Indices, Floats]:
    """Each cluster's row nearest its centre and that squared distance; −1 and infinity for an empty cluster."""
    rows, smallest = np.full(len(centres), -1), np.full(len(centres), np.inf)
    _find_nearest_members(X, centres, labels, rows, smallest)
    return rows, smallest


@kernel
def _find_nearest_members(
    X: Floats,  # (rows, columns)
    centres: Floats,  # (k, columns)
    labels: Labels,  # (rows,)
    rows: Indices,  # (k,) INOUT
    smallest: Floats,  # (k,) INOUT
) -> None:
    for row in range(len(X)):
        squared = quick_distance(X, row, centres, labels[row], leading_columns(X))
        if squared < smallest[labels[row]]:
            rows[labels[row]], smallest[labels[row]] = row, squared


def sums_by_label(distances: Singles, labels: Indices, k: int) -> Floats:
    """Cluster × row: the sum of the distances from a cluster's rows to each row."""
    totals = np.zeros((k, len(distances)))
    order = np.argsort(labels, kind="stable")
    edges = np.searchsorted(labels[order], np.arange(k + 1))
    _sums_by_label(k, distances.size, distances, order, edges, totals)
    return totals


@threaded
def _sums_by_label(
    clusters: Chunks,
    distances: Singles,  # (rows, rows)
    order: Indices,  # (rows,) the rows, cluster by cluster
    edges: Indices,  # (k + 1,) where each cluster begins in that order
    totals: Floats,  # (k, rows) INOUT
) -> None:
    for cluster in clusters:
        members = order[edges[cluster] : edges[cluster + 1]]
        own = totals[cluster]
        whole = len(members) & -4
        for i in range(0, whole, 4):
            a, b, c, d = (
                distances[members[i]],
                distances[members[i + 1]],
                distances[members[i + 2]],
                distances[members[i + 3]],
            )
            for other in range(len(own)):
                own[other] += (a[other] + b[other]) + (c[other] + d[other])
        for row in members[whole:]:
            for other in range(len(own)):
                own[other] += distances[row, other]


@reordered
def squared_norm(
    values: Floats,  # (count,)
) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i] * values[i]
    return total


@kernel
def centre_shifts(
    old: Floats,  # (k, columns)
    new: Floats,  # (k, columns)
) -> Floats:
    shifts = np.empty(len(old))
    for centre in range(len(old)):
        shifts[centre] = np.sqrt(quick_distance(old, centre, new, centre, leading_columns(old)))
    return shifts


@subroutine
def copy_into(
    centres: Floats,  # (k, columns) OUT
    new: Floats,  # (k, columns)
) -> None:
    """Numba's own assignment of a slice takes seconds to compile."""
    for centre in range(len(new)):
        for column in range(new.shape[1]):
            centres[centre, column] = new[centre, column]
