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
from kmexp.datasets.importing.options import ALL_SHEETS, ImportOptions, NeedsChoice
from kmexp.datasets.importing.sources import arrays, database_files, weka
from kmexp.datasets.importing.sources.cells import NO_ROWS, stage_text
from kmexp.datasets.importing.sources.delimited import DelimitedText, too_large
from kmexp.datasets.importing.sources.label_file import LabelFile, npy_labels, text_labels
from kmexp.datasets.importing.sources.parquet import parquet_part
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


@dataclass(frozen=True)
class Staged:
    folder: Path
    tables: list[StagedTable]  # stacked, with the columns of the first
    lookups: list[StagedTable] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    labels: LabelFile | None = None

    @property
    def is_declared(self) -> bool:
        return all(part.is_declared for part in self.tables)

    @property
    def offsets(self) -> list[int]:
        """What is added to each part's line numbers, so that they run on as they would in one file."""
        offsets, end = [], self.tables[0].lines.start
        for part in self.tables:
            offsets.append(end - part.lines.start)
            end += len(part.lines)
        return offsets

    @property
    def numbers(self) -> set[int]:
        """The columns that every part stores as numbers."""
        typed_in = [
            {place for place, own in enumerate(self._positions(part)) if part.is_number(own)} for part in self.tables
        ]
        return set.intersection(*typed_in)

    def query(self) -> str:
        numbers = self.numbers
        selects = (
            part.select(self._positions(part), offset, numbers)
            for part, offset in zip(self.tables, self.offsets, strict=True)
        )
        return " UNION ALL ".join(selects)

    def _positions(self, part: StagedTable) -> list[int]:
        if part is self.tables[0]:
            return list(range(len(part.columns)))
        own = _keys(part)
        return [own.index(key) for key in _keys(self.tables[0])]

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
    with _staging(labels) as (staged, paths):
        for file in files:
            try:
                staged.tables.extend(_parts(file, options, paths, staged.notes))
            except InputError as error:
                if len(files) == 1:
                    raise
                raise type(error)(
                    f"{file.name}: {error.message.text}", *error.message.options, about=error.message.about
                ) from error
        _check_alike(staged.tables)
        for name in options.join:
            staged.lookups.extend(_lookup_parts(name, files[0], lookups, paths))
    return staged


def stage_server(server: "Server", options: ImportOptions, labels: InputFile | None = None) -> Staged:
    """A look-up is a file if there is one of that name, and otherwise a table on the server."""
    _check_options(["server"], options)
    with _staging(labels) as (staged, paths):
        staged.tables.append(server.read_part(options, next(paths)))
        for lookup in options.join:
            if (path := Path(lookup)).is_file():
                staged.lookups.extend(_parts(InputFile(path, path.name), ImportOptions(layout="table"), paths, []))
            else:
                staged.lookups.append(server.read_part(ImportOptions(table=lookup), next(paths)))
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


def _lookup_parts(
    name: str, lines: InputFile, uploaded: Sequence[InputFile] | None, paths: Iterator[Path]
) -> list[StagedTable]:
    """A file, or else a table or sheet of the file that holds the lines."""
    kind, options = format_of(lines.path), ImportOptions(layout="table")
    has_several = kind in ("duckdb", "sqlite", "workbook")
    file = next((one for one in uploaded or () if one.name == name), None)
    if uploaded is None and (Path(name).exists() or not has_several):
        file = InputFile(Path(name), Path(name).name)
    if file is None and not has_several:
        raise InputError(f"There is no look-up table called {name!r}.", about="join")
    if file is None:
        file = InputFile(lines.path, name)
        options = replace(options, sheet=name) if kind == "workbook" else replace(options, table=name)
    # An error's options would be taken to be about the lines, so they are left out.
    try:
        return _parts(file, options, paths, [])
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


def _parts(file: InputFile, options: ImportOptions, paths: Iterator[Path], notes: list[Message]) -> list[StagedTable]:
    kind = format_of(file.path)
    if kind in database_files.KINDS:
        return [database_files.database_part(file.path, kind, file.name, options, next(paths))]
    if kind == "workbook":
        return _sheets(file, options, paths, notes)
    if file.path.stat().st_size > limits.UNPACKED_BYTES:
        raise too_large()
    if kind == "parquet":
        return [parquet_part(file.path, file.name)]
    if kind == "npy":
        return [arrays.npy_part(file.path, file.name, next(paths))]
    return [_text_part(file, options, next(paths))]


def _text_part(file: InputFile, options: ImportOptions, path: Path) -> StagedTable:
    text = DelimitedText(file.path, options)
    if weka.is_arff(text):
        return weka.arff_part(text, file.name, path)
    # Spreadsheets write tabs too, with their own headers and number formats. Only a benchmark has a file of labels.
    allow_tabs = options.label_file is not None
    if options.allows_bare_numbers and (part := arrays.bare_numbers_part(text, file.name, path, allow_tabs)):
        return part
    return stage_text(text, file.name, options, path)


def _sheets(file: InputFile, options: ImportOptions, paths: Iterator[Path], notes: list[Message]) -> list[StagedTable]:
    workbook = Workbook(file.path)
    every = options.sheet == ALL_SHEETS and ALL_SHEETS not in workbook.names
    main = workbook.likeliest() if every or options.sheet is None else workbook.sheet(options.sheet)
    first = stage_text(main, file.name, options, next(paths))
    if not every:
        others = [name for name in workbook.names if name not in (main.name, *options.join)]
        if options.sheet is None and others:
            text = f"Only the sheet {main.name} was read. The others are: {', '.join(others)}."
            notes.append(Message(text, (Option("sheet"), Option("sheet", ALL_SHEETS))))
        return [first]
    parts = []
    for name in workbook.visible:
        try:
            part = first if name == main.name else stage_text(workbook.sheet(name), file.name, options, next(paths))
        except InputError as error:
            if error.message.text != NO_ROWS:
                raise
            continue
        if 2 * len(set(_keys(part)) & set(_keys(first))) > len(first.columns):
            parts.append(replace(part, name=f"{file.name}, sheet {name}"))
    read = [part.formats["sheet"] for part in parts]
    if others := [name for name in workbook.names if name not in (*read, *options.join)]:
        notes.append(
            Message(f"These sheets are hidden or hold something else, and were not read: {', '.join(others)}.")
        )
    return [replace(part, formats=part.formats | {"sheet": ", ".join(read)}) for part in parts]


def _keys(part: StagedTable) -> list[str]:
    return [" ".join(column.casefold().split()) for column in part.columns]


def _check_alike(parts: list[StagedTable]) -> None:
    first = parts[0]
    for part in parts[1:]:
        if sorted(_keys(part)) != sorted(_keys(first)) or part.is_baskets != first.is_baskets:
            odd = [
                f"only {one.name} has {', '.join(own[:10])}"
                for one, other in ((first, part), (part, first))
                if (own := [name for name, key in zip(one.columns, _keys(one), strict=True) if key not in _keys(other)])
            ]
            raise InputError(f"These cannot be stacked, because their headers differ: {'; '.join(odd)}.")
