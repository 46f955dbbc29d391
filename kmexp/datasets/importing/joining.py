"""The view `raw`: the staged cells, with the columns of any look-up tables beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option, counted
from kmexp.datasets.importing.columns import NoSuchColumn, find_column
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.sources.cells import check_width
from kmexp.datasets.importing.sources.header import column_names
from kmexp.datasets.importing.sources.staged_table import StagedTable
from kmexp.datasets.importing.staging import Staged
from kmexp.datasets.importing.vocabulary import meaning


@dataclass(frozen=True)
class Raw:
    query: str
    columns: list[str]  # stored as c0, c1, …
    numbers: set[int]  # those that are also there as the numbers n0, n1, …
    notes: list[Message]


def define_raw(connection: sql.Connection, staged: Staged, options: ImportOptions) -> Raw:
    connection.execute("SET TimeZone = 'UTC'")
    raw = Raw(staged.query(), list(staged.first.columns), staged.numbers, notes=[])
    keys = keys_of([lookup.name for lookup in staged.lookups], options.on)
    for number, (lookup, key) in enumerate(zip(staged.lookups, keys, strict=True)):
        raw = _with_lookup(connection, raw, lookup, key, f"lookup{number}")
    check_width(len(raw.columns))
    if options.missing:
        raw = _with_marks_emptied(raw, options.missing)
    connection.execute(f"CREATE TEMP VIEW raw AS {raw.query}")
    return raw


def _with_lookup(connection: sql.Connection, raw: Raw, lookup: StagedTable, key: str, stored_as: str) -> Raw:
    ours, theirs = _key_columns(raw.columns, lookup, key)
    others = [position for position in range(len(lookup.columns)) if position != theirs]
    _load(connection, stored_as, lookup, theirs, others)
    width = len(raw.columns)
    typed = {width + place for place, position in enumerate(others) if lookup.is_number(position)}
    selected = ["own.*"]
    selected += [f"lookup.c{place + 1} AS c{width + place}" for place in range(len(others))]
    selected += [f"c{place}::DOUBLE AS n{place}" for place in typed]
    both = f"({raw.query}) AS own LEFT JOIN {stored_as} AS lookup ON {_key(f'own.c{ours}')} = lookup.key"
    (unmatched,) = sql.one_row(connection, f"SELECT count(*) FROM {both} WHERE lookup.key ISNULL")
    note = f"{lookup.name} was joined on {raw.columns[ours]}: {counted(unmatched, 'line')} had no match there."
    headers = raw.columns + [lookup.columns[position] for position in others]
    return Raw(
        query=f"SELECT {', '.join(selected)} FROM {both}",
        columns=column_names(headers, len(headers)),
        numbers=raw.numbers | typed,
        notes=[*raw.notes, Message(note)],
    )


def _with_marks_emptied(raw: Raw, missing: Sequence[str]) -> Raw:
    marks = ", ".join(sql.literal(mark.strip().lower()) for mark in missing)
    text_of = {f"c{place}": f"c{place}" for place in range(len(raw.columns))}
    text_of |= {f"n{place}": f"regexp_replace(c{place}, '[.]0$', '')" for place in raw.numbers}
    emptied = ", ".join(f"if(lower({text}) IN ({marks}), NULL, {name}) AS {name}" for name, text in text_of.items())
    return replace(raw, query=f"SELECT line, width, surplus, {emptied} FROM ({raw.query})")


def keys_of(lookups: Sequence[str], on: Sequence[str]) -> list[str]:
    """Each look-up's key, or "" for none. A key written LOOK-UP:KEY goes to that one, and the others go in order."""
    named = {name: key for key in on for name in lookups if key.startswith(f"{name}:")}
    in_order = (key for key in on if key not in named.values())
    return [named[name].removeprefix(f"{name}:") if name in named else next(in_order, "") for name in lookups]


def sides_of(key: str, columns: Sequence[str]) -> tuple[str, str]:
    """A key is a column of both tables, or OURS=THEIRS."""
    if key in columns or "=" not in key:
        return key, key
    ours, _, theirs = key.partition("=")
    return ours, theirs


def _key(cell: str) -> str:
    return rf"regexp_replace({cell}, '^(\d+)\.0$', '\1')"  # as a data frame writes whole numbers with gaps


def _load(connection: sql.Connection, table: str, lookup: StagedTable, key: int, others: list[int]) -> None:
    connection.execute(
        f"""CREATE TEMP TABLE {table} AS SELECT DISTINCT {_key("c0")} AS key, * EXCLUDE (line, width, surplus, c0)
            FROM ({lookup.select([key, *others], 0, set())}) WHERE c0 NOTNULL"""
    )
    count, example = sql.one_row(
        connection, f"SELECT count(*), min(key) FROM (SELECT key FROM {table} GROUP BY key HAVING count(*) > 1)"
    )
    if count:
        raise InputError(
            f"{lookup.name} has {counted(count, 'value')} of {lookup.columns[key]} on several different rows, such as "
            f"{example!r}. Joining it would multiply lines. Keep one row for each, or choose another key.",
            Option("on"),
        )


def _position(columns: list[str], name: str, table: str) -> int:
    try:
        return columns.index(find_column(columns, name, "on"))
    except NoSuchColumn as error:
        text = f"{name!r} is not a column of {table}. The columns are: {', '.join(columns[:50])}."
        raise InputError(text, about="on") from error


def _key_columns(columns: list[str], lookup: StagedTable, on: str) -> tuple[int, int]:
    if on:
        ours, theirs = sides_of(on, columns)
        return _position(columns, ours or theirs, "the lines"), _position(lookup.columns, theirs or ours, lookup.name)
    theirs_by_name = {column.casefold(): position for position, column in enumerate(lookup.columns)}
    shared = [column for column in columns if column.casefold() in theirs_by_name]
    keys = [column for column in shared if meaning(column).ideas & {"id", "sku"}] or shared
    if not keys:
        raise InputError(f"{lookup.name} shares no column with the lines. Name the key in each.", Option("on"))
    if len(keys) > 1:
        raise NeedsChoice(
            f"{lookup.name} could be joined on {' or '.join(keys)}.",
            *(Option("on", f"{lookup.name}:{key}") for key in keys),
        )
    return columns.index(keys[0]), theirs_by_name[keys[0].casefold()]
