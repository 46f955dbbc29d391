"""Per-cluster sums of rows, taken relative to a point in the cluster so that a large offset costs no precision."""

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Floats, inlined, kernel

# A cluster's record: Σw(x − a) padded to whole vectors, then Σw‖x − a‖² in four lanes, then Σw in four copies.
SQUARES, MASS = -8, -4


@kernel
def empty_sums(chunks: int, k: int, width: int) -> Floats:
    # One spare record per chunk keeps two threads from writing to one cache line.
    return np.zeros((chunks, k + 1, ((width + 3) & -4) + 8))


@inlined
def add_row(sums: Floats, X: Floats, row: int, anchors: Floats, cluster: int, weight: float, squares: bool) -> None:
    width, length = X.shape[1], sums.shape[1]
    whole = width & -4
    x, a, record = row * width, cluster * width, cluster * length
    weights, square = lanes.repeat(weight), lanes.repeat(0.0)
    column = 0
    while column < whole:
        difference = lanes.load(X, x + column) - lanes.load(anchors, a + column)
        lanes.store(sums, record + column, lanes.multiply_add(weights, difference, lanes.load(sums, record + column)))
        square = lanes.multiply_add(difference, difference, square)
        column += 4
    if whole < width:
        difference = lanes.load_first(X, x + whole, width & 3) - lanes.load_first(anchors, a + whole, width & 3)
        lanes.store(sums, record + whole, lanes.multiply_add(weights, difference, lanes.load(sums, record + whole)))
        square = lanes.multiply_add(difference, difference, square)
    end = record + length
    if squares:
        lanes.store(sums, end + SQUARES, lanes.multiply_add(weights, square, lanes.load(sums, end + SQUARES)))
    lanes.store(sums, end + MASS, weights + lanes.load(sums, end + MASS))


@kernel
def add_chunks(partial: Floats, totals: Floats) -> None:
    """Add the chunks' sums in chunk order, which does not depend on the threads."""
    for chunk in range(len(partial)):
        for cluster in range(len(totals)):
            for entry in range(totals.shape[1]):
                totals[cluster, entry] += partial[chunk, cluster, entry]
