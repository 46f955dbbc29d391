"""Every column of a plain table, read as its kind."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmexp.base.errors import InputError
from kmexp.datasets import catalogue
from kmexp.datasets.catalogue import About, Dataset
from kmexp.datasets.importing.columns import MISSING_WORDS
from kmexp.datasets.importing.dates import looks_like_dates, read_dates
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.datasets.kinds import Kind, kind_of_numbers, kind_of_text
from kmexp.datasets.scaling import Floats
from kmexp.datasets.scope import EVERYTHING, Scope, filter_columns

_READABLE = 0.9  # of the filled cells, for text to be taken as dates or numbers
_EXACT = 2**53  # whole numbers that a double holds


@dataclass(frozen=True)
class TableColumn:
    name: str
    kind: Kind
    cells: "pd.Series[Any]"  # as they are exported: numbers, dates or text, with gaps
    last_day: date | None = None  # of a date column: from which its days are counted
    doubt: str = ""  # why it was not read as the dates that it seems to hold

    @property
    def is_quantity(self) -> bool:
        return self.kind in (Kind.MEASURE, Kind.DATE)

    @property
    def gaps(self) -> int:
        return int(self.cells.isna().sum())

    def numbers(self) -> Floats:
        """Of a measure, or of a date as days before `last_day`."""
        if self.kind is Kind.DATE:
            days = (pd.Timestamp(self.last_day or date.min) - self.cells.dt.normalize()).dt.days
            return days.to_numpy(float, na_value=np.nan)
        return self.cells.to_numpy(float, na_value=np.nan)


@dataclass(frozen=True)
class Table:
    columns: list[TableColumn]  # in the file's order
    ids: pa.ChunkedArray


def column_kinds(dataset: Dataset) -> dict[str, Kind]:
    """As judged, in the file's order. Sales have none."""
    return dict(_judged_kinds(dataset.name, dataset.path)) if dataset.about.layout == "table" else {}


@lru_cache(maxsize=32)
def _judged_kinds(name: str, path: Path) -> dict[str, Kind]:
    return {column.name: column.kind for column in read_table(catalogue.open_file(name, path), {}).columns}


def column_names(about: About) -> list[str]:
    stored = filter_columns(about)
    key = [about.key_column] if about.key_column else []
    return [name for name in dict.fromkeys([*about.columns, *key, *about.numeric_columns, *stored]) if name in stored]


def read_table(dataset: Dataset, kinds: Mapping[str, Kind], scope: Scope = EVERYTHING) -> Table:
    """Columns that are not in `kinds` are judged. That is done on all rows, so a filter changes no column's kind."""
    about, stored = dataset.about, filter_columns(dataset.about)
    with scope.connect(dataset) as connection:
        in_scope = connection.sql("SELECT line FROM lines").fetchnumpy()["line"]
        selected = ", ".join(dict.fromkeys(["line", "id", *stored.values()]))
        lines = connection.sql(f"SELECT {selected} FROM data.main.lines").to_arrow_table()
    order = np.argsort(lines["line"].to_numpy(), kind="stable")
    kept = np.isin(lines["line"].to_numpy()[order], in_scope)
    ids, columns = lines["id"].take(order), []
    for name in column_names(about):
        cells = lines[stored[name]].take(order).to_pandas()
        lines = lines.drop_columns(stored[name])  # a large table is not held twice
        given = kinds.get(name, Kind.MEASURE if about.is_generated and name in about.numeric_columns else None)
        column = _read_as(name, cells, given, about) if given else _judge(name, cells, about)
        if name == about.key_column and column.kind is Kind.ID:
            column = replace(column, cells=ids.to_pandas())  # as written, with any leading zeros
        if column.kind is Kind.DATE:
            column = replace(column, last_day=scope.as_of or _last_day(column.cells))
        columns.append(column if kept.all() else replace(column, cells=column.cells[kept].reset_index(drop=True)))
    return Table(columns, ids.filter(kept))


def _judge(name: str, cells: "pd.Series[Any]", about: About) -> TableColumn:
    doubt = ""
    if looks_like_dates(name, _as_text(cells.dropna().head(1000)).tolist()) and cells.nunique() > 2:
        try:
            if (dates := _dates(name, cells, about)) is not None:
                return TableColumn(name, Kind.DATE, dates)
        except NeedsChoice as question:
            doubt = question.message.text
    if name == about.key_column and "customer" in about.roles:
        kind = Kind.ID
    elif cells.dtype == float:
        kind = kind_of_numbers(name, cells.to_numpy())
    else:
        kind = kind_of_text(cells.nunique(), cells.count(), len(cells))
    return replace(_read_as(name, cells, kind, about), doubt=doubt)


def _read_as(name: str, cells: "pd.Series[Any]", kind: Kind, about: About) -> TableColumn:
    read: pd.Series[Any] | None = cells
    if kind is Kind.DATE:
        read = _dates(name, cells, about)
    elif kind is Kind.MEASURE and cells.dtype != float:
        read = _if_readable(
            pd.to_numeric(cells, errors="coerce").astype(float).replace([np.inf, -np.inf], np.nan), cells
        )
    if read is None:
        examples = ", ".join(map(repr, _as_text(cells.dropna().drop_duplicates().head(3))))
        raise InputError(f"{name!r} cannot be a {kind}, since it holds values such as {examples}.", about="kinds")
    read = _whole_if_possible(read)
    return TableColumn(name, kind, read.astype("category") if kind in (Kind.FLAG, Kind.CATEGORY) else read)


def _dates(name: str, cells: "pd.Series[Any]", about: About) -> "pd.Series[Any] | None":
    texts = _as_text(cells)
    return _if_readable(read_dates(name, pa.array(texts), about.date_format or None).to_pandas(), texts)


def _if_readable(read: "pd.Series[Any]", texts: "pd.Series[Any]") -> "pd.Series[Any] | None":
    unread = texts[read.isna()].dropna()
    failures = len(unread) - unread.str.lower().isin(MISSING_WORDS).sum()
    return read if read.count() >= _READABLE * (read.count() + failures) else None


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
    early, late = dates.quantile(0.05), dates.quantile(0.95)
    last: pd.Timestamp = dates[dates - late <= max(late - early, pd.Timedelta(days=366))].max()
    return last.date()
