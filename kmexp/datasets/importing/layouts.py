"""Turning staged text into the `lines` table, for each layout."""

from collections.abc import Callable
from typing import Any

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets.importing import numbers, rejecting
from kmexp.datasets.importing.columns import Conversion, matches
from kmexp.datasets.importing.dates import convert_dates
from kmexp.datasets.importing.delimited import BROKEN_QUOTES
from kmexp.datasets.importing.ids import convert_id
from kmexp.datasets.importing.options import DECIMAL_MARKS, ImportOptions
from kmexp.datasets.importing.plan import Plan
from kmexp.datasets.importing.roles import (
    ID_ROLES,
    NUMBER_ROLES,
    ROLES,
    find_time,
    is_order_total,
    is_percentage,
    names_an_id,
)

Findings = dict[str, Any]  # fields of `catalogue.About`
TYPES = dict.fromkeys(ID_ROLES, "VARCHAR") | {"date": "TIMESTAMP"} | dict.fromkeys(NUMBER_ROLES, "DOUBLE")

_CLOCK_ALONE = r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?"
_NUMERIC_SHARE = 0.8  # a column of a plain table with fewer readable numbers than this is text


def _transactions(connection: sql.Connection, plan: Plan, options: ImportOptions) -> Findings:
    if not plan.roles.keys() - {"description"}:
        raise InputError(
            f"None of the columns has a role: {', '.join(plan.columns[:50])}. Name the roles, or read it as a table.",
            *map(Option, ("customer", "basket", "date", "amount")),
            Option("layout", "table"),
        )
    rejecting.screen_rows(connection, plan)
    notes: list[str] = []
    counted = [role for role in NUMBER_ROLES if role in plan.roles]
    surveys = [_survey(connection, plan, plan.roles[role]) for role in counted]
    converted, formats = _convert_numbers(surveys, plan, options)
    conversions = dict(zip(counted, converted, strict=True))
    for role in plan.roles.keys() & set(ID_ROLES):
        conversions[role] = convert_id(connection, plan.cell(role), plan.roles[role], notes)
    source = "body"
    if "date" in plan.roles:
        moment, name = _date_with_time(plan), plan.roles["date"]
        conversions["date"], formats["date format"] = convert_dates(connection, moment, name, options.date_format)
        source = f"body LEFT JOIN dates ON dates.text = {moment}"

    values = {role: role if role in conversions else f"NULL::{TYPES[role]}" for role in ROLES}
    if "price" in conversions:
        values["amount"] = f"coalesce({values['amount']}, price * {'quantity' if 'quantity' in conversions else 1})"
        if "amount" not in conversions:
            notes.append(
                "Amount is quantity × price." if "quantity" in conversions else "Amount is the price of each line."
            )
    if {"customer", "date"} <= conversions.keys():
        values["basket"] = f"coalesce({values['basket']}, customer || ' ' || date::DATE)"
        if "basket" not in conversions:
            notes.append("A basket is everything that one customer bought on one day.")
    named = {role: (plan.roles[role], conversions[role]) for role in ROLES if role in conversions}
    _write_lines(connection, plan, source, named, values)
    if "amount" in conversions:
        rejecting.reject_summing_lines(connection, plan)
        if is_order_total(plan.roles["amount"]) and _spread_order_totals(connection):
            notes.append(
                f"{plan.roles['amount']} repeats on every line of a basket, so it is counted once and split evenly."
            )
    if "discount" in conversions and is_percentage(plan.roles["discount"]):
        connection.execute("UPDATE lines SET discount = discount / 100 WHERE (SELECT max(discount) > 1 FROM lines)")
    return {"formats": formats, "notes": sorted(notes)}


def _date_with_time(plan: Plan) -> str:
    """The date's cell, with the time of day added if that has a column of its own."""
    date, time = plan.cell("date"), find_time(plan.roleless_columns)
    if time is None:
        return date
    clock = plan.cell_of(time)
    apart = f"{matches(date, '[^:]*[0-9][^:]*')} AND {matches(clock, _CLOCK_ALONE)}"
    return f"(if({apart}, {date} || ' ' || {clock}, {date}))"


def _spread_order_totals(connection: sql.Connection) -> bool:
    baskets = (
        "SELECT min(amount) = max(amount) AS same FROM lines WHERE basket NOTNULL "
        "GROUP BY basket HAVING count(amount) > 1"
    )
    if repeated := sql.one_row(connection, f"SELECT bool_and(same) FROM ({baskets})")[0]:
        share = "amount / if(basket ISNULL, 1, count(amount) OVER (PARTITION BY basket))"
        connection.execute(f"CREATE OR REPLACE TABLE lines AS SELECT * REPLACE ({share} AS amount) FROM lines")
    return bool(repeated)


