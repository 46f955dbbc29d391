"""SQLite files, which may be in use. Only what has been committed is read, and the file is never written to."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kmexp.base import sql
from kmexp.base.cancelling import stopped_by
from kmexp.base.errors import writing_to
from kmexp.base.home import made_folder
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.sources import cells, databases
from kmexp.datasets.importing.sources.header import as_text, column_names
from kmexp.datasets.importing.sources.staged_table import StagedTable

_WAIT_SECONDS = 2
_LARGEST_SNAPSHOT = 2 * 10**9  # bytes; beyond it, copying the file may take longer than reading one table
_LOGS = ("-wal", "-journal")


def stage_table(path: Path, name: str, options: ImportOptions, target: Path) -> StagedTable:
    with opened(path, options) as database:
        query, formats = databases.chosen_query(tables(database), options)
        cursor = database.execute(query)
        if cursor.description is None:
            raise databases.not_a_select()
        width = len(cursor.description)
        cells.check_width(width)
        rows = ((line, list(map(as_text, row))) for line, row in enumerate(cursor, start=1))
        last_line = cells.write(databases.limited(cells.batches_of(rows, 1, width)), target, width)
        columns = column_names([column[0] for column in cursor.description], width)
    return StagedTable(name, target, columns, lines=range(1, last_line + 1), formats=formats)


@contextmanager
def opened(path: Path, options: ImportOptions) -> Iterator[sqlite3.Connection]:
    try:
        with ExitStack() as stack:
            database = _committed(path.resolve(), stack)  # past any link, because the logs lie beside the real file
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("PRAGMA query_only = ON")
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            with stopped_by(database.interrupt):
                yield database
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise databases.busy() from error
        raise databases.unreadable(sql.first_line(error), options) from error


def _committed(path: Path, stack: ExitStack) -> sqlite3.Connection:
    """A connection that sees the last commit, holds up no writer for long, and leaves no file behind."""
    if not _is_in_wal_mode(path):
        return _snapshot(path, stack)
    if not _beside(path, "-wal").exists():
        # Nobody has it open. A reader that locks would make a log, which the file's owner may be unable to write.
        stack.enter_context(_unchanged(path))
        return _connect(path, "mode=ro&immutable=1", stack)
    if not _beside(path, "-shm").exists():
        return _recovered(path, stack)
    return _connect(path, "mode=ro", stack)


def _snapshot(path: Path, stack: ExitStack) -> sqlite3.Connection:
    """Outside WAL mode nobody can commit while we read, and copying is much quicker than reading."""
    try:
        live = _connect(path, "mode=ro", stack)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
            raise
        return _recovered(path, stack)
    if path.stat().st_size > _LARGEST_SNAPSHOT:
        return live
    copy = stack.enter_context(closing(sqlite3.connect(_scratch_file(stack))))
    copy.execute("PRAGMA synchronous = OFF")
    live.backup(copy)
    live.close()
    return copy


def _recovered(path: Path, stack: ExitStack) -> sqlite3.Connection:
    """A log that its writer has left behind is applied to a copy."""
    copy = _scratch_file(stack)
    files = {ending: _beside(path, ending) for ending in ("", *_LOGS) if _beside(path, ending).exists()}
    with writing_to(copy), _unchanged(*files.values()):
        for ending, file in files.items():
            shutil.copyfile(file, _beside(copy, ending))
    return _connect(copy, "mode=rw", stack)


def _connect(path: Path, mode: str, stack: ExitStack) -> sqlite3.Connection:
    database = stack.enter_context(closing(sqlite3.connect(f"{path.as_uri()}?{mode}", _WAIT_SECONDS, uri=True)))
    database.execute("BEGIN")
    database.execute("SELECT count(*) FROM sqlite_master").fetchall()  # takes the lock, or finds the file busy
    return database


@contextmanager
def _unchanged(*files: Path) -> Iterator[None]:
    """What is read with no lock counts only if nobody wrote meanwhile."""

    def stamps() -> list[tuple[int, int]]:
        return [(file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.exists()]

    before = stamps()
    try:
        yield
    except (sqlite3.Error, OSError):
        if stamps() == before:
            raise
    if stamps() != before:
        raise databases.busy()


def _is_in_wal_mode(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(20)[19:] == b"\x02"  # the header's read version


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def _scratch_file(stack: ExitStack) -> Path:
    scratch = made_folder("scratch")
    with writing_to(scratch):
        return Path(stack.enter_context(TemporaryDirectory(dir=scratch))).absolute() / "copy.sqlite"


def tables(database: sqlite3.Connection) -> databases.Tables:
    found = database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')").fetchall()
    names = [name for (name,) in found if not name.startswith("sqlite_")]
    return {name: (databases.quoted(name), _columns(database, name)) for name in names}


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    try:
        return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
    except sqlite3.Error:  # a view or virtual table that cannot be read here must not block the others
        return []
