"""Rows that are not data, or cannot be read. Each is kept aside with its line number and the reason."""

from collections.abc import Iterator

from kmexp.datasets import limits, sql
from kmexp.datasets.errors import InputError
from kmexp.datasets.importing.columns import Conversion, matches, says_missing
from kmexp.datasets.importing.delimited import BROKEN_QUOTES
from kmexp.datasets.importing.plan import NO_ROWS, Plan

_TOTAL_WORD = r"((grand|sub|overall)[ -]?)?(totals?|sum|summe|gesamt|gesamtsumme|合计|总计|小计|汇总)"
_TOTAL, _TOTAL_PHRASE = rf"(?i)[^\pL\pN]*{_TOTAL_WORD}[^\pL\pN]*", rf"(?i)(.*\W)?{_TOTAL_WORD}(\W.*)?"
_LABEL_COLUMNS = 30
_TOTALS_ROW, _NOTE, _HEADER = "a totals row", "a note, not a row of data", "a repeat of the header"
BAD_QUOTES = "its quotes are not closed properly"


def screen_rows(connection: sql.Connection, plan: Plan) -> None:
    """Split `raw` into `body` and the first `rejected` rows, by shape alone, so that these sway no format."""
    cases = " ".join(f"WHEN {test} THEN {reason}" for test, reason in _reasons(plan))
    connection.execute(
        f"""CREATE TABLE rejected AS
            SELECT line, CASE {cases} END AS reason, {row_text(plan)} AS text FROM raw WHERE reason NOTNULL;
            CREATE TEMP VIEW body AS FROM raw ANTI JOIN rejected USING (line)"""
    )


def _reasons(plan: Plan) -> Iterator[tuple[str, str]]:
    """SQL tests, in order, each with the reason that it gives."""
    cells = [f"c{i}" for i in range(len(plan.columns))]
    identifying = [plan.cell(role) for role in ("date", "basket", "customer", "item") if role in plan.roles]
    identified = _count_filled(identifying)
    if "date" in plan.roles:
        date = plan.cell("date")
        dateless = f"({date} ISNULL OR {matches(date, f'[^0-9]*|{_TOTAL_PHRASE}')})"
        doubtful = f"({dateless} AND {identified} <= 2)"
    else:
        doubtful = f"({identified} <= 1)"

    def labelled(pattern: str) -> str:
        return f"({' OR '.join(matches(cell, pattern) for cell in cells[:_LABEL_COLUMNS])})"

    yield f"starts_with(c0, {sql.literal(BROKEN_QUOTES)})", sql.literal(BAD_QUOTES)
    if plan.header:
        headers = {cell: text.strip() for cell, text in zip(cells[:_LABEL_COLUMNS], plan.header[1], strict=False)}
        repeats = (f"{cell} = {sql.literal(text)}" for cell, text in headers.items() if text)
        yield " AND ".join(repeats), sql.literal(_HEADER)
    # Total is a brand too, so the word counts only in a row that lacks what a sale has.
    yield f"{doubtful} AND {labelled(_TOTAL_PHRASE if len(identifying) > 1 else _TOTAL)}", sql.literal(_TOTALS_ROW)
    if "basket" in plan.roles:
        yield f"{plan.cell('basket')} ISNULL AND {labelled(_TOTAL)}", sql.literal(_TOTALS_ROW)
    if len(cells) > 2 and plan.header:
        yield f"{doubtful} AND {_count_filled(cells)} = 1", sql.literal(_NOTE)
    if len(identifying) > 1:
        yield f"{identified} = 0", "'it has no date and no id, like a totals row'"
    yield "surplus NOTNULL", f"'it has ' || width || ' cells, and the table has {len(cells)} columns'"
    used = plan.columns if plan.layout == "table" else plan.roles.values()
    yield f"width <= {max(map(plan.columns.index, used))}", f"'it has only ' || width || ' of the {len(cells)} cells'"


def unreadable_reason(conversions: dict[str, tuple[str, Conversion]]) -> str:
    """SQL for why a row cannot be read, or NULL. `conversions` maps a value's name to its column and conversion."""
    cases = (
        f"WHEN {value} ISNULL AND NOT {says_missing(conversion.cell)} "
        f"THEN {sql.literal(column + ' ')} || '\"' || {conversion.cell}[:60] || '\" ' "
        f"|| {sql.literal(conversion.problem)}"
        for value, (column, conversion) in conversions.items()
    )
    valueless = f"WHEN {' AND '.join(f'{value} ISNULL' for value in conversions)} THEN {sql.literal(_NOTE)}"
    return f"CASE {' '.join(cases)} {valueless} END"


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
            f"{bad:,} of {bad + kept:,} rows cannot be read, so nothing was imported. The first is line {line}: "
            f"{reason}. "
            "Check the column roles, the separator, the decimal mark and the date format."
        )
    if not kept:
        raise InputError(NO_ROWS)


def _count_filled(cells: list[str]) -> str:
    return f"list_count([{', '.join(cells)}]::VARCHAR[])"
