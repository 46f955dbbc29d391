"""The named datasets. Each is one DuckDB file, written once and then only read; an index gives them their names."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import duckdb
from pydantic import BeforeValidator, TypeAdapter

from kmexp.base import sql
from kmexp.base.documents import Document
from kmexp.base.errors import InputError, checked_name, damaged, too_new, writing_to
from kmexp.base.home import home, made_folder
from kmexp.base.messages import Message, Option

CATALOGUE_VERSION = 2


def _note_from_format_1(note: object) -> object:
    """Format 1 kept a note as text, with its option spelt as the command's flag."""
    if not isinstance(note, str):
        return note
    flag = re.compile(r' \(--(sheet|amount|basket)(?: "")?\)')
    return Message(flag.sub("", note), tuple(map(Option, flag.findall(note))))


Note = Annotated[Message, BeforeValidator(_note_from_format_1)]


@dataclass(frozen=True)
class About:
    """What an import found. It is stored in the dataset's file."""

    layout: str
    totals: dict[str, Any]
    roles: dict[str, str] = field(default_factory=dict)  # role → column of the source file
    fields: list[str] = field(default_factory=list)  # the roles that hold values, derived ones included
    numeric_columns: list[str] = field(default_factory=list)  # of a plain table, stored as v0, v1, …
    id_columns: list[str] = field(default_factory=list)  # those among them that are not features by default
    kept_columns: list[str] = field(default_factory=list)  # the others with no role, stored as the text k0, k1, …
    key_column: str = ""  # of a plain table: where its ids come from
    columns: list[str] = field(default_factory=list)  # of a plain table, in the file's order, where that was stored
    date_format: str = ""  # the user's, for the dates in a plain table's text
    formats: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    has_times: bool = False
    discount_is_rate: bool = False
    has_truth: bool = False  # the column `truth` numbers each row's true cluster, with −1 where it is not known
    classes: list[str] = field(default_factory=list)  # the name of each true cluster, by its number

    @property
    def is_generated(self) -> bool:
        return self.has_truth and "label" not in self.roles

    def write(self, connection: sql.Connection) -> None:
        connection.execute("CREATE TABLE about AS SELECT ?::VARCHAR AS json", [_ABOUT.dump_json(self).decode()])


@dataclass(frozen=True)
class Dataset:
    name: str
    path: Path
    about: About

    @property
    def id(self) -> str:
        return self.path.stem

    @contextmanager
    def connect(self) -> Iterator[sql.Connection]:
        with _reading(self.name, self.path, len(self.about.numeric_columns)) as connection:
            yield connection


@dataclass(frozen=True)
class _Index:
    version: int
    datasets: dict[str, str] = field(default_factory=dict)  # name → id


_ABOUT = TypeAdapter(About)
_INDEX = Document(
    "catalogue",
    TypeAdapter(_Index),
    "Restore it from a backup, or move it away: the datasets are then listed under new names.",
)


def stored_names() -> list[str]:
    return list(_read_index())


def path_of(name: str) -> Path | None:
    dataset_id = _read_index().get(name)
    return None if dataset_id is None else _path(dataset_id)


def find(name: str) -> Dataset | None:
    path = path_of(name)
    return None if path is None else open_file(name, path)


def name_of(dataset_id: str) -> str | None:
    return next((name for name, known in _read_index().items() if known == dataset_id), None)


def add(draft: Path, name: str, *, replace: bool = False) -> Path:
    """Move a finished file into the catalogue, and give its new path.

    Until the index is replaced, in one step, nothing has changed.
    """
    name = checked_name(name)
    path = _path(uuid.uuid4().hex)
    with _editing() as index:
        if not replace:
            check_unused(name)
        with writing_to(made_folder("datasets")):
            draft.replace(path)
        index[name] = path.stem
    return path


def add_built_in(draft: Path, name: str) -> None:
    """A file that is made again keeps its id, which experiments refer to. If two processes make one, the first wins."""
    with _INDEX.locked():
        path = path_of(name)
        if path is None:
            add(draft, name)
        elif not path.exists():
            with writing_to(made_folder("datasets")):
                draft.replace(path)
    draft.unlink(missing_ok=True)


def check_unused(name: str) -> None:
    if name in _read_index():
        raise InputError(
            f"A dataset named {name!r} already exists. Choose another name, or ask to replace it.", Option("replace")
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
    return home() / "datasets" / f"{dataset_id}.duckdb"


def _dataset_files() -> list[Path]:
    return sorted((home() / "datasets").glob(f"{'[0-9a-f]' * 32}.duckdb"))


@contextmanager
def _reading(name: str, path: Path, columns: int = 0) -> Iterator[sql.Connection]:
    if not path.exists():
        raise InputError(f"The file of the dataset {name!r}, {path}, has been deleted. Import it again.")
    try:
        with sql.connect(path, columns=columns) as connection:
            yield connection
    except sql.FILE_FAULTS as error:
        raise _damaged(name, path) from error


def _damaged(name: str, path: Path) -> InputError:
    return damaged(
        path, f"It holds the dataset {name!r}. Import that again to replace it or, if it is built in, delete the file."
    )


def open_file(name: str, path: Path) -> Dataset:
    stamp = (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
    return Dataset(name, path, _read_about(name, path, stamp))


@lru_cache(maxsize=256)
def _read_about(name: str, path: Path, stamp: tuple[int, int] | None) -> About:
    """The stamp is part of the key, so that a file that is cut short or made again is noticed."""
    with _reading(name, path) as connection:
        try:
            return _ABOUT.validate_json(sql.one_row(connection, "FROM about")[0])
        except (duckdb.CatalogException, ValueError) as error:
            raise _damaged(name, path) from error


def _read_index() -> dict[str, str]:
    index = _INDEX.read()
    if index is None:  # without an index the files are not orphans, and must not be cleared as such
        return {f"recovered {path.stem[:8]}": path.stem for path in _dataset_files()}
    if index.version > CATALOGUE_VERSION:
        raise too_new(_INDEX.path)
    return index.datasets


@contextmanager
def _editing() -> Iterator[dict[str, str]]:
    """Ends by removing every file that has no name: a replaced one, or one that a killed import left behind."""
    with _INDEX.locked():
        index = _read_index()
        yield index
        _INDEX.write(_Index(CATALOGUE_VERSION, index))
        for path in _dataset_files():
            if path.stem not in index.values():
                with suppress(OSError):  # Windows keeps a file that is still open; the next edit removes it
                    path.unlink()
