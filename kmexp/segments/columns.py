"""The columns of a segmentation's rows in one form, whichever feature set they come from.

Names, sentences and rules all read these.
"""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

import pandas as pd

from kmexp.datasets.kinds import Kind

if TYPE_CHECKING:
    from kmexp.segments.segmenting import Segmented


@dataclass(frozen=True)
class Column:
    """`values` has one entry for each row, in original units and with its gaps.

    A measure is numbers, and a date is the number of days before `last_day`. A flag or a category is categorical, with
    the values that the export has, which may be numbers.
    """

    name: str  # in the exported rows
    title: str  # as people know it, where an item has a description
    kind: Kind
    values: "pd.Series[Any]"
    defines: bool  # whether the segments were found on it. The others only describe them.
    last_day: date | None = None


def columns_of(segmented: "Segmented") -> list[Column]:
    """Without ids and constants."""
    table = segmented.table
    measures = [
        Column(name, title, Kind.MEASURE, pd.Series(values, copy=False), defines=True)
        for name, title, values in zip(table.columns, table.titles, table.values.T, strict=True)
    ]
    texts = [
        Column(name, name, Kind.CATEGORY, values.to_pandas().astype("category"), defines=False)
        for name, values in table.texts.items()
    ]
    return measures + texts
