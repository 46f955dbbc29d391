"""Making amounts fit to be added up: once for each basket, net of discounts, and in one currency."""

from dataclasses import replace

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option, counted
from kmexp.datasets.importing import money, rejecting
from kmexp.datasets.importing.evidence import Column
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.plan import Plan
from kmexp.datasets.importing.vocabulary import SURE, score

_ENOUGH_BASKETS = 5  # whose lines all show the same sum, for that not to be chance


def count_basket_totals_once(connection: sql.Connection, plan: Plan, options: ImportOptions) -> list[Message]:
    """Basket by basket: one whose lines differ is added up as it stands."""
    if options.amount_per == "line" or not (options.amount_per or _repeats_basket_totals(plan)):
        return []
    connection.execute(
        """CREATE TEMP TABLE repeated AS SELECT basket, count(amount) AS copies FROM lines WHERE basket NOTNULL
           GROUP BY basket HAVING copies > 1 AND min(amount) = max(amount);
           UPDATE lines SET amount = amount / copies FROM repeated WHERE lines.basket = repeated.basket"""
    )
    (count,) = sql.one_row(connection, "SELECT count(*) FROM repeated")
    text = f"{plan.roles['amount']} repeats on every line of {counted(count, 'basket')}, where it counts once."
    return [Message(text, (Option("amount_per", "line"),))] if count else []


def _repeats_basket_totals(plan: Plan) -> bool:
    amount, basket, item = map(plan.evidence, ("amount", "basket", "item"))
    assert amount
    if "order" in amount.ideas:
        return True
    if basket is None or amount.ideas & {"line", "item"} or {"quantity", "price"} <= plan.roles.keys():
        return False
    # Two lines of one item cost the same anyway.
    mixed = [rows for rows in basket.groups if item is None or len({item.cells[row] for row in rows}) > 1]
    sums = [[amount.numbers[row] for row in rows if amount.numbers[row] is not None] for rows in mixed]
    sums = [own for own in sums if len(own) > 1]
    alike = [own[0] for own in sums if len(set(own)) == 1]
    has_flat_prices = 2 * len(set(alike)) < min(len(alike), _ENOUGH_BASKETS + 1) or amount.distinct == 1 < len(alike)
    if len(alike) < 0.7 * len(sums) or len(alike) < (1 if "total" in amount.ideas else 2) or has_flat_prices:
        return False
    if len(alike) < _ENOUGH_BASKETS:
        raise NeedsChoice(
            f"{amount.name} is the same on every line of a basket. Is it each line's amount, or the basket's total?",
            Option("amount_per", "line"),
            Option("amount_per", "basket"),
        )
    return True


def apply_discounts(connection: sql.Connection, plan: Plan, options: ImportOptions, notes: list[Message]) -> bool:
    """Takes them off the amounts that we worked out. Returns whether they are rates."""
    column = plan.evidence("discount")
    assert column
    lowest, highest, too_large = sql.one_row(
        connection, "SELECT min(discount), max(abs(discount)), bool_or(abs(discount) > abs(amount) + 0.005) FROM lines"
    )
    if not highest:
        return False
    worked_out = "price" in plan.roles and "amount" not in plan.roles
    is_rate = _is_rate(plan, column, options, lowest >= 0 and highest <= 1, worked_out and too_large and highest <= 100)
    if is_rate:
        notes.append(Message("Discounts are taken as rates, not as money.", (Option("discount_as", "money"),)))
        in_percent = highest > 1 or (options.discount_as == "percent" and not column.has_fractions)
        connection.execute(f"UPDATE lines SET discount = abs(discount) / {100 if in_percent else 1}")
    elif worked_out and _is_of_whole_orders(plan, column):
        connection.execute(
            """UPDATE lines SET discount = whole * amount / gross
               FROM (SELECT basket, max(abs(discount)) AS whole, sum(amount) AS gross FROM lines GROUP BY basket) AS own
               WHERE lines.basket = own.basket AND gross > 0 AND whole > 0"""
        )
    if worked_out:
        net = "amount * (1 - discount)" if is_rate else "amount - sign(amount) * abs(discount)"
        connection.execute(f"UPDATE lines SET amount = {net} WHERE discount <> 0")
        notes.append(Message(f"The discount in {column.name} is taken off."))
    return is_rate


