"""Distances between many points and many others, in either precision.

One set lies in a *panel*, with a point in each lane of a vector, and eight of the other are measured against it at
once. Coordinates are subtracted before they are squared, so unlike a matrix product this loses no digits.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kmexp.base.arrays import Flags, Floats, Indices, Reals
from kmexp.clustering.chunking import chunk_edges
from kmexp.clustering.distances import read_only
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import allocating, inlined, subroutine
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.lanes import FourVectors, Vector
from kmexp.clustering.machinery.threads import threaded

FourStarts = tuple[int, int, int, int]  # where four points begin, counted in elements


def panel_of(points: Reals, origin: Floats, scale: float, precision: DTypeLike) -> Reals:
    """Block × column × lane, of (points − origin) × scale. The last block is filled up with zeros."""
    count = lanes.SINGLES if precision == np.float32 else lanes.DOUBLES
    panel = np.empty((-(-len(points) // count), points.shape[1], count), precision)
    panel[-1] = 0
    edges = chunk_edges(len(panel), 16)
    _fill_panel(len(edges) - 1, 4 * points.size, read_only(points), origin, scale, edges, panel)
    return panel


@allocating
def aligned_empty(size: int, precision: DTypeLike) -> NDArray[Any]:
    """So that no vector straddles two cache lines."""
    room = np.empty(size + 16, precision)
    skipped = -np.int64(room.ctypes.data) % 64 // room.itemsize
    return room[skipped : skipped + size]


@threaded
def _fill_panel(
    chunks: Chunks,
    points: Reals,  # (points, columns)
    origin: Floats,  # (columns,)
    scale: float,
    edges: Indices,  # (chunks + 1,)
    panel: Reals,  # (blocks, columns, lanes) OUT
) -> None:
    for chunk in chunks:
        fill_blocks(points, origin, scale, edges[chunk], edges[chunk + 1], panel)


@inlined
def fill_blocks(points: Reals, origin: Floats, scale: float, start: int, stop: int, panel: Reals) -> None:
    count = lanes.count_of(panel)
    for point in range(np.uint64(start * count), np.uint64(min(stop * count, len(points)))):
        block, lane = point // np.uint64(count), point % np.uint64(count)
        for column in range(points.shape[1]):
            panel[block, column, lane] = (points[point, column] - origin[column]) * scale


@inlined
def _add_square(total: Vector, points: Reals, index: int, coordinates: Vector) -> Vector:
    difference = lanes.load_repeated(points, index) - coordinates
    return lanes.multiply_add(difference, difference, total)


@inlined
def _add_squares(
    totals: FourVectors, points: Reals, starts: FourStarts, column: int, coordinates: Vector
) -> FourVectors:
    return (
        _add_square(totals[0], points, starts[0] + column, coordinates),
        _add_square(totals[1], points, starts[1] + column, coordinates),
        _add_square(totals[2], points, starts[2] + column, coordinates),
        _add_square(totals[3], points, starts[3] + column, coordinates),
    )


@inlined
def measure_eight(
    points: Reals, starts: tuple[FourStarts, FourStarts], panel: Reals, block: int, initial: Vector
) -> tuple[FourVectors, FourVectors]:
    """Two fours of vectors: `initial` plus the squared distances to a block, from the points that begin at `starts`."""
    size, column, at = points.shape[1] * panel.shape[2], 0, 0
    low = high = (initial, initial, initial, initial)
    while at < size:  # a step that the compiler cannot see keeps it from unrolling, for which registers are too few
        coordinates = lanes.load(panel, block * size + at)
        low = _add_squares(low, points, starts[0], column, coordinates)
        high = _add_squares(high, points, starts[1], column, coordinates)
        column, at = column + 1, at + panel.shape[2]
    return low, high


@inlined
def starts_from(points: Reals, first: int) -> tuple[FourStarts, FourStarts]:
    """Where eight points in a row begin. The last point stands in for any beyond it."""
    width, last = points.shape[1], len(points) - 1
    return _four_starts(first, last, width), _four_starts(first + 4, last, width)


@inlined
def _four_starts(i: int, last: int, width: int) -> FourStarts:
    return min(i, last) * width, min(i + 1, last) * width, min(i + 2, last) * width, min(i + 3, last) * width


def all_distances(X: Reals, centres: Reals) -> tuple[Reals, bool]:
    """The Euclidean distance from each row to every centre in the rows' precision, and whether all are finite."""
    panel = panel_of(np.asarray(centres, np.float64), np.zeros(X.shape[1]), 1.0, X.dtype)
    distances, edges = np.empty((len(X), len(centres)), X.dtype), chunk_edges(len(X), 64)
    finite = np.ones(len(edges) - 1, bool)
    operations = distances.size * (X.shape[1] + 8) / 2 + 2 * X.size
    _all_distances(len(finite), operations, read_only(X), panel, edges, distances, finite)
    return distances, bool(finite.all())


@threaded
def _all_distances(
    chunks: Chunks,
    X: Reals,  # (rows, columns)
    panel: Reals,  # (blocks, columns, lanes)
    edges: Indices,  # (chunks + 1,)
    distances: Reals,  # (rows, k) OUT
    finite: Flags,  # (chunks,) OUT
) -> None:
    for chunk in chunks:
        start, stop = edges[chunk], edges[chunk + 1]
        finite[chunk] = _measure_rows(X[start:stop], panel, distances[start:stop])


@subroutine
def _measure_rows(
    X: Reals,  # (rows, columns)
    panel: Reals,  # (blocks, columns, lanes)
    distances: Reals,  # (rows, k) OUT
) -> bool:
    k, count = distances.shape[1], lanes.count_of(panel)
    zero = lanes.zeros_like(panel)
    faults = zero  # x − x is 0 unless x is infinite or NaN
    for batch in range(0, len(X), 32):  # whose rows stay in the cache while the blocks pass
        for block in range(len(panel) - 1, -1, -1):  # the last first, since it runs over into the next row
            for first in range(batch, min(batch + 32, len(X)), 8):
                low, high = measure_eight(X, starts_from(X, first), panel, block, zero)
                squares = low + high  # the eight vectors, as one tuple
                for i in range(8):
                    if first + i < len(X):
                        roots = lanes.root(squares[i])
                        faults = faults + (roots - roots)
                        at = (first + i) * k + block * count
                        if at + count <= min(batch + 32, len(X)) * k:
                            lanes.store(distances, at, roots)
                        else:
                            lanes.store_first(distances, at, roots, k - block * count)
    return bool(lanes.total(faults) == 0)
