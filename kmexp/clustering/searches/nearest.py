"""One pass that remembers nothing, for rows that are only to be labelled."""

import numpy as np

from kmexp.clustering.board import claim
from kmexp.clustering.compiling import Floats, Indices, Labels, Reals, Singles, kernel, leaf
from kmexp.clustering.distances import chunk_edges, read_only
from kmexp.clustering.rows import LARGEST_VALUE, Rows
from kmexp.clustering.searches.products import pays_to_multiply
from kmexp.clustering.searches.ranking import SLACK, Panel, at_most, close_call, lay_out, measure_gaps, rank_rows
from kmexp.clustering.searches.screened import narrow
from kmexp.clustering.threads import threaded

_NO_SINGLES = read_only(np.empty((0, 0), np.float32))
_BATCH_VALUES = 8192  # a batch in single precision stays in the first-level cache


def nearest_centres(rows: Rows, centres: Reals, runners_up: Labels | None = None) -> Labels:
    """Refuses rows that are not finite. `runners_up` is filled with a centre that is second nearest, or nearly so."""
    X, centres = rows.values, np.array(centres, np.float64, order="C")
    labels, edges = np.empty(rows.count, np.int32), chunk_edges(rows.count, 64)
    operations = rows.count * (len(centres) + 24) * (rows.width + 4) / 4
    singles = X if X.dtype == np.float32 else _NO_SINGLES
    found = labels, labels[:0] if runners_up is None else runners_up
    unusable = np.zeros(1, bool)
    _label_rows(len(edges) - 1, operations, X, singles, centres, edges, found, unusable)
    if unusable[0]:
        rows.check_finite()
    return labels


@kernel
def _frame(centres: Floats) -> tuple[Floats, float]:
    """An origin and a scale at which singles are precise near the centres: their middle one, and its nearest."""
    origin, least = centres[len(centres) // 2].copy(), np.inf
    for centre in centres:
        farthest = 0.0
        for column in range(len(origin)):
            farthest = max(farthest, abs(centre[column] - origin[column]))
        if farthest > 0:
            least = min(least, farthest)
    return origin, 1.0 if least == np.inf else 1 / least


@threaded
def _label_rows(
    chunks: Indices,
    X: Reals,
    singles: Singles,
    centres: Floats,
    edges: Indices,
    found: tuple[Labels, Labels],
    unusable: np.typing.NDArray[np.bool_],
) -> None:
    width = X.shape[1]
    origin, scale = (np.zeros(width), 1.0) if len(singles) else _frame(centres)
    panel, size = (
        lay_out(centres, origin, scale, pays_to_multiply(centres)),
        max(32, min(256, _BATCH_VALUES // width & -32)),
    )
    copy, gaps = np.empty((size, width), np.float32), np.empty(size + 8, np.float32)
    ranks = np.zeros((3, size + SLACK), np.uint32)
    chunk = claim(chunks)
    while chunk >= 0:
        for start in range(edges[chunk], edges[chunk + 1], size):
            stop = min(start + size, edges[chunk + 1])
            if not len(singles):
                narrow(X[start:stop], origin, scale, copy)
            batch = singles[start:stop] if len(singles) else copy
            if not _label_batch(X[start:stop], batch, centres, panel, ranks, gaps, found[0][start:], found[1][start:]):
                unusable[0] = True
        chunk = claim(chunks)


@leaf
def _label_batch(
    X: Reals,
    singles: Singles,
    centres: Floats,
    panel: Panel,
    ranks: Labels,
    gaps: Singles,
    labels: Labels,
    seconds: Labels,
) -> bool:
    """Whether all rows are usable. One that is not is always a close call, so only those are looked at."""
    rows, nearest, second = ranks[0], ranks[1], ranks[2]
    for i in range(len(X) + 8):
        rows[i] = min(i, len(X) - 1)
    rank_rows(singles, rows, len(X), panel, nearest, second)
    measure_gaps(nearest, second, len(X), panel, gaps)
    usable = True
    for i in range(len(X)):
        label = labels[i] = nearest[i] & panel.tag_mask
        if not gaps[i] > panel.errors[label]:
            labels[i] = close_call(X, i, centres, singles, i, panel, at_most(nearest[i], panel) + panel.errors[label])
            for value in X[i]:
                usable &= abs(value) <= LARGEST_VALUE
    for i in range(len(X) if len(seconds) else 0):
        other = second[i] if labels[i] == nearest[i] & panel.tag_mask else nearest[i]
        seconds[i] = min(other & panel.tag_mask, len(centres) - 1)
    return usable
