"""Rows of Python values, as a database driver gives them, staged as exact text with a type for each column."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from types import NoneType
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kmexp.base.errors import writing_to
from kmexp.datasets.importing.sources import databases
from kmexp.datasets.importing.sources.header import as_text


def write_records(batches: Iterable[Sequence[Sequence[Any]]], width: int, path: Path) -> tuple[list[str], int]:
    """Returns each column's type, by DuckDB's name, and the number of rows.

    No one Arrow type holds every decimal, and a column's first thousand values may be NULL. Text holds them all.
    """
    schema = pa.schema({f"s{place}": pa.string() for place in range(width)})
    seen: list[set[type]] = [set() for _ in range(width)]

    def tables() -> Iterator[pa.Table]:
        for batch in batches:
            columns = []
            for values, so_far in zip(zip(*batch, strict=True), seen, strict=True):
                kinds = set(map(type, values)) - {NoneType}
                so_far |= kinds
                columns.append(_texts(values, kinds))
            yield pa.table(columns, schema=schema)

    rows = 0
    with writing_to(path), pq.ParquetWriter(path, schema) as file:
        for table in databases.limited(tables()):
            file.write_table(table)
            rows += len(table)
    return [_type_of(kinds) for kinds in seen], rows


def _texts(values: Sequence[Any], kinds: set[type]) -> pa.Array:
    if kinds <= {str}:
        return pa.array(values, pa.string())
    write = str if kinds <= {int, Decimal} else as_text
    return pa.array([None if value is None else write(value) for value in values], pa.string())


def _type_of(kinds: set[type]) -> str:
    if not kinds or not kinds <= {int, float, Decimal}:
        return "VARCHAR"
    if float in kinds:
        return "DOUBLE"
    return "DECIMAL(38, 9)" if Decimal in kinds else "HUGEINT"
