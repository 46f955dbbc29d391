"""The fast search for wide rows: a lower bound for each row and centre, as in Elkan's method, checked in vectors.

A centre is a row's *rival* if its bound does not rule it out. A row with few rivals is measured against those alone,
and one with many against all centres at once. A centre's drift is the sum of its own shifts.
NaN is never a rival: it is the own centre's bound, and the drift of padding.
"""

from typing import NamedTuple

import numpy as np

from kmexp.base.arrays import Floats, Index, Indices, Labels, Reals, Singles, Unsigned
from kmexp.clustering.distances import nearest_among
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import allocating, inlined, subroutine
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.lanes import SINGLES, Vector
from kmexp.clustering.machinery.threads import Job, threaded
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Assignment
from kmexp.clustering.searches.batches import BATCH, Batch, Frame, at_least, at_most, four_columns, least_root
from kmexp.clustering.searches.products import lay_out, lengths_of
from kmexp.clustering.searches.quantised import Quantised
from kmexp.clustering.searches.ranking import Ranks, new_ranks, rank_batch
from kmexp.clustering.searches.screened import ALL_DUE, ROUND_DOWN, Costs, Pass, ScreenedSearch
from kmexp.clustering.searches.singly import measure_singly

_TILE = 128
_NONE = np.uint32(0xFFFFFFFF)


class Bounds(NamedTuple):
    upper: Floats  # (rows,) on the distance to the row's own centre, less that centre's drift
    lower: Singles  # (rows, padded k) on the distance to each centre, plus that centre's drift
    drift: Floats  # (k,)
    drift32: Singles  # (padded k,)


class Pairs(NamedTuple):
    """Rows of one tile, a centre for each, and what was measured."""

    rows: Unsigned
    centres: Unsigned
    squares: Unsigned  # tagged
    roots: Singles


class RivalSearch(ScreenedSearch):
    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k, True, Costs(per_pass=rows.count * (k + 8.0), per_distance=(rows.width + 64) / 2))

    def _bind(self, copy: Quantised, frame: Frame, state: Pass) -> Job:
        count, width = self.rows.values.shape
        k = len(state.centres)
        bounds = Bounds(np.empty(count), np.empty((count, len(state.drift32)), np.float32), state.drift, state.drift32)
        # With so many rivals, a row is better measured against all centres at once.
        many = int(k / (2.5 + 32 * SINGLES / (width + 16))) + 2
        return _assign_rows.bind(self.rows.values, copy, frame, state, bounds, self.assignment, many, self.edges)


