"""The results file. A DuckDB writer locks everyone else out, so each use is short and under a file lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from filelock import BaseFileLock, FileLock

from kmexp.datasets.errors import InputError
from kmexp.datasets.places import home, scratch_path
from kmexp.datasets.sql import OFFLINE, Connection, one_row

SCHEMA_VERSION = 1
_SCHEMA = f"""
CREATE TABLE meta AS SELECT {SCHEMA_VERSION} AS schema_version;
CREATE TABLE experiments (
    id VARCHAR, name VARCHAR, created TIMESTAMP, spec JSON, dataset_id VARCHAR, sizes JSON, notes JSON,
    environment JSON, total INTEGER, done INTEGER, state VARCHAR, message VARCHAR, seconds_left DOUBLE,
    ticket VARCHAR, turn BIGINT
);
CREATE TABLE fits (
    experiment VARCHAR, fit INTEGER, features VARCHAR, scaling VARCHAR, n_rows BIGINT, outliers DOUBLE, k INTEGER,
    algorithm VARCHAR, init VARCHAR, search VARCHAR, beta_multiple DOUBLE, tol DOUBLE, max_iter INTEGER,
    repeat INTEGER, runtime_s DOUBLE, iterations BIGINT, converged BOOLEAN, distances BIGINT, beta DOUBLE,
    scores MAP(VARCHAR, DOUBLE), centres DOUBLE[], objectives DOUBLE[], shifts DOUBLE[], host VARCHAR, error VARCHAR
);
CREATE TABLE spaces (
    experiment VARCHAR, features VARCHAR, scaling VARCHAR, columns JSON, fitted_scaling JSON, sample DOUBLE[]
);
"""
_CONFIG = OFFLINE | {"threads": 1}  # a reader should take as little as it can from a fit that is being timed


def locked() -> BaseFileLock:
    """Hold this around several operations to make them one step for everyone else. It is re-entrant."""
    return FileLock(home() / "results.lock", is_singleton=True, poll_interval=0.01)


@contextmanager
def reading() -> Iterator[Connection]:
    with locked(), _open_read_only() as connection:
        if one_row(connection, "SELECT schema_version FROM meta")[0] > SCHEMA_VERSION:
            raise InputError(
                f"The results in {home()} were stored by a newer version of kmexp. Upgrade kmexp to use them."
            )
        yield connection


@contextmanager
def writing() -> Iterator[Connection]:
    """One transaction."""
    with locked():
        with reading():  # opening for writing could already change a file that is not ours to change
            pass
        with duckdb.connect(_path(), config=_CONFIG) as connection:
            connection.begin()
            yield connection
            connection.commit()


def _path() -> Path:
    return home() / "results.duckdb"


def _open_read_only() -> Connection:
    if not _path().exists():
        draft = scratch_path(".duckdb")
        with duckdb.connect(draft, config=_CONFIG) as connection:
            connection.execute(_SCHEMA)
        draft.replace(_path())
    try:
        return duckdb.connect(_path(), read_only=True, config=_CONFIG)
    except (duckdb.IOException, duckdb.SerializationException) as error:
        raise InputError(
            f"Cannot open {_path()}. Another program may have it open, or a newer version may have written it. "
            f"DuckDB says: {str(error).splitlines()[0]}"
        ) from error
