"""The nearest centre of each listed row, and how far the next one lies behind it.

Each square carries its centre's index in its lowest bits, so that an integer minimum finds the distance and the label
together. Close calls are settled in double precision.
"""

from typing import NamedTuple

import numpy as np

from kmexp.base.arrays import Floats, Reals, Singles, Unsigned
from kmexp.clustering.distances import nearest_among
from kmexp.clustering.machinery import lanes
from kmexp.clustering.machinery.compiling import allocating, inlined, subroutine
from kmexp.clustering.machinery.lanes import SINGLES, TwoVectors
from kmexp.clustering.searches.batches import BATCH, Batch, at_least, at_most, finite, load_batch, rounding
from kmexp.clustering.searches.screens import Copy, measure


class Ranks(NamedTuple):
    """A list of rows, and what was found for each."""

    rows: Unsigned
    nearest: Unsigned
    second: Unsigned  # or nearly so; with one centre, it is past the last
    reaches: Singles  # at least the distance to the nearest
    gaps: Singles  # at most the difference of the two distances; 0 for a close call


@allocating
def new_ranks(size: int) -> Ranks:
    """With room to run over into a whole batch."""
    lists, bounds = np.zeros((3, size + BATCH), np.uint32), np.empty((2, size + BATCH), np.float32)
    return Ranks(lists[0], lists[1], lists[2], bounds[0], bounds[1])


@subroutine
def rank(
    copy: Copy,
    batch: Batch,  # INOUT
    X: Reals,  # (rows, columns)
    centres: Floats,  # (k, columns)
    ranks: Ranks,  # INOUT
    count: int,
) -> int:
    """Returns the number of close calls."""
    close_calls = 0
    for first in range(0, count, BATCH):
        if rank_batch(copy, batch, len(centres), ranks, first, count):
            for i in range(first, min(first + BATCH, count)):
                if ranks.gaps[i] == 0:
                    _settle_close_call(batch, X, centres, ranks, i)
                    close_calls += 1
    return close_calls


@inlined
def rank_batch(copy: Copy, batch: Batch, k: int, ranks: Ranks, first: int, count: int) -> bool:
    """The batch from `first` of `count` rows, as the screen sees it. Returns whether it has a close call."""
    for i in range(count, first + BATCH):
        ranks.rows[i] = ranks.rows[first]
    measure(copy, batch, k, ranks.rows[first:])
    a, b, c, d = _find_two_smallest(batch, k)
    is_close = _bound(a, batch, ranks, first, 0)
    is_close |= _bound(b, batch, ranks, first, SINGLES)
    is_close |= _bound(c, batch, ranks, first, 2 * SINGLES)
    return is_close | _bound(d, batch, ranks, first, 3 * SINGLES)


@inlined
def _bound(tops: TwoVectors, batch: Batch, ranks: Ranks, first: int, place: int) -> bool:
    """Fill in a vector of ranks. Returns whether any is a close call."""
    nearest, labels = lanes.untagged(tops[0], batch.tag_mask)
    second, others = lanes.untagged(tops[1], batch.tag_mask)
    lengths, errors = lanes.load(batch.lengths, place), lanes.load(batch.errors, place)
    reaches = at_most(nearest, lengths, errors, batch)
    gaps = lanes.larger(at_least(second, lengths, errors, batch) - reaches, lanes.single(0))
    lanes.store(ranks.nearest, first + place, labels)
    lanes.store(ranks.second, first + place, others)
    lanes.store(ranks.reaches, first + place, reaches)
    lanes.store(ranks.gaps, first + place, gaps)
    return bool(lanes.at_most(gaps, lanes.single(0)))


@inlined
def _find_two_smallest(batch: Batch, k: int) -> tuple[TwoVectors, TwoVectors, TwoVectors, TwoVectors]:
    keep, nothing = lanes.repeat(np.uint32(~batch.tag_mask)), lanes.repeat(np.uint32(0xFFFFFFFF))
    a = b = c = d = (nothing, nothing)
    for centre in range(k):
        squares = load_batch(batch.squares, centre * BATCH)
        tag = lanes.load_repeated(batch.numbers, centre)
        a = lanes.keep_two_smallest(a[0], a[1], lanes.tagged(squares[0], keep, tag))
        b = lanes.keep_two_smallest(b[0], b[1], lanes.tagged(squares[1], keep, tag))
        c = lanes.keep_two_smallest(c[0], c[1], lanes.tagged(squares[2], keep, tag))
        d = lanes.keep_two_smallest(d[0], d[1], lanes.tagged(squares[3], keep, tag))
    return a, b, c, d


@inlined
def _settle_close_call(batch: Batch, X: Reals, centres: Floats, ranks: Ranks, i: int) -> None:
    """Among the centres that the screen cannot put beyond the row's reach."""
    place = i % BATCH & -SINGLES  # of the vector that holds the row
    lane = np.uint64(i % SINGLES)
    count = np.uint64(0)
    reaches = lanes.single(ranks.reaches[i])
    lengths, errors = lanes.load(batch.lengths, place), lanes.load(batch.errors, place)
    farthest = (reaches + rounding(reaches, lengths, errors, batch)) * lanes.single(1 + 2 * batch.margins.relative)
    for centre in range(len(centres)):
        within = lanes.at_most(finite(lanes.load(batch.squares, centre * BATCH + place)), finite(farthest * farthest))
        batch.candidates[count] = centre
        count += within >> lane & np.uint64(1)
    label = nearest_among(X, np.int64(ranks.rows[i]), centres, batch.candidates[:count])
    if label != ranks.nearest[i]:
        ranks.nearest[i], ranks.second[i] = label, ranks.nearest[i]
