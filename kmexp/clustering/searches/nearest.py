"""One pass that remembers nothing, for rows that are only to be labelled."""

from typing import NamedTuple

import numpy as np

from kmexp.base.arrays import Flags, Floats, Indices, Labels, Reals
from kmexp.clustering.chunking import TILE, chunk_edges
from kmexp.clustering.machinery.compiling import allocating, subroutine
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.threads import threaded
from kmexp.clustering.medians import middle_of_three
from kmexp.clustering.rows import Rows, has_unusable
from kmexp.clustering.searches.batches import BATCH, Batch, Frame
from kmexp.clustering.searches.ranking import Ranks, new_ranks, rank
from kmexp.clustering.searches.screens import NO_QUANTISED, NO_SINGLES, Copy, empty_like, fill, lay_out

_TILE_VALUES = 8192  # the copy of a tile stays in the first-level cache


class Labelling(NamedTuple):
    labels: Labels  # (rows,)
    runners_up: Labels  # (rows,) or empty, if they are not wanted
    has_unusable: Flags  # (1,) whether any row is not finite


def nearest_centres(rows: Rows, centres: Reals, runners_up: Labels | None = None) -> Labels:
    """Refuses rows that are not finite. `runners_up` is filled with a centre that is second nearest, or nearly so."""
    X, centres = rows.values, np.array(centres, np.float64, order="C")
    labels, edges = np.empty(rows.count, np.int32), chunk_edges(rows.count, 256)
    operations = rows.count * (len(centres) + 24) * (rows.width + 4) / 4
    found = Labelling(labels, labels[:0] if runners_up is None else runners_up, np.zeros(1, bool))
    if max(rows.width - 16, 0) * (len(centres) - 24) >= 2500:  # enough centres share the cost of quantising
        _label_copies(len(edges) - 1, operations, X, NO_QUANTISED, centres, edges, found)
    elif X.dtype == np.float64:
        _label_copies(len(edges) - 1, operations, X, NO_SINGLES, centres, edges, found)
    else:
        _label_singles(len(edges) - 1, operations, X, centres, edges, found)
    if found.has_unusable[0]:
        rows.check_finite()
    return labels


@threaded
def _label_singles(
    chunks: Chunks,
    X: Reals,  # (rows, columns)
    centres: Floats,  # (k, columns)
    edges: Indices,  # (chunks + 1,)
    found: Labelling,  # OUT
) -> None:
    batch = lay_out(X, centres, Frame(np.zeros(X.shape[1], np.float32), np.float32(1)))
    ranks = new_ranks(TILE)
    for chunk in chunks:
        for start in range(edges[chunk], edges[chunk + 1], TILE):
            tile = X[start : min(start + TILE, edges[chunk + 1])]
            _label_tile(tile, batch, tile, centres, ranks, found, start)


@threaded
def _label_copies(
    chunks: Chunks,
    X: Reals,  # (rows, columns)
    kind: Copy,
    centres: Floats,  # (k, columns)
    edges: Indices,  # (chunks + 1,)
    found: Labelling,  # OUT
) -> None:
    frame = _frame(X, centres)
    size = max(BATCH, min(TILE, _TILE_VALUES // X.shape[1] & -BATCH))
    copy, ranks = empty_like(kind, size, X.shape[1]), new_ranks(size)
    batch = lay_out(copy, centres, frame)
    for chunk in chunks:
        for start in range(edges[chunk], edges[chunk + 1], size):
            tile = X[start : min(start + size, edges[chunk + 1])]
            fill(copy, 0, tile, frame)
            _label_tile(copy, batch, tile, centres, ranks, found, start)


@allocating
def _frame(
    X: Reals,  # (rows, columns)
    centres: Floats,  # (k, columns)
) -> Frame:
    """The middle of three rows, and of three centres' distances from there, so that one far point does no harm."""
    origin, extents = np.empty(X.shape[1], X.dtype), np.zeros(3)
    for column in range(len(origin)):
        origin[column] = middle_of_three(X[0, column], X[len(X) // 2, column], X[-1, column])
        for i in range(3):
            extents[i] = max(extents[i], abs(centres[i * len(centres) // 3, column] - origin[column]))
    scale = X.dtype.type(1 / middle_of_three(extents[0], extents[1], extents[2]))
    return Frame(origin, scale if 0 < scale < np.inf else X.dtype.type(1))


@subroutine
def _label_tile(
    copy: Copy,
    batch: Batch,  # INOUT
    X: Reals,  # (tile's rows, columns)
    centres: Floats,  # (k, columns)
    ranks: Ranks,  # OUT
    found: Labelling,  # OUT
    start: int,
) -> None:
    labels, seconds = found.labels[start:], found.runners_up[start:]
    for i in range(len(X)):
        ranks.rows[i] = i
    close_calls = rank(copy, batch, X, centres, ranks, len(X))
    for i in range(len(X)):
        labels[i] = ranks.nearest[i]
    for i in range(len(X) if len(seconds) else 0):
        seconds[i] = min(ranks.second[i], len(centres) - 1)
    for i in range(len(X) if close_calls else 0):  # a row that is not usable is always one
        if ranks.gaps[i] == 0 and has_unusable(X[i]):
            found.has_unusable[0] = True
