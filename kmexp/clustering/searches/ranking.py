"""The two nearest centres of each row in single precision, with a bound on the rounding error.

Eight centres sit in the lanes of a vector and eight rows are measured against them at once. Each squared distance
carries its centre's index in its lowest bits, so that an integer minimum finds the distance and the label together.
"""

from typing import Any, NamedTuple

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import Floats, Singles, inlined, kernel

Unsigned = np.typing.NDArray[np.uint32]
Layout = tuple[Singles, Singles, Unsigned, Singles, np.uint32]  # the fields of a Panel

_EPSILON = 2.0**-23
_FAR = np.float32(1e30).view(np.uint32)  # stands in for a second distance that overflowed or does not exist


class Panel(NamedTuple):
    """The centres as the ranking reads them, padded to blocks of eight."""

    coordinates: Singles  # block × column × lane
    handicaps: Singles  # 0 for a centre and infinity for padding
    tags: Unsigned
    errors: Singles  # the part of a gap's error that comes from rounding coordinates near each centre
    tag_mask: np.uint32


@kernel
def lay_out(centres: Floats, origin: Floats, scale: float) -> Layout:
    k, width = centres.shape
    padded = (k + 7) & -8
    coordinates = np.zeros((padded // 8, width, 8), np.float32)
    handicaps, errors = np.full(padded, np.inf, np.float32), np.full(padded, np.inf, np.float32)
    for centre in range(k):
        squared_norm = 0.0
        for column in range(width):
            value = (centres[centre, column] - origin[column]) * scale
            coordinates[centre // 8, column, centre % 8] = value
            squared_norm += value * value
        handicaps[centre] = 0
        errors[centre] = 4 * _EPSILON * np.sqrt(squared_norm) + 1e-15  # the constant covers underflow
    tag_mask = 7
    while tag_mask < padded - 1:
        tag_mask = 2 * tag_mask + 1
    return coordinates, handicaps, np.arange(padded).astype(np.uint32), errors, np.uint32(tag_mask)


@inlined
def _add_square(total: Any, singles: Singles, index: int, coordinates: Any) -> Any:
    difference = lanes.load_repeated(singles, index) - coordinates
    return lanes.multiply_add(difference, difference, total)


@inlined
def _add_squares(totals: Any, singles: Singles, starts: Any, column: int, coordinates: Any) -> Any:
    return (
        _add_square(totals[0], singles, starts[0] + column, coordinates),
        _add_square(totals[1], singles, starts[1] + column, coordinates),
        _add_square(totals[2], singles, starts[2] + column, coordinates),
        _add_square(totals[3], singles, starts[3] + column, coordinates),
    )


@inlined
def _keep_nearest(tops: Any, totals: Any, keep: Any, tags: Any) -> Any:
    return (
        lanes.keep_two_smallest(tops[0][0], tops[0][1], lanes.tagged(totals[0], keep, tags)),
        lanes.keep_two_smallest(tops[1][0], tops[1][1], lanes.tagged(totals[1], keep, tags)),
        lanes.keep_two_smallest(tops[2][0], tops[2][1], lanes.tagged(totals[2], keep, tags)),
        lanes.keep_two_smallest(tops[3][0], tops[3][1], lanes.tagged(totals[3], keep, tags)),
    )


@inlined
def _merge(a: Any, b: Any) -> Any:
    """The (smallest, second smallest) of two such pairs."""
    best, second = lanes.keep_two_smallest(a[0], a[1], b[0])
    return best, lanes.keep_two_smallest(second, second, b[1])[0]


@inlined
def _fold(a: Any, b: Any) -> Any:
    """Merge neighbouring lanes of a and of b, and pack both results into one pair of vectors."""
    return _merge((lanes.evens(a[0], b[0]), lanes.evens(a[1], b[1])), (lanes.odds(a[0], b[0]), lanes.odds(a[1], b[1])))


@inlined
def _starts(rows: Unsigned, i: int, width: int) -> Any:
    return rows[i] * width, rows[i + 1] * width, rows[i + 2] * width, rows[i + 3] * width


@kernel
def rank_rows(singles: Singles, rows: Unsigned, count: int, panel: Panel, nearest: Unsigned, second: Unsigned) -> None:
    """Tagged squared distances to the two nearest centres. Reads and writes up to seven entries past `count`."""
    width = singles.shape[1]
    keep, nothing = lanes.repeat(np.uint32(~panel.tag_mask)), lanes.repeat(np.uint32(0xFFFFFFFF))
    none = (nothing, nothing)
    for i in range(0, count, 8):
        starts_a, starts_b = _starts(rows, i, width), _starts(rows, i + 4, width)
        tops_a = tops_b = (none, none, none, none)
        for block in range(len(panel.coordinates)):
            handicap = lanes.load(panel.handicaps, 8 * block)
            totals_a = totals_b = (handicap, handicap, handicap, handicap)
            for column in range(width):
                coordinates = lanes.load(panel.coordinates, 8 * (block * width + column))
                totals_a = _add_squares(totals_a, singles, starts_a, column, coordinates)
                totals_b = _add_squares(totals_b, singles, starts_b, column, coordinates)
            tags = lanes.load(panel.tags, 8 * block)
            tops_a, tops_b = _keep_nearest(tops_a, totals_a, keep, tags), _keep_nearest(tops_b, totals_b, keep, tags)
        a = _fold(_fold(tops_a[0], tops_a[1]), _fold(tops_a[2], tops_a[3]))
        b = _fold(_fold(tops_b[0], tops_b[1]), _fold(tops_b[2], tops_b[3]))
        low = lanes.low_halves(a[0], b[0]), lanes.low_halves(a[1], b[1])
        high = lanes.high_halves(a[0], b[0]), lanes.high_halves(a[1], b[1])
        best, runner_up = _merge(low, high)
        lanes.store(nearest, i, best)
        lanes.store(second, i, runner_up)


@kernel
def measure_gaps(nearest: Unsigned, second: Unsigned, count: int, panel: Panel, width: int, gaps: Singles) -> None:
    """A lower bound on the gap between the two distances, before `panel.errors`. Leaves the labels in `nearest`."""
    # Relative error of a distance: its tag, one rounding per column, and the rounding of its coordinates.
    error = (panel.tag_mask + width + 16) * _EPSILON
    shrink, grow = np.float32(1 - error), np.float32(1 + error)
    for i in range(count):
        near = np.uint32(nearest[i]).view(np.float32)
        far = np.uint32(min(second[i], _FAR)).view(np.float32)
        gaps[i] = np.sqrt(far) * shrink - np.sqrt(near) * grow
        nearest[i] &= panel.tag_mask
