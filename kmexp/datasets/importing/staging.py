"""Files, sheets and tables as one table of cells.

The encoding, separator, header, sheet and table are worked out here. What the columns mean is decided later, so roles
can change without reading again.
"""

import filecmp
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import combinations, count
from pathlib import Path
from typing import TYPE_CHECKING

from kmexp.base.errors import InputError, writing_to
from kmexp.base.home import clear_old_scratch, scratch_path
from kmexp.base.messages import Message, Option
from kmexp.datasets import limits
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.sources import arrays, database_files, weka
from kmexp.datasets.importing.sources.cells import stage_text
from kmexp.datasets.importing.sources.delimited import DelimitedText, too_large
from kmexp.datasets.importing.sources.label_file import LabelFile, npy_labels, text_labels
from kmexp.datasets.importing.sources.parquet import stage_parquet
from kmexp.datasets.importing.sources.sheets import stage_sheets
from kmexp.datasets.importing.sources.staged_table import StagedTable
from kmexp.datasets.importing.sources.workbook import Workbook

if TYPE_CHECKING:
    from kmexp.datasets.importing.sources.server import Server

_SIGNATURES = {
    (0, b"PK\x03\x04"): "workbook",
    (0, b"\xd0\xcf\x11\xe0"): "workbook",
    (0, b"\x93NUMPY"): "npy",
    (0, b"PAR1"): "parquet",
    (0, b"SQLite format 3\0"): "sqlite",
    (8, b"DUCK"): "duckdb",
}


@dataclass(frozen=True)
class InputFile:
    path: Path
    name: str  # as its owner knows it, which for an upload is not its path's

    @staticmethod
    def at(path: str | Path) -> "InputFile":
        return InputFile(Path(path), Path(path).name)


@dataclass(frozen=True)
class Staged:
    folder: Path
    tables: list[StagedTable]  # stacked, with the columns of the first
    lookups: list[StagedTable] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    labels: LabelFile | None = None

    @property
    def first(self) -> StagedTable:
        return self.tables[0]

    @property
    def is_declared(self) -> bool:
        return all(table.is_declared for table in self.tables)

    @property
    def offsets(self) -> list[int]:
        """What is added to each table's line numbers, so that they run on as they would in one file."""
        offsets = []
        end = self.first.lines.start
        for table in self.tables:
            offsets.append(end - table.lines.start)
            end += len(table.lines)
        return offsets

    @property
    def numbers(self) -> set[int]:
        """The columns that every table stores as numbers."""
        typed_in = [
            {place for place, own in enumerate(self._positions(table)) if table.is_number(own)} for table in self.tables
        ]
        return set.intersection(*typed_in)

    def query(self) -> str:
        numbers = self.numbers
        selects = (
            table.select(self._positions(table), offset, numbers)
            for table, offset in zip(self.tables, self.offsets, strict=True)
        )
        return " UNION ALL ".join(selects)

    def _positions(self, table: StagedTable) -> list[int]:
        if table is self.first:
            return list(range(len(table.columns)))
        own = table.keys
        return [own.index(key) for key in self.first.keys]

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def format_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(20)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    matching = (kind for (offset, signature), kind in _SIGNATURES.items() if start.startswith(signature, offset))
    kind = next(matching, "text")
    return "text" if kind == "duckdb" and b"\0" not in start else kind


def stage(
    files: Sequence[InputFile],
    options: ImportOptions,
    lookups: Sequence[InputFile] | None = None,
    labels: InputFile | None = None,
) -> Staged:
    """`lookups` are the files that `options.join` names, where those names are not paths."""
    kinds = [format_of(file.path) for file in files]
    _check_files(files)
    _check_options(kinds, options)
    with _staging(labels) as (staged, targets):
        for file in files:
            try:
                staged.tables.extend(_stage_file(file, options, targets, staged.notes))
            except InputError as error:
                if len(files) == 1:
                    raise
                message = error.message
                raise type(error)(f"{file.name}: {message.text}", *message.options, about=message.about) from error
        _check_alike(staged.tables)
        for name in options.join:
            staged.lookups.extend(_stage_lookup(name, files[0], lookups, targets))
    return staged


def stage_server(server: "Server", options: ImportOptions, labels: InputFile | None = None) -> Staged:
    """A look-up is a file if there is one of that name, and otherwise a table on the server."""
    _check_options(["server"], options)
    with _staging(labels) as (staged, targets):
        staged.tables.append(server.stage_table(options, next(targets)))
        for lookup in options.join:
            if Path(lookup).is_file():
                staged.lookups.extend(_stage_file(InputFile.at(lookup), ImportOptions(layout="table"), targets, []))
            else:
                staged.lookups.append(server.stage_table(ImportOptions(table=lookup), next(targets)))
    return staged


