"""Distance kernels, and the split of rows into chunks that every threaded kernel shares."""

from functools import lru_cache

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import TILE, Floats, Indices, Labels, fused, inlined, kernel
from kmexp.clustering.threads import claim, threaded


def read_only(values: Floats) -> Floats:
    """A contiguous view. Numba compiles a kernel again for writable arrays, so rows are always passed like this."""
    view = np.ascontiguousarray(values, dtype=np.float64).view()
    view.flags.writeable = False
    return view


@lru_cache(maxsize=256)
def chunk_edges(count: int, smallest: int = 512) -> Indices:
    """Edges of up to 64 chunks. They ignore the thread count, so sums in chunk order are the same on any."""
    chunks = 1 << min(6, max(1, count // smallest).bit_length() - 1)
    return np.arange(chunks + 1) * count // chunks


@inlined
def exact_distance(X: Floats, row: int, centres: Floats, centre: int) -> float:
    """‖x − c‖², summed in column order. This one sum decides every near tie, whichever search found it."""
    total = 0.0
    for column in range(X.shape[1]):
        difference = X[row, column] - centres[centre, column]
        total += difference * difference
    return total


@kernel
def exact_nearest(X: Floats, row: int, centres: Floats) -> int:
    """The nearest centre, with ties going to the lower index."""
    best, nearest = np.inf, 0
    for centre in range(len(centres)):
        squared = exact_distance(X, row, centres, centre)
        if squared < best:
            best, nearest = squared, centre
    return nearest


@inlined
def quick_distance(X: Floats, row: int, centres: Floats, centre: int) -> float:
    """‖x − c‖², four columns at a time."""
    width = X.shape[1]
    whole = width & -4
    x, c = row * width, centre * width
    squares = lanes.repeat(0.0)
    column = 0
    while column < whole:
        difference = lanes.load(X, x + column) - lanes.load(centres, c + column)
        squares = lanes.multiply_add(difference, difference, squares)
        column += 4
    if whole < width:
        difference = lanes.load_first(X, x + whole, width & 3) - lanes.load_first(centres, c + whole, width & 3)
        squares = lanes.multiply_add(difference, difference, squares)
    return lanes.total(squares)


def distances_to_own_centre(X: Floats, centres: Floats, labels: Labels) -> Floats:
    """‖xᵢ − c(i)‖² for every row."""
    squared = np.empty(len(X))
    edges = chunk_edges(len(X))
    _distances_to_own_centre(len(edges) - 1, 3 * X.size + 8 * len(X), read_only(X), centres, labels, edges, squared)
    return squared


@threaded
def _distances_to_own_centre(
    chunks: Indices, X: Floats, centres: Floats, labels: Labels, edges: Indices, squared: Floats
) -> None:
    chunk = claim(chunks)
    while chunk >= 0:
        for row in range(edges[chunk], edges[chunk + 1]):
            squared[row] = quick_distance(X, row, centres, labels[row])
        chunk = claim(chunks)


@kernel
def nearest_members(X: Floats, centres: Floats, labels: Labels) -> tuple[Indices, Floats]:
    """Each cluster's row nearest its centre and that squared distance; −1 and infinity for an empty cluster."""
    rows, smallest = np.full(len(centres), -1), np.full(len(centres), np.inf)
    for row in range(len(X)):
        squared = quick_distance(X, row, centres, labels[row])
        if squared < smallest[labels[row]]:
            rows[labels[row]], smallest[labels[row]] = row, squared
    return rows, smallest


@kernel
def fill_tile(tile: Floats, X: Floats, start: int, count: int) -> None:
    """Copy rows into a column-major tile, so that loops over many centres vectorise across rows."""
    for i in range(count):
        for column in range(X.shape[1]):
            tile[column, i] = X[start + i, column]


@fused
def tile_distances(tile: Floats, count: int, centre: Floats, squared: Floats) -> None:
    for i in range(count):
        squared[i] = 0.0
    for column in range(len(centre)):
        coordinate = centre[column]
        for i in range(count):
            squared[i] += (tile[column, i] - coordinate) ** 2


def all_distances(X: Floats, centres: Floats) -> Floats:
    """The Euclidean distance from each row to every centre."""
    distances = np.empty((len(X), len(centres)))
    edges = chunk_edges(len(centres), TILE)
    _all_distances(len(edges) - 1, X.size * len(centres), read_only(X), read_only(centres), edges, distances)
    return distances


@threaded
def _all_distances(chunks: Indices, X: Floats, centres: Floats, edges: Indices, distances: Floats) -> None:
    chunk = claim(chunks)
    while chunk >= 0:
        tile = np.empty((X.shape[1], TILE))
        for start in range(edges[chunk], edges[chunk + 1], TILE):
            count = min(TILE, edges[chunk + 1] - start)
            fill_tile(tile, centres, start, count)
            for row in range(len(X)):
                own = distances[row, start : start + count]
                tile_distances(tile, count, X[row], own)
                for i in range(count):
                    own[i] = np.sqrt(own[i])
        chunk = claim(chunks)


@kernel
def sums_by_label(distances: Floats, labels: Indices, k: int) -> Floats:
    """Cluster × row: the sum of the distances from a cluster's rows to each row."""
    totals = np.zeros((k, len(distances)))
    for row in range(len(distances)):
        own, added = totals[labels[row]], distances[row]
        for other in range(len(added)):
            own[other] += added[other]
    return totals


@kernel
def second_nearest_distances(X: Floats, centres: Floats) -> Floats:
    """The squared distance from each row to its second nearest centre."""
    result = np.full(len(X), np.inf)
    tile, squared, best = np.empty((X.shape[1], TILE)), np.empty(TILE), np.empty(TILE)
    for start in range(0, len(X), TILE):
        second = result[start : start + TILE]
        fill_tile(tile, X, start, len(second))
        best[:] = np.inf
        for centre in centres:
            tile_distances(tile, len(second), centre, squared)
            for i in range(len(second)):
                second[i] = min(second[i], max(best[i], squared[i]))
                best[i] = min(best[i], squared[i])
    return result


@kernel
def centre_shifts(old: Floats, new: Floats) -> Floats:
    shifts = np.empty(len(old))
    for centre in range(len(old)):
        shifts[centre] = np.sqrt(exact_distance(old, centre, new, centre))
    return shifts
