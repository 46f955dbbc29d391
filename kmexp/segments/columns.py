"""The columns of a segmentation's rows in one form, whichever feature set they come from.

Names, sentences and rules all read these.
"""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

import pandas as pd

from kmexp.base.frames import unclashed
from kmexp.datasets.kinds import ColumnKind
from kmexp.segments.defining import UNUSED_KINDS

if TYPE_CHECKING:
    from kmexp.segments.segmenting import Segmented


ADDED_COLUMNS = ("segment", "outlier", "segment_name", "outlier_score")  # what the export adds to each row


@dataclass(frozen=True)
class SegmentColumn:
    """`values` has one entry for each row, in original units and with its gaps.

    A measure is numbers, and a date is the number of days before `last_day`. A flag or a category is categorical, with
    the values that the export has, which may be numbers.
    """

    name: str  # in the exported rows
    title: str  # as people know it, where an item has a description
    kind: ColumnKind
    values: "pd.Series[Any]"
    defines: bool  # whether the segments were found on it. The others only describe them.
    last_day: date | None = None


def columns_of(segmented: "Segmented") -> list[SegmentColumn]:
    """Without ids and constants."""
    table = segmented.table
    if table.file_columns:
        return _of_file(segmented)
    names = exported_names(segmented)[1:]
    measures = [
        SegmentColumn(name, title, ColumnKind.MEASURE, pd.Series(values, copy=False), defines=True)
        for name, title, values in zip(names, table.titles, table.values.T, strict=True)
    ]
    texts = [
        SegmentColumn(name, name, ColumnKind.CATEGORY, values.to_pandas().astype("category"), defines=False)
        for name, values in table.texts.items()
    ]
    return measures + texts


def exported_names(segmented: "Segmented") -> list[str]:
    """Of the user's columns, after an id of ours if they have none. One that clashes with ours is renamed."""
    table = segmented.table
    if not table.file_columns:
        return unclashed([table.id_name, *table.columns], ADDED_COLUMNS)
    names = unclashed([column.name for column in table.file_columns], ADDED_COLUMNS)
    has_id = any(column.name.casefold() == table.id_name.casefold() for column in table.file_columns)
    return names if has_id else [table.id_name, *names]


def _of_file(segmented: "Segmented") -> list[SegmentColumn]:
    defining = {encoding.column for encoding in segmented.model.encodings}
    file_columns = segmented.table.file_columns
    names = exported_names(segmented)[-len(file_columns) :]  # without an id of ours
    columns = []
    for name, column in zip(names, file_columns, strict=True):
        if column.kind in UNUSED_KINDS:
            continue
        values = pd.Series(column.numbers(), copy=False) if column.is_quantity else column.cells
        defines = column.name in defining
        columns.append(SegmentColumn(name, column.name, column.kind, values, defines, column.last_day))
    return columns
