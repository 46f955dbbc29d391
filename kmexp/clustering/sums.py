"""Per-cluster sums of rows, taken relative to a point in the cluster so that a large offset costs no precision."""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Floats, inlined, kernel
from kmexp.clustering.distances import chunk_count, four_differences

# A cluster's record: Σw(x − a) padded to whole vectors, then Σw‖x − a‖² in four lanes, then Σw in four copies.
SQUARES, MASS = -8, -4


def sum_chunks(count: int, k: int) -> int:
    """Each chunk has its own k sums, so it must hold many more rows than that. It is whole chunks of a search."""
    return chunk_count(count, max(512, 32 * k))


def empty_sums(chunks: int, k: int, width: int) -> Floats:
    # One spare record per chunk keeps two threads from writing to one cache line.
    return np.zeros((chunks, k + 1, ((width + 3) & -4) + 8))


@inlined
def add_row(
    sums: Floats,
    copy: int,
    X: Floats,
    row: int,
    anchors: Floats,
    cluster: int,
    weight: float,
    squares: bool,
    leading: int,
) -> None:
    record = (copy * (len(anchors) + 1) + cluster) * (leading + 12)
    weights, square = lanes.repeat(weight), lanes.repeat(0.0)
    column = 0
    while column < leading:
        difference = four_differences(X, row, anchors, cluster, column, 4)
        _add(sums, record + column, weights, difference)
        square = lanes.multiply_add(difference, difference, square)
        column += 4
    difference = four_differences(X, row, anchors, cluster, leading, X.shape[1] - leading)
    _add(sums, record + leading, weights, difference)
    end = record + leading + 12
    if squares:
        _add(sums, end + SQUARES, weights, lanes.multiply_add(difference, difference, square))
    lanes.store(sums, end + MASS, weights + lanes.load(sums, end + MASS))


@inlined
def _add(sums: Floats, at: int, weights: Any, values: Any) -> None:
    lanes.store(sums, at, lanes.multiply_add(weights, values, lanes.load(sums, at)))


@kernel
def add_chunks(partial: Floats, totals: Floats) -> None:
    """Add the chunks' sums in chunk order, which does not depend on the threads."""
    for chunk in range(len(partial)):
        for cluster in range(len(totals)):
            for entry in range(totals.shape[1]):
                totals[cluster, entry] += partial[chunk, cluster, entry]
