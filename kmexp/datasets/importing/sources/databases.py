"""What every kind of database shares: choosing a table, the limit on size, and the words for a failure."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from kmexp.base.errors import BusyError, InputError, check_choice
from kmexp.base.messages import Option
from kmexp.datasets import limits
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.sources.delimited import too_large
from kmexp.datasets.importing.vocabulary import roles_named

Tables = dict[str, tuple[str, list[str]]]  # name → its SQL, and its columns
NO_TABLES = "The database has no tables."


def chosen_query(tables: Tables, options: ImportOptions) -> tuple[str, dict[str, str]]:
    """The query to run, and what to tell the user about it."""
    if options.query:
        return options.query, {}
    if not tables:
        raise InputError(NO_TABLES)
    table = _likeliest(tables) if options.table is None else table_named(options.table, tables)
    return f"SELECT * FROM {tables[table][0]}", {"table": table}


def _likeliest(tables: Tables) -> str:
    likely = [name for name, (_, columns) in tables.items() if roles_named(columns) > 2] or list(tables)
    if len(likely) > 1:
        raise NeedsChoice(
            f"The database has several tables: {', '.join(tables)}. Choose one.",
            *(Option("table", name) for name in likely[:20]),
        )
    return likely[0]


def table_named(given: str, names: Collection[str]) -> str:
    """Capitals count only where they tell two tables apart."""
    alike = [name for name in names if name.casefold() == given.casefold()]
    name = alike[0] if len(alike) == 1 else given
    check_choice("table", name, names)
    return name


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def limited(batches: Iterable[Any]) -> Iterator[Any]:
    size = 0
    for batch in batches:
        size += batch.nbytes
        if size > limits.UNPACKED_BYTES:
            raise too_large()
        yield batch


def not_a_select() -> InputError:
    return InputError("Give one SELECT statement.", about="query")


def unreadable(cause: str, options: ImportOptions) -> InputError:
    return InputError(f"{'The query failed' if options.query else 'The database cannot be read'}: {cause}")


def busy() -> BusyError:
    return BusyError("The database is busy: a program is writing to it. Try again when it has finished, or close it.")
