"""DuckDB files, which are read with their types and never written to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from kmexp.base import sql
from kmexp.base.cancelling import stopped_by
from kmexp.base.errors import writing_to
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.sources import cells, databases
from kmexp.datasets.importing.sources.header import column_names
from kmexp.datasets.importing.sources.parquet import stage_parquet
from kmexp.datasets.importing.sources.staged_table import StagedTable

# An uploaded database must not be able to reach any other file, through a view, a macro or anything else.
_SEALED: dict[str, Any] = sql.OFFLINE | {
    "enable_external_access": False,
    "memory_limit": "2GB",
    "temp_directory": "",
    "lock_configuration": True,
}
# Arrow would round the widest integers, and turn some other types into bytes. Those become text.
_KEPT = ("VARCHAR", "BLOB", "DOUBLE", "FLOAT", "BIGINT", "INTEGER", "SMALLINT", "TINYINT", "DECIMAL", "TIMESTAMP")
# DuckDB's words for a writer: in another process, the same on Windows, and in this process.
_BUSY = re.compile("Could not set lock|used by another process|already open in|different configuration")


def stage_table(path: Path, name: str, options: ImportOptions, target: Path) -> StagedTable:
    with opened(path, options) as database:
        query, formats = databases.chosen_query(tables(database), options)
        if [statement.type for statement in database.extract_statements(query)] != [duckdb.StatementType.SELECT]:
            raise databases.not_a_select()
        rows = database.sql(query)
        cells.check_width(len(rows.columns))
        casts = [
            f"#{place}{'' if str(kind).startswith(_KEPT) else '::VARCHAR'} AS s{place}"
            for place, kind in enumerate(rows.types, start=1)
        ]
        reader = rows.project(", ".join(casts)).to_arrow_reader(max(2048, 1_000_000 // len(casts)))
        with writing_to(target), pq.ParquetWriter(target, reader.schema) as file:
            for batch in databases.limited(_batches(reader)):
                file.write_batch(batch)
        columns = column_names(rows.columns, len(rows.columns))
    return replace(stage_parquet(target, name), columns=columns, formats=formats)


def _batches(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    try:
        yield from reader
    except (OSError, pa.ArrowException) as error:  # Arrow's name for a query that fails part of the way through
        raise duckdb.Error(str(error)) from error


@contextmanager
def opened(path: Path, options: ImportOptions) -> Iterator[sql.Connection]:
    try:
        # Past any link, because the log lies beside the real file.
        with duckdb.connect(path.resolve(), True, _SEALED) as database, stopped_by(database.interrupt):
            yield database
    except duckdb.Error as error:
        if _BUSY.search(str(error)):
            raise databases.busy() from error
        raise databases.unreadable(sql.first_line(error), options) from error


def tables(database: sql.Connection) -> databases.Tables:
    found = database.execute(
        """SELECT database_name, schema_name, table_name, list(column_name) FROM system.main.duckdb_columns()
           WHERE NOT internal GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    return {
        table if schema == "main" else f"{schema}.{table}": (databases.quoted(catalog, schema, table), columns)
        for catalog, schema, table, columns in found
    }
