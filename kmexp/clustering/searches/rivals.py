"""The fast search for wide rows: a lower bound for each row and centre, as in Elkan's method, checked in vectors.

A centre is a row's *rival* if its bound does not rule it out. A row with few rivals is measured against those alone,
and one with many against all centres at once. As in the drift search, bounds are stored with the drift so far, and so
need no write when they are skipped. NaN is never a rival: it is the own centre's bound, and the drift of padding.
"""

from typing import Any, NamedTuple

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.board import claim
from kmexp.clustering.compiling import Floats, Indices, Labels, Reals, Singles, Unsigned, inlined, kernel
from kmexp.clustering.distances import centre_shifts, exact_distance
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.products import BATCH, bound_squares
from kmexp.clustering.searches.ranking import SLACK, Panel, at_least, at_most, lay_out, rank_batch
from kmexp.clustering.searches.screened import ROUND_DOWN, Screen, ScreenedSearch, narrow
from kmexp.clustering.searches.singly import measure_singly
from kmexp.clustering.threads import threaded

_TILE = 128
_NONE = np.uint32(0xFFFFFFFF)

Changes = tuple[Labels, Labels, Labels, Indices]  # the labels and the Moves


class Bounds(NamedTuple):
    upper: Floats  # on the distance to the row's own centre, less that centre's drift
    lower: Singles  # row × centre, plus the centre's drift
    drift: Floats
    drift32: Singles


class Work(NamedTuple):
    """Rows of one tile, a centre for each, and what was measured."""

    rows: Unsigned
    centres: Unsigned
    squares: Unsigned  # tagged
    roots: Singles


