"""Rows that are not data, or cannot be read. Each is kept aside with its line number and the reason."""

from collections.abc import Iterator, Mapping
from typing import Any

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets import limits
from kmexp.datasets.importing import totals_rows
from kmexp.datasets.importing.cell_words import SPREADSHEET_ERRORS
from kmexp.datasets.importing.columns import Conversion, count_filled, is_one_of, matches, says_missing
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.sources.cells import NO_ROWS
from kmexp.datasets.importing.sources.delimited import BROKEN_QUOTES
from kmexp.datasets.importing.sources.formulas import UNCALCULATED
from kmexp.datasets.importing.staging import Staged
from kmexp.datasets.importing.totals_rows import NOTE, TOTALS_ROW

BAD_QUOTES = "its quotes are not closed properly"
NOT_A_SALE = "not a sale"
_HEADER = "a repeat of the header"
NOT_DATA = [TOTALS_ROW, NOTE, _HEADER]


class TooManyBadRows(InputError):
    rejected: Any  # a data frame of them all


def screen_rows(connection: sql.Connection, plan: ImportPlan) -> None:
    """Split `raw` into `body` and the first `rejected` rows, by shape alone, so that these sway no format."""
    connection.execute("CREATE TABLE rejected (line BIGINT, reason VARCHAR, text VARCHAR)")
    is_suspect = "false" if plan.is_declared_table else _is_suspect(connection, plan)
    (count,) = sql.one_row(connection, f"CREATE TEMP TABLE suspects AS FROM raw WHERE {is_suspect}")
    if count:
        cases = " ".join(f"WHEN {test} THEN {reason}" for test, reason in _reasons(plan))
        (count,) = sql.one_row(
            connection,
            f"""INSERT INTO rejected
                SELECT line, CASE {cases} END AS reason, {row_text(plan)} FROM suspects WHERE reason NOTNULL""",
        )
    connection.execute(f"CREATE TEMP VIEW body AS FROM raw {'ANTI JOIN rejected USING (line)' if count else ''}")


def _is_suspect(connection: sql.Connection, plan: ImportPlan) -> str:
    """One quick test that every row with a reason passes, and that spares nearly all others the slow ones."""
    ids = totals_rows.identifying_cells(plan)
    width = len(plan.own_columns)
    is_dated = plan.layout != "table" and "date" in plan.roles
    tests = [f"width <> {width}"]
    tests += [f"{cell} ISNULL" for cell in ids]
    for cell in ids if is_dated else totals_rows.label_cells(plan):
        if _ever_mentions_a_total(connection, plan, cell):
            tests.append(totals_rows.mentions_a_total([cell]))
    if is_dated:
        tests.append(f"{plan.cell('date')} NOT BETWEEN '0' AND ':'")  # it does not begin with a digit
    if plan.header:
        tests.append(_repeats_header(plan))
        if width > 2 and len(ids) < 2:
            tests.append("c1 ISNULL OR c2 ISNULL")
    if width == 1:
        tests.append(f"starts_with(c0, {sql.literal(BROKEN_QUOTES)})")
    return " OR ".join(tests)


def _ever_mentions_a_total(connection: sql.Connection, plan: ImportPlan, cell: str) -> bool:
    """A search of each distinct value is far quicker than one of each row."""
    if int(cell.removeprefix("c")) in plan.raw.numbers:
        return False
    query = f"SELECT bool_or({totals_rows.mentions_a_total([cell])}) FROM (SELECT DISTINCT {cell} FROM raw)"
    return bool(sql.one_row(connection, query)[0])


def _repeats_header(plan: ImportPlan) -> str:
    compared = min(totals_rows.LABEL_COLUMNS, len(plan.own_columns))
    written = (plan.header or [])[:compared]
    same = [f"c{place} = {sql.literal(text.strip())}" for place, text in enumerate(written) if text.strip()]
    return f"({' AND '.join(same) or 'false'})"


def _reasons(plan: ImportPlan) -> Iterator[tuple[str, str]]:
    """SQL tests, in order, each with the reason that it gives."""
    own_columns = plan.own_columns
    cells = [f"c{i}" for i in range(len(own_columns))]
    identifying = totals_rows.identifying_cells(plan)
    yield f"starts_with(c0, {sql.literal(BROKEN_QUOTES)})", sql.literal(BAD_QUOTES)
    if plan.header:
        yield _repeats_header(plan), sql.literal(_HEADER)
    yield totals_rows.labelled_total(plan), sql.literal(TOTALS_ROW)
    if len(cells) > 2 and plan.header:
        yield f"{totals_rows.lacks_identity(plan)} AND {count_filled(cells)} = 1", sql.literal(NOTE)
    if len(identifying) > 1:
        yield f"{count_filled(identifying)} = 0", "'it has no date and no id, like a totals row'"
    yield "surplus NOTNULL", f"'it has ' || width || ' cells, and the table has {len(cells)} columns'"
    # Some programs leave out empty cells at the end of a row, so only those that a sale cannot do without count.
    needed = [column for role, column in plan.roles.items() if role not in ("discount", "rating", "description")]
    used = [column for column in own_columns if plan.layout == "table" or column in needed] or own_columns
    yield f"width <= {max(map(plan.columns.index, used))}", f"'it has only ' || width || ' of the {len(cells)} cells'"


