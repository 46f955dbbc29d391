"""Telling totals rows from sales. "Total" is a brand too, so the word alone is not always enough."""

from typing import NamedTuple

from kmexp.base import sql
from kmexp.datasets.importing.columns import count_filled, matches
from kmexp.datasets.importing.plan import ImportPlan

LABEL_COLUMNS = 30
TOTALS_ROW = "a totals row"
NOTE = "a note, not a row of data"

_SIGNS = r"[^\pL\pN]*"
_PERIOD = "grand|sub|overall|daily|weekly|monthly|day|week|month|year|order|invoice"
_CERTAIN_WORD = (
    rf"(({_PERIOD})[ -]?totals?|gesamtsumme|zwischensumme|本?[日月页]?[合总總小累][\s\x{{3000}}]*[计計]|总金额|汇总)"
)
_WORD = rf"({_CERTAIN_WORD}|totals?|sum|summe|gesamt|totale|totaal|razem|итого|всего|합계|average|平均值?)"
_CERTAIN = f"(?i){_SIGNS}{_CERTAIN_WORD}{_SIGNS}"
_ALONE = f"(?i){_SIGNS}{_WORD}{_SIGNS}"
_IN_A_PHRASE = rf"(?i)(.*\W)?{_WORD}(\W.*)?"


def identifying_cells(plan: ImportPlan) -> list[str]:
    return [plan.cell(role) for role in ("date", "basket", "customer", "item", "category") if role in plan.roles]


def label_cells(plan: ImportPlan) -> list[str]:
    """Those that can hold a word."""
    return [f"c{place}" for place in range(min(LABEL_COLUMNS, len(plan.columns))) if place not in plan.raw.numbers]


def is_complete(plan: ImportPlan) -> str:
    """SQL for a row that has a date and every id of a sale."""
    if "date" not in plan.roles:
        return "false"
    cells = identifying_cells(plan)
    return f"({count_filled(cells)} = {len(cells)} AND NOT {lacks_identity(plan)})"


def lacks_identity(plan: ImportPlan) -> str:
    """SQL for a row that lacks what a sale has: its date or, in a file with no dates, one of its ids."""
    cells = identifying_cells(plan)
    if "date" in plan.roles:
        date = plan.cell("date")
        return f"({date} ISNULL OR {matches(date, f'[^0-9]*|{_IN_A_PHRASE}')})"
    return f"({count_filled(cells)} < {max(2, len(cells))})"


def labelled_total(plan: ImportPlan) -> str:
    """SQL for a row whose label settles it."""
    cells = label_cells(plan)
    products = {plan.cell(role) for role in ("item", "description") if role in plan.roles}
    phrases = [cell for cell in cells if cell not in products] if len(identifying_cells(plan)) > 1 else []
    if plan.layout != "table" and "date" in plan.roles and "c0" not in products:
        phrases.append("c0")
    parties = [plan.cell(role) for role in ("basket", "customer") if role in plan.roles]
    few_ids = f"{count_filled(identifying_cells(plan))} <= 2"
    tests = [
        f"if({is_complete(plan)}, {_any(identifying_cells(plan), _CERTAIN)}, {_any(cells, _CERTAIN)})",
        f"({lacks_identity(plan)} AND {few_ids} AND ({_any(cells, _ALONE)} OR {_any(phrases, _IN_A_PHRASE)}))",
        f"({count_filled(parties)} < {len(parties)} AND {_any(parties, _ALONE)})",
    ]
    return f"CASE WHEN {mentions_a_total(cells)} THEN {' OR '.join(tests)} END"


class _DoubtfulRow(NamedTuple):
    line: int
    is_labelled: bool  # with a word for a total
    amount: float | None
    amount_above: float  # of the sales between it and the doubtful row before it
    sales_above: int


def summing_lines(connection: sql.Connection, plan: ImportPlan) -> list[int]:
    """The doubtful rows of `lines` whose amount is the sum of the rows above them. A complete sale is never one."""
    if not sql.one_row(connection, "SELECT count(*) FROM suspects")[0]:
        return []
    cells = label_cells(plan)
    ids = identifying_cells(plan)
    incomplete = f"{count_filled(ids)} < {len(ids)}"
    says_all = _any(cells, "(?i)all")  # which counts only where it is said once
    worded = f"{_any(cells, _ALONE)} OR (({incomplete} OR {len(ids) < 2}) AND {_any(cells, _IN_A_PHRASE)})"
    connection.execute(
        f"""CREATE TEMP TABLE doubtful AS
            SELECT line, ({worded}) IS TRUE
                         OR ({says_all} IS TRUE AND count(*) FILTER ({says_all}) OVER () = 1) AS labelled
            FROM suspects SEMI JOIN lines USING (line) WHERE NOT {is_complete(plan)}
            QUALIFY labelled OR (line = (SELECT max(line) FROM lines) AND {incomplete})"""
    )
    if not sql.one_row(connection, "SELECT count(*) FROM doubtful")[0]:
        return []
    rows = connection.execute(
        f"""SELECT doubtful.line, any_value(labelled), any_value(amount) FILTER (lines.line = doubtful.line),
                   coalesce({sql.exact_sum("amount", "lines.line < doubtful.line")}, 0), count(*) - 1
            FROM lines ASOF JOIN doubtful ON lines.line <= doubtful.line GROUP BY doubtful.line ORDER BY 1"""
    ).fetchall()
    return _those_that_add_up([_DoubtfulRow(*row) for row in rows])


def _those_that_add_up(rows: list[_DoubtfulRow]) -> list[int]:
    found = []
    running = 0.0
    sales = 0
    starts = {0.0}  # a total may count from the top or from any earlier total
    for row in rows:
        running += row.amount_above
        sales += row.sales_above
        fewest_sales = 1 if row.is_labelled else 2
        if row.amount and round(running - row.amount, 2) in starts and sales >= fewest_sales:
            found.append(row.line)
            starts.add(round(running, 2))
        else:
            running += row.amount or 0
            sales += 1
    return found


def _any(cells: list[str], pattern: str) -> str:
    """As one test, because these patterns are slow to compile."""
    tests = f"list_transform([{', '.join(cells)}]::VARCHAR[], lambda cell: {matches('cell', pattern)})"
    return f"coalesce(list_bool_or({tests}), false)"


def mentions_a_total(cells: list[str]) -> str:
    """One quick search, which spares nearly every row the tests of each cell."""
    hints = r"total|totaal|\bsum\b|summe|gesamt|razem|итого|всего|average|(^|\|)all($|\|)|计|計|总|平均|합계"
    return f"regexp_matches(lower(concat_ws('|', {', '.join(['NULL', *cells])})), '{hints}')"
