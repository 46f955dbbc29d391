"""Parquet files, whose columns already have names and types."""

from pathlib import Path

import duckdb

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.datasets.importing.sources import cells
from kmexp.datasets.importing.sources.staged_table import StagedTable, reader_of


def stage_parquet(path: Path, name: str) -> StagedTable:
    try:
        with sql.connect() as connection:
            described = connection.execute(f"DESCRIBE FROM {reader_of(path)}").fetchall()
            (rows,) = sql.one_row(connection, f"SELECT count(*) FROM {reader_of(path)}")
    except duckdb.Error as error:
        raise InputError("The Parquet file is damaged or cut short. Export it again.") from error
    cells.check_width(len(described))
    columns = [row[0] for row in described]
    types = [row[1] for row in described]
    return StagedTable(name, path, columns, types, lines=range(1, rows + 1))
