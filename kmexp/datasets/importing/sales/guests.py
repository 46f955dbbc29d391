"""Placeholders that stand for every guest. Their lines are kept, with no customer."""

from dataclasses import dataclass

from kmexp.base import sql
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.cell_words import cell_is
from kmexp.datasets.importing.columns import is_one_of, matches
from kmexp.datasets.importing.evidence import distinct_values
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.plan import ImportPlan

_PLACEHOLDER = r"-?0+|-1|9{3,}"
_FEWEST_BASKETS = 3


def without_guests(connection: sql.Connection, plan: ImportPlan, options: ImportOptions, notes: list[Message]) -> str:
    """SQL for the customer, which is NULL for those that the user calls guests, and for words such as Walk-in."""
    named = [guest.strip() for guest in options.guest if guest]
    words = _guests_by_their_words(connection, plan, options)
    worded = [guest for guest in words if guest.lower() not in _lowered(options.guest)]
    guests = sorted({*named, *worded})
    if not guests:
        return "customer"
    text = f"Taken for guests, and so for no customer: {', '.join(map(repr, guests))}."
    notes.append(Message(text, tuple(Option("not_guest", guest) for guest in worded)))
    return f"if({is_one_of('customer', _lowered(tuple(guests)))}, NULL, customer)"


def _guests_by_their_words(connection: sql.Connection, plan: ImportPlan, options: ImportOptions) -> list[str]:
    customer = plan.evidence("customer")
    if customer is None or customer.number_share == 1 or "" in options.guest:
        return []
    # In a file that is sorted by customer, the sample can miss even the busiest one.
    busiest = distinct_values(connection, customer.name, plan.cell("customer"), "body")
    values = {*customer.values, *busiest.values}
    real = _lowered(options.not_guest)
    return sorted(value for value in values if cell_is(value, "guest") and value.lower() not in real)


def _lowered(customers: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(customer.strip().lower() for customer in customers)


@dataclass(frozen=True)
class _BusyCustomer:
    name: str
    lines: int
    looks_like_placeholder: bool


def ask_about_placeholders(connection: sql.Connection, plan: ImportPlan, options: ImportOptions) -> None:
    """About the busiest customer, if its id looks like a placeholder, or if it dwarfs all the others."""
    if options.guest or "customer" not in plan.roles:
        return
    is_real = is_one_of("customer", _lowered(options.not_guest)) if options.not_guest else "false"
    rows = connection.execute(
        f"""SELECT customer, count(*), {matches("customer", _PLACEHOLDER)}
            FROM lines WHERE customer NOTNULL AND NOT {is_real} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2"""
    ).fetchall()
    if len(rows) < 2:
        return
    busiest, runner_up = (_BusyCustomer(*row) for row in rows)
    if busiest.lines < 2 * runner_up.lines:
        return
    customers, total = sql.one_row(connection, "SELECT count(DISTINCT customer), count(customer) FROM lines")
    dwarfs = customers >= 10 and busiest.lines >= 0.25 * total and busiest.lines >= 10 * runner_up.lines
    if (dwarfs or busiest.looks_like_placeholder) and _count_baskets(connection, busiest.name) >= _FEWEST_BASKETS:
        raise NeedsChoice(
            f"The customer {busiest.name!r} has {busiest.lines:,} of the {total:,} lines. "
            "Does it stand for every guest?",
            Option("guest", busiest.name),
            Option("not_guest", busiest.name),
        )


def _count_baskets(connection: sql.Connection, customer: str) -> int:
    query = "SELECT count(DISTINCT coalesce(basket, line::VARCHAR)) FROM lines WHERE customer = ?"
    return int(sql.one_row(connection, query, customer)[0])
