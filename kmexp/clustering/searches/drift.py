"""The fast search for most shapes: rescan only the rows whose label may have changed.

Each scan measures the gap between a row's two nearest centres, less a bound on the rounding error. The label
cannot change until the centres have used that gap up: per pass, by at most the shift of the row's own centre plus
the largest other shift. A cluster's running sum of this is its drift. So one number per row, its *expiry*
(gap + drift when scanned), says when to look again.
"""

from typing import Any

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.board import claim
from kmexp.clustering.compiling import TILE, Indices, Labels, Reals, Singles, Unsigned, leaf
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.panels import Frame
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Changes
from kmexp.clustering.searches.ranking import Ranks, new_ranks, rank
from kmexp.clustering.searches.screened import ROUND_DOWN, Pass, ScreenedSearch
from kmexp.clustering.searches.screens import Copy, is_wide, lay_out
from kmexp.clustering.threads import Job, threaded

# For each byte, the places of its set bits come first. A spare row lets a longer vector be read.
_SET_BITS = np.array([sorted(range(8), key=lambda bit: not byte >> bit & 1) for byte in range(257)], np.uint32)


class DriftSearch(ScreenedSearch):
    adds_others = True

    def __init__(self, rows: Rows, k: int) -> None:
        costs = 4.0 * rows.count, (1 + 32 / k) * (rows.width + 8) / 4
        super().__init__(rows, k, is_wide(rows.width, k), costs)

    def _bind(self, copy: Copy, frame: Frame, state: Pass) -> Job:
        expiry = np.empty(self.rows.count, np.float32)
        return _assign_rows.bind(self.rows.values, copy, frame, state, expiry, self.changes, self.edges)


class BruteSearch(DriftSearch):
    """Scans every row against every centre in every pass."""

    forgets = True


@threaded
def _assign_rows(
    chunks: Indices, X: Reals, copy: Copy, frame: Frame, state: Pass, expiry: Singles, changes: Changes, edges: Indices
) -> None:
    (centres, _, drift, (all_due, had_labels), counts), labels, move_counts = state, changes[0], changes[3]
    panel = lay_out(copy, centres, frame)
    ranks = new_ranks(TILE + 64)  # collecting overshoots by up to 64 rows
    chunk = claim(chunks)
    while chunk >= 0:
        position, stop = edges[chunk], edges[chunk + 1]
        at, scanned = np.uint64(position), 0
        while position < stop:
            if all_due:
                count = min(TILE, stop - position)
                for i in range(count):
                    ranks.rows[i] = position + i
                position += count
            else:
                count, position = _collect_due(expiry, labels, drift, position, stop, ranks.rows)
            scanned += count + rank(copy, panel, X, centres, ranks, count)
            at = _renew(ranks, count, drift, expiry, changes, had_labels, at)
        move_counts[chunk], counts[chunk] = np.int64(at) - edges[chunk], scanned * len(centres)
        chunk = claim(chunks)


@leaf
def _renew(
    ranks: Ranks, count: int, drift: Singles, expiry: Singles, changes: Changes, had_labels: bool, at: Any
) -> Any:
    """Lists the rows that moved from `at`, and returns where that list ends."""
    labels, moved, sources, _ = changes
    for i in range(count):
        row, label = ranks.rows[i], ranks.nearest[i]
        expiry[row] = (ranks.gaps[i] + drift[label]) * ROUND_DOWN
        if not had_labels:
            labels[row] = label
        elif labels[row] != label:
            moved[at], sources[at], labels[row] = row, labels[row], label
            at += np.uint64(1)
    return at


@leaf
def _collect_due(
    expiry: Singles, labels: Labels, drift: Singles, start: int, stop: int, due: Unsigned
) -> tuple[int, int]:
    """List a tile of expired rows, if there are so many. Returns their number and where to go on."""
    count = 0
    while start + 64 <= stop and count < TILE:
        # One bit per row, for 64 rows at a time: a branch on each row would be mispredicted too often.
        expired = np.uint64(0)
        for i in range(0, 64, SINGLES):
            own = lanes.load(labels, start + i)
            is_small = lanes.CAN_PERMUTE and len(drift) == SINGLES
            own_drift = lanes.permute(lanes.load(drift, 0), own) if is_small else lanes.look_up(drift, own)
            expired |= lanes.at_most(lanes.load(expiry, start + i), own_drift) << np.uint64(i)
        for i in range(0, 64 if expired else 0, 8):
            bits = expired >> np.uint64(i) & np.uint64(255)
            lanes.store(due, count, lanes.load(_SET_BITS, 8 * np.int64(bits)) + lanes.repeat(np.uint32(start + i)))
            count += lanes.bit_count(bits)
        start += 64
    while start < stop and count < TILE:
        due[count] = start
        count, start = count + (expiry[start] <= drift[labels[start]]), start + 1
    return count, start
