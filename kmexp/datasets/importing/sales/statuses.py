"""Only sales count: what a row's status or type says about it."""

from collections.abc import Iterator

from kmexp.base import sql
from kmexp.base.messages import Message, Option, counted
from kmexp.datasets.importing import rejecting
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import Plan
from kmexp.datasets.importing.vocabulary import cell_says

_OF_SOMETHING_ELSE = {"customer", "person", "account", "other", "category"}  # a customer's status, or a refund's
_MOST_STATUSES = 200


def keep_only_sales(connection: sql.Connection, plan: Plan, options: ImportOptions) -> list[Message]:
    notes, voids = [], []
    for name, cell, values in _status_columns(connection, plan):
        column = plan.sample[name]
        if "cancelled" in column.ideas and not column.ideas & {"status", "type"}:
            void = values if column.date_share > 0.5 else [value for value in values if cell_says(value, "yes")]
            test = f"{cell} NOTNULL" if column.date_share > 0.5 else _one_of(cell, void)
        else:
            void = [value for value in values if cell_says(value, "void")]
            refunds = [value for value in values if cell_says(value, "refund") and value not in void]
            if "payment" in column.ideas and "type" in column.ideas:  # where Credit is a way to pay
                refunds = [value for value in refunds if "credit" not in value.lower()]
            if "type" in column.ideas:  # there, Refunded is what the row is, and not what became of a sale
                refunds += [value for value in void if value.lower() in ("refunded", "returned")]
                void = [value for value in void if value not in refunds]
            notes += _as_returns(connection, name, _one_of(cell, refunds))
            test = _one_of(cell, void)
        if test != "false":
            voids.append((test, f"{sql.literal(f'{rejecting.NOT_A_SALE}: {name} is ')} || '\"' || {cell} || '\"'"))
    return notes if options.keep_cancelled or not voids else notes + _set_aside(connection, plan, voids)


def _status_columns(connection: sql.Connection, plan: Plan) -> Iterator[tuple[str, str, list[str]]]:
    for place, name in enumerate(plan.roleless_columns):
        ideas = plan.sample[name].ideas
        is_mark = "cancelled" in ideas and ideas <= {"cancelled", "flag", "order", "date", "time", "transaction"}
        if (is_mark or ideas & {"status", "type"}) and not ideas & _OF_SOMETHING_ELSE:
            query = f"SELECT DISTINCT k{place} FROM lines WHERE k{place} NOTNULL LIMIT {_MOST_STATUSES}"
            yield name, f"k{place}", [value for (value,) in connection.execute(query).fetchall()]


def _one_of(cell: str, values: list[str]) -> str:
    return f"{cell} IN ({', '.join(map(sql.literal, values))})" if values else "false"


def _as_returns(connection: sql.Connection, name: str, test: str) -> list[Message]:
    (count,) = sql.one_row(
        connection,
        f"""UPDATE lines SET amount = -abs(amount), quantity = -abs(quantity)
            WHERE {test} AND coalesce(amount, quantity) > 0""",
    )
    return (
        [Message(f"Counted as returns, because {name} calls them refunds: {counted(count, 'line')}.")] if count else []
    )


def _set_aside(connection: sql.Connection, plan: Plan, voids: list[tuple[str, str]]) -> list[Message]:
    """A negative line stays, since it undoes a sale that stays. It goes only with all the sales of its basket."""
    reason = f"CASE {' '.join(f'WHEN {test} THEN {text}' for test, text in voids)} END"
    connection.execute(
        f"""CREATE TEMP TABLE voided AS
            WITH marked AS (SELECT line, basket, amount, {reason} AS reason,
                                   coalesce(amount, quantity, 0) < 0 AS negative FROM lines),
                 whole AS (SELECT basket, min(reason) AS reason FROM marked WHERE NOT negative AND basket NOTNULL
                           GROUP BY basket HAVING bool_and(reason NOTNULL))
            SELECT line, amount, coalesce(marked.reason, whole.reason) AS reason
            FROM marked LEFT JOIN whole USING (basket)
            WHERE if(negative, whole.reason, marked.reason) NOTNULL"""
    )
    count, total = sql.one_row(connection, f"SELECT count(*), {sql.exact_sum('amount')} FROM voided")
    if not count:
        return []
    rejecting.reject(connection, plan, "voided")
    worth = "" if total is None else f", with a sum of {total:,.2f}"
    text = f"Set aside as cancelled, failed or refunded: {counted(count, 'line')}{worth}."
    return [Message(text, (Option("keep_cancelled"),))]
