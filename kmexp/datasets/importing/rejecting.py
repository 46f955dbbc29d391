"""Rows that are not data, or cannot be read. Each is kept aside with its line number and the reason."""

from kmexp.datasets import limits, sql
from kmexp.datasets.errors import InputError
from kmexp.datasets.importing.columns import Conversion, matches, says_missing
from kmexp.datasets.importing.delimited import BROKEN_QUOTES
from kmexp.datasets.importing.plan import NO_ROWS, Plan

_TOTAL = r"(?i)\W*((grand|sub|overall)[ -]?)?(totals?|sum|summe|gesamt|gesamtsumme|合计|总计|小计|汇总)"
_TOTALS_ROW, _NOTE, _HEADER = "a totals row", "a note, not a row of data", "a repeat of the header"
BAD_QUOTES = "its quotes are not closed properly"


def screen_rows(connection: sql.Connection, plan: Plan) -> None:
    """Split `raw` into `body` and the first `rejected` rows, by shape alone, so that these cannot sway any format."""
    cells = [f"c{i}" for i in range(len(plan.columns))]
    identifying = [plan.cell(role) for role in ("date", "basket", "customer", "item") if role in plan.roles]
    needed = (
        max((plan.columns.index(c) + 1 for c in plan.roles.values()), default=0)
        if plan.layout != "table"
        else len(cells)
    )
    if "date" in plan.roles:
        unidentified = f"({plan.cell('date')} ISNULL OR {matches(plan.cell('date'), '[^0-9]*')})"
    else:
        unidentified = f"({_count_filled(identifying)} <= 1)"
    label = _TOTAL + (r"(\W.*)?" if len(identifying) > 1 else r"\W*")
    labelled = " OR ".join(matches(cell, label) for cell in cells[:30])
    reasons = {f"starts_with(c0, {sql.literal(BROKEN_QUOTES)})": sql.literal(BAD_QUOTES)}
    if plan.header:
        repeats = (f"c{i} = {sql.literal(text.strip())}" for i, text in enumerate(plan.header[1][:30]) if text.strip())
        reasons[" AND ".join(repeats)] = sql.literal(_HEADER)
    reasons[f"{unidentified} AND ({labelled})"] = sql.literal(_TOTALS_ROW)
    if len(cells) > 2 and plan.header:
        reasons[f"{unidentified} AND {_count_filled(cells)} = 1"] = sql.literal(_NOTE)
    if len(identifying) > 1:
        reasons[f"{_count_filled(identifying)} = 0"] = "'it has no date and no id, like a totals row'"
    reasons["surplus NOTNULL"] = f"'it has ' || width || ' cells, and the table has {len(cells)} columns'"
    reasons[f"width < {needed}"] = f"'it has only ' || width || ' of the {len(cells)} cells'"
    reason = f"CASE {' '.join(f'WHEN {test} THEN {text}' for test, text in reasons.items())} END"
    connection.execute(
        f"""CREATE TABLE rejected AS SELECT line, {reason} AS reason, {row_text(plan)} AS text FROM raw WHERE reason NOTNULL;
            CREATE TEMP VIEW body AS FROM raw ANTI JOIN rejected USING (line)"""
    )


def unreadable_reason(conversions: dict[str, tuple[str, Conversion]]) -> str:
    """SQL for why a row cannot be read, or NULL. `conversions` maps each value's SQL name to its column and conversion."""
    cases = (
        f"WHEN {value} ISNULL AND NOT {says_missing(conversion.cell)} "
        f"THEN {sql.literal(column + ' ')} || '\"' || {conversion.cell}[:60] || '\" ' || {sql.literal(conversion.problem)}"
        for value, (column, conversion) in conversions.items()
    )
    return f"CASE {' '.join(cases)} END"


def row_text(plan: Plan) -> str:
    cells = ", ".join(f"coalesce(c{i}, '')" for i in range(len(plan.columns)))
    return f"ltrim(concat_ws(' | ', {cells}, surplus), {sql.literal(BROKEN_QUOTES)})"


def check_enough_read(connection: sql.Connection) -> None:
    (kept,) = sql.one_row(connection, "SELECT count(*) FROM lines")
    expected = ", ".join(map(sql.literal, (_TOTALS_ROW, _NOTE, _HEADER)))
    bad, line, reason = sql.one_row(
        connection, f"SELECT count(*), min(line), arg_min(reason, line) FROM rejected WHERE reason NOT IN ({expected})"
    )
    if bad and (bad >= kept or (bad > limits.UNREADABLE_ROWS and bad > limits.UNREADABLE_SHARE * (bad + kept))):
        raise InputError(
            f"{bad:,} of {bad + kept:,} rows cannot be read, so nothing was imported. The first is line {line}: {reason}. "
            "Check the column roles, the separator, the decimal mark and the date format."
        )
    if not kept:
        raise InputError(NO_ROWS)


def _count_filled(cells: list[str]) -> str:
    return f"list_count([{', '.join(cells)}]::VARCHAR[])"
