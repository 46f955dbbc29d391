"""Every column of a plain table, read as its kind."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError
from kmexp.datasets import catalogue, limits
from kmexp.datasets.catalogue import About, Dataset
from kmexp.datasets.importing.cell_words import MISSING_WORDS
from kmexp.datasets.importing.dates import looks_like_dates, read_dates
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.datasets.kinds import ColumnKind, kind_of_numbers, kind_of_text
from kmexp.datasets.scope import EVERYTHING, Scope, filter_columns

_READABLE = 0.9  # of the filled cells, for text to be taken as dates or numbers
_KEY = "nullif(id, 'line ' || line) AS key"  # the importer makes up an id for a row that has none
_SAMPLE = 1000
_PLACEHOLDERS = 2
_FEW_NUMBERS = 12  # beside words, so few may well be codes
_EXACT = 2**53  # whole numbers that a double holds


@dataclass(frozen=True)
class TableColumn:
    name: str
    kind: ColumnKind
    cells: "pd.Series[Any]"  # as they are exported: numbers, dates or text, with gaps
    last_day: date | None = None  # of a date column: from which its days are counted
    doubt: str = ""  # why it was not read as the dates that it seems to hold

    @property
    def is_quantity(self) -> bool:
        return self.kind in (ColumnKind.MEASURE, ColumnKind.DATE)

    @property
    def gaps(self) -> int:
        return int(self.cells.isna().sum())

    def numbers(self) -> Floats:
        """Of a measure, or of a date as days before `last_day`."""
        cells = self.cells
        if self.kind is ColumnKind.DATE:
            cells = (pd.Timestamp(self.last_day or date.min) - cells.dt.normalize()).dt.days
        return cells.to_numpy(float, na_value=np.nan)


@dataclass(frozen=True)
class PlainTable:
    columns: list[TableColumn]  # in the file's order
    ids: pa.ChunkedArray

    def take(self, rows: NDArray[np.int64]) -> "PlainTable":
        columns = [replace(one, cells=one.cells.iloc[rows].reset_index(drop=True)) for one in self.columns]
        return PlainTable(columns, self.ids.take(rows))


def column_kinds(dataset: Dataset) -> dict[str, ColumnKind]:
    """As judged, in the file's order. Sales have none."""
    return dict(_judged_kinds(dataset.name, dataset.path)) if dataset.about.layout == "table" else {}


@lru_cache(maxsize=32)
def _judged_kinds(name: str, path: Path) -> dict[str, ColumnKind]:
    return {column.name: column.kind for column in read_table(catalogue.open_file(name, path), {}).columns}


def column_names(about: About) -> list[str]:
    stored = filter_columns(about)
    key = [about.key_column] if about.key_column else []
    in_order = dict.fromkeys([*about.columns, *key, *about.numeric_columns, *stored])
    return [name for name in in_order if name in stored]


def read_table(dataset: Dataset, kinds: Mapping[str, ColumnKind], scope: Scope = EVERYTHING) -> PlainTable:
    """Columns that are not in `kinds` are judged. That is done on all rows, so a filter changes no column's kind."""
    about = dataset.about
    stored = {name: "key" if one == "id" else one for name, one in filter_columns(about).items()}
    if about.totals["rows"] * len(stored) > limits.TABLE_CELLS:
        raise InputError(
            f"{dataset.name!r} has {about.totals['rows']:,} rows of {len(stored):,} columns, above the limit of "
            f"{limits.TABLE_CELLS:,} cells for segments of a plain table. Import fewer columns or rows."
        )
    with scope.connect(dataset) as connection:
        in_scope = connection.sql("SELECT line FROM lines").fetchnumpy()["line"]
        selected = ", ".join(["line", "id", *(_KEY if one == "key" else one for one in stored.values())])
        lines = connection.sql(f"SELECT {selected} FROM data.main.lines").to_arrow_table()
    order = np.argsort(lines["line"].to_numpy(), kind="stable")
    kept = np.isin(lines["line"].to_numpy()[order], in_scope)
    ids = lines["id"].take(order)
    columns = []
    for name in column_names(about):
        cells = lines[stored[name]].take(order).to_pandas()
        lines = lines.drop_columns(stored[name])  # a large table is not held twice
        is_generated = about.is_generated and name in about.numeric_columns
        given = kinds.get(name, ColumnKind.MEASURE if is_generated else None)
        column = _read_as(name, cells, given, about) if given else _judge(name, cells, about)
        if name == about.key_column and column.kind is ColumnKind.ID:
            column = replace(column, cells=ids.to_pandas())  # as written, with any leading zeros
        if column.kind is ColumnKind.DATE:
            column = replace(column, last_day=scope.as_of or _last_day(column.cells))
        if not kept.all():
            column = replace(column, cells=column.cells[kept].reset_index(drop=True))
        columns.append(column)
    return PlainTable(columns, ids.filter(kept))


