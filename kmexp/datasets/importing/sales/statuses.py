"""Only sales count: what a row's status or type says about it. In each table, the first rule that fits decides."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from kmexp.base import sql
from kmexp.base.messages import Message, Option, counted
from kmexp.datasets.importing import rejecting
from kmexp.datasets.importing.cell_words import cell_is, cell_means, clauses
from kmexp.datasets.importing.columns import says_missing
from kmexp.datasets.importing.evidence import SampledColumn, distinct_values
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.rules import Rule, first_verdict
from kmexp.datasets.importing.sales.refunds import holds_refunds

_OF_SOMETHING_ELSE = {"customer", "person", "account", "other", "category"}
_OF_A_MARK = {"cancelled", "flag", "order", "date", "time", "transaction"}


class Tells(Enum):
    """What a column tells about its rows."""

    NOTHING = auto()
    STATUS = auto()  # what became of a sale
    TYPE = auto()  # what the row is
    MARK = auto()  # whether, or when, it was cancelled


class LineType(Enum):
    SALE = auto()
    VOID = auto()
    RETURN = auto()
    PAYOUT = auto()
    PAYOUT_IF_NEGATIVE = auto()


@dataclass(frozen=True)
class StatusCell:
    text: str
    column: SampledColumn  # of its distinct values

    def means(self, kind: str) -> bool:
        return cell_means(self.text, kind)

    def begins_with(self, kind: str) -> bool:
        return cell_means(clauses(self.text)[0], kind)

    def has_clause(self, kind: str) -> bool:
        return any(cell_means(clause, kind) for clause in clauses(self.text))

    def stands_among(self, kind: str) -> bool:
        return any(cell_means(value, kind) for value in self.column.values)

    @property
    def is_taken_back(self) -> bool:
        return any(cell_is(clause, "not_quite") for clause in clauses(self.text))

    @property
    def is_among_ways_to_pay(self) -> bool:
        return "payment" in self.column.ideas or self.stands_among("way_to_pay")

    @property
    def is_transfer(self) -> bool:
        return self.means("transfer") and not self.is_among_ways_to_pay

    @property
    def is_credit_note(self) -> bool:
        """Beside invoices, "Credit" is short for it, unless the column has another word for refunds."""
        if not cell_is(self.text, "credit") or self.is_among_ways_to_pay:
            return False
        return self.stands_among("invoice") and not self.stands_among("refund")


COLUMN_RULES: list[Rule[SampledColumn, Tells]] = [
    Rule("it is about a customer or a refund", lambda column: column.ideas & _OF_SOMETHING_ELSE, Tells.NOTHING),
    Rule("it holds refunded sums", holds_refunds, Tells.NOTHING),
    Rule("its header says type", lambda column: "type" in column.ideas, Tells.TYPE),
    Rule("its header says status", lambda column: "status" in column.ideas, Tells.STATUS),
    Rule("its header says only cancelled", lambda column: {"cancelled"} <= column.ideas <= _OF_A_MARK, Tells.MARK),
]
_STATUS_RULES: list[Rule[StatusCell, LineType]] = [
    Rule("it is the word refund alone", lambda cell: cell_is(cell.text, "refund"), LineType.RETURN),
    Rule("it says that the sale's refund is done", lambda cell: cell.means("refund"), LineType.VOID),
    Rule("a clause takes it back", lambda cell: cell.is_taken_back, LineType.SALE),
    Rule("it tells what became of a refund", lambda cell: cell.begins_with("undoing"), LineType.SALE),
    Rule("a clause calls it void", lambda cell: cell.has_clause("void"), LineType.VOID),
]
CELL_RULES: dict[Tells, list[Rule[StatusCell, LineType]]] = {
    Tells.NOTHING: [],
    Tells.STATUS: _STATUS_RULES,
    Tells.TYPE: [
        Rule("it is a payout", lambda cell: cell.begins_with("payout"), LineType.PAYOUT),
        Rule(
            "it is a transfer among sales", lambda cell: cell.is_transfer and cell.stands_among("sale"), LineType.PAYOUT
        ),
        Rule("it is a transfer among other things", lambda cell: cell.is_transfer, LineType.PAYOUT_IF_NEGATIVE),
        Rule("it is a refund", lambda cell: cell.means("refund"), LineType.RETURN),
        Rule("it is a credit among invoices", lambda cell: cell.is_credit_note, LineType.RETURN),
        Rule("it is money given back", lambda cell: cell.means("given_back"), LineType.RETURN),
        *_STATUS_RULES,
    ],
    Tells.MARK: [
        Rule("it is the date of a cancellation", lambda cell: cell.column.date_share > 0.5, LineType.VOID),
        Rule("it says yes", lambda cell: cell_is(cell.text, "yes"), LineType.VOID),
    ],
}


@dataclass(frozen=True)
class _Marked:
    """The rows to which one column gives one verdict."""

    name: str
    verdict: LineType
    test: str  # SQL
    reason: str  # SQL


def keep_only_sales(connection: sql.Connection, plan: ImportPlan, options: ImportOptions) -> list[Message]:
    marks: list[_Marked] = []
    for place, column in enumerate(plan.roleless_samples):
        if column.ideas & {"status", "type", "cancelled"}:
            cell = f"k{place}"
            marks += _marked_lines(distinct_values(connection, column.name, cell, "lines"), cell)
    payouts = [one for one in marks if one.verdict in (LineType.PAYOUT, LineType.PAYOUT_IF_NEGATIVE)]
    returns = [one for one in marks if one.verdict is LineType.RETURN]
    voids = [one for one in marks if one.verdict is LineType.VOID]
    notes = []
    if payouts:
        notes += _set_aside_payouts(connection, plan, payouts)
    for marked in returns:
        notes += _as_returns(connection, marked)
    if voids and not options.keep_cancelled:
        notes += _set_aside_voids(connection, plan, voids)
    return notes


def _marked_lines(column: SampledColumn, cell: str) -> Iterator[_Marked]:
    tells = first_verdict(COLUMN_RULES, column, Tells.NOTHING)
    texts_of = defaultdict(list)
    for text in column.values:
        verdict = first_verdict(CELL_RULES[tells], StatusCell(text, column), LineType.SALE)
        texts_of[verdict].append(text)
    opening = sql.literal(f"{rejecting.NOT_A_SALE}: {column.name} is ")
    reason = f"""{opening} || '"' || {cell} || '"'"""
    for verdict, texts in texts_of.items():
        test = f"{cell} IN ({', '.join(map(sql.literal, texts))})"
        if tells is Tells.MARK and column.date_share > 0.5:  # there can be more dates than were looked at
            test = f"NOT {says_missing(cell)}"
        if verdict is LineType.PAYOUT_IF_NEGATIVE:
            test += " AND amount < 0"
        yield _Marked(column.name, verdict, test, reason)


def _reason(marks: list[_Marked]) -> str:
    return f"CASE {' '.join(f'WHEN {one.test} THEN {one.reason}' for one in marks)} END"


def _as_returns(connection: sql.Connection, marked: _Marked) -> list[Message]:
    (count,) = sql.one_row(
        connection,
        f"""UPDATE lines SET amount = -abs(amount), quantity = -abs(quantity)
            WHERE {marked.test} AND coalesce(amount, quantity) > 0""",
    )
    text = f"Counted as returns, because {marked.name} calls them refunds: {counted(count, 'line')}."
    return [Message(text)] if count else []


def _set_aside_payouts(connection: sql.Connection, plan: ImportPlan, payouts: list[_Marked]) -> list[Message]:
    connection.execute(
        f"""CREATE TEMP TABLE payouts AS
            SELECT line, amount, {_reason(payouts)} AS reason FROM lines WHERE reason NOTNULL"""
    )
    return _set_aside(connection, plan, "payouts", "payouts or transfers")


def _set_aside_voids(connection: sql.Connection, plan: ImportPlan, voids: list[_Marked]) -> list[Message]:
    """A negative line stays, since it undoes a sale that stays. It goes only with all the sales of its basket."""
    connection.execute(
        f"""CREATE TEMP TABLE voided AS
            WITH marked AS (SELECT line, basket, amount, {_reason(voids)} AS reason,
                                   coalesce(amount, quantity, 0) < 0 AS negative FROM lines),
                 whole AS (SELECT basket, min(reason) AS reason FROM marked WHERE NOT negative AND basket NOTNULL
                           GROUP BY basket HAVING bool_and(reason NOTNULL))
            SELECT line, amount, coalesce(marked.reason, whole.reason) AS reason
            FROM marked LEFT JOIN whole USING (basket)
            WHERE if(negative, whole.reason, marked.reason) NOTNULL"""
    )
    return _set_aside(connection, plan, "voided", "cancelled, failed or refunded", Option("keep_cancelled"))


def _set_aside(connection: sql.Connection, plan: ImportPlan, table: str, what: str, *options: Option) -> list[Message]:
    count, total = sql.one_row(connection, f"SELECT count(*), {sql.exact_sum('amount')} FROM {table}")
    if not count:
        return []
    rejecting.reject(connection, plan, table)
    worth = "" if total is None else f", with a sum of {total:,.2f}"
    return [Message(f"Set aside as {what}: {counted(count, 'line')}{worth}.", options)]