@threaded
def _assign_rows(
    chunks: Chunks,
    X: Reals,  # (rows, columns)
    points: Quantised,
    frame: Frame,
    state: Pass,  # INOUT
    bounds: Bounds,  # INOUT
    assignment: Assignment,  # INOUT
    many: int,
    edges: Indices,  # (chunks + 1,)
) -> None:
    centres, labels = state.centres, assignment.labels
    k = len(centres)
    if state.flags[ALL_DUE]:
        many = 0
    batch = lay_out(points, centres, frame)
    crowded = new_ranks(_TILE)  # the rows with many rivals
    owners = _new_pairs(_TILE)  # the other rows that have any, each with its own centre
    rivals = _new_pairs(_TILE * k)  # those rows again, with each of their rivals
    tops = np.empty((2, _TILE), np.uint32)  # each row's two smallest squares, tagged
    roots = np.empty((2, _TILE), np.float32)  # at least the distance to the nearest, and at most that to the next
    words = np.empty((3, _TILE * (k // 32 + 1) + 1), np.uint32)
    for chunk in chunks:
        at, count = np.uint64(edges[chunk]), 0
        for start in range(edges[chunk], edges[chunk + 1], _TILE):
            stop = min(start + _TILE, edges[chunk + 1])
            own = labels[start:stop]
            before = own.copy()
            scans, due = _list_due(points, bounds, labels, start, stop, many, crowded.rows, owners.rows)
            due = _scan(points, batch, k, bounds, labels, crowded, scans, owners.rows, due)
            for i in range(due):
                owners.centres[i] = labels[owners.rows[i]]
            measure_singly(points, batch, owners.rows, owners.centres, due, owners.squares)
            rival_count = _list_rivals(points, batch, bounds, owners, due, words, rivals)
            measure_singly(points, batch, rivals.rows, rivals.centres, rival_count, rivals.squares)
            tops.fill(_NONE)
            _renew(points, batch, bounds, start, owners, due, tops)
            _renew(points, batch, bounds, start, rivals, rival_count, tops)
            _bound_tops(points, batch, start, stop, tops, roots)
            _decide(X, centres, batch, bounds, labels, start, owners.rows[:due], tops, roots)
            count += scans * k + due + rival_count
            for i in range(len(own)):
                assignment.moved[at] = start + i
                assignment.sources[at] = before[i]
                at += np.uint64(own[i] != before[i])
        assignment.move_counts[chunk] = np.int64(at) - edges[chunk]
        state.distance_counts[chunk] = count


@allocating
def _new_pairs(size: int) -> Pairs:
    lists = np.empty((3, size + SINGLES), np.uint32)
    return Pairs(lists[0], lists[1], lists[2], np.empty(size + SINGLES, np.float32))


@inlined
def _rivals_among(bounds: Bounds, row: Index, first: int, reach: float) -> np.uint64:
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


@subroutine
def _scan(
    points: Quantised,
    batch: Batch,  # INOUT
    k: int,
    bounds: Bounds,  # INOUT
    labels: Labels,  # (rows,) OUT
    crowded: Ranks,  # INOUT
    count: int,
    undecided: Unsigned,  # (_TILE or more,) INOUT
    due: int,
) -> int:
    """Renew all the bounds of these rows. Those that still have a rival join the `due` undecided ones."""
    for first in range(0, count, BATCH):
        rank_batch(points, batch, k, crowded, first, count)
        rows, size = crowded.rows[first:], min(BATCH, count - first)
        for i in range(0, size, 4):
            for centre in range(0, k, SINGLES):
                squares = four_columns(batch.squares, batch.numbers, centre, i, 4)
                for j in range(4):
                    _store_lower(batch, bounds, rows[i + j], batch.errors[i + j], centre, squares[j])
        for i in range(first, first + size):
            _settle(bounds, labels, crowded.rows[i], crowded.nearest[i], crowded.reaches[i])
            undecided[due] = crowded.rows[i]
            due += not crowded.gaps[i] > 0
    return due


@inlined
def _store_lower(batch: Batch, bounds: Bounds, row: Index, error: float, first: int, squares: Vector) -> None:
    errors = lanes.repeat(error) + lanes.load(batch.centres.errors, first)
    lower = _lower(squares, errors, lanes.load(bounds.drift32, first), batch)
    lanes.store(bounds.lower, row * len(bounds.drift32) + first, lower)


@inlined
def _lower(squares: Vector, errors: Vector, drift: Vector, batch: Batch) -> Vector:
    return (lanes.larger(least_root(squares, batch) - errors, lanes.single(0)) + drift) * lanes.repeat(ROUND_DOWN)


@inlined
def _measured(points: Quantised, batch: Batch, pairs: Pairs, i: int) -> tuple[Vector, Vector, Vector]:
    """Vectors of the squares from `i`, their centres, and their rows' errors."""
    squares, centres = lanes.untagged(lanes.load(pairs.squares, i), batch.tag_mask)
    return squares, centres, lanes.look_up(points.errors, lanes.load(pairs.rows, i))


@inlined
def _settle(bounds: Bounds, labels: Labels, row: Index, label: Index, reach: float) -> None:
    drift = bounds.drift[label] * (1 - 1e-9)  # or rounding beside a huge drift would swallow the reach
    labels[row] = label
    bounds.upper[row] = reach - drift
    bounds.lower[row, label] = np.nan


@inlined
def _list_rivals(
    points: Quantised, batch: Batch, bounds: Bounds, owners: Pairs, due: int, words: Unsigned, rivals: Pairs
) -> int:
    """Those that are left once the distance to the own centre is known.

    `words` gets a row, a first centre and a bit for each rival from there on. Each round then takes one bit from every
    word, since a loop over one word's bits would end at an unpredictable time.
    """
    rows, firsts, masks, padded = words[0], words[1], words[2], len(bounds.drift32)
    for i in range(0, due, SINGLES):
        squares, _, errors = _measured(points, batch, owners, i)
        lengths = lengths_of(lanes.look_up(points.steps, lanes.load(owners.rows, i)), batch)
        lanes.store(owners.roots, i, at_most(squares, lengths, errors, batch))
    left = count = np.uint64(0)
    for word in range(0, padded, 32):
        for i in range(due):
            row, bits = owners.rows[i], np.uint64(0)
            for first in range(0, 32, SINGLES):
                if word + first < padded:
                    bits |= _rivals_among(bounds, row, word + first, owners.roots[i]) << np.uint64(first)
            rows[left], firsts[left], masks[left] = row, word, bits
            left += np.uint64(1)
    before, left = left, np.uint64(0)
    for i in range(before):
        bits = masks[i]
        rows[left], firsts[left], masks[left] = rows[i], firsts[i], bits
        left += np.uint64(bits != 0)
    while left:
        before, left = left, np.uint64(0)
        for i in range(before):
            row, first, bits = rows[i], firsts[i], np.uint64(masks[i])
            rivals.rows[count + i], rivals.centres[count + i] = row, first + lanes.lowest_bit(bits)
            bits &= bits - np.uint64(1)
            rows[left], firsts[left], masks[left] = row, first, bits
            left += np.uint64(bits != 0)
        count += before
    return int(np.int64(count))


@inlined
def _renew(
    points: Quantised, batch: Batch, bounds: Bounds, start: int, pairs: Pairs, count: int, tops: Unsigned
) -> None:
    """The bounds that were measured, and each row's two nearest centres."""
    for i in range(0, count, SINGLES):
        squares, centres, errors = _measured(points, batch, pairs, i)
        errors += lanes.look_up(batch.centres.errors, centres)
        lanes.store(pairs.roots, i, _lower(squares, errors, lanes.look_up(bounds.drift32, centres), batch))
    for i in range(count):
        row, tagged = pairs.rows[i], pairs.squares[i]
        bounds.lower[row, pairs.centres[i]] = pairs.roots[i]
        place = np.uint64(row - start)
        tops[1, place] = min(tops[1, place], max(tops[0, place], tagged))
        tops[0, place] = min(tops[0, place], tagged)


@inlined
def _bound_tops(points: Quantised, batch: Batch, start: int, stop: int, tops: Unsigned, roots: Singles) -> None:
    for i in range(0, stop - start, SINGLES):
        lengths = lengths_of(lanes.load_first(points.steps, start + i, stop - start - i), batch)
        errors = lanes.load_first(points.errors, start + i, stop - start - i)
        nearest, second = lanes.load(tops, i), lanes.load(tops, _TILE + i)
        lanes.store(roots, i, at_most(lanes.untagged(nearest, batch.tag_mask)[0], lengths, errors, batch))
        lanes.store(roots, _TILE + i, at_least(lanes.untagged(second, batch.tag_mask)[0], lengths, errors, batch))


@inlined
def _decide(
    X: Reals,
    centres: Floats,
    batch: Batch,
    bounds: Bounds,
    labels: Labels,
    start: int,
    rows: Unsigned,
    tops: Unsigned,
    roots: Singles,
) -> None:
    for row in rows:
        place = np.uint64(row - start)
        label, reach = np.uint32(tops[0, place] & batch.tag_mask), roots[0, place]
        if not roots[1, place] > reach:
            count = _list_within(bounds, row, reach, batch.candidates)
            label = np.uint32(nearest_among(X, np.int64(row), centres, batch.candidates[:count]))
        _settle(bounds, labels, row, label, reach)


@inlined
def _list_within(bounds: Bounds, row: Index, reach: float, room: Unsigned) -> int:
    count = 0
    for first in range(0, len(bounds.drift32), SINGLES):
        rivals = _rivals_among(bounds, row, first, reach)
        while rivals:
            room[count], count = first + np.int64(lanes.lowest_bit(rivals)), count + 1
            rivals &= rivals - np.uint64(1)
    return count