def _judge(name: str, cells: "pd.Series[Any]", about: About) -> TableColumn:
    doubt = ""
    sample = _as_text(cells.dropna().head(_SAMPLE)).tolist()
    if looks_like_dates(name, sample) and cells.nunique() > 2:
        try:
            if (dates := _dates(name, cells, about)) is not None:
                return TableColumn(name, ColumnKind.DATE, dates)
        except NeedsChoice as question:
            doubt = question.message.text
    if name == about.key_column and "customer" in about.roles:
        kind = ColumnKind.ID
    elif cells.dtype == float:
        kind = kind_of_numbers(name, cells.to_numpy())
    elif name != about.roles.get("label") and _is_measure_with_words(name, cells):
        kind = ColumnKind.MEASURE
    else:
        kind = kind_of_text(cells.nunique(), cells.count(), len(cells))
    return replace(_read_as(name, cells, kind, about), doubt=doubt)


def _read_as(name: str, cells: "pd.Series[Any]", kind: ColumnKind, about: About) -> TableColumn:
    read: pd.Series[Any] | None = cells
    if kind is ColumnKind.DATE:
        read = _dates(name, cells, about)
    elif kind is ColumnKind.MEASURE and cells.dtype != float:
        read = _numbers(cells)
    if read is None:
        examples = ", ".join(map(repr, _as_text(cells.dropna().drop_duplicates().head(3))))
        raise InputError(f"{name!r} cannot be a {kind}, since it holds values such as {examples}.", about="kinds")
    read = _whole_if_possible(read)
    return TableColumn(name, kind, read.astype("category") if kind in (ColumnKind.FLAG, ColumnKind.CATEGORY) else read)


def _dates(name: str, cells: "pd.Series[Any]", about: About) -> "pd.Series[Any] | None":
    texts = _as_text(cells)
    return _if_readable(read_dates(name, pa.array(texts), about.date_format or None).to_pandas(), texts)


def _numbers(texts: "pd.Series[Any]") -> "pd.Series[Any] | None":
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    return _if_readable(numbers.where(numbers.abs() < limits.LARGEST_NUMBER), texts)


def _if_readable(read: "pd.Series[Any]", texts: "pd.Series[Any]") -> "pd.Series[Any] | None":
    """A word or two that stand in for a value, such as "never" or "unknown", are gaps."""
    unread = texts[read.isna()].dropna()
    unread = unread[~unread.str.lower().isin(MISSING_WORDS)]
    if read.count() and unread.nunique() <= _PLACEHOLDERS and not unread.str.contains(r"\d").any():
        return read
    return read if read.count() >= _READABLE * (read.count() + len(unread)) else None


def _is_measure_with_words(name: str, texts: "pd.Series[Any]") -> bool:
    """The importer keeps a column as text if many of its cells hold a placeholder."""
    some = _numbers(texts.dropna().head(_SAMPLE))
    if some is None or some.count() == len(some) or some.nunique() <= _FEW_NUMBERS:
        return False
    numbers = _numbers(texts)
    return numbers is not None and kind_of_numbers(name, numbers.to_numpy()) is ColumnKind.MEASURE


def _as_text(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    texts: pd.Series[Any] = pc.cast(pa.array(_whole_if_possible(cells)), pa.string()).to_pandas()
    return texts


def _whole_if_possible(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """So that a count or a code is exported as 3, and not as 3.0."""
    if cells.dtype != float:
        return cells
    filled = cells.dropna().to_numpy()
    if (filled != np.rint(filled)).any() or (np.abs(filled) > _EXACT).any():
        return cells
    return cells.astype("int64" if len(filled) == len(cells) else "Int64")


def _last_day(dates: "pd.Series[Any]") -> date | None:
    """A placeholder far in the future, such as the last day of 2099, is passed over."""
    if not dates.count():
        return None
    days = dates.dropna().to_numpy().astype("datetime64[D]").astype(np.int64)
    early, late = np.quantile(days, [0.05, 0.95], method="lower")
    plausible = days[days - late <= max(late - early, 366)]
    return date(1970, 1, 1) + timedelta(int(plausible.max()))
