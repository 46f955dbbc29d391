"""Fields that a file writes once, for several lines: on an order's first line, or in a heading above them."""

from kmexp.base import sql
from kmexp.base.messages import Message
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.patterns import is_heading
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.totals_rows import NOTE


def fill_blanks(connection: sql.Connection, plan: ImportPlan) -> list[Message]:
    """Replaces the view `body` if there is anything to fill."""
    customer = plan.evidence("customer")
    if customer and is_heading(customer, plan.evidence("date")):
        cell = plan.cell("customer")
        headings = f"SELECT line, {cell} FROM raw SEMI JOIN (FROM rejected WHERE reason = '{NOTE}') USING (line)"
        _replace_body(connection, [cell], f"ASOF LEFT JOIN ({headings}) AS above ON body.line > above.line")
    owners = [plan.sample[plan.roles[role]] for role in ("basket", "date", "customer") if role in plan.roles]
    filled = _fill_continuations(connection, plan, owners) or _fill_within_baskets(connection, plan)
    if filled:
        return [Message(f"Written on an order's first line, and carried to its others: {', '.join(filled)}.")]
    return []


def _fill_continuations(connection: sql.Connection, plan: ImportPlan, owners: list[SampledColumn]) -> list[str]:
    """Lines with an item, and with no order, date or customer, go on from the line above."""
    item = plan.evidence("item")
    if item is None or not (len(owners) > 1 or "basket" in plan.roles):
        return []
    going_on = [row for row, cell in enumerate(item.cells) if cell and not any(one.cells[row] for one in owners)]
    if not going_on:
        return []
    names = [one.name for one in owners]
    names += [one.name for one in _texts(plan) if not any(one.cells[row] for row in going_on)]
    blank = " AND ".join(f"body.{plan.cell_of(one.name)} ISNULL" for one in owners)
    firsts = f"SELECT * FROM body WHERE NOT ({blank})"
    _replace_body(
        connection, list(map(plan.cell_of, names)), f"ASOF LEFT JOIN ({firsts}) AS above ON body.line >= above.line"
    )
    return names


def _fill_within_baskets(connection: sql.Connection, plan: ImportPlan) -> list[str]:
    basket = plan.evidence("basket")
    if basket is None or not basket.groups:
        return []
    names = []
    for column in filter(None, map(plan.evidence, ("date", "customer"))):
        if any(column.cells[rows[0]] and not all(column.cells[row] for row in rows) for rows in basket.groups):
            names.append(column.name)
    # A status that only a few first lines have may be that line's own, unless the file writes other fields so too.
    once = [column for column in _texts(plan) if column.is_on_first_lines_of(basket)]
    if names or any(_is_on_most_first_lines(column, basket) for column in once):
        names += [column.name for column in once]
    if names:
        cells = [plan.cell_of(name) for name in names]
        key = plan.cell("basket")
        firsts = ", ".join(f"arg_min({cell}, line) AS {cell}" for cell in cells)
        _replace_body(
            connection, cells, f"LEFT JOIN (SELECT {key}, {firsts} FROM body GROUP BY {key}) AS above USING ({key})"
        )
    return names


def _is_on_most_first_lines(column: SampledColumn, basket: SampledColumn) -> bool:
    filled = sum(bool(column.cells[rows[0]]) for rows in basket.groups)
    return filled >= 0.9 * len(basket.groups)


def _texts(plan: ImportPlan) -> list[SampledColumn]:
    """The columns with no role, less the numbers: an order's total must not be added to each of its lines."""
    return [column for column in plan.roleless_samples if column.values and column.number_share < 0.5]


def _replace_body(connection: sql.Connection, cells: list[str], join: str) -> None:
    filled = ", ".join(f"coalesce(body.{cell}, above.{cell}) AS {cell}" for cell in cells)
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE filled AS SELECT body.* REPLACE ({filled}) FROM body {join};
            CREATE OR REPLACE TEMP VIEW body AS FROM filled"""
    )
