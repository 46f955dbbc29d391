"""One pass that remembers nothing, for rows that are only to be labelled."""

import numpy as np

from kmexp.clustering.board import claim
from kmexp.clustering.compiling import TILE, Flags, Floats, Indices, Labels, Reals, kernel
from kmexp.clustering.distances import chunk_edges
from kmexp.clustering.medians import middle_of_three
from kmexp.clustering.panels import Frame
from kmexp.clustering.rows import Rows, has_unusable
from kmexp.clustering.searches.batches import BATCH, Panel
from kmexp.clustering.searches.ranking import Ranks, new_ranks, rank
from kmexp.clustering.searches.screens import NO_QUANTISED, NO_SINGLES, Copy, empty_like, fill, lay_out
from kmexp.clustering.threads import threaded

_BATCH_VALUES = 8192  # the copy of a batch stays in the first-level cache

Found = tuple[Labels, Labels, Flags]  # the labels, the runners-up if they are wanted, and whether a row is not usable


def nearest_centres(rows: Rows, centres: Reals, runners_up: Labels | None = None) -> Labels:
    """Refuses rows that are not finite. `runners_up` is filled with a centre that is second nearest, or nearly so."""
    X, centres = rows.values, np.array(centres, np.float64, order="C")
    labels, edges = np.empty(rows.count, np.int32), chunk_edges(rows.count, 256)
    operations = rows.count * (len(centres) + 24) * (rows.width + 4) / 4
    found = labels, labels[:0] if runners_up is None else runners_up, np.zeros(1, bool)
    if max(rows.width - 16, 0) * (len(centres) - 24) >= 2500:  # enough centres share the cost of quantising
        _label_copies(len(edges) - 1, operations, X, NO_QUANTISED, centres, edges, found)
    elif X.dtype == np.float64:
        _label_copies(len(edges) - 1, operations, X, NO_SINGLES, centres, edges, found)
    else:
        _label_singles(len(edges) - 1, operations, X, centres, edges, found)
    if found[2][0]:
        rows.check_finite()
    return labels


@threaded
def _label_singles(chunks: Indices, X: Reals, centres: Floats, edges: Indices, found: Found) -> None:
    panel, ranks = lay_out(X, centres, (np.zeros(X.shape[1], np.float32), np.float32(1))), new_ranks(TILE)
    chunk = claim(chunks)
    while chunk >= 0:
        for start in range(edges[chunk], edges[chunk + 1], TILE):
            batch = X[start : min(start + TILE, edges[chunk + 1])]
            _label_batch(batch, panel, batch, centres, ranks, found, start)
        chunk = claim(chunks)


@threaded
def _label_copies(chunks: Indices, X: Reals, kind: Copy, centres: Floats, edges: Indices, found: Found) -> None:
    frame, size = _frame(X, centres), max(BATCH, min(TILE, _BATCH_VALUES // X.shape[1] & -BATCH))
    copy, ranks = empty_like(kind, size, X.shape[1]), new_ranks(size)
    panel = lay_out(copy, centres, frame)
    chunk = claim(chunks)
    while chunk >= 0:
        for start in range(edges[chunk], edges[chunk + 1], size):
            batch = X[start : min(start + size, edges[chunk + 1])]
            fill(copy, 0, batch, frame)
            _label_batch(copy, panel, batch, centres, ranks, found, start)
        chunk = claim(chunks)


@kernel
def _frame(X: Reals, centres: Floats) -> Frame:
    """The middle of three rows, and of three centres' distances from there, so that one far point does no harm."""
    origin, extents = np.empty(X.shape[1], X.dtype), np.zeros(3)
    for column in range(len(origin)):
        origin[column] = middle_of_three(X[0, column], X[len(X) // 2, column], X[-1, column])
        for i in range(3):
            extents[i] = max(extents[i], abs(centres[i * len(centres) // 3, column] - origin[column]))
    scale = X.dtype.type(1 / middle_of_three(extents[0], extents[1], extents[2]))
    return origin, scale if 0 < scale < np.inf else X.dtype.type(1)


@kernel
def _label_batch(copy: Copy, panel: Panel, X: Reals, centres: Floats, ranks: Ranks, found: Found, start: int) -> None:
    labels, seconds, unusable = found[0][start:], found[1][start:], found[2]
    for i in range(len(X)):
        ranks.rows[i] = i
    close_calls = rank(copy, panel, X, centres, ranks, len(X))
    for i in range(len(X)):
        labels[i] = ranks.nearest[i]
    for i in range(len(X) if len(seconds) else 0):
        seconds[i] = min(ranks.second[i], len(centres) - 1)
    for i in range(len(X) if close_calls else 0):  # a row that is not usable is always one
        if ranks.gaps[i] == 0 and has_unusable(X[i]):
            unusable[0] = True
