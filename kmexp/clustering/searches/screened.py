"""The fast searches: screen in single precision, and recheck in double precision whatever that cannot decide.

Each scan measures the gap between a row's two nearest centres, less a bound on the rounding error. The label
cannot change until the centres have used that gap up: per pass, by at most the shift of the row's own centre plus
the largest other shift. A cluster's running sum of this is its *drift*. So one number per row, its *expiry*
(gap + drift when scanned), says when to look again, and rows that are skipped need no write.
"""

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.compiling import TILE, Floats, Indices, Labels, Singles, kernel
from kmexp.clustering.distances import centre_shifts, exact_nearest
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search
from kmexp.clustering.searches.ranking import Layout, Panel, Unsigned, lay_out, measure_gaps, rank_rows
from kmexp.clustering.threads import claim, threaded

_ROUND_DOWN = np.float32(1 - 2.0**-21)


class DriftSearch(Search):
    """Rescans only the rows whose expiry has passed."""

    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k)
        self._singles = np.empty(rows.values.shape, np.float32)
        self._expiry = np.empty(rows.count, np.float32)
        self._drift, self._scanned = np.zeros(k), rows.count
        self._origin: Floats | None = None

    def _assign(self, centres: Floats) -> None:
        # Singles are kept relative to a typical centre and in units of the spread, where they are most precise.
        scale = 1 / self.rows.spread
        if narrow := self._origin is None:  # the first pass also makes the single-precision copy
            self._origin = np.sort(centres, axis=0)[len(centres) // 2]
        previous = self._remembered()
        frame = (self._origin, scale, narrow)
        state = (self._singles, self._expiry, self.labels, *self.moves)
        scan_all = previous is None
        if previous is not None:
            _add_drift(self._drift, previous, centres, scale)
        X, scans = self.rows.values, np.zeros(len(self.edges) - 1, np.int64)
        # About as many rows will be due as in the last pass.
        operations = 4 * len(X) + self._scanned * (len(centres) + 8) * (X.shape[1] + 4) / 2
        _assign_rows(len(scans), operations, X, centres, frame, state, self._drift, scan_all, self.edges, scans)
        self._scanned = int(scans.sum())
        self.distance_count += self._scanned * len(centres)

    def _remembered(self) -> Floats | None:
        return self.previous


class BruteSearch(DriftSearch):
    """Scans every row against every centre in every pass."""

    def _remembered(self) -> None:
        return None


Frame = tuple[Floats, float, bool]  # origin, scale, and whether this is the first pass
State = tuple[Singles, Singles, Labels, Labels, Labels, Indices]  # singles, expiry, labels, and the Moves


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
    frame: Frame,
    state: State,
    drift: Floats,
    scan_all: bool,
    edges: Indices,
    scans: Indices,
) -> None:
    layout = lay_out(centres, frame[0], frame[1])
    chunk = claim(chunks)
    while chunk >= 0:
        scans[chunk] = _assign_chunk(X, centres, frame, state, drift, scan_all, layout, edges, chunk)
        chunk = claim(chunks)


@kernel
def _assign_chunk(
    X: Floats,
    centres: Floats,
    frame: Frame,
    state: State,
    drift: Floats,
    scan_all: bool,
    layout: Layout,
    edges: Indices,
    chunk: int,
) -> int:
    origin, scale, narrow = frame
    panel = Panel(*layout)
    singles, expiry, labels, moved, sources, move_counts = state
    due = np.zeros(TILE + 64 + 8, np.uint32)  # collecting overshoots by a block, and ranking by a vector
    nearest, second, gaps = np.empty(len(due), np.uint32), np.empty(len(due), np.uint32), np.empty(len(due), np.float32)
    drift32 = np.zeros(len(panel.tags), np.float32)
    for centre in range(len(drift)):
        drift32[centre] = drift[centre]
    position, stop = edges[chunk], edges[chunk + 1]
    at, scans = np.uint64(position), 0
    while position < stop:
        if scan_all:
            count = min(TILE, stop - position)
            for i in range(count):
                due[i] = position + i
            if narrow:
                _narrow(X[position : position + count], origin, scale, singles[position : position + count])
            position += count
        else:
            count, position = _collect_due(singles, expiry, labels, drift32, position, stop, due)
        rank_rows(singles, due, count, panel, nearest, second)
        measure_gaps(nearest, second, count, panel, X.shape[1], gaps)
        scans += count
        for i in range(count):
            row, label = due[i], nearest[i]
            gap = gaps[i] - panel.errors[label]
            if gap > 0:
                expiry[row] = (gap + drift32[label]) * _ROUND_DOWN
            else:
                label, expiry[row] = np.uint32(exact_nearest(X, row, centres)), -1
                scans += 1
            if narrow:
                labels[row] = label
            elif labels[row] != label:
                moved[at], sources[at], labels[row] = row, labels[row], label
                at += np.uint64(1)
    move_counts[chunk] = np.int64(at) - edges[chunk]
    return scans


@kernel
def _narrow(X: Floats, origin: Floats, scale: float, singles: Singles) -> None:
    for row in range(len(X)):
        for column in range(X.shape[1]):
            singles[row, column] = (X[row, column] - origin[column]) * scale


@kernel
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
        elif len(drift) == 8:
            for i in range(0, 64, 8):
                own_drift = lanes.permute(lanes.load(drift, 0), lanes.load(labels, start + i))
                expired |= lanes.at_most(lanes.load(expiry, start + i), own_drift) << np.uint64(i)
        else:
            for i in range(0, 64, 8):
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
