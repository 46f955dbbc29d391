"""Per-cluster sums of rows, taken relative to a point in the cluster so that a large offset costs no precision."""

import numpy as np

from kmexp.base.arrays import Floats, Index, Reals
from kmexp.clustering.chunking import chunk_count
from kmexp.clustering.distances import four_differences, leading_columns
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import inlined, kernel
from kmexp.clustering.machinery.lanes import Vector
from kmexp.clustering.panels import aligned_empty

# A cluster's record: Σw(x − a) padded to whole vectors, then Σw‖x − a‖² in four lanes, then Σw in four copies.
SQUARES, MASS = -8, -4


def sum_chunks(count: int, k: int) -> int:
    """Each chunk has its own k sums, so it must hold many more rows than that."""
    return chunk_count(count, max(512, 32 * k))


@kernel
def empty_sums(chunks: int, k: int, width: int) -> Floats:
    """Each chunk clears its own. One spare record keeps two threads from writing to one cache line."""
    size = ((width + 3) & -4) + 8
    sums: Floats = aligned_empty(chunks * (k + 1) * size, np.float64).reshape((chunks, k + 1, size))
    return sums


@inlined
def record_of(chunk: int, cluster: int, k: int, leading: int) -> int:
    return (chunk * (k + 1) + cluster) * (leading + 12)


@inlined
def add_row(sums: Floats, chunk: int, X: Reals, row: Index, anchors: Floats, cluster: int, weight: float) -> None:
    leading = leading_columns(X)
    record = record_of(chunk, cluster, len(anchors), leading)
    weights = lanes.repeat(weight)
    square = lanes.repeat(0.0)
    column = 0
    while column < leading:
        difference = four_differences(X, row, anchors, cluster, column, 4)
        add_to(sums, record + column, weights, difference)
        square = lanes.multiply_add(difference, difference, square)
        column += 4
    difference = four_differences(X, row, anchors, cluster, leading, X.shape[1] - leading)
    end = record + leading + 12
    add_to(sums, record + leading, weights, difference)
    add_to(sums, end + SQUARES, weights, lanes.multiply_add(difference, difference, square))
    add_to(sums, end + MASS, weights, lanes.repeat(1.0))


@inlined
def add_to(sums: Floats, at: int, weights: Vector, values: Vector) -> None:
    lanes.store(sums, at, lanes.multiply_add(weights, values, lanes.load(sums, at)))


@kernel
def add_up(
    sums: Floats,  # (chunks, k + 1, record) INOUT
    chunks: int,
) -> None:
    """Add the chunks' sums to the first in chunk order, which does not depend on the threads."""
    size = sums.shape[1] * sums.shape[2]
    for chunk in range(1, chunks):
        for at in range(0, size, 4):
            lanes.store(sums, at, lanes.load(sums, at) + lanes.load(sums, chunk * size + at))
