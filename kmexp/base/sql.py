"""DuckDB connections and SQL fragments."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from kmexp.base.cancelling import stopped_by
from kmexp.base.errors import unwritable
from kmexp.base.home import home

Connection = duckdb.DuckDBPyConnection
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
# What DuckDB raises when a file is cut short or overwritten.
FILE_FAULTS = (duckdb.IOException, duckdb.SerializationException, duckdb.InternalException, duckdb.FatalException)


@contextmanager
def connect(path: Path | None = None, *, write: bool = False, columns: int = 0) -> Iterator[Connection]:
    """A connection of its own for one operation, with bounded memory. Larger work spills to disk.

    A wide table cannot spill while it is read or written, so it gets more memory, and smaller groups of rows.
    """
    config: dict[str, Any] = OFFLINE | {
        "memory_limit": f"{900 + 3 * columns}MB",
        "temp_directory": str(home() / "scratch" / uuid.uuid4().hex),
        "threads": _threads(),
        "preserve_insertion_order": False,
    }
    try:
        with interruptible(), duckdb.connect(config=config) as connection, stopped_by(connection.interrupt):
            connection.execute("SET enable_progress_bar = false")
            if path:
                rows_per_group = 122_880 if columns < 100 else 16_384
                mode = f"ROW_GROUP_SIZE {rows_per_group}" if write else "READ_ONLY"
                connection.execute(f"ATTACH {literal(str(path))} AS data ({mode}); USE data")
            yield connection
    except duckdb.Error as error:
        if reason := refused_write(error):
            raise unwritable(home() / "scratch", reason) from error
        raise


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB wraps Ctrl-C in errors of its own."""
    try:
        yield
    except (RuntimeError, duckdb.Error) as error:
        if isinstance(error.__cause__, KeyboardInterrupt) or "Error: KeyboardInterrupt" in str(error):
            raise KeyboardInterrupt from error
        raise


def refused_write(error: Exception) -> str | None:
    """The system's reason, if the error is a write that the disk refused. DuckDB gives it only as text."""
    reasons = map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES))
    return next((reason for reason in reasons if reason in str(error)), None)


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _threads() -> int:
    # Each thread needs its share of the memory limit.
    return min(4, os.cpu_count() or 1)


def one_row(connection: Connection, query: str, *parameters: object) -> tuple[Any, ...]:
    return connection.execute(query, parameters).fetchall()[0]


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def exact_sum(expression: str, where: str = "") -> str:
    """A sum in fixed point, to nine decimals. Parallel float sums differ from run to run in their last digits."""
    only = f" FILTER ({where})" if where else ""
    return f"(sum((({expression}) * 1e9)::HUGEINT){only} / 1e9)"
