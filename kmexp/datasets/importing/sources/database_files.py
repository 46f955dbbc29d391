"""A database file of either kind, read so that Ctrl-C stops it."""

from pathlib import Path

from kmexp.base.cancelling import heeding_ctrl_c
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.sources import duckdb_file, sqlite_file
from kmexp.datasets.importing.sources.staged_table import StagedTable

KINDS = ("duckdb", "sqlite")


def database_part(path: Path, kind: str, name: str, options: ImportOptions, staged: Path) -> StagedTable:
    read_part = duckdb_file.read_part if kind == "duckdb" else sqlite_file.read_part
    return heeding_ctrl_c(lambda: read_part(path, name, options, staged))


def table_names(path: Path, kind: str) -> list[str]:
    return duckdb_file.table_names(path) if kind == "duckdb" else sqlite_file.table_names(path)
