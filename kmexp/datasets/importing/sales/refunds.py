"""Refunds in a column of their own come off the amounts, once. In each table, the first rule that fits decides."""

import re
from dataclasses import dataclass

from kmexp.base import sql
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.cell_words import cell_means
from kmexp.datasets.importing.columns import CURRENCY_CODES
from kmexp.datasets.importing.evidence import SampledColumn, distinct_values
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.rules import Rule, first_verdict

_HALF_CENT = 0.005
_UNIT = re.compile(rf"(?i)\(.*?\)|\[.*?\]|（.*?）|[ _]({CURRENCY_CODES})$")


def _header_means(column: SampledColumn, kind: str) -> bool:
    return cell_means(_UNIT.sub("", column.name), kind)


def _names_refunds(column: SampledColumn) -> bool:
    return any(_header_means(column, kind) for kind in ("refunded_sum", "returns"))


def _could_count_items(column: SampledColumn) -> bool:
    return _header_means(column, "returns") and not _has_cents(column)


HOLDS_REFUNDS: list[Rule[SampledColumn, bool]] = [
    Rule("its header names no refund", lambda column: not _names_refunds(column), False),
    Rule("it holds no numbers", lambda column: column.number_share <= 0.5 or column.date_share > 0.5, False),
    Rule("its header names money", lambda column: column.ideas & {"amount", "total", "money"}, True),
    Rule("it holds only 0 and 1", lambda column: set(column.present_numbers) <= {0, 1}, False),
    Rule("it could count returned items", _could_count_items, False),
]


def holds_refunds(column: SampledColumn) -> bool:
    return first_verdict(HOLDS_REFUNDS, column, True)


def _has_cents(column: SampledColumn) -> bool:
    return column.has_fractions or any(re.search(r"[.,]\d\d", value) for value in column.values)


@dataclass(frozen=True)
class Refunds:
    """The sample of a column of refunds, beside that of the amounts."""

    plan: ImportPlan
    column: SampledColumn
    amount: SampledColumn

    def explain_a_difference(self, sign: int) -> bool:
        """Whether another column is the amount plus the refund (sign 1), or the amount less the refund (sign -1)."""
        rows = [row for row, refund in enumerate(self.column.numbers) if refund]
        others = [one.numbers for one in self.plan.sample.values() if one not in (self.amount, self.column)]
        quantity, price = map(self.plan.evidence, ("quantity", "price"))
        if quantity and price:
            pairs = zip(quantity.numbers, price.numbers, strict=True)
            others.append([(count or 0) * (each or 0) for count, each in pairs])
        return any(2 * sum(self._differs_by(numbers, row, sign) for row in rows) > len(rows) for numbers in others)

    def _differs_by(self, numbers: list[float | None], row: int, sign: int) -> bool:
        other = numbers[row]
        amount = self.amount.numbers[row]
        refund = self.column.numbers[row]
        if other is None or amount is None or refund is None:
            return False
        discount = self.plan.evidence("discount")
        discounts = {0, abs(discount.numbers[row] or 0)} if discount else {0}
        return any(abs(sign * (other - amount) - abs(refund) - off) < _HALF_CENT for off in discounts)


ARE_ALREADY_OFF: list[Rule[Refunds, bool]] = [
    Rule("another column is the amount less the refund", lambda refunds: refunds.explain_a_difference(-1), False),
    Rule("another column is the amount plus the refund", lambda refunds: refunds.explain_a_difference(1), True),
    Rule("the amount is net sales", lambda refunds: {"net", "sales"} <= refunds.amount.ideas, True),
]


@dataclass(frozen=True)
class RefundPattern:
    """How refunds lie over the orders that have one and have several lines."""

    column: SampledColumn
    repeating: int  # orders with the same refund on every line
    varying: int
    whole_lines: int  # of the repeating orders, those in which each line's refund is its amount


ARE_OF_LINES: list[Rule[RefundPattern, bool]] = [
    Rule("the refund's header says line or item", lambda orders: orders.column.ideas & {"line", "item"}, True),
    Rule("they differ within most orders", lambda orders: orders.varying > orders.repeating, True),
    Rule("each is its line's whole amount", lambda orders: 0 < orders.repeating == orders.whole_lines, True),
]


