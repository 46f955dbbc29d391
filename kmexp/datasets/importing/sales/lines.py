"""Writing sales: lines with roles, or one basket per line."""

from dataclasses import replace

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option
from kmexp.datasets import limits
from kmexp.datasets.catalogue import About
from kmexp.datasets.importing import numbers, rejecting
from kmexp.datasets.importing.columns import Conversion, matches
from kmexp.datasets.importing.dates import convert_dates, without_placeholders
from kmexp.datasets.importing.ids import convert_id
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.sales import amounts, currencies, filling, guests, refunds, statuses
from kmexp.datasets.importing.sources.delimited import BROKEN_QUOTES
from kmexp.datasets.importing.vocabulary import ID_ROLES, NUMBER_ROLES, ROLES, meaning
from kmexp.datasets.importing.writing import select, write_lines

_TYPES = dict.fromkeys(ID_ROLES, "VARCHAR") | {"date": "TIMESTAMP"} | dict.fromkeys(NUMBER_ROLES, "DOUBLE")
_EMPTY = {role: f"NULL::{_TYPES[role]}" for role in ROLES}
_OF_A_SALES_TIME = {"time", "order", "transaction", "purchase", "sales"}
_CLOCK_ALONE = r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?"


def write_transactions(connection: sql.Connection, plan: ImportPlan, options: ImportOptions) -> About:
    if not plan.roles.keys() - {"description"}:
        raise InputError(
            f"None of the columns has a role: {', '.join(plan.columns[:50])}. Name the roles, or read it as a table.",
            *map(Option, ("customer", "basket", "date", "amount")),
            Option("layout", "table"),
        )
    rejecting.screen_rows(connection, plan)
    notes = filling.fill_blanks(connection, plan)
    plan = currencies.in_one_currency(connection, plan, options, notes)
    refund = None if options.keep_cancelled else refunds.find(connection, plan)
    numeric = {role: plan.roles[role] for role in NUMBER_ROLES if role in plan.roles}
    if refund:
        numeric["refund"] = refund
    surveys = numbers.survey(connection, plan, list(numeric.values()))
    converted, formats = numbers.convert(surveys, options.decimal, plan.separator)
    conversions = dict(zip(numeric, converted, strict=True))
    for role in ID_ROLES:
        if role in plan.roles:
            conversions[role] = convert_id(connection, plan, plan.roles[role], notes)
    source = "body"
    if "date" in plan.roles:
        moment = _date_with_time(plan)
        dates, formats["date format"] = convert_dates(connection, moment, plan.roles["date"], options.date_format)
        conversions["date"] = without_placeholders(connection, dates, notes)
        source = f"body LEFT JOIN dates ON dates.text = {moment}"
    values = _EMPTY | {role: role for role in conversions if role in ROLES}
    if "price" in conversions:
        _add_amount_from_price(conversions, values, notes)
    if "customer" in conversions:
        values["customer"] = guests.without_guests(connection, plan, options, notes)
    values["basket"] = _basket(plan, values, notes)
    write_lines(connection, plan, source, conversions, values, plan.roleless_columns)
    is_rate = _keep_what_was_spent(connection, plan, options, conversions.get("refund"), notes)
    guests.ask_about_placeholders(connection, plan, options)
    return About(
        layout="transactions",
        totals={},
        roles=plan.roles,
        kept_columns=plan.roleless_columns,
        formats=formats,
        notes=notes,
        discount_is_rate=is_rate,
    )


def _keep_what_was_spent(
    connection: sql.Connection,
    plan: ImportPlan,
    options: ImportOptions,
    refund: Conversion | None,
    notes: list[Message],
) -> bool:
    """Returns whether the discounts are rates."""
    if "amount" in plan.roles:
        rejecting.reject_summing_lines(connection, plan)
        notes += amounts.count_basket_totals_once(connection, plan, options)
    is_rate = "discount" in plan.roles and amounts.apply_discounts(connection, plan, options, notes)
    if refund:
        refunds.record(connection, plan, refund.value)
    notes += statuses.keep_only_sales(connection, plan, options)
    notes += currencies.keep_one_currency(connection, plan, options)
    if refund:
        notes += refunds.take_off(connection, plan, refund.name)
    return is_rate


def _add_amount_from_price(conversions: dict[str, Conversion], values: dict[str, str], notes: list[Message]) -> None:
    product = "price * quantity" if "quantity" in conversions else "price"
    if "amount" not in conversions:
        text = "Amount is quantity × price." if "quantity" in conversions else "Amount is the price of each line."
        notes.append(Message(text))
    else:  # then a price matters only where there is no amount
        conversions["price"] = replace(conversions["price"], needed="amount ISNULL")
    values["amount"] = f"coalesce({values['amount']}, {product})"
    too_large = f"abs({values['amount']}) >= {limits.LARGEST_NUMBER}"
    conversions["price"] = replace(conversions["price"], too_large=too_large)


def _basket(plan: ImportPlan, values: dict[str, str], notes: list[Message]) -> str:
    basket, date = plan.evidence("basket"), plan.evidence("date")
    number = values["basket"]
    # A till that starts counting again each day gives most of its numbers to several baskets.
    if basket and date and len(basket.groups) > 2 and basket.share_with_one(date.days) < 0.5:
        notes.append(Message(f"The numbers in {basket.name} are used again on other days, so each day's count apart."))
        number = "basket || coalesce(' ' || date::DATE, '')"
    if "customer" not in plan.roles or date is None:
        return number
    if basket is None:
        notes.append(Message("A basket is everything that one customer bought on one day."))
    return f"coalesce({number}, {values['customer']} || ' ' || date::DATE)"


def _date_with_time(plan: ImportPlan) -> str:
    """The date's cell, with the time of day added if that has a column of its own."""
    date = plan.cell("date")
    for column in plan.roleless_columns:
        said = meaning(column)
        if "time" in said.ideas and said.ideas <= _OF_A_SALES_TIME and not said.unknown:
            clock = plan.cell_of(column)
            apart = f"{matches(date, '[^:]*[0-9][^:]*')} AND {matches(clock, _CLOCK_ALONE)}"
            return f"(if({apart}, {date} || ' ' || {clock}, {date}))"
    return date


def write_baskets(connection: sql.Connection, plan: ImportPlan, options: ImportOptions) -> About:
    broken = f"starts_with(c0, {sql.literal(BROKEN_QUOTES)})"
    connection.execute(
        f"""CREATE TABLE rejected AS
            SELECT line, {sql.literal(rejecting.BAD_QUOTES)} AS reason, c0[2:] AS text FROM raw WHERE {broken};
            CREATE TABLE lines AS SELECT line, {select(_EMPTY | {"basket": "line::VARCHAR", "item": "c0"})}
            FROM raw WHERE NOT {broken}"""
    )
    return About(layout="baskets", totals={})
