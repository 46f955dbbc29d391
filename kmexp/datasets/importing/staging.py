"""Copying a file's cells into DuckDB as text, in batches, so that nothing is guessed and nothing is held whole.

The result is `raw(line, width, surplus, c0, c1, …)`: trimmed cells with NULL for empty ones, the number of cells in
the row, and whatever stood beyond the last column. Blank rows are left out.
"""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kmexp.base import sql
from kmexp.datasets.importing.parquet import ParquetFile
from kmexp.datasets.importing.plan import Plan

_BATCH_CELLS = 500_000
_SCHEMA = pa.schema({"line": pa.int64(), "cells": pa.list_(pa.string())})


def stage(connection: sql.Connection, plan: Plan, scratch: Path) -> None:
    if isinstance(plan.source, ParquetFile):
        plan.source.stage(connection)
        return
    width = len(plan.columns)
    if plan.layout == "baskets":
        columns = "cells"
    else:
        cells = ", ".join(f"nullif(cells[{i + 1}], '') AS c{i}" for i in range(width))
        extra = f"nullif(array_to_string(list_filter(cells[{width + 1}:], lambda cell: cell <> ''), ' | '), '')"
        columns = f"len(cells) AS width, CASE WHEN len(cells) > {width} THEN {extra} END AS surplus, {cells}"
    connection.execute(f"ATTACH {sql.literal(str(scratch))} AS staged")
    connection.register("batch", _SCHEMA.empty_table())
    connection.execute(f"CREATE TABLE staged.cells AS SELECT line, {columns} FROM batch")
    for batch in _batches(plan):
        connection.register("batch", batch)
        connection.execute(f"INSERT INTO staged.cells SELECT line, {columns} FROM batch")
    connection.execute("CREATE TEMP VIEW raw AS FROM staged.cells")


def _batches(plan: Plan) -> Iterator[pa.Table]:
    assert not isinstance(plan.source, ParquetFile)
    # Flat lists of numbers and strings, because millions of small lists keep the garbage collector busy.
    lines: list[int] = []
    ends, cells = [0], list[str]()
    for line, row in plan.source.rows():
        if line >= plan.first_line and row and (row[0].strip() or "".join(row).strip()):
            lines.append(line)
            cells += row
            ends.append(len(cells))
            if len(cells) >= _BATCH_CELLS:
                yield _table(lines, ends, cells)
                lines, ends, cells = [], [0], []
    yield _table(lines, ends, cells)


def _table(lines: list[int], ends: list[int], cells: list[str]) -> pa.Table:
    trimmed = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
    return pa.table([lines, pa.ListArray.from_arrays(pa.array(ends, pa.int32()), trimmed)], schema=_SCHEMA)
