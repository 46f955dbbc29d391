"""The tables that are exported: rows, centres, and what was done with each column."""

import numpy as np
import pandas as pd

from kmexp.base.frames import unclashed, with_leading_columns
from kmexp.segments.profiles import Profiles, profiles_table
from kmexp.segments.segmenting import Segmented


def _identity(segmented: Segmented) -> dict[str, object]:
    return {"segment": np.arange(len(segmented.model.names)) + 1, "segment_name": segmented.model.names}


def centres_table(segmented: Segmented) -> pd.DataFrame:
    model = segmented.model
    centres = model.scaling.invert(np.array(model.centres) / model.weights)
    return with_leading_columns(_identity(segmented), centres, model.columns)


def rows_table(segmented: Segmented, rows: np.typing.NDArray[np.int64] | None = None) -> pd.DataFrame:
    """Every row, or the given ones: id, values in original units, segment and outlier mark."""
    table, chosen = segmented.table, slice(None) if rows is None else rows
    assert table.ids is not None
    marks = {
        "segment": segmented.labels[chosen] + 1,
        "outlier": segmented.outliers[chosen],
        "segment_name": pd.array(segmented.model.names, dtype="str").take(segmented.labels[chosen]),
        "outlier_score": segmented.outlier_scores[chosen],
    }
    (key,) = unclashed([table.id_name], marks)
    ids = (table.ids if rows is None else table.ids.take(rows)).to_pandas()
    result = with_leading_columns({key: ids} | marks, table.values[chosen].astype(float, copy=False), table.columns)
    return result[[key, *result.columns[len(marks) + 1 :], *marks]]


def export_tables(segmented: Segmented, profiles: Profiles) -> dict[str, pd.DataFrame]:
    return {
        "segments": rows_table(segmented),
        "profiles": profiles_table(segmented, profiles),
        "centres": centres_table(segmented),
    }


def worst_outliers(segmented: Segmented, count: int = 1000) -> pd.DataFrame:
    rows = np.flatnonzero(segmented.outliers)
    return rows_table(segmented, rows[np.argsort(-segmented.outlier_scores[rows], kind="stable")[:count]])