def reject_summing_lines(connection: sql.Connection, plan: ImportPlan) -> None:
    if found := totals_rows.summing_lines(connection, plan):
        connection.execute("CREATE TEMP TABLE summing AS SELECT unnest(?) AS line, ? AS reason", [found, TOTALS_ROW])
        reject(connection, plan, "summing")


def reject(connection: sql.Connection, plan: ImportPlan, table: str) -> None:
    """Move the lines that a table lists, with its reasons, from `lines` to `rejected`."""
    connection.execute(
        f"""DELETE FROM lines WHERE line IN (SELECT line FROM {table});
            INSERT INTO rejected SELECT line, reason, {row_text(plan)} FROM raw JOIN {table} USING (line)"""
    )


def unreadable_reason(conversions: Mapping[str, Conversion]) -> str:
    """SQL for why a row cannot be read, or NULL."""
    cases = []
    for value, conversion in conversions.items():
        quoted = f"""{sql.literal(conversion.name + " ")} || '"' || {conversion.cell}[:60] || '" '"""
        if conversion.problem:
            is_unreadable = f"{value} ISNULL AND NOT {says_missing(conversion.cell)} AND {conversion.needed}"
            cases.append(f"WHEN {is_unreadable} THEN {quoted} || {_problem(conversion, conversion.problem)}")
        if conversion.too_large:
            cases.append(f"WHEN {conversion.too_large} THEN {quoted} || 'gives an amount that is too large'")
    has_no_value = " AND ".join(f"{value} ISNULL" for value in conversions)
    cases.append(f"WHEN {has_no_value} THEN {sql.literal(NOTE)}")
    return f"CASE {' '.join(cases)} END"


def _problem(conversion: Conversion, otherwise: str) -> str:
    cell = conversion.cell
    no_value = "is a formula with no stored value; open the workbook in a spreadsheet and save it"
    causes = [
        (f"{cell} = '{UNCALCULATED}'", no_value),
        (is_one_of(cell, SPREADSHEET_ERRORS), "is a spreadsheet's error; mend the formula that gives it"),
        (matches(cell, "#{3,}"), "is what a spreadsheet shows in a column that is too narrow"),
        *conversion.causes,
    ]
    cases = " ".join(f"WHEN {test} THEN {sql.literal(problem)}" for test, problem in causes)
    return f"CASE {cases} ELSE {sql.literal(otherwise)} END"


def row_text(plan: ImportPlan) -> str:
    cells = ", ".join(f"coalesce(c{i}, '')" for i in range(len(plan.own_columns)))
    return f"ltrim(concat_ws(' | ', {cells}, surplus), {sql.literal(BROKEN_QUOTES)})"


def name_files(connection: sql.Connection, staged: Staged) -> None:
    """With several files or sheets, each rejected row gets its own one's name and line number."""
    if len(staged.tables) > 1:
        starts = [table.lines.start + offset for table, offset in zip(staged.tables, staged.offsets, strict=True)]
        connection.execute(
            """CREATE OR REPLACE TABLE rejected AS SELECT file, line - shift AS line, reason, text FROM rejected
               ASOF JOIN (SELECT unnest(?) AS file, unnest(?) AS shift, unnest(?) AS start) ON line >= start""",
            [[table.name for table in staged.tables], staged.offsets, starts],
        )


def check_enough_read(connection: sql.Connection, options: ImportOptions) -> None:
    (kept,) = sql.one_row(connection, "SELECT count(*) FROM lines")
    expected = ", ".join(map(sql.literal, NOT_DATA))
    is_sound = f"starts_with(reason, '{NOT_A_SALE}')"
    is_bad = f"reason NOT IN ({expected}) AND NOT {is_sound}"
    aside, bad, line, reason = sql.one_row(
        connection,
        f"""SELECT count(*) FILTER ({is_sound}), count(*) FILTER ({is_bad}), min(line) FILTER ({is_bad}),
                   arg_min(reason, line) FILTER ({is_bad}) FROM rejected""",
    )
    read = kept + aside
    passes_limits = bad > limits.UNREADABLE_ROWS and bad > limits.UNREADABLE_SHARE * (bad + read)
    too_many = bad >= read or passes_limits
    if bad and too_many and not (options.skip_bad_rows and kept):
        error = TooManyBadRows(
            f"{bad:,} of {bad + read:,} rows cannot be read, so nothing was imported. The first is line {line}: "
            f"{reason}. Check the header line, the formats and the roles, name marks for missing values, "
            "or keep only the good rows.",
            *map(Option, ("header_row", "decimal", "date_format", "missing", "skip_bad_rows")),
        )
        error.rejected = connection.execute("FROM rejected ORDER BY ALL").df()
        raise error
    if not kept:
        if aside:
            raise InputError(
                "No sale is left: every line is cancelled or in another currency.", Option("keep_cancelled")
            )
        raise InputError(NO_ROWS)
