"""Rows that are not data, or cannot be read. Each is kept aside with its line number and the reason."""

from collections.abc import Iterator

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets import limits
from kmexp.datasets.importing import totals
from kmexp.datasets.importing.columns import Conversion, count_filled, says_missing
from kmexp.datasets.importing.delimited import BROKEN_QUOTES
from kmexp.datasets.importing.plan import NO_ROWS, Plan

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
    identifying = totals.identifying_cells(plan)
    yield f"starts_with(c0, {sql.literal(BROKEN_QUOTES)})", sql.literal(BAD_QUOTES)
    if plan.header:
        headers = {
            cell: text.strip() for cell, text in zip(cells[: totals.LABEL_COLUMNS], plan.header[1], strict=False)
        }
        repeats = (f"{cell} = {sql.literal(text)}" for cell, text in headers.items() if text)
        yield " AND ".join(repeats), sql.literal(_HEADER)
    yield totals.labelled_total(plan), sql.literal(_TOTALS_ROW)
    if len(cells) > 2 and plan.header:
        yield f"{totals.lacks_identity(plan)} AND {count_filled(cells)} = 1", sql.literal(_NOTE)
    if len(identifying) > 1:
        yield f"{count_filled(identifying)} = 0", "'it has no date and no id, like a totals row'"
    yield "surplus NOTNULL", f"'it has ' || width || ' cells, and the table has {len(cells)} columns'"
    # Some programs leave out empty cells at the end of a row, so only those that a sale cannot do without count.
    needed = [column for role, column in plan.roles.items() if role not in ("discount", "rating", "description")]
    used = plan.columns if plan.layout == "table" else needed or plan.columns
    yield f"width <= {max(map(plan.columns.index, used))}", f"'it has only ' || width || ' of the {len(cells)} cells'"


def reject_summing_lines(connection: sql.Connection, plan: Plan) -> None:
    connection.register("summing", totals.summing_lines(connection, plan))
    connection.execute(
        f"""DELETE FROM lines WHERE line IN (FROM summing);
            INSERT INTO rejected SELECT line, {sql.literal(_TOTALS_ROW)}, {row_text(plan)} FROM raw
            WHERE line IN (FROM summing)"""
    )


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
            f"{reason}. Check the layout, the header line and the formats, "
            "and leave a role empty if no column fits it.",
            *map(Option, ("layout", "header_row", "separator", "decimal", "date_format")),
            Option("date", ""),
        )
    if not kept:
        raise InputError(NO_ROWS)
