"""The named datasets. Each is one DuckDB file, written once and then only read; an index gives them their names."""

import json
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from kmexp.datasets import sql
from kmexp.datasets.errors import InputError, checked_name
from kmexp.datasets.places import home, write_atomically

CATALOGUE_VERSION = 1


@dataclass(frozen=True)
class About:
    """What an import found. It is stored in the dataset's file."""

    layout: str
    totals: dict[str, Any]
    roles: dict[str, str] = field(default_factory=dict)  # role → column of the source file
    fields: list[str] = field(default_factory=list)  # the roles that hold values, derived ones included
    numeric_columns: list[str] = field(default_factory=list)  # of a plain table, stored as v0, v1, …
    id_columns: list[str] = field(default_factory=list)  # those among them that are not features by default
    formats: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    has_times: bool = False
    discount_is_rate: bool = False
    has_truth: bool = False

    def write(self, connection: sql.Connection) -> None:
        connection.execute("CREATE TABLE about AS SELECT ?::VARCHAR AS json", [json.dumps(asdict(self))])


@dataclass(frozen=True)
class Dataset:
    name: str
    path: Path
    about: About

    @property
    def id(self) -> str:
        return self.path.stem

    def connect(self) -> AbstractContextManager[sql.Connection]:
        if not self.path.exists():
            raise InputError(f"The dataset {self.name!r} has been deleted. Import it again.")
        return sql.connect(self.path)


def stored_names() -> list[str]:
    return list(_read_index())


def find(name: str) -> Dataset | None:
    dataset_id = _read_index().get(name)
    return None if dataset_id is None else Dataset(name, _path(dataset_id), _read_about(_path(dataset_id)))


def find_by_id(dataset_id: str) -> Dataset | None:
    return next((find(name) for name, known in _read_index().items() if known == dataset_id), None)


def add(draft: Path, name: str, *, replace: bool = False) -> Dataset:
    """Move a finished file into the catalogue. Until the index is replaced, in one step, nothing has changed."""
    name, path = checked_name(name), _path(uuid.uuid4().hex)
    with _editing() as index:
        if not replace:
            check_unused(name)
        draft.replace(path)
        index[name] = path.stem
    return Dataset(name, path, _read_about(path))


def check_unused(name: str) -> None:
    if name in _read_index():
        raise InputError(
            f"A dataset named {name!r} already exists. Choose another name, or ask to replace it (--replace)."
        )


def rename(name: str, new_name: str) -> None:
    new_name = checked_name(new_name)
    with _editing() as index:
        if new_name != name and new_name in index:
            raise InputError(f"A dataset named {new_name!r} already exists. Choose another name.")
        index[new_name] = _take(index, name)


def delete(name: str) -> None:
    with _editing() as index:
        _take(index, name)


def _take(index: dict[str, str], name: str) -> str:
    if name not in index:
        raise InputError(f"There is no dataset named {name!r}.")
    return index.pop(name)


def _path(dataset_id: str) -> Path:
    return home("datasets") / f"{dataset_id}.duckdb"


@lru_cache(maxsize=256)
def _read_about(path: Path) -> About:
    with sql.connect(path) as connection:
        return About(**json.loads(sql.one_row(connection, "FROM about")[0]))


def _read_index() -> dict[str, str]:
    path = home() / "catalogue.json"
    if not path.exists():
        return {}
    stored = json.loads(path.read_text(encoding="utf-8"))
    if stored["version"] > CATALOGUE_VERSION:
        raise InputError(
            f"The datasets in {home()} were stored by a newer version of kmexp. Upgrade kmexp to use them."
        )
    return dict(stored["datasets"])


@contextmanager
def _editing() -> Iterator[dict[str, str]]:
    with FileLock(home() / "catalogue.lock"):
        index = _read_index()
        before = set(index.values())
        yield index
        write_atomically(home() / "catalogue.json", json.dumps({"version": CATALOGUE_VERSION, "datasets": index}))
        for dropped in before - set(index.values()):
            _path(dropped).unlink(missing_ok=True)
