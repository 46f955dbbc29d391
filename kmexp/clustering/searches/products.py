"""The screen for wide rows: distances between quantised points as ‖x‖² + ‖c‖² − 2x·c, with the product in integers.

The sum cancels, so its error grows with the norms. They are shrunk by that error, so each square is a lower bound.
"""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Floats, Unsigned, inlined, kernel
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.panels import Frame
from kmexp.clustering.searches.batches import BATCH, Panel, load_batch, new_panel, store_batch, sum_over_columns
from kmexp.clustering.searches.quantised import LENGTH, Quantised, norm_error, quantise


@kernel
def lay_out(_: Quantised, centres: Floats, frame: Frame) -> Panel:
    (k, width), words = centres.shape, (centres.shape[1] + 1) // 2
    pairs, facts = np.zeros((k + 1, (words + SINGLES - 1) & -SINGLES), np.int32), np.zeros((3, k + SINGLES), np.float32)
    rounded = Quantised(pairs, facts[0], facts[1], facts[2])
    quantise(rounded, 0, centres, (frame[0].astype(np.float64), np.float64(frame[1])))
    moved = (0.52 * np.sqrt(width) + 0.1) / LENGTH  # half a step in every column
    errors = 3 * norm_error(width), 7 * norm_error(width), moved * (1 + 2 * moved), np.float64(rounded.errors.max())
    return new_panel(rounded, k, words, errors)


@inlined
def lengths_of(steps: Any, panel: Panel) -> Any:
    """At least those of the rounded points."""
    return steps * lanes.single(LENGTH * (1.01 + panel.margins.moved))


@inlined
def measure(points: Quantised, panel: Panel, k: int, rows: Unsigned) -> None:
    sum_over_columns(points.pairs, rows, panel.centres.pairs, k, panel)
    steps, norms = _look_up(points.steps, rows), _look_up(points.norms, rows)
    for centre in range(k):
        _store_squares(panel, centre, steps, norms)
    factor = lengths_of(lanes.single(1), panel)
    store_batch(panel.lengths, 0, (steps[0] * factor, steps[1] * factor, steps[2] * factor, steps[3] * factor))
    store_batch(panel.errors, 0, _look_up(points.errors, rows))


@inlined
def _look_up(facts: Any, rows: Unsigned) -> Any:
    a, b, c, d = load_batch(rows, 0)
    return lanes.look_up(facts, a), lanes.look_up(facts, b), lanes.look_up(facts, c), lanes.look_up(facts, d)


@inlined
def _store_squares(panel: Panel, centre: int, steps: Any, norms: Any) -> None:
    factor = lanes.repeat(np.float32(-2) * panel.centres.steps[np.uint64(centre)])
    norm, products = lanes.load_repeated(panel.centres.norms, centre), load_batch(panel.squares, centre * BATCH)
    squares = (
        squares_from(products[0], steps[0] * factor, norms[0] + norm),
        squares_from(products[1], steps[1] * factor, norms[1] + norm),
        squares_from(products[2], steps[2] * factor, norms[2] + norm),
        squares_from(products[3], steps[3] * factor, norms[3] + norm),
    )
    store_batch(panel.squares, centre * BATCH, squares)


@inlined
def squares_from(products: Any, factors: Any, norms: Any) -> Any:
    return lanes.larger(lanes.multiply_add(lanes.as_singles(products), factors, norms), lanes.single(0))
