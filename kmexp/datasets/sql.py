"""DuckDB connections and SQL fragments."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from kmexp.datasets.places import scratch_path

Connection = duckdb.DuckDBPyConnection
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@contextmanager
def connect(path: Path | None = None, *, write: bool = False) -> Iterator[Connection]:
    """A connection of its own for one operation, with bounded memory. Larger work spills to disk."""
    config: dict[str, Any] = OFFLINE | {
        "memory_limit": "900MB",
        "temp_directory": str(scratch_path()),
        "threads": _threads(),
    }
    with duckdb.connect(config=config | {"preserve_insertion_order": False}) as connection:
        connection.execute("SET enable_progress_bar = false")
        if path:
            connection.execute(f"ATTACH {literal(str(path))} AS data {'' if write else '(READ_ONLY)'}; USE data")
        yield connection


def _threads() -> int:
    # Each thread needs its share of the memory limit.
    return min(4, os.cpu_count() or 1)


def one_row(connection: Connection, query: str) -> tuple[Any, ...]:
    return connection.execute(query).fetchall()[0]


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def exact_sum(expression: str, where: str = "") -> str:
    """A sum in fixed point, to nine decimals. Parallel float sums differ from run to run in their last digits."""
    return f"(sum((({expression}) * 1e9)::HUGEINT){f' FILTER ({where})' if where else ''} / 1e9)"
