"""The fast searches: screen in single precision, and recheck in double precision whatever that cannot decide.

Each scan measures the gap between a row's two nearest centres, less a bound on the rounding error. The label
cannot change until the centres have used that gap up: per pass, by at most the shift of the row's own centre plus
the largest other shift. A cluster's running sum of this is its *drift*. So one number per row, its *expiry*
(gap + drift when scanned), says when to look again, and rows that are skipped need no write.
"""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.board import claim
from kmexp.clustering.compiling import TILE, Floats, Indices, Labels, Reals, Singles, Unsigned, kernel, leaf
from kmexp.clustering.distances import centre_shifts, read_only
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search
from kmexp.clustering.searches.products import pays_to_multiply
from kmexp.clustering.searches.ranking import SLACK, at_most, close_call, lay_out, measure_gaps, rank_rows
from kmexp.clustering.threads import threaded

ROUND_DOWN = np.float32(1 - 2.0**-21)

Screen = tuple[Singles, Floats, float]  # the rows in single precision, with their origin and scale
State = tuple[Singles, Labels, Labels, Labels, Indices]  # expiry, labels, and the Moves


class ScreenedSearch(Search):
    _made: Screen | None = None

    def _screen(self, centres: Floats) -> Screen:
        """Doubles are copied relative to a typical centre and in units of the spread, where singles do best."""
        X = self.rows.values
        if self._made is None and X.dtype == np.float32:
            self._made = X, np.zeros(X.shape[1]), 1.0
        elif self._made is None:
            origin, scale = np.sort(centres, axis=0)[len(centres) // 2], 1 / self.rows.spread
            singles = np.empty(X.shape, np.float32)
            _narrow_rows(len(self.edges) - 1, 4 * X.size, X, origin, scale, self.edges, singles)
            self._made = read_only(singles), origin, scale
        return self._made


class DriftSearch(ScreenedSearch):
    """Rescans only the rows whose expiry has passed."""

    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k)
        self._state = (np.empty(rows.count, np.float32), self.labels, *self.moves)
        self._drift, self._scanned = np.zeros(k), rows.count
        self._scans = np.zeros(len(self.edges) - 1, np.int64)

    def _assign(self, centres: Floats) -> None:
        is_first, previous = self._made is None, self._remembered()
        screen = self._screen(centres)
        if previous is not None:
            _add_drift(self._drift, previous, centres, screen[2])
        X, scans, kind = self.rows.values, self._scans, (is_first, previous is None)
        # About as many rows will be due as in the last pass.
        operations = 4 * len(X) + self._scanned * (len(centres) + 32) * (X.shape[1] + 8) / 4
        _assign_rows(len(scans), operations, X, centres, screen, self._state, self._drift, kind, self.edges, scans)
        self._scanned = sum(scans.tolist())
        self.distance_count += self._scanned * len(centres)

    def _remembered(self) -> Floats | None:
        return self.previous


class BruteSearch(DriftSearch):
    """Scans every row against every centre in every pass."""

    def _remembered(self) -> None:
        return None


@kernel
def _add_drift(drift: Floats, old: Floats, new: Floats, scale: float) -> None:
    shifts = centre_shifts(old, new)
    farthest, runner_up = shifts.argmax(), 0.0
    for centre in range(len(shifts)):
        if centre != farthest:
            runner_up = max(runner_up, shifts[centre])
    for centre in range(len(shifts)):
        drift[centre] += (shifts[centre] + (runner_up if centre == farthest else shifts[farthest])) * scale


