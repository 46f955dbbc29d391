"""Distances to so few centres that they would leave half of a vector idle. Each takes two lanes, for two columns."""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Singles, inlined, kernel
from kmexp.clustering.lanes import SINGLES


@kernel
def in_pairs(block: Singles, k: int) -> Singles:
    """A vector for each two columns of a block, with an odd one out twice. A last vector is infinite for padding."""
    width = len(block)
    pairs = np.empty(((width + 1) // 2 + 1 if 2 * k <= SINGLES else 0, SINGLES), np.float32)
    for pair in range(len(pairs)):
        for lane in range(SINGLES):
            if pair < len(pairs) - 1:
                pairs[pair, lane] = block[min(2 * pair + lane % 2, width - 1), lane // 2]
            else:
                pairs[pair, lane] = 0 if lane // 2 < k else np.inf
    return pairs


@kernel
def pair_tags() -> np.typing.NDArray[np.uint32]:
    """The centre in each lane of what `measure_in_pairs` gives."""
    lane = np.arange(SINGLES)
    return (lane // 4 * 2 + lane % 2).astype(np.uint32)


@inlined
def measure_in_pairs(singles: Singles, starts: Any, pairs: Singles) -> Any:
    """Four vectors of squared distances for eight rows. Every four lanes hold two centres, for two rows."""
    width, padding = singles.shape[1], lanes.load(pairs, pairs.size - SINGLES)
    low = high = (padding, padding, padding, padding)
    column = at = 0
    while at < width // 2 * SINGLES:  # not unrolled, as in `measure_eight`
        coordinates = lanes.load(pairs, at)
        low = _add_pairs(low, singles, starts[0], column, coordinates)
        high = _add_pairs(high, singles, starts[1], column, coordinates)
        column, at = column + 2, at + pairs.shape[1]
    if width % 2:
        coordinates = lanes.load(pairs, SINGLES * (width // 2))
        low = _add_halves(low, singles, starts[0], width - 1, coordinates)
        high = _add_halves(high, singles, starts[1], width - 1, coordinates)
    return joined(low[0], low[1]), joined(low[2], low[3]), joined(high[0], high[1]), joined(high[2], high[3])


@inlined
def joined(a: Any, b: Any) -> Any:
    return lanes.evens(a, b) + lanes.odds(a, b)


@inlined
def _add_pairs(totals: Any, singles: Singles, starts: Any, column: int, coordinates: Any) -> Any:
    a = lanes.load_pair_repeated(singles, starts[0] + column) - coordinates
    b = lanes.load_pair_repeated(singles, starts[1] + column) - coordinates
    c = lanes.load_pair_repeated(singles, starts[2] + column) - coordinates
    d = lanes.load_pair_repeated(singles, starts[3] + column) - coordinates
    return add_products(totals, (a, b, c, d), (a, b, c, d))


@inlined
def _add_halves(totals: Any, singles: Singles, starts: Any, column: int, coordinates: Any) -> Any:
    a = lanes.load_repeated(singles, starts[0] + column) - coordinates
    b = lanes.load_repeated(singles, starts[1] + column) - coordinates
    c = lanes.load_repeated(singles, starts[2] + column) - coordinates
    d = lanes.load_repeated(singles, starts[3] + column) - coordinates
    half = lanes.repeat(np.float32(0.5))
    return add_products(totals, (a, b, c, d), (half * a, half * b, half * c, half * d))


@inlined
def add_products(totals: Any, ones: Any, others: Any) -> Any:
    return (
        lanes.multiply_add(ones[0], others[0], totals[0]),
        lanes.multiply_add(ones[1], others[1], totals[1]),
        lanes.multiply_add(ones[2], others[2], totals[2]),
        lanes.multiply_add(ones[3], others[3], totals[3]),
    )
