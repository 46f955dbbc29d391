"""Currencies are never added: a converted amount is used, or one currency is kept."""

from dataclasses import replace

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option, counted
from kmexp.datasets.importing import rejecting
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.vocabulary import SURE, score


def _currency_column(plan: ImportPlan) -> str | None:
    """Of the amount: one that is converted goes with the converted currency, or with none."""
    amount = plan.evidence("amount") or plan.evidence("price")
    if amount is None or "money" in amount.ideas:
        return None
    wanted = {"currency"} | (amount.ideas & {"converted"})
    for column in plan.roleless_samples:
        if column.ideas - {"id", "order", "transaction"} == wanted:
            return column.name
    return None


def _is_converted_amount(column: SampledColumn) -> bool:
    says_converted = bool(column.ideas & {"converted", "money"})
    return says_converted and score(column.name, "amount") >= SURE and column.number_share > 0.5


def in_one_currency(
    connection: sql.Connection, plan: ImportPlan, options: ImportOptions, notes: list[Message]
) -> ImportPlan:
    """If the amounts are in several currencies and a converted column exists, the plan with that as the amount."""
    name = _currency_column(plan)
    if name is None or options.only_currency or options.roles.get("amount"):
        return plan
    if sql.one_row(connection, f"SELECT count(DISTINCT upper({plan.cell_of(name)})) FROM body")[0] < 2:
        return plan
    converted = list(filter(_is_converted_amount, plan.roleless_samples))
    if not converted:
        return plan
    best = max(converted, key=lambda column: score(column.name, "amount"))
    notes.append(Message(f"{name} holds several currencies, so the amount is {best.name}."))
    roles = {role: column for role, column in plan.roles.items() if role not in ("price", "discount")}
    return replace(plan, roles=roles | {"amount": best.name})


def keep_one_currency(connection: sql.Connection, plan: ImportPlan, options: ImportOptions) -> list[Message]:
    name = _currency_column(plan)
    if name is None:
        if options.only_currency:
            raise InputError("The amounts have no column of currencies.", about="only_currency")
        return []
    cell = f"upper(k{plan.roleless_columns.index(name)})"
    query = f"SELECT {cell} FROM lines WHERE {cell} NOTNULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 12"
    currencies = [code for (code,) in connection.execute(query).fetchall()]
    if not options.only_currency:
        # A column that the user chose, under a header that we do not know, is taken to be converted.
        vouched_for = options.roles.get("amount") and score(plan.roles["amount"], "amount") < 6
        if len(currencies) < 2 or vouched_for:
            return []
        raise NeedsChoice(
            f"{name} holds {', '.join(currencies)}, and currencies are never added. "
            "Keep one, or name a converted amount.",
            *(Option("only_currency", code) for code in currencies[:4]),
            Option("amount"),
        )
    opening = f"{rejecting.NOT_A_SALE} in {options.only_currency.upper()}: {name} is "
    reason = f"{sql.literal(opening)} || {cell}"
    (count,) = sql.one_row(
        connection,
        f"CREATE TEMP TABLE foreign_lines AS SELECT line, {reason} AS reason FROM lines WHERE {cell} <> upper(?)",
        options.only_currency,
    )
    rejecting.reject(connection, plan, "foreign_lines")
    return [Message(f"Set aside for being in another currency: {counted(count, 'line')}.")]
