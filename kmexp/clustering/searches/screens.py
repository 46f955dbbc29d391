"""A *screen* is a rough copy of the rows. It labels most of them, and leaves the close calls to double precision.

Narrow rows are screened as singles, and wide ones quantised. Each step here takes a copy of either kind first.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from kmexp.base.arrays import Indices, Reals, Singles
from kmexp.clustering.chunking import chunk_edges
from kmexp.clustering.machinery.compiling import chosen_by_type
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.threads import threaded
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches import differences, products, quantised
from kmexp.clustering.searches.batches import Frame
from kmexp.clustering.searches.quantised import Quantised

Copy = Singles | Quantised

NO_SINGLES = np.empty((0, 0), np.float32)
NO_QUANTISED = Quantised(np.empty((0, 0), np.int32), *np.empty((3, 0), np.float32))


def _by_kind(for_singles: Callable[..., Any], for_quantised: Callable[..., Any], allocates: bool) -> Callable[..., Any]:
    return chosen_by_type(lambda copy: for_singles if isinstance(copy, types.Array) else for_quantised, allocates)


empty_like = _by_kind(differences.empty_like, quantised.empty_like, allocates=True)
fill = _by_kind(differences.narrow, quantised.quantise, allocates=False)
lay_out = _by_kind(differences.lay_out, products.lay_out, allocates=True)
measure = _by_kind(differences.measure, products.measure, allocates=False)


def is_wide(width: int, k: int) -> bool:
    """Whether quantising pays in a fit."""
    return (width - 6) * (k + 16) >= 400


def screen(rows: Rows, quantise: bool) -> tuple[Any, Frame]:
    """Relative to the rows' middle and in units of their spread, where rounding does least harm."""
    X, precision = rows.values, rows.values.dtype.type
    if precision == np.float32 and not quantise:
        return X, Frame(np.zeros(rows.width, precision), precision(1))
    limits = np.finfo(precision)
    scale = min(max(1 / rows.spread, float(limits.tiny)), float(limits.max))
    frame = Frame(rows.sketch.median.astype(precision), precision(scale))
    copy: Copy = (
        quantised.empty_like(NO_QUANTISED, *X.shape) if quantise else differences.empty_like(NO_SINGLES, *X.shape)
    )
    edges = chunk_edges(rows.count, 64)
    _fill_rows(len(edges) - 1, 4 * X.size, copy, X, frame, edges)
    return copy, frame


@threaded
def _fill_rows(
    chunks: Chunks,
    copy: Copy,  # OUT
    X: Reals,  # (rows, columns)
    frame: Frame,
    edges: Indices,  # (chunks + 1,)
) -> None:
    for chunk in chunks:
        fill(copy, edges[chunk], X[edges[chunk] : edges[chunk + 1]], frame)