def find(connection: sql.Connection, plan: ImportPlan) -> str | None:
    """The column of refunds that have yet to come off. A converted amount goes with converted refunds."""
    amount = plan.evidence("amount") or plan.evidence("price")
    if amount is None:
        return None
    named = [column for column in plan.roleless_samples if _names_refunds(column)]
    named.sort(key=lambda column: len((column.ideas ^ amount.ideas) & {"converted", "money", "line"}))
    for column in named:
        if holds_refunds(distinct_values(connection, column.name, plan.cell_of(column.name), "body")):
            are_off = "amount" in plan.roles and first_verdict(ARE_ALREADY_OFF, Refunds(plan, column, amount), False)
            return None if are_off else column.name
    return None


def record(connection: sql.Connection, plan: ImportPlan, value: str) -> None:
    """Builds `refunds`, of every line of each refunded order, before any is set aside or turned into a return."""
    order = "coalesce('#' || basket, line::VARCHAR)" if "basket" in plan.roles else "line"
    connection.execute(
        f"""CREATE TEMP TABLE refunds AS
            WITH every AS (SELECT line, {order} AS sale, amount AS before, coalesce(abs({value}), 0) AS refund
                           FROM lines JOIN body USING (line))
            FROM every WHERE sale IN (SELECT sale FROM every WHERE refund > 0)"""
    )


def take_off(connection: sql.Connection, plan: ImportPlan, name: str) -> list[Message]:
    """Never more than is left of the order, and nothing where its void or negative lines already make up the refund."""
    are_of_lines = first_verdict(ARE_OF_LINES, _pattern(connection, plan.sample[name]), False)
    refunded = "sum(refund)" if are_of_lines else "if(min(refund) = max(refund), max(refund), sum(refund))"
    kept = "sum(refund) FILTER (is_sale)"
    connection.execute(
        f"""CREATE TEMP TABLE taken AS
            WITH now AS (SELECT refunds.*, amount, lines.line NOTNULL AND coalesce(amount, 0) >= 0 AS is_sale
                         FROM refunds LEFT JOIN lines USING (line)),
                 orders AS (SELECT sale, {refunded} AS refunded, least({refunded}, {kept}) AS due,
                                   coalesce(sum(amount), 0) AS remaining, sum(amount) FILTER (is_sale) AS sold,
                                   sum(greatest(before, 0)) AS bought, count(*) FILTER (is_sale) AS sales,
                                   {are_of_lines} AND bool_and(refund <= amount) FILTER (is_sale) AS lines_bear_them
                            FROM now GROUP BY sale HAVING {kept} > 0)
            SELECT line, CASE WHEN bought = 0 THEN due / sales
                              WHEN lines_bear_them THEN refund
                              WHEN remaining > 0 THEN least(due, remaining) * amount / sold END AS refund
            FROM now JOIN orders USING (sale) WHERE is_sale AND abs(bought - remaining - refunded) > {_HALF_CENT};
            UPDATE lines SET amount = coalesce(amount, 0) - refund FROM taken
            WHERE lines.line = taken.line AND refund > 0"""
    )
    (total,) = sql.one_row(connection, f"SELECT {sql.exact_sum('refund')} FROM taken")
    if not total:
        return []
    return [Message(f"The refunds in {name} are taken off, with a sum of {total:,.2f}.", (Option("keep_cancelled"),))]


def _pattern(connection: sql.Connection, column: SampledColumn) -> RefundPattern:
    counts = sql.one_row(
        connection,
        """SELECT count(*) FILTER (repeats), count(*) FILTER (NOT repeats), count(*) FILTER (repeats AND is_whole)
           FROM (SELECT min(refund) = max(refund) AS repeats, bool_and(refund = before) AS is_whole
                 FROM refunds GROUP BY sale HAVING count(*) > 1)""",
    )
    return RefundPattern(column, *counts)