def _table(connection: sql.Connection, plan: Plan, options: ImportOptions) -> Findings:
    rejecting.screen_rows(connection, plan)
    surveys = [_survey(connection, plan, column) for column in plan.roleless_columns]
    numeric = [column for column in surveys if column.readable_share >= _NUMERIC_SHARE]
    ids = [c.name for c in surveys if names_an_id(c.name) or (c in numeric and _counts_rows(connection, plan, c.cell))]
    if all(column.name in ids for column in numeric):
        raise InputError(
            "The file has no column of numbers, and no headers that say what its columns are. Check the "
            "sheet, the separator and the header line. For sales lines, name the "
            "columns. For one basket per line, choose that layout.",
            *map(Option, ("sheet", "separator", "header_row", "customer", "date", "amount")),
            Option("layout", "baskets"),
        )
    numeric = [column for column in numeric if column.name not in ids or _is_small(connection, column.cell)]
    converted, formats = _convert_numbers(numeric, plan, options)
    notes: list[str] = []
    if text := [column.name for column in surveys if column not in numeric and column.name not in ids]:
        notes.append(f"Left out because they are not numbers: {', '.join(text)}.")
    named = {f"v{i}": (column.name, converted[i]) for i, column in enumerate(numeric)}
    values = {name: name for name in named} | {"id": "(row_number() OVER (ORDER BY line))::VARCHAR"}
    labels = [name for name in text[:1] if name == plan.columns[0] and _is_unique(connection, "c0")]
    if key := plan.roles.get("customer", next(iter(ids + labels), None)):
        named["key"] = key, convert_id(connection, plan.cell_of(key), key, notes)
        values["id"] = "coalesce(key, 'line ' || line)"
    if "label" in plan.roles:
        cell = plan.cell("label")
        named["label"] = plan.roles["label"], convert_id(connection, cell, plan.roles["label"], notes)
        values |= {"label": "label", "truth": "if(label ISNULL, -1, dense_rank() OVER (ORDER BY label) - 1)"}
    _write_lines(connection, plan, "body", named, values)
    names = [column.name for column in numeric]
    return {
        "formats": formats,
        "notes": notes,
        "numeric_columns": names,
        "id_columns": [n for n in names if n in ids],
        "has_truth": "label" in plan.roles,
    }


def _baskets(connection: sql.Connection, plan: Plan, options: ImportOptions) -> Findings:
    broken = f"starts_with(cells[1], {sql.literal(BROKEN_QUOTES)})"
    values = {role: f"NULL::{TYPES[role]}" for role in ROLES} | {"basket": "line::VARCHAR", "item": "item"}
    connection.execute(
        f"""CREATE TABLE rejected AS
            SELECT line, {sql.literal(rejecting.BAD_QUOTES)} AS reason, cells[1][2:] AS text FROM raw WHERE {broken};
            CREATE TABLE lines AS SELECT line, {_select(values)}
            FROM (SELECT line, unnest(cells) AS item FROM raw WHERE NOT {broken}) WHERE item <> ''"""
    )
    return {}


WRITERS: dict[str, Callable[[sql.Connection, Plan, ImportOptions], Findings]] = {
    "transactions": _transactions,
    "table": _table,
    "baskets": _baskets,
}


def _survey(connection: sql.Connection, plan: Plan, column: str) -> numbers.Survey:
    cell = plan.cell_of(column)
    return numbers.survey(connection, cell, column, plan.is_typed_number(cell))


def _convert_numbers(
    surveys: list[numbers.Survey], plan: Plan, options: ImportOptions
) -> tuple[list[Conversion], dict[str, str]]:
    marks = numbers.choose_marks(surveys, options.decimal, plan.source.formats.get("separator"))
    used = {mark for column, mark in zip(surveys, marks, strict=True) if not column.typed}
    formats = {"decimal mark": " and ".join(n for n, mark in DECIMAL_MARKS.items() if mark in used)} if used else {}
    return [numbers.convert_number(column, mark) for column, mark in zip(surveys, marks, strict=True)], formats


def _counts_rows(connection: sql.Connection, plan: Plan, cell: str) -> bool:
    """Whether the first column is a running number under a blank header, as data frames write their index."""
    if cell != "c0" or not plan.header or plan.header[1][0].strip():
        return False
    return _is_unique(connection, "TRY_CAST(c0 AS UBIGINT)")


def _is_unique(connection: sql.Connection, value: str) -> bool:
    return bool(sql.one_row(connection, f"SELECT count(DISTINCT {value}) = count(*) FROM body")[0])


def _is_small(connection: sql.Connection, cell: str) -> bool:
    """Whether an id column could be a feature if the user insists: plain whole numbers that a double holds."""
    plain = f"regexp_full_match({cell}, '[0-9]{{1,15}}([.]0)?')"
    return bool(sql.one_row(connection, f"SELECT bool_and({plain}) FROM body")[0])


def _select(values: dict[str, str]) -> str:
    return ", ".join(f"{value} AS {name}" for name, value in values.items())


def _write_lines(
    connection: sql.Connection,
    plan: Plan,
    source: str,
    named: dict[str, tuple[str, Conversion]],
    values: dict[str, str],
) -> None:
    converted = _select({name: conversion.value for name, (_, conversion) in named.items()})
    rows = f"(SELECT *, {rejecting.unreadable_reason(named)} AS reason FROM (SELECT body.*, {converted} FROM {source}))"
    connection.execute(f"CREATE TABLE lines AS SELECT line, {_select(values)} FROM {rows} WHERE reason ISNULL")
    if sql.one_row(connection, "SELECT (SELECT count(*) FROM body) > count(*) FROM lines")[0]:
        connection.execute(
            f"INSERT INTO rejected SELECT line, reason, {rejecting.row_text(plan)} FROM {rows} WHERE reason NOTNULL"
        )
