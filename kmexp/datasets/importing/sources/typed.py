"""Parquet files and databases, whose columns already have names and types. A database is never written to."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq

from kmexp.base import sql
from kmexp.base.errors import InputError, check_choice, writing_to
from kmexp.base.messages import Option
from kmexp.datasets import limits
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.sources import cells
from kmexp.datasets.importing.sources.delimited import too_large
from kmexp.datasets.importing.sources.header import as_text, column_names
from kmexp.datasets.importing.sources.part import Part, reader_of
from kmexp.datasets.importing.vocabulary import roles_named

Tables = dict[str, tuple[str, list[str]]]  # name → its SQL, and its columns

# An uploaded database must not be able to reach any other file, through a view, a macro or anything else.
_SEALED: dict[str, Any] = sql.OFFLINE | {
    "enable_external_access": False,
    "memory_limit": "2GB",
    "temp_directory": "",
    "lock_configuration": True,
}


def parquet_part(path: Path, name: str) -> Part:
    try:
        with sql.connect() as connection:
            described = connection.execute(f"DESCRIBE FROM {reader_of(path)}").fetchall()
            (rows,) = sql.one_row(connection, f"SELECT count(*) FROM {reader_of(path)}")
    except duckdb.Error as error:
        raise InputError("The Parquet file is damaged or cut short. Export it again.") from error
    cells.check_width(len(described))
    return Part(name, path, [row[0] for row in described], [row[1] for row in described], lines=range(1, rows + 1))


def duckdb_part(path: Path, name: str, options: ImportOptions, staged: Path) -> Part:
    with _duckdb(path, options) as database:
        query, formats = _query(_duckdb_tables(database), options)
        if [statement.type for statement in database.extract_statements(query)] != [duckdb.StatementType.SELECT]:
            raise InputError("Give one SELECT statement.", about="query")
        rows = database.sql(query)
        cells.check_width(len(rows.columns))
        # Arrow would round the widest integers, and turn some other types into bytes.
        kept = (
            "VARCHAR",
            "BLOB",
            "DOUBLE",
            "FLOAT",
            "BIGINT",
            "INTEGER",
            "SMALLINT",
            "TINYINT",
            "DECIMAL",
            "TIMESTAMP",
        )
        casts = [
            f"#{place}{'' if str(kind).startswith(kept) else '::VARCHAR'} AS s{place}"
            for place, kind in enumerate(rows.types, start=1)
        ]
        reader = rows.project(", ".join(casts)).to_arrow_reader(max(2048, 1_000_000 // len(casts)))
        with writing_to(staged), pq.ParquetWriter(staged, reader.schema) as file:
            for batch in _limited(reader):
                file.write_batch(batch)
        columns = column_names(rows.columns, len(rows.columns))
    return replace(parquet_part(staged, name), columns=columns, formats=formats)


def sqlite_part(path: Path, name: str, options: ImportOptions, staged: Path) -> Part:
    with _sqlite(path, options) as database:
        query, formats = _query(_sqlite_tables(database), options)
        cursor = database.execute(query)
        if cursor.description is None:
            raise InputError("Give one SELECT statement.", about="query")
        width = len(cursor.description)
        cells.check_width(width)
        rows = ((line, list(map(as_text, row))) for line, row in enumerate(cursor, start=1))
        last_line = cells.write(_limited(cells.batches_of(rows, 1, width)), staged, width)
        columns = column_names([column[0] for column in cursor.description], width)
    return Part(name, staged, columns, lines=range(1, last_line + 1), formats=formats)


def table_names(path: Path, kind: str) -> list[str]:
    if kind == "duckdb":
        with _duckdb(path, ImportOptions()) as connection:
            return list(_duckdb_tables(connection))
    with _sqlite(path, ImportOptions()) as database:
        return list(_sqlite_tables(database))


@contextmanager
def _duckdb(path: Path, options: ImportOptions) -> Iterator[sql.Connection]:
    with _explained(duckdb.Error, options), sql.interruptible(), duckdb.connect(path, True, _SEALED) as database:
        yield database


@contextmanager
def _sqlite(path: Path, options: ImportOptions) -> Iterator[sqlite3.Connection]:
    # Even a reader makes files beside a database in WAL mode, unless it is told that nobody is writing.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    address = f"{path.absolute().as_uri()}?{mode}"
    with _explained(sqlite3.Error, options), closing(sqlite3.connect(address, uri=True)) as database:
        database.text_factory = lambda text: text.decode(errors="replace")
        database.execute("PRAGMA trusted_schema = OFF")
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        yield database


def _duckdb_tables(database: sql.Connection) -> Tables:
    listed = database.execute(
        """SELECT schema_name, table_name, list(column_name) FROM system.main.duckdb_columns()
           WHERE NOT internal GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    return {
        table if schema == "main" else f"{schema}.{table}": (f"{_quoted(schema)}.{_quoted(table)}", columns)
        for schema, table, columns in listed
    }


def _sqlite_tables(database: sqlite3.Connection) -> Tables:
    listed = database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')").fetchall()
    names = [name for (name,) in listed if not name.startswith("sqlite_")]
    return {name: (_quoted(name), _sqlite_columns(database, name)) for name in names}


def _sqlite_columns(database: sqlite3.Connection, table: str) -> list[str]:
    try:
        return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
    except sqlite3.Error:  # a view or virtual table that cannot be read here must not block the others
        return []


def _limited(batches: Iterator[Any]) -> Iterator[Any]:
    size = 0
    for batch in batches:
        if (size := size + batch.nbytes) > limits.UNPACKED_BYTES:
            raise too_large()
        yield batch


def _query(tables: Tables, options: ImportOptions) -> tuple[str, dict[str, str]]:
    if options.query:
        return options.query, {}
    if not tables:
        raise InputError("The database has no tables.")
    table = options.table
    if table is None:
        likely = [name for name, (_, columns) in tables.items() if roles_named(columns) > 2] or list(tables)
        if len(likely) > 1:
            raise NeedsChoice(
                f"The database has several tables: {', '.join(tables)}. Choose one.",
                *(Option("table", name) for name in likely[:20]),
            )
        [table] = likely
    table = table if table in tables else {name.casefold(): name for name in tables}.get(table.casefold(), table)
    check_choice("table", table, tables)
    return f"SELECT * FROM {tables[table][0]}", {"table": table}


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _explained(kind: type[Exception], options: ImportOptions) -> Iterator[None]:
    try:
        yield
    except kind as error:
        what = "The query failed" if options.query else "The database cannot be read"
        raise InputError(f"{what}: {sql.first_line(error)}") from error
