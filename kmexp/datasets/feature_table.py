"""Rows of features, in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError
from kmexp.datasets.scaling import Scaling, Theta, fit_scaling
from kmexp.datasets.table_columns import TableColumn


@dataclass(frozen=True)
class Whole:
    """The table that a sample was drawn from."""

    rows: int
    batches: Callable[[], Iterator["FeatureTable"]]  # every row once, sorted as a smaller table would be
    file_columns: list[TableColumn] = field(default_factory=list)


@dataclass(frozen=True)
class FeatureTable:
    name: str
    columns: list[str]
    values: Floats  # in original units
    notes: list[str]
    default_scaling: str
    basis: str
    counts_baskets: bool
    titles: list[str]  # of the columns, as people know them
    id_name: str
    texts: dict[str, pa.ChunkedArray] = field(default_factory=dict)  # a plain table's text columns
    truth: NDArray[np.int64] | None = None
    ids: pa.ChunkedArray | None = None
    sales: Floats | None = None
    places: NDArray[np.int64] | None = None  # in the dataset's own order, from 0
    file_columns: list[TableColumn] = field(default_factory=list)  # of a plain table that was read by kinds
    whole: Whole | None = None  # only if these rows are a sample

    @property
    def all_rows(self) -> int:
        return self.whole.rows if self.whole else len(self.values)

    def batches(self) -> Iterator["FeatureTable"]:
        """Every row, even if these are only a sample."""
        return self.whole.batches() if self.whole else iter([self])

    def as_sample_of(self, whole: Whole) -> "FeatureTable":
        note = (
            f"The table is too large for memory, so a random sample of {len(self.values):,} of its "
            f"{whole.rows:,} rows stands for it."
        )
        return replace(self, whole=whole, notes=[*self.notes, note])

    def scaling_named(self, name: str) -> str:
        return self.default_scaling if name == "default" else name

    def fit_scaling(self, name: str, theta: Theta) -> Scaling:
        fill = theta if self.name == "pool" else None
        return fit_scaling(self.values, self.scaling_named(name), log=self.counts_baskets, theta=fill)


def rows_until_distinct(values: Floats, k: int, place: str = "the data") -> int:
    """The length of the shortest slice with k distinct rows."""
    if k > len(values):
        raise InputError(f"k = {k:,} is more than the {len(values):,} rows of {place}. Choose a smaller k.")
    seen: set[bytes] = set()
    for start in range(0, len(values), 4096):
        for offset, row in enumerate(values[start : start + 4096] + 0.0):  # adding 0 turns −0 into 0
            seen.add(row.tobytes())
            if len(seen) == k:
                return start + offset + 1
    raise InputError(f"k = {k:,} is more than the {len(seen):,} distinct rows of {place}. Choose a smaller k.")