@contextmanager
def _staging(labels: InputFile | None) -> Iterator[tuple[Staged, Iterator[Path]]]:
    """A folder to fill, and paths in it. Nothing is left of it after a failure."""
    clear_old_scratch()
    staged = Staged(scratch_path(), [], labels=_read_labels(labels) if labels else None)
    with writing_to(staged.folder):
        staged.folder.mkdir()
    try:
        yield staged, (staged.folder / f"{number}.parquet" for number in count())
    except BaseException:
        staged.discard()
        raise


def _stage_lookup(
    name: str, lines: InputFile, uploaded: Sequence[InputFile] | None, targets: Iterator[Path]
) -> list[StagedTable]:
    """A file, or else a table or sheet of the file that holds the lines."""
    kind = format_of(lines.path)
    options = ImportOptions(layout="table")
    has_several = kind in ("duckdb", "sqlite", "workbook")
    file = next((one for one in uploaded or () if one.name == name), None)
    if uploaded is None and (Path(name).exists() or not has_several):
        file = InputFile.at(name)
    if file is None and not has_several:
        raise InputError(f"There is no look-up table called {name!r}.", about="join")
    if file is None:
        file = InputFile(lines.path, name)
        options = replace(options, sheet=name) if kind == "workbook" else replace(options, table=name)
    # An error's options would be taken to be about the lines, so they are left out.
    try:
        return _stage_file(file, options, targets, [])
    except NeedsChoice as error:
        way_out = "Give a file of one table, or choose a table of the database that holds the lines."
        raise InputError(f"{file.name} has several tables. {way_out}", about="join") from error
    except InputError as error:
        raise InputError(f"{file.name}: {error.message.text}", about="join") from error


def _read_labels(file: InputFile) -> LabelFile:
    kind = format_of(file.path)
    if kind not in ("text", "npy"):
        raise InputError(f"{file.name}: A file of labels must be text, gzipped text or .npy.")
    try:
        return npy_labels(file.path) if kind == "npy" else text_labels(file.path)
    except InputError as error:
        raise InputError(f"{file.name}: {error.message.text}") from error


def _check_files(files: Sequence[InputFile]) -> None:
    if not files:
        raise InputError("Give at least one file.")
    for one, other in combinations(files, 2):
        if filecmp.cmp(one.path, other.path, shallow=False):
            raise InputError(f"{one.name} and {other.name} are the same file, and its sales would count twice.")


def _check_options(kinds: list[str], options: ImportOptions) -> None:
    if options.sheet is not None and "workbook" not in kinds:
        raise InputError("Only a workbook has sheets, and this file is not one.", about="sheet")
    if (options.table or options.query) and not {*database_files.KINDS, "server"} & set(kinds):
        raise InputError(
            "This needs a DuckDB or SQLite file, or a database server.", about="table" if options.table else "query"
        )
    if options.layout == "baskets" and set(kinds) - {"text", "workbook"}:
        raise InputError("One basket per line needs a text or Excel file.", Option("layout", "transactions"))


def _stage_file(
    file: InputFile, options: ImportOptions, targets: Iterator[Path], notes: list[Message]
) -> list[StagedTable]:
    kind = format_of(file.path)
    if kind in database_files.KINDS:
        return [database_files.stage_database(file.path, kind, file.name, options, next(targets))]
    if kind == "workbook":
        return stage_sheets(Workbook(file.path), file.name, options, targets, notes)
    if file.path.stat().st_size > limits.UNPACKED_BYTES:
        raise too_large()
    if kind == "parquet":
        return [stage_parquet(file.path, file.name)]
    if kind == "npy":
        return [arrays.stage_npy(file.path, file.name, next(targets))]
    return [_stage_text_file(file, options, next(targets))]


def _stage_text_file(file: InputFile, options: ImportOptions, path: Path) -> StagedTable:
    text = DelimitedText(file.path, options)
    if weka.is_arff(text):
        return weka.stage_arff(text, file.name, path)
    # Spreadsheets write tabs too, with their own headers and number formats. Only a benchmark has a file of labels.
    allow_tabs = options.label_file is not None
    numbers = arrays.stage_bare_numbers(text, file.name, path, allow_tabs) if options.allows_bare_numbers else None
    return numbers or stage_text(text, file.name, options, path)


def _check_alike(tables: list[StagedTable]) -> None:
    first, *others = tables
    for other in others:
        if sorted(other.keys) != sorted(first.keys) or other.is_baskets != first.is_baskets:
            differences = filter(None, [_only_in(first, other), _only_in(other, first)])
            raise InputError(f"These cannot be stacked, because their headers differ: {'; '.join(differences)}.")


def _only_in(table: StagedTable, other: StagedTable) -> str:
    own = [name for name, key in zip(table.columns, table.keys, strict=True) if key not in other.keys]
    return f"only {table.name} has {', '.join(own[:10])}" if own else ""
