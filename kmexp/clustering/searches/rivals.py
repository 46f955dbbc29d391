"""The fast search for wide rows: a lower bound for each row and centre, as in Elkan's method, checked in vectors.

A centre is a row's *rival* if its bound does not rule it out. A row with few rivals is measured against those alone,
and one with many against all centres at once. A centre's drift is the sum of its own shifts.
NaN is never a rival: it is the own centre's bound, and the drift of padding.
"""

from typing import Any, NamedTuple

import numpy as np

from kmexp.clustering import lanes
from kmexp.clustering.board import claim
from kmexp.clustering.compiling import Floats, Indices, Labels, Reals, Singles, Unsigned, inlined, kernel, leaf
from kmexp.clustering.distances import nearest_listed
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.panels import Frame
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Changes
from kmexp.clustering.searches.batches import BATCH, Panel, at_least, at_most, four_columns, least_root
from kmexp.clustering.searches.products import lay_out, lengths_of
from kmexp.clustering.searches.quantised import Quantised
from kmexp.clustering.searches.ranking import Ranks, new_ranks, rank_batch
from kmexp.clustering.searches.screened import ROUND_DOWN, Pass, ScreenedSearch
from kmexp.clustering.searches.singly import measure_singly
from kmexp.clustering.threads import Job, threaded

_TILE = 128
_NONE = np.uint32(0xFFFFFFFF)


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
        super().__init__(rows, k, True, (rows.count * (k + 8.0), (rows.width + 64) / 2))

    def _bind(self, copy: Quantised, frame: Frame, state: Pass) -> Job:
        (count, width), k = self.rows.values.shape, len(state.centres)
        bounds = Bounds(np.empty(count), np.empty((count, len(state.drift32)), np.float32), state.drift, state.drift32)
        # With so many rivals, a row is better measured against all centres at once.
        many = int(k / (2.5 + 32 * SINGLES / (width + 16))) + 2
        return _assign_rows.bind(self.rows.values, copy, frame, state, bounds, self.changes, many, self.edges)