class RivalSearch(ScreenedSearch):
    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k)
        padded = (k + SINGLES - 1) & -SINGLES
        lower, drift32 = np.empty((rows.count, padded), np.float32), np.full(padded, np.nan, np.float32)
        self._bounds = np.empty(rows.count), lower, np.zeros(k), drift32
        # With so many rivals, a row is better measured against all centres at once.
        self._many = int(k / (2.5 + 32 * SINGLES / (rows.width + 16))) + 2
        self._counts = np.full(len(self.edges) - 1, rows.count * k // (len(self.edges) - 1))

    def _assign(self, centres: Floats) -> None:
        screen, X, counts = self._screen(centres), self.rows.values, self._counts
        _add_drift(*self._bounds[2:], centres if self.previous is None else self.previous, centres, screen[2])
        # About as many distances will be needed as in the last pass.
        operations = len(X) * (len(centres) + 8) + sum(counts.tolist()) * (X.shape[1] + 64) / 2
        state = self._bounds, (self.labels, *self.moves), 0 if self.previous is None else self._many
        _assign_rows(len(counts), operations, X, centres, screen, *state, self.edges, counts)
        self.distance_count += sum(counts.tolist())


@kernel
def _add_drift(drift: Floats, drift32: Singles, old: Floats, new: Floats, scale: float) -> None:
    for centre, shift in enumerate(centre_shifts(old, new)):
        drift[centre] += shift * scale
        drift32[centre] = drift[centre]


@threaded
def _assign_rows(
    chunks: Indices,
    X: Reals,
    centres: Floats,
    screen: Screen,
    stored: tuple[Floats, Singles, Floats, Singles],
    changes: Changes,
    many: int,
    edges: Indices,
    counts: Indices,
) -> None:
    (singles, origin, scale), (labels, moved, sources, move_counts), k = screen, changes, len(centres)
    panel, bounds = lay_out(centres, origin, scale, True), Bounds(*stored)
    points = np.zeros((k, (X.shape[1] + SINGLES) & -SINGLES), np.float32)
    narrow(centres, origin, scale, points)
    crowded, owners, rivals = _new_work(_TILE), _new_work(_TILE), _new_work(_TILE * k)
    tops, roots = np.empty((2, _TILE + SLACK), np.uint32), np.empty((2, _TILE), np.float32)
    words = np.empty((3, _TILE * (k // 32 + 1) + 1), np.uint32)
    chunk = claim(chunks)
    while chunk >= 0:
        at, count = np.uint64(edges[chunk]), 0
        for start in range(edges[chunk], edges[chunk + 1], _TILE):
            stop = min(start + _TILE, edges[chunk + 1])
            own = labels[start:stop]
            before = own.copy()
            scans, due = _list_due(singles, bounds, labels, start, stop, many, crowded.rows, owners.rows)
            due = _scan(singles, panel, bounds, labels, crowded.rows, scans, tops, owners.rows, due)
            for i in range(due):
                owners.centres[i] = labels[owners.rows[i]]
            measure_singly(singles, points, owners.rows, owners.centres, due, panel.tag_mask, owners.squares)
            pairs = _list_rivals(panel, bounds, owners, due, words, rivals)
            measure_singly(singles, points, rivals.rows, rivals.centres, pairs, panel.tag_mask, rivals.squares)
            tops.fill(_NONE)
            _renew(panel, bounds, start, owners, due, tops)
            _renew(panel, bounds, start, rivals, pairs, tops)
            _decide(X, centres, panel, bounds, labels, start, owners, due, tops, roots)
            count += scans * k + due + pairs
            for i in range(len(own)):
                moved[at], sources[at] = start + i, before[i]
                at += np.uint64(own[i] != before[i])
        move_counts[chunk], counts[chunk] = np.int64(at) - edges[chunk], count
        chunk = claim(chunks)


@kernel
def _new_work(size: int) -> Work:
    lists = np.empty((3, size + SLACK), np.uint32)
    return Work(lists[0], lists[1], lists[2], np.empty(size, np.float32))


@inlined
def _rivals_among(bounds: Bounds, row: Any, first: int, reach: Any) -> Any:
    """One bit for each centre of a block."""
    lower = lanes.load(bounds.lower, row * len(bounds.drift32) + first)
    return lanes.at_most(lower, lanes.repeat(np.float32(reach)) + lanes.load(bounds.drift32, first))


@inlined
def _list_due(
    singles: Singles,
    bounds: Bounds,
    labels: Labels,
    start: int,
    stop: int,
    many: int,
    crowded: Unsigned,
    others: Unsigned,
) -> tuple[int, int]:
    """List the rows with many rivals, and the others that have any."""
    counts, scans, due = crowded, np.uint64(0), np.uint64(0)  # each count is read before its place is taken
    for row in range(np.uint64(start), np.uint64(stop)):
        count = 0
        if many:
            reach = bounds.upper[row] + bounds.drift[np.uint32(labels[row])]
            for first in range(0, len(bounds.drift32), SINGLES):
                count += lanes.bit_count(_rivals_among(bounds, np.int64(row), first, reach))
        counts[row - np.uint64(start)] = count
    for i in range(stop - start):
        count = counts[i]
        crowded[scans] = others[due] = start + i  # in any case, since a branch would be mispredicted
        scans += np.uint64(count >= many)
        due += np.uint64((count > 0) & (count < many))
    for i in range(due):
        lanes.prefetch_row(singles, others[i])
    return int(np.int64(scans)), int(np.int64(due))


@inlined
def _scan(
    singles: Singles,
    panel: Panel,
    bounds: Bounds,
    labels: Labels,
    rows: Unsigned,
    count: int,
    tops: Unsigned,
    undecided: Unsigned,
    due: int,
) -> int:
    """Renew all the bounds of these rows. Those that still have a rival join the `due` undecided ones."""
    rows[count : count + 8] = 0
    shrink, down, zero = lanes.repeat(np.float32(1) - panel.error), lanes.repeat(ROUND_DOWN), lanes.zeros_like(singles)
    padded = len(bounds.drift32)
    for done in range(0, count, BATCH):
        size = min(BATCH, count - done)
        bound_squares(singles, rows[done:], size, panel.products)
        rank_batch(size, panel, tops[0], tops[1])
        for i in range(size):
            row, label = rows[done + i], tops[0, i] & panel.tag_mask
            for first in range(0, padded, SINGLES):
                roots = lanes.root(lanes.load(panel.products.squares, i * padded + first))
                least = lanes.larger(roots * shrink - lanes.load(panel.errors, first), zero)
                lanes.store(bounds.lower, row * padded + first, (least + lanes.load(bounds.drift32, first)) * down)
            reach = _reach(at_most(tops[0, i], panel), label, panel)
            _settle(bounds, labels, row, label, reach)
            undecided[due] = row
            due += not at_least(tops[1, i], panel) > reach
    return due


@inlined
def _reach(root: Any, centre: Any, panel: Panel) -> Any:
    reach = root + panel.errors[centre]
    return reach if reach < np.inf else np.float32(np.inf)


@inlined
def _settle(bounds: Bounds, labels: Labels, row: int, label: Any, reach: float) -> None:
    drift = bounds.drift[label] * (1 - 1e-9)  # or rounding beside a huge drift would swallow the reach
    labels[row], bounds.upper[row], bounds.lower[row, label] = label, reach - drift, np.nan


@inlined
def _list_rivals(panel: Panel, bounds: Bounds, owners: Work, due: int, words: Unsigned, rivals: Work) -> int:
    """Those that are left once the distance to the own centre is known.

    `words` gets a row, a first centre and a bit for each rival from there on. Each round then takes one bit from every
    word, since a loop over one word's bits would end at an unpredictable time.
    """
    rows, firsts, masks, padded = words[0], words[1], words[2], len(bounds.drift32)
    for i in range(due):
        owners.roots[i] = at_most(owners.squares[i], panel)
    left = count = np.uint64(0)
    for word in range(0, padded, 32):
        for i in range(due):
            row, bits = owners.rows[i], np.uint64(0)
            reach = _reach(owners.roots[i], owners.centres[i], panel)
            for first in range(0, 32, SINGLES):
                if word + first < padded:
                    bits |= _rivals_among(bounds, row, word + first, reach) << np.uint64(first)
            rows[left], firsts[left], masks[left] = row, word, bits
            left += np.uint64(1)
    listed, left = left, np.uint64(0)
    for i in range(listed):
        bits = masks[i]
        rows[left], firsts[left], masks[left] = rows[i], firsts[i], bits
        left += np.uint64(bits != 0)
    while left:
        listed, left = left, np.uint64(0)
        for i in range(listed):
            row, first, bits = rows[i], firsts[i], np.uint64(masks[i])
            rivals.rows[count + i], rivals.centres[count + i] = row, first + lanes.lowest_bit(bits)
            bits &= bits - np.uint64(1)
            rows[left], firsts[left], masks[left] = row, first, bits
            left += np.uint64(bits != 0)
        count += listed
    return int(np.int64(count))


@inlined
def _renew(panel: Panel, bounds: Bounds, start: int, work: Work, count: int, tops: Unsigned) -> None:
    """The bounds that were measured, and each row's two nearest centres."""
    for i in range(count):
        work.roots[i] = at_least(work.squares[i], panel)
    for i in range(count):
        row, centre, tagged = work.rows[i], work.centres[i], work.squares[i]
        least = max(work.roots[i] - panel.errors[centre], np.float32(0))
        bounds.lower[row, centre] = (least + bounds.drift32[centre]) * ROUND_DOWN
        place = np.uint64(row - start)
        tops[1, place] = min(tops[1, place], max(tops[0, place], tagged))
        tops[0, place] = min(tops[0, place], tagged)


@inlined
def _decide(
    X: Reals,
    centres: Floats,
    panel: Panel,
    bounds: Bounds,
    labels: Labels,
    start: int,
    owners: Work,
    due: int,
    tops: Unsigned,
    roots: Singles,
) -> None:
    for i in range(_TILE):
        roots[0, i], roots[1, i] = at_most(tops[0, i], panel), at_least(tops[1, i], panel)
    for i in range(due):
        row, place = owners.rows[i], np.uint64(owners.rows[i] - start)
        label = np.uint32(tops[0, place] & panel.tag_mask)
        reach = _reach(roots[0, place], label, panel)
        if not roots[1, place] > reach:
            label = np.uint32(_nearest_rival(X, centres, bounds, row, reach))
        _settle(bounds, labels, row, label, reach)


@inlined
def _nearest_rival(X: Reals, centres: Floats, bounds: Bounds, row: int, reach: Any) -> int:
    """In double precision."""
    best, nearest = np.inf, 0
    for centre in range(len(centres)):
        if bounds.lower[row, centre] <= reach + bounds.drift32[centre]:
            squared = exact_distance(X, row, centres, centre)
            if squared < best:
                best, nearest = squared, centre
    return nearest