@threaded
def _assign_rows(
    chunks: Indices,
    X: Floats,
    centres: Floats,
    screen: Screen,
    state: State,
    drift: Floats,
    kind: tuple[bool, bool],
    edges: Indices,
    scans: Indices,
) -> None:
    """`kind` says whether this is the first pass, and whether every row is due."""
    singles, panel = screen[0], lay_out(centres, screen[1], screen[2], pays_to_multiply(centres))
    (expiry, labels, moved, sources, move_counts), (is_first, scan_all) = state, kind
    due = np.zeros(TILE + 64 + SLACK, np.uint32)  # collecting overshoots by up to 64 rows
    nearest, second, gaps = np.empty(len(due), np.uint32), np.empty(len(due), np.uint32), np.empty(len(due), np.float32)
    drift32 = np.zeros(len(panel.tags), np.float32)
    for centre in range(len(drift)):
        drift32[centre] = drift[centre]
    chunk = claim(chunks)
    while chunk >= 0:
        position, stop = edges[chunk], edges[chunk + 1]
        at, scanned = np.uint64(position), 0
        while position < stop:
            if scan_all:
                count = min(TILE, stop - position)
                for i in range(count):
                    due[i] = position + i
                position += count
            else:
                count, position = _collect_due(singles, expiry, labels, drift32, position, stop, due)
            rank_rows(singles, due, count, panel, nearest, second)
            measure_gaps(nearest, second, count, panel, gaps)
            scanned += count
            for i in range(count):
                row, label = due[i], np.uint32(nearest[i] & panel.tag_mask)
                gap = gaps[i] - panel.errors[label]
                if gap > 0:
                    expiry[row] = (gap + drift32[label]) * ROUND_DOWN
                else:
                    reach = at_most(nearest[i], panel) + panel.errors[label]
                    place: Any = np.int64(row)
                    label = np.uint32(close_call(X, place, centres, singles, place, panel, reach))
                    expiry[row] = -1
                    scanned += 1
                if is_first:
                    labels[row] = label
                elif labels[row] != label:
                    moved[at], sources[at], labels[row] = row, labels[row], label
                    at += np.uint64(1)
        move_counts[chunk], scans[chunk] = np.int64(at) - edges[chunk], scanned
        chunk = claim(chunks)


@threaded
def _narrow_rows(chunks: Indices, X: Floats, origin: Floats, scale: float, edges: Indices, singles: Singles) -> None:
    chunk = claim(chunks)
    while chunk >= 0:
        narrow(X[edges[chunk] : edges[chunk + 1]], origin, scale, singles[edges[chunk] :])
        chunk = claim(chunks)


@leaf
def narrow(X: Reals, origin: Floats, scale: float, singles: Singles) -> None:
    for row in range(len(X)):
        for column in range(X.shape[1]):
            singles[row, column] = (X[row, column] - origin[column]) * scale


@leaf
def _collect_due(
    singles: Singles, expiry: Singles, labels: Labels, drift: Singles, start: int, stop: int, due: Unsigned
) -> tuple[int, int]:
    """List at least a tile of expired rows, if there are so many. Returns their number and where to go on."""
    count = np.uint64(0)
    while start < stop and count < TILE:
        size, expired = min(64, stop - start), np.uint64(0)
        # One bit per row, for 64 rows at a time: a branch on each row would be mispredicted too often.
        if size < 64:
            for i in range(size):
                expired |= np.uint64(expiry[start + i] <= drift[labels[start + i]]) << np.uint64(i)
        elif lanes.CAN_PERMUTE and len(drift) == lanes.SINGLES:
            for i in range(0, 64, lanes.SINGLES):
                own_drift = lanes.permute(lanes.load(drift, 0), lanes.load(labels, start + i))
                expired |= lanes.at_most(lanes.load(expiry, start + i), own_drift) << np.uint64(i)
        else:
            for i in range(0, 64, lanes.SINGLES):
                own_drift = lanes.look_up(drift, lanes.load(labels, start + i))
                expired |= lanes.at_most(lanes.load(expiry, start + i), own_drift) << np.uint64(i)
        while expired:
            row = start + np.int64(lanes.lowest_bit(expired))
            lanes.prefetch_row(singles, row)
            due[count] = row
            count += np.uint64(1)
            expired &= expired - np.uint64(1)
        start += size
    return int(np.int64(count)), start
