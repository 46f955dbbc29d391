"""A database file of either kind, read so that Ctrl-C stops it."""

from pathlib import Path

from kmexp.base.cancelling import heeding_ctrl_c
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.sources import duckdb_file, sqlite_file
from kmexp.datasets.importing.sources.staged_table import StagedTable

# Each has `opened`, `tables` and `stage_table`.
_READERS = {"duckdb": duckdb_file, "sqlite": sqlite_file}
KINDS = tuple(_READERS)


def stage_database(path: Path, kind: str, name: str, options: ImportOptions, target: Path) -> StagedTable:
    staged: StagedTable = heeding_ctrl_c(lambda: _READERS[kind].stage_table(path, name, options, target))
    return staged


def table_names(path: Path, kind: str) -> list[str]:
    reader = _READERS[kind]
    with reader.opened(path, ImportOptions()) as database:
        return list(reader.tables(database))
