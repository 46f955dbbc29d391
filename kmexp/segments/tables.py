"""The tables that are exported: rows, centres, and what was done with each column."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from kmexp.base.arrays import Indices
from kmexp.base.frames import with_leading_columns
from kmexp.datasets import limits
from kmexp.datasets.kinds import ColumnKind
from kmexp.segments.columns import exported_names
from kmexp.segments.defining import UNUSED_KINDS, filled_gaps
from kmexp.segments.profiles import Profiles, profiles_table
from kmexp.segments.segmenting import Segmented


def _identity(segmented: Segmented) -> dict[str, object]:
    return {"segment": np.arange(len(segmented.model.names)) + 1, "segment_name": segmented.model.names}


def centres_table(segmented: Segmented) -> pd.DataFrame:
    model = segmented.model
    dates = {one.column for one in model.encodings if one.kind is ColumnKind.DATE}
    names = [f"days since {name}" if name in dates else name for name in model.columns]
    return with_leading_columns(_identity(segmented), model.original_centres(), names)


def rows_table(segmented: Segmented, rows: Indices | None = None) -> pd.DataFrame:
    """The rows in memory, or the given ones: id, values in original units, segment and outlier mark."""
    table = segmented.table
    chosen = slice(None) if rows is None else rows
    assert table.ids is not None
    added = {
        "segment": segmented.labels[chosen] + 1,
        "outlier": segmented.outliers[chosen],
        "segment_name": pd.array(segmented.model.names, dtype="str").take(segmented.labels[chosen]),
        "outlier_score": segmented.outlier_scores[chosen],
    }
    names = exported_names(segmented)
    ids = (table.ids if rows is None else table.ids.take(rows)).to_pandas()
    if not table.file_columns:
        values = pd.DataFrame(table.values[chosen].astype(float, copy=False), columns=names[1:])
        return pd.concat([ids.rename(names[0]), values, pd.DataFrame(added)], axis=1)
    cells = [_plain(column.cells.iloc[chosen]) for column in table.file_columns]
    if len(names) > len(cells):  # the file has no id of its own
        cells.insert(0, ids)
    by_name = dict(zip(names, cells, strict=True))
    id_first = sorted(names, key=lambda name: name.casefold() != table.id_name.casefold())
    return pd.DataFrame({name: by_name[name] for name in id_first} | added, copy=False)


def row_batches(segmented: Segmented) -> Iterator[pd.DataFrame]:
    """Every row, a few at a time."""
    size = limits.batch_rows(len(segmented.table.columns))
    for batch in segmented.batches():
        for start in range(0, len(batch.labels), size):
            yield rows_table(batch, np.arange(start, min(start + size, len(batch.labels))))


def _plain(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Categories as the text or the numbers that they are."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = pd.Series(cells.cat.categories.array.take(cells.cat.codes.to_numpy(), allow_fill=True))
    return cells.reset_index(drop=True)


def kinds_table(segmented: Segmented) -> pd.DataFrame:
    """What was done with each column of a plain table. It has no rows for other segments."""
    encodings = {encoding.column: encoding for encoding in segmented.model.encodings}
    rows = []
    for column in (segmented.table.whole or segmented.table).file_columns:
        encoding = encodings.get(column.name)
        if encoding:
            use = "defines"
        elif column.kind in UNUSED_KINDS:
            use = "unused"
        else:
            use = "describes"
        tamed = bool(encoding and encoding.log_unit)
        rows.append((column.name, column.kind.value, use, filled_gaps(column, encoding), tamed))
    return pd.DataFrame(rows, columns=["column", "kind", "use", "gaps_filled", "tail_tamed"])


def export_tables(segmented: Segmented, profiles: Profiles) -> dict[str, pd.DataFrame]:
    return {
        "segments": rows_table(segmented),
        "profiles": profiles_table(segmented, profiles),
        "centres": centres_table(segmented),
    }


def worst_outliers(segmented: Segmented, count: int = 1000) -> pd.DataFrame:
    worst = None
    for batch in segmented.batches():
        rows = np.flatnonzero(batch.outliers)
        worst_first = rows[np.argsort(-batch.outlier_scores[rows], kind="stable")]
        worst = pd.concat([worst, rows_table(batch, worst_first[:count])])
        worst = worst.sort_values("outlier_score", ascending=False, kind="stable").head(count)
    assert worst is not None
    return worst.reset_index(drop=True)
