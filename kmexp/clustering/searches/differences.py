"""The screen for narrow rows: distances in single precision."""

import numpy as np

from kmexp.base.arrays import Floats, Reals, Singles, Unsigned
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import allocating, also_compiled, inlined, subroutine
from kmexp.clustering.machinery.lanes import SINGLES
from kmexp.clustering.searches.batches import BATCH, EPSILON, Batch, Frame, new_batch, sum_over_columns


@also_compiled
def empty_like(_: Singles, count: int, width: int) -> Singles:
    return np.empty((count, width), np.float32)


@subroutine
def narrow(
    singles: Singles,  # (start + rows or more, columns) OUT
    start: int,
    X: Reals,  # (rows, columns)
    frame: Frame,
) -> None:
    """Copy X to the rows from `start`."""
    origin, scale = frame
    copies = singles[start:]
    for row in range(len(X)):
        for column in range(X.shape[1]):
            copies[row, column] = (X[row, column] - origin[column]) * scale


@allocating
def lay_out(
    _: Singles,
    centres: Floats,  # (k, columns)
    frame: Frame,
) -> Batch:
    k, width = centres.shape
    rounded = np.zeros((k + 2, width), np.float32)  # the origin comes last, and gives each row's length
    narrow(rounded, 0, centres, frame)
    return new_batch(
        rounded, k, width, relative=(width / 2 + 2) * EPSILON, cancelled=0.0, moved=EPSILON, centre_moved=np.inf
    )


@inlined
def measure(singles: Singles, batch: Batch, k: int, rows: Unsigned) -> None:
    sum_over_columns(singles, rows, batch.centres, k + 1, batch)
    for i in range(0, BATCH, SINGLES):
        lengths = lanes.root(lanes.load(batch.squares, k * BATCH + i))
        lanes.store(batch.lengths, i, lengths)
        underflow = lanes.single(1e-15)
        lanes.store(batch.errors, i, lanes.multiply_add(lengths, lanes.single(EPSILON), underflow))
