"""A *screen* is a rough copy of the rows. It labels most of them, and leaves the close calls to double precision.

Narrow rows are screened as singles, and wide ones quantised. Each step here takes a copy of either kind first.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from kmexp.clustering.board import claim
from kmexp.clustering.compiling import INLINED, Indices, Reals, Singles
from kmexp.clustering.distances import chunk_edges, read_only
from kmexp.clustering.panels import Frame
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches import differences, products, quantised
from kmexp.clustering.searches.quantised import Quantised
from kmexp.clustering.threads import threaded

Copy = Singles | Quantised

NO_SINGLES = np.empty((0, 0), np.float32)
NO_QUANTISED = Quantised(np.empty((0, 0), np.int32), *np.empty((3, 0), np.float32))


def _by_kind(for_singles: Callable[..., Any], for_quantised: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    """A step that is chosen as its caller is compiled. Python can call those that only make arrays."""

    def step(copy: Copy, *rest: Any) -> Any:
        chosen: Any = for_quantised if isinstance(copy, Quantised) else for_singles
        return chosen.py_func(copy, *rest)

    @overload(step, jit_options=options)
    def choose(copy, *rest):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        chosen = for_singles if isinstance(copy, types.Array) else for_quantised
        return lambda copy, *rest: chosen(copy, *rest)

    return step


empty_like = _by_kind(differences.empty_like, quantised.empty_like)
fill = _by_kind(differences.narrow, quantised.quantise)
lay_out = _by_kind(differences.lay_out, products.lay_out)
measure = _by_kind(differences.measure, products.measure, **INLINED)


def is_wide(width: int, k: int) -> bool:
    """Whether quantising pays in a fit."""
    return (width - 6) * (k + 16) >= 400


def screen(rows: Rows, quantise: bool) -> tuple[Any, Frame]:
    """Relative to the rows' middle and in units of their spread, where rounding does least harm."""
    X, precision = rows.values, rows.values.dtype.type
    if precision == np.float32 and not quantise:
        return X, (np.zeros(rows.width, precision), precision(1))
    limits = np.finfo(precision)
    scale = min(max(1 / rows.spread, float(limits.tiny)), float(limits.max))
    frame = rows.sketch.median.astype(precision), precision(scale)
    copy = empty_like(NO_QUANTISED if quantise else NO_SINGLES, *X.shape)
    edges = chunk_edges(rows.count, 64)
    _fill_rows(len(edges) - 1, 4 * X.size, copy, X, frame, edges)
    return copy if isinstance(copy, Quantised) else read_only(copy), frame


@threaded
def _fill_rows(chunks: Indices, copy: Copy, X: Reals, frame: Frame, edges: Indices) -> None:
    chunk = claim(chunks)
    while chunk >= 0:
        fill(copy, edges[chunk], X[edges[chunk] : edges[chunk + 1]], frame)
        chunk = claim(chunks)
