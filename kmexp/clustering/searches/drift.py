"""The fast search for most shapes: rescan only the rows whose label may have changed.

Each scan measures the gap between a row's two nearest centres, less a bound on the rounding error. The label
cannot change until the centres have used that gap up: per pass, by at most the shift of the row's own centre plus
the largest other shift. A cluster's running sum of this is its drift. So one number per row, its *expiry*
(gap + drift when scanned), says when to look again.

This is the bound of Hamerly (2010), "Making k-means even faster", with his two bounds for each row folded into one.
"""

import numpy as np

from kmexp.base.arrays import Indices, Labels, Reals, Singles, Unsigned
from kmexp.clustering.chunking import TILE
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import subroutine
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.lanes import SINGLES
from kmexp.clustering.machinery.threads import Job, threaded
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Assignment
from kmexp.clustering.searches.batches import Frame
from kmexp.clustering.searches.ranking import Ranks, new_ranks, rank
from kmexp.clustering.searches.screened import ALL_DUE, HAD_LABELS, ROUND_DOWN, Costs, Pass, ScreenedSearch
from kmexp.clustering.searches.screens import Copy, is_wide, lay_out

# For each byte, the places of its set bits come first. A spare row lets a longer vector be read.
_SET_BITS = np.array([sorted(range(8), key=lambda bit: not byte >> bit & 1) for byte in range(257)], np.uint32)


class DriftSearch(ScreenedSearch):
    adds_others = True

    def __init__(self, rows: Rows, k: int) -> None:
        costs = Costs(per_pass=4.0 * rows.count, per_distance=(1 + 32 / k) * (rows.width + 8) / 4)
        super().__init__(rows, k, is_wide(rows.width, k), costs)

    def _bind(self, copy: Copy, frame: Frame, state: Pass) -> Job:
        expiry = np.empty(self.rows.count, np.float32)
        return _assign_rows.bind(self.rows.values, copy, frame, state, expiry, self.assignment, self.edges)


class BruteSearch(DriftSearch):
    """Scans every row against every centre in every pass."""

    forgets = True


@threaded
def _assign_rows(
    chunks: Chunks,
    X: Reals,  # (rows, columns)
    copy: Copy,
    frame: Frame,
    state: Pass,  # INOUT
    expiry: Singles,  # (rows,) INOUT
    assignment: Assignment,  # INOUT
    edges: Indices,  # (chunks + 1,)
) -> None:
    centres, drift = state.centres, state.drift32
    all_due, had_labels = state.flags[ALL_DUE], state.flags[HAD_LABELS]
    batch = lay_out(copy, centres, frame)
    ranks = new_ranks(TILE + 64)  # collecting overshoots by up to 64 rows
    for chunk in chunks:
        position, stop = edges[chunk], edges[chunk + 1]
        at, scanned = np.uint64(position), 0
        while position < stop:
            if all_due:
                count = min(TILE, stop - position)
                for i in range(count):
                    ranks.rows[i] = position + i
                position += count
            else:
                count, position = _collect_due(expiry, assignment.labels, drift, position, stop, ranks.rows)
            scanned += count + rank(copy, batch, X, centres, ranks, count)
            at = _renew(ranks, count, drift, expiry, assignment, had_labels, at)
        assignment.move_counts[chunk] = np.int64(at) - edges[chunk]
        state.distance_counts[chunk] = scanned * len(centres)


@subroutine
def _renew(
    ranks: Ranks,
    count: int,
    drift: Singles,  # (padded k,)
    expiry: Singles,  # (rows,) OUT
    assignment: Assignment,  # INOUT
    had_labels: bool,
    at: np.uint64,
) -> np.uint64:
    """Lists the rows that moved from `at`, and returns where that list ends."""
    labels = assignment.labels
    for i in range(count):
        row, label = ranks.rows[i], ranks.nearest[i]
        expiry[row] = (ranks.gaps[i] + drift[label]) * ROUND_DOWN
        if not had_labels:
            labels[row] = label
        elif labels[row] != label:
            assignment.moved[at] = row
            assignment.sources[at] = labels[row]
            labels[row] = label
            at += np.uint64(1)
    return at


@subroutine
def _collect_due(
    expiry: Singles,  # (rows,)
    labels: Labels,  # (rows,)
    drift: Singles,  # (padded k,)
    start: int,
    stop: int,
    due: Unsigned,  # (TILE + 64 or more,) OUT
) -> tuple[int, int]:
    """List a tile of expired rows, if there are so many. Returns their number and where to go on."""
    count = 0
    while start + 64 <= stop and count < TILE:
        # One bit per row, for 64 rows at a time: a branch on each row would be mispredicted too often.
        expired = np.uint64(0)
        for i in range(0, 64, SINGLES):
            own_drift = lanes.look_up(drift, lanes.load(labels, start + i))
            expired |= lanes.at_most(lanes.load(expiry, start + i), own_drift) << np.uint64(i)
        for i in range(0, 64 if expired else 0, 8):
            bits = expired >> np.uint64(i) & np.uint64(255)
            places = lanes.load(_SET_BITS, 8 * np.int64(bits))
            lanes.store(due, count, places + lanes.repeat(np.uint32(start + i)))
            count += lanes.bit_count(bits)
        start += 64
    while start < stop and count < TILE:
        due[count] = start
        count += expiry[start] <= drift[labels[start]]
        start += 1
    return count, start
