"""The screen for narrow rows: distances in single precision."""

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Floats, Reals, Singles, Unsigned, inlined, kernel, leaf
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.panels import Frame
from kmexp.clustering.searches.batches import BATCH, EPSILON, Panel, new_panel, sum_over_columns


@kernel
def empty_like(_: Singles, count: int, width: int) -> Singles:
    return np.empty((count, width), np.float32)


@leaf
def narrow(singles: Singles, start: int, X: Reals, frame: Frame) -> None:
    """Copy X to the rows from `start`."""
    origin, scale = frame
    copies = singles[start:]
    for row in range(len(X)):
        for column in range(X.shape[1]):
            copies[row, column] = (X[row, column] - origin[column]) * scale


@kernel
def lay_out(_: Singles, centres: Floats, frame: Frame) -> Panel:
    k, width = centres.shape
    rounded = np.zeros((k + 2, width), np.float32)  # the origin comes last, and gives each row's length
    narrow(rounded, 0, centres, frame)
    return new_panel(rounded, k, width, ((width / 2 + 2) * EPSILON, 0.0, EPSILON, np.inf))


@inlined
def measure(singles: Singles, panel: Panel, k: int, rows: Unsigned) -> None:
    sum_over_columns(singles, rows, panel.centres, k + 1, panel)
    for i in range(0, BATCH, SINGLES):
        lengths = lanes.root(lanes.load(panel.squares, k * BATCH + i))
        lanes.store(panel.lengths, i, lengths)
        underflow = lanes.single(1e-15)
        lanes.store(panel.errors, i, lanes.multiply_add(lengths, lanes.single(EPSILON), underflow))
