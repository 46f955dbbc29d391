"""The fast search for wide rows and many centres: a lower bound for each row and block of centres.

A row is measured only against the blocks that could now hold a nearer centre (after Ding et al. 2015, "Yinyang
k-means"). As in the drift search, bounds are stored with the drift so far, and so need no write when they are skipped.
"""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import TILE, Floats, Indices, Labels, Singles, inlined, kernel
from kmexp.clustering.distances import centre_shifts
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.ranking import SLACK, Panel, Unsigned, at_least, at_most, close_call, lay_out, rank_rows
from kmexp.clustering.searches.screened import ROUND_DOWN, Screen, ScreenedSearch
from kmexp.clustering.threads import claim, threaded

_ROUND_UP = 1 + 2.0**-21
_NONE = np.uint32(0xFFFFFFFF)

Bounds = tuple[Floats, Singles, Floats, Singles]  # upper and lower bounds, and the drift of each centre and block
Changes = tuple[Labels, Labels, Labels, Indices]  # the labels and the Moves


class BlockSearch(ScreenedSearch):
    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k)
        self._blocks = -(-k // SINGLES)
        self._upper, self._lower = (
            np.empty(rows.count),
            np.empty((rows.count, (self._blocks + SINGLES - 1) & -SINGLES), np.float32),
        )
        self._drift, self._block_drift = np.zeros(k), np.full(self._lower.shape[1], -np.inf)

    def _assign(self, centres: Floats) -> None:
        screen = self._screen(centres)
        if self.previous is None:
            self._upper.fill(np.inf)
            self._lower.fill(-1)
            self._block_drift[: self._blocks] = 0
        else:
            shifts = centre_shifts(self.previous, centres) * screen[2]
            self._drift += shifts
            self._block_drift[: self._blocks] += np.maximum.reduceat(shifts, np.arange(0, len(centres), SINGLES))
        with np.errstate(over="ignore"):
            bounds = (self._upper, self._lower, self._drift, (self._block_drift * _ROUND_UP).astype(np.float32))
        X, counts = self.rows.values, np.zeros(len(self.edges) - 1, np.int64)
        changes = (self.labels, *self.moves)
        _assign_rows(len(counts), X.size * len(centres) / 8, X, centres, screen, bounds, changes, self.edges, counts)
        self.distance_count += int(counts.sum())


@threaded
def _assign_rows(
    chunks: Indices,
    X: Floats,
    centres: Floats,
    screen: Screen,
    bounds: Bounds,
    changes: Changes,
    edges: Indices,
    counts: Indices,
) -> None:
    singles, panel = screen[0], lay_out(centres, screen[1], screen[2])
    labels, moved, sources, move_counts = changes
    blocks = len(panel.coordinates)
    # Per block: the rows that are due, and their tagged distances to its two nearest centres.
    lists, sizes = np.zeros((3, blocks, TILE + SLACK), np.uint32), np.empty(blocks, np.int64)
    tops = np.empty((2, TILE), np.uint32)  # the same per row, over all its blocks
    chunk = claim(chunks)
    while chunk >= 0:
        at = edges[chunk]
        for start in range(edges[chunk], edges[chunk + 1], TILE):
            stop = min(start + TILE, edges[chunk + 1])
            _list_due(bounds, labels, start, stop, lists[0], sizes)
            counts[chunk] += _rank_due(singles, panel, start, lists, sizes, tops, len(centres))
            _renew_lower_bounds(panel, bounds, start, lists, sizes, tops)
            for row in range(start, stop):
                if tops[0, row - start] == _NONE:
                    continue
                label = _decide(X, centres, singles, panel, bounds, row, tops[0, row - start], tops[1, row - start])
                if label != labels[row]:
                    moved[at], sources[at], labels[row] = row, labels[row], label
                    at += 1
        move_counts[chunk] = at - edges[chunk]
        chunk = claim(chunks)


@kernel
def _list_due(bounds: Bounds, labels: Labels, start: int, stop: int, due: Unsigned, sizes: Indices) -> None:
    """A row with any block due is measured against its own too, which tightens its upper bound."""
    upper, lower, drift, block_drift = bounds
    sizes[:] = 0
    for row in range(start, stop):
        reach = lanes.repeat(np.float32((upper[row] + drift[labels[row]]) * _ROUND_UP))
        own, any_due = labels[row] // SINGLES, False
        for first in range(0, lower.shape[1], SINGLES):
            bits = lanes.at_most(
                lanes.load(lower, row * lower.shape[1] + first), reach + lanes.load(block_drift, first)
            )
            while bits:
                block, any_due = first + np.int64(lanes.lowest_bit(bits)), True
                if block != own:
                    due[block, sizes[block]] = row
                    sizes[block] += 1
                bits &= bits - np.uint64(1)
        if any_due:
            due[own, sizes[own]] = row
            sizes[own] += 1


@kernel
def _rank_due(
    singles: Singles, panel: Panel, start: int, lists: Unsigned, sizes: Indices, tops: Unsigned, k: int
) -> int:
    """Returns the number of distances."""
    tops[:] = _NONE
    count = 0
    for block in range(len(sizes)):
        due, nearest, second = lists[0, block], lists[1, block], lists[2, block]
        rank_rows(singles, due, sizes[block], panel, block, block + 1, nearest, second)
        for i in range(sizes[block]):
            place = np.uint64(due[i] - start)
            tops[1, place] = min(tops[1, place], second[i], max(tops[0, place], nearest[i]))
            tops[0, place] = min(tops[0, place], nearest[i])
        count += sizes[block] * min(SINGLES, k - SINGLES * block)
    return count


@kernel
def _renew_lower_bounds(
    panel: Panel, bounds: Bounds, start: int, lists: Unsigned, sizes: Indices, tops: Unsigned
) -> None:
    """A block's bound covers all its centres but the row's own."""
    _, lower, _, block_drift = bounds
    for block in range(len(sizes)):
        drift = block_drift[block] * ROUND_DOWN * ROUND_DOWN
        for i in range(sizes[block]):
            row, nearest = lists[0, block, i], lists[1, block, i]
            best = tops[0, np.uint64(row - start)]
            rival = lists[2, block, i] if nearest == best else nearest
            lower[row, block] = (at_least(rival, panel) - panel.errors[best & panel.tag_mask] + drift) * ROUND_DOWN


@inlined
def _decide(
    X: Floats, centres: Floats, singles: Singles, panel: Panel, bounds: Bounds, row: int, best: int, second: int
) -> Any:
    upper, lower, drift, _ = bounds
    label = best & panel.tag_mask
    reach = at_most(best, panel) + panel.errors[label]
    if at_least(second, panel) > reach:
        upper[row] = reach - drift[label]
        return np.int64(label)
    upper[row] = np.inf
    for block in range(lower.shape[1]):
        lower[row, block] = -1
    return close_call(X, row, centres, singles, row, panel, reach)
