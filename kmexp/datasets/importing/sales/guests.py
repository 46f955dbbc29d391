"""Placeholders that stand for every guest. Their lines are kept, with no customer."""

from kmexp.base import sql
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.cell_words import cell_is
from kmexp.datasets.importing.columns import matches
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.plan import ImportPlan

_PLACEHOLDER = r"-?0+|-1|9{3,}"
_FEWEST_BASKETS = 3


def without_guests(connection: sql.Connection, plan: ImportPlan, options: ImportOptions, notes: list[Message]) -> str:
    """SQL for the customer. Words such as Walk-in need no question, and count unless the user asks for no guests."""
    customer = plan.evidence("customer")
    assert customer
    guests = [guest.strip() for guest in options.guest if guest]
    if "" not in options.guest and customer.number_share < 1:
        guests = sorted({*guests, *(value for value in set(customer.values) if cell_is(value, "guest"))})
    if not guests:
        return "customer"
    text = f"Taken for guests, and so for no customer: {', '.join(map(repr, guests))}."
    notes.append(Message(text, () if options.guest else (Option("guest", ""),)))
    return f"if(lower(customer) IN ({', '.join(sql.literal(guest.lower()) for guest in guests)}), NULL, customer)"


def ask_about_placeholders(connection: sql.Connection, plan: ImportPlan, options: ImportOptions) -> None:
    """About the busiest customer, if its id looks like a placeholder, or if it dwarfs all the others."""
    if options.guest or "customer" not in plan.roles:
        return
    busiest = connection.execute(
        f"""SELECT customer, count(*), {matches("customer", _PLACEHOLDER)}, count(*) OVER (), sum(count(*)) OVER ()
            FROM lines WHERE customer NOTNULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2"""
    ).fetchall()
    if len(busiest) < 2:
        return
    (name, lines, is_odd, customers, total), runner_up = busiest[0], busiest[1][1]
    dwarfs = customers >= 10 and lines >= 0.25 * total and lines >= 10 * runner_up
    if not (dwarfs or (is_odd and lines >= 2 * runner_up)):
        return
    query = "SELECT count(DISTINCT coalesce(basket, line::VARCHAR)) FROM lines WHERE customer = ?"
    if sql.one_row(connection, query, name)[0] >= _FEWEST_BASKETS:
        raise NeedsChoice(
            f"The customer {name!r} has {lines:,} of the {total:,} lines. Does it stand for every guest?",
            Option("guest", name),
            Option("guest", ""),
        )