@threaded
def _assign_rows(
    chunks: Indices,
    X: Reals,
    points: Quantised,
    frame: Frame,
    state: Pass,
    bounds: Bounds,
    changes: Changes,
    many: int,
    edges: Indices,
) -> None:
    centres, counts, many = state.centres, state.counts, 0 if state.kind[0] else many
    (labels, moved, sources, move_counts), k, panel = changes, len(centres), lay_out(points, centres, frame)
    crowded, owners, rivals = new_ranks(_TILE), _new_work(_TILE), _new_work(_TILE * k)
    tops, roots = np.empty((2, _TILE), np.uint32), np.empty((2, _TILE), np.float32)
    words = np.empty((3, _TILE * (k // 32 + 1) + 1), np.uint32)
    chunk = claim(chunks)
    while chunk >= 0:
        at, count = np.uint64(edges[chunk]), 0
        for start in range(edges[chunk], edges[chunk + 1], _TILE):
            stop = min(start + _TILE, edges[chunk + 1])
            own = labels[start:stop]
            before = own.copy()
            scans, due = _list_due(points, bounds, labels, start, stop, many, crowded.rows, owners.rows)
            due = _scan(points, panel, k, bounds, labels, crowded, scans, owners.rows, due)
            for i in range(due):
                owners.centres[i] = labels[owners.rows[i]]
            measure_singly(points, panel, owners.rows, owners.centres, due, owners.squares)
            pairs = _list_rivals(points, panel, bounds, owners, due, words, rivals)
            measure_singly(points, panel, rivals.rows, rivals.centres, pairs, rivals.squares)
            tops.fill(_NONE)
            _renew(points, panel, bounds, start, owners, due, tops)
            _renew(points, panel, bounds, start, rivals, pairs, tops)
            _bound_tops(points, panel, start, stop, tops, roots)
            _decide(X, centres, panel, bounds, labels, start, owners.rows[:due], tops, roots)
            count += scans * k + due + pairs
            for i in range(len(own)):
                moved[at], sources[at] = start + i, before[i]
                at += np.uint64(own[i] != before[i])
        move_counts[chunk], counts[chunk] = np.int64(at) - edges[chunk], count
        chunk = claim(chunks)


@kernel
def _new_work(size: int) -> Work:
    lists = np.empty((3, size + SINGLES), np.uint32)
    return Work(lists[0], lists[1], lists[2], np.empty(size + SINGLES, np.float32))


@inlined
def _rivals_among(bounds: Bounds, row: Any, first: int, reach: Any) -> Any:
    """One bit for each centre of a block."""
    lower = lanes.load(bounds.lower, row * len(bounds.drift32) + first)
    return lanes.at_most(lower, lanes.repeat(np.float32(reach)) + lanes.load(bounds.drift32, first))


@inlined
def _list_due(
    points: Quantised,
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
    while many and 0 < np.int64(scans) % BATCH < BATCH // 4:  # too few to be worth a batch
        scans -= np.uint64(1)
        others[due] = crowded[scans]
        due += np.uint64(1)
    for i in range(due):
        lanes.prefetch_row(points.pairs, others[i])
    return int(np.int64(scans)), int(np.int64(due))


@leaf
def _scan(
    points: Quantised,
    panel: Panel,
    k: int,
    bounds: Bounds,
    labels: Labels,
    crowded: Ranks,
    count: int,
    undecided: Unsigned,
    due: int,
) -> int:
    """Renew all the bounds of these rows. Those that still have a rival join the `due` undecided ones."""
    for first in range(0, count, BATCH):
        rank_batch(points, panel, k, crowded, first, count)
        rows, size = crowded.rows[first:], min(BATCH, count - first)
        for i in range(0, size, 4):
            for centre in range(0, k, SINGLES):
                squares = four_columns(panel.squares, panel.numbers, centre, i, 4)
                for j in range(4):
                    _store_lower(panel, bounds, rows[i + j], panel.errors[i + j], centre, squares[j])
        for i in range(first, first + size):
            _settle(bounds, labels, crowded.rows[i], crowded.nearest[i], crowded.reaches[i])
            undecided[due] = crowded.rows[i]
            due += not crowded.gaps[i] > 0
    return due


@inlined
def _store_lower(panel: Panel, bounds: Bounds, row: int, error: Any, first: int, squares: Any) -> None:
    errors = lanes.repeat(error) + lanes.load(panel.centres.errors, first)
    lower = _lower(squares, errors, lanes.load(bounds.drift32, first), panel)
    lanes.store(bounds.lower, row * len(bounds.drift32) + first, lower)


@inlined
def _lower(squares: Any, errors: Any, drift: Any, panel: Panel) -> Any:
    return (lanes.larger(least_root(squares, panel) - errors, lanes.single(0)) + drift) * lanes.repeat(ROUND_DOWN)


@inlined
def _measured(points: Quantised, panel: Panel, work: Work, i: int) -> Any:
    """Vectors of the squares from `i`, their centres, and their rows' errors."""
    squares, centres = lanes.untagged(lanes.load(work.squares, i), panel.tag_mask)
    return squares, centres, lanes.look_up(points.errors, lanes.load(work.rows, i))


@inlined
def _settle(bounds: Bounds, labels: Labels, row: int, label: Any, reach: float) -> None:
    drift = bounds.drift[label] * (1 - 1e-9)  # or rounding beside a huge drift would swallow the reach
    labels[row], bounds.upper[row], bounds.lower[row, label] = label, reach - drift, np.nan


@inlined
def _list_rivals(
    points: Quantised, panel: Panel, bounds: Bounds, owners: Work, due: int, words: Unsigned, rivals: Work
) -> int:
    """Those that are left once the distance to the own centre is known.

    `words` gets a row, a first centre and a bit for each rival from there on. Each round then takes one bit from every
    word, since a loop over one word's bits would end at an unpredictable time.
    """
    rows, firsts, masks, padded = words[0], words[1], words[2], len(bounds.drift32)
    for i in range(0, due, SINGLES):
        squares, _, errors = _measured(points, panel, owners, i)
        lengths = lengths_of(lanes.look_up(points.steps, lanes.load(owners.rows, i)), panel)
        lanes.store(owners.roots, i, at_most(squares, lengths, errors, panel))
    left = count = np.uint64(0)
    for word in range(0, padded, 32):
        for i in range(due):
            row, bits = owners.rows[i], np.uint64(0)
            for first in range(0, 32, SINGLES):
                if word + first < padded:
                    bits |= _rivals_among(bounds, row, word + first, owners.roots[i]) << np.uint64(first)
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
def _renew(points: Quantised, panel: Panel, bounds: Bounds, start: int, work: Work, count: int, tops: Unsigned) -> None:
    """The bounds that were measured, and each row's two nearest centres."""
    for i in range(0, count, SINGLES):
        squares, centres, errors = _measured(points, panel, work, i)
        errors += lanes.look_up(panel.centres.errors, centres)
        lanes.store(work.roots, i, _lower(squares, errors, lanes.look_up(bounds.drift32, centres), panel))
    for i in range(count):
        row, tagged = work.rows[i], work.squares[i]
        bounds.lower[row, work.centres[i]] = work.roots[i]
        place = np.uint64(row - start)
        tops[1, place] = min(tops[1, place], max(tops[0, place], tagged))
        tops[0, place] = min(tops[0, place], tagged)


@inlined
def _bound_tops(points: Quantised, panel: Panel, start: int, stop: int, tops: Unsigned, roots: Singles) -> None:
    for i in range(0, stop - start, SINGLES):
        lengths = lengths_of(lanes.load_first(points.steps, start + i, stop - start - i), panel)
        errors = lanes.load_first(points.errors, start + i, stop - start - i)
        nearest, second = lanes.load(tops, i), lanes.load(tops, _TILE + i)
        lanes.store(roots, i, at_most(lanes.untagged(nearest, panel.tag_mask)[0], lengths, errors, panel))
        lanes.store(roots, _TILE + i, at_least(lanes.untagged(second, panel.tag_mask)[0], lengths, errors, panel))


@inlined
def _decide(
    X: Reals,
    centres: Floats,
    panel: Panel,
    bounds: Bounds,
    labels: Labels,
    start: int,
    rows: Unsigned,
    tops: Unsigned,
    roots: Singles,
) -> None:
    for row in rows:
        place = np.uint64(row - start)
        label, reach = np.uint32(tops[0, place] & panel.tag_mask), roots[0, place]
        if not roots[1, place] > reach:
            count = _list_within(bounds, row, reach, panel.candidates)
            label = np.uint32(nearest_listed(X, np.int64(row), centres, panel.candidates[:count]))
        _settle(bounds, labels, row, label, reach)


@inlined
def _list_within(bounds: Bounds, row: int, reach: Any, room: Unsigned) -> int:
    count = 0
    for first in range(0, len(bounds.drift32), SINGLES):
        rivals = _rivals_among(bounds, row, first, reach)
        while rivals:
            room[count], count = first + np.int64(lanes.lowest_bit(rivals)), count + 1
            rivals &= rivals - np.uint64(1)
    return count