def _is_rate(plan: Plan, column: Column, options: ImportOptions, fractions: bool, exceeds_amounts: bool) -> bool:
    if options.discount_as:
        return options.discount_as == "percent"
    if column.ideas & {"percent", "rate"} or any(value.endswith("%") for value in column.values):
        return True
    if "amount" in column.ideas or any(sign in "".join(column.values[:50]) for sign in "$€£¥"):
        return False
    if fractions or (exceeds_amounts and not _is_of_whole_orders(plan, column)):
        return True
    given = [number for number in column.present_numbers if number]
    round_numbers = len(given) >= 10 and all(number % 5 == 0 and 0 < number <= 100 for number in given)
    if round_numbers and "price" in plan.roles and "amount" not in plan.roles:
        raise NeedsChoice(
            f"{column.name} could be money or a percentage, which give different totals. Choose one.",
            Option("discount_as", "money"),
            Option("discount_as", "percent"),
        )
    return False


def _is_of_whole_orders(plan: Plan, discount: Column) -> bool:
    basket, price = plan.evidence("basket"), plan.evidence("price")
    if basket is None or discount.ideas & {"line", "item"}:
        return False
    named_so = "order" in discount.ideas or (price is not None and "line" in price.ideas)
    given = [rows for rows in basket.groups if any(discount.numbers[row] for row in rows)]
    repeated = (
        len({discount.cells[rows[0]] for rows in given}) >= _ENOUGH_BASKETS
        and basket.share_with_one(discount.cells) == 1
    )
    return (named_so and money.belongs_to_basket(discount, basket)) or repeated


def _currency_column(plan: Plan) -> str | None:
    """Of the amount: one that is converted goes with the converted currency, or with none."""
    amount = plan.evidence("amount") or plan.evidence("price")
    if amount is None or "money" in amount.ideas:
        return None
    wanted = {"currency"} | (amount.ideas & {"converted"})
    named = (
        name for name in plan.roleless_columns if plan.sample[name].ideas - {"id", "order", "transaction"} == wanted
    )
    return next(named, None)


def in_one_currency(connection: sql.Connection, plan: Plan, options: ImportOptions, notes: list[Message]) -> Plan:
    """If the amounts are in several currencies and a converted column exists, the plan with that as the amount."""
    name = _currency_column(plan)
    if name is None or options.only_currency or options.roles.get("amount"):
        return plan
    if sql.one_row(connection, f"SELECT count(DISTINCT upper({plan.cell_of(name)})) FROM body")[0] < 2:
        return plan
    converted = [
        column
        for column in map(plan.sample.__getitem__, plan.roleless_columns)
        if column.ideas & {"converted", "money"} and score(column.name, "amount") >= SURE and column.number_share > 0.5
    ]
    if not converted:
        return plan
    best = max(converted, key=lambda column: score(column.name, "amount"))
    notes.append(Message(f"{name} holds several currencies, so the amount is {best.name}."))
    roles = {role: column for role, column in plan.roles.items() if role not in ("price", "discount")}
    return replace(plan, roles=roles | {"amount": best.name})


def keep_one_currency(connection: sql.Connection, plan: Plan, options: ImportOptions) -> list[Message]:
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
    reason = f"{sql.literal(f'{rejecting.NOT_A_SALE} in {options.only_currency.upper()}: {name} is ')} || {cell}"
    (count,) = sql.one_row(
        connection,
        f"CREATE TEMP TABLE foreign_lines AS SELECT line, {reason} AS reason FROM lines WHERE {cell} <> upper(?)",
        options.only_currency,
    )
    rejecting.reject(connection, plan, "foreign_lines")
    return [Message(f"Set aside for being in another currency: {counted(count, 'line')}.")]
