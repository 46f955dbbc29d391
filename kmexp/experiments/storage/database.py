"""The results file. A DuckDB writer locks everyone else out, so each use is short and under a file lock."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from kmexp.base import locks, sql
from kmexp.base.errors import StorageError, too_new, unwritable, writing_to
from kmexp.base.home import home, scratch_path
from kmexp.base.sql import Connection
from kmexp.experiments.storage.migrations import FORMAT, migrate

# A reader should take as little as it can from a fit that is being timed.
_CONFIG: dict[str, Any] = sql.OFFLINE | {"threads": 1}


def locked(*, to_read: bool = False) -> AbstractContextManager[None]:
    """Hold this around several operations to make them one step for everyone else."""
    return locks.locked("results", to_read=to_read)


@contextmanager
def reading() -> Iterator[Connection]:
    """Needs no write: a file in an older format that cannot be upgraded in place is upgraded in memory."""
    with locked(to_read=True), _explaining_faults():
        if _path().exists():
            with _read_only() as connection:
                stored_format = _format_of(connection)
                if stored_format == FORMAT:
                    yield connection
                    return
            with suppress(StorageError):
                _upgrade(stored_format)
        with _in_memory() as connection:
            yield connection


@contextmanager
def writing() -> Iterator[Connection]:
    """One transaction."""
    with locked(), _explaining_faults():
        if not _path().exists():
            with _new_file(_path()) as connection:
                migrate(connection, 0)
        with _read_only() as connection:  # opening it for writing could change a file that is not ours to change
            stored_format = _format_of(connection)
        if stored_format < FORMAT:
            _upgrade(stored_format)
        with duckdb.connect(_path(), config=_CONFIG) as connection:
            connection.begin()
            yield connection
            connection.commit()


def _path() -> Path:
    return home() / "results.duckdb"


def _read_only() -> Connection:
    return duckdb.connect(_path(), read_only=True, config=_CONFIG)


def _format_of(connection: Connection) -> int:
    try:
        (stored_format,) = sql.one_row(connection, "SELECT schema_version FROM meta")
    except duckdb.CatalogException as error:
        raise _unreadable("It holds no results") from error
    if stored_format > FORMAT:
        raise too_new(_path())
    (needed,) = sql.one_row(connection, "SELECT max(used_blocks * block_size) FROM pragma_database_size()")
    if _path().stat().st_size < needed:
        raise _unreadable("It has been cut short")
    return int(stored_format)


def _upgrade(stored_format: int) -> None:
    with locked(), _explaining_faults():
        with _new_file(home() / f"results.format-{stored_format}.duckdb") as backup:
            _copy_into(backup)
        with duckdb.connect(_path(), config=_CONFIG) as connection:
            migrate(connection, stored_format)


@contextmanager
def _in_memory() -> Iterator[Connection]:
    with duckdb.connect(config=_CONFIG) as connection:
        stored_format = 0
        if _path().exists():
            _copy_into(connection)
            stored_format = _format_of(connection)
        migrate(connection, stored_format)
        yield connection


def _copy_into(connection: Connection) -> None:
    """Through DuckDB, and not as a file, so that what is still in the write-ahead log comes too."""
    (target,) = sql.one_row(connection, "SELECT current_database()")
    connection.execute(
        f"""ATTACH {sql.literal(str(_path()))} AS stored (READ_ONLY);
            COPY FROM DATABASE stored TO "{target}"; DETACH stored"""
    )


@contextmanager
def _new_file(path: Path) -> Iterator[Connection]:
    """The file appears whole or not at all."""
    draft = scratch_path(".duckdb")
    try:
        with duckdb.connect(draft, config=_CONFIG) as connection:
            yield connection
            connection.execute("CHECKPOINT")
        with writing_to(path):
            Path(f"{path}.wal").unlink(missing_ok=True)  # it belongs to an earlier file of this name
            draft.replace(path)
    finally:
        for leftover in draft.parent.glob(f"{draft.name}*"):
            leftover.unlink()


@contextmanager
def _explaining_faults() -> Iterator[None]:
    try:
        with sql.interruptible():
            yield
    except duckdb.Error as error:
        if reason := sql.refused_write(error):
            raise unwritable(_path(), reason) from error
        if isinstance(error, sql.FILE_FAULTS):
            raise _unreadable(f"DuckDB says: {sql.first_line(error)}") from error
        raise


def _unreadable(cause: str) -> StorageError:
    return StorageError(
        f"Cannot read {_path()}, which has been left as it is. If another program has it open, close that. If it is "
        f"damaged, restore it from a backup, or move it away to start with no experiments. {cause.rstrip('.')}."
    )
