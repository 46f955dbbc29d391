"""Making amounts fit to be added up: once for each basket, and net of discounts.

In each table, the first rule that fits decides. A verdict is a value of the option that overrules it, or ASK.
"""

from dataclasses import dataclass
from functools import cached_property

from kmexp.base import sql
from kmexp.base.messages import Message, Option, counted
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.rules import Rule, first_verdict

ASK = "ask"
_ENOUGH_BASKETS = 5  # whose lines all show the same sum, for that not to be chance
_ENOUGH_DISCOUNTS = 10  # that are all round, for that not to be chance
_OF_A_LINE = {"line", "item"}


@dataclass(frozen=True)
class Amounts:
    plan: ImportPlan
    column: SampledColumn

    @cached_property
    def baskets(self) -> list[list[float]]:
        """The amounts of each basket of several items. Two lines of one item cost the same anyway."""
        basket = self.plan.evidence("basket")
        item = self.plan.evidence("item")
        groups = basket.groups if basket else []
        mixed = [rows for rows in groups if item is None or len({item.cells[row] for row in rows}) > 1]
        return [amounts for amounts in map(self._amounts_in, mixed) if len(amounts) > 1]

    def _amounts_in(self, rows: list[int]) -> list[float]:
        numbers = (self.column.numbers[row] for row in rows)
        return [number for number in numbers if number is not None]

    @cached_property
    def repeated(self) -> list[float]:
        """The amount of each basket that has the same one on every line."""
        return [own[0] for own in self.baskets if len(set(own)) == 1]

    @property
    def are_flat(self) -> bool:
        """As in a shop where everything has one of a few prices."""
        are_few = 2 * len(set(self.repeated)) < min(len(self.repeated), _ENOUGH_BASKETS + 1)
        has_one_price = self.column.distinct == 1 and len(self.repeated) > 1
        return are_few or has_one_price


AMOUNT_PER: list[Rule[Amounts, str]] = [
    Rule("the header says order", lambda amounts: "order" in amounts.column.ideas, "basket"),
    Rule("the header says line or item", lambda amounts: amounts.column.ideas & _OF_A_LINE, "line"),
    Rule("there is a quantity and a price", lambda amounts: {"quantity", "price"} <= amounts.plan.roles.keys(), "line"),
    Rule(
        "amounts differ within many baskets", lambda amounts: len(amounts.repeated) < 0.7 * len(amounts.baskets), "line"
    ),
    Rule("prices are flat", lambda amounts: amounts.are_flat, "line"),
    Rule("many baskets repeat their amount", lambda amounts: len(amounts.repeated) >= _ENOUGH_BASKETS, "basket"),
    Rule("a few baskets repeat their amount", lambda amounts: len(amounts.repeated) > 1, ASK),
    Rule("one basket repeats its total", lambda amounts: amounts.repeated and "total" in amounts.column.ideas, ASK),
]


def count_basket_totals_once(connection: sql.Connection, plan: ImportPlan, options: ImportOptions) -> list[Message]:
    """Basket by basket: one whose lines differ is added up as it stands."""
    name = plan.roles["amount"]
    per = options.amount_per or first_verdict(AMOUNT_PER, Amounts(plan, plan.sample[name]), "line")
    if per == ASK:
        raise NeedsChoice(
            f"{name} is the same on every line of a basket. Is it each line's amount, or the basket's total?",
            Option("amount_per", "line"),
            Option("amount_per", "basket"),
        )
    if per == "line":
        return []
    connection.execute(
        """CREATE TEMP TABLE repeated AS SELECT basket, count(amount) AS copies FROM lines WHERE basket NOTNULL
           GROUP BY basket HAVING copies > 1 AND min(amount) = max(amount);
           UPDATE lines SET amount = amount / copies FROM repeated WHERE lines.basket = repeated.basket"""
    )
    (count,) = sql.one_row(connection, "SELECT count(*) FROM repeated")
    text = f"{name} repeats on every line of {counted(count, 'basket')}, where it counts once."
    return [Message(text, (Option("amount_per", "line"),))] if count else []


@dataclass(frozen=True)
class Discounts:
    plan: ImportPlan
    column: SampledColumn
    lowest: float
    highest: float
    exceed_amounts: bool  # whether any is larger than its line's amount

    @property
    def must_come_off(self) -> bool:
        """An amount that the file gives is already net of them."""
        return "price" in self.plan.roles and "amount" not in self.plan.roles

    @property
    def are_round(self) -> bool:
        given = [number for number in self.column.present_numbers if number]
        return len(given) >= _ENOUGH_DISCOUNTS and all(number % 5 == 0 and 0 < number <= 100 for number in given)

    @property
    def are_too_large_for_money(self) -> bool:
        return self.must_come_off and self.exceed_amounts and self.highest <= 100 and not self.are_of_orders

    @property
    def are_of_orders(self) -> bool:
        return first_verdict(DISCOUNT_PER, self, "line") == "basket"

    @property
    def share_with_one_per_basket(self) -> float:
        basket = self.plan.evidence("basket")
        return basket.share_with_one(self.column.cells) if basket and basket.groups else 0.0

    @property
    def repeat_in_many_baskets(self) -> bool:
        basket = self.plan.evidence("basket")
        given = {self.column.numbers[rows[0]] for rows in (basket.groups if basket else [])} - {None, 0}
        return len(given) >= _ENOUGH_BASKETS and self.share_with_one_per_basket == 1

    def show_any_of(self, signs: str) -> bool:
        return any(sign in value for value in self.column.values for sign in signs)


DISCOUNT_AS: list[Rule[Discounts, str]] = [
    Rule("the header says percent or rate", lambda discounts: discounts.column.ideas & {"percent", "rate"}, "percent"),
    Rule("a value has a percent sign", lambda discounts: discounts.show_any_of("%"), "percent"),
    Rule("the header says amount", lambda discounts: "amount" in discounts.column.ideas, "money"),
    Rule(
        "a value has a currency sign",
        lambda discounts: discounts.show_any_of("$€£¥" + discounts.column.stray_marks),
        "money",
    ),
    Rule("all are from 0 to 1", lambda discounts: discounts.lowest >= 0 and discounts.highest <= 1, "percent"),
    Rule("as money, one would exceed its line", lambda discounts: discounts.are_too_large_for_money, "percent"),
    Rule("all are multiples of five", lambda discounts: discounts.must_come_off and discounts.are_round, ASK),
]
DISCOUNT_PER: list[Rule[Discounts, str]] = [
    Rule("the discount's header says line or item", lambda discounts: discounts.column.ideas & _OF_A_LINE, "line"),
    Rule("discounts differ within many baskets", lambda discounts: discounts.share_with_one_per_basket < 0.8, "line"),
    Rule("the discount's header says order", lambda discounts: "order" in discounts.column.ideas, "basket"),
    Rule(
        "only the price's header says line",
        lambda discounts: "line" in discounts.plan.sample[discounts.plan.roles["price"]].ideas,
        "basket",
    ),
    Rule("many baskets repeat their discount", lambda discounts: discounts.repeat_in_many_baskets, "basket"),
]


def apply_discounts(connection: sql.Connection, plan: ImportPlan, options: ImportOptions, notes: list[Message]) -> bool:
    """Takes them off the amounts that we worked out. Returns whether they are rates."""
    column = plan.sample[plan.roles["discount"]]
    facts = "SELECT min(discount), max(abs(discount)), bool_or(abs(discount) > abs(amount) + 0.005) FROM lines"
    discounts = Discounts(plan, column, *sql.one_row(connection, facts))
    if not discounts.highest:
        return False
    verdict = options.discount_as or first_verdict(DISCOUNT_AS, discounts, "money")
    if verdict == ASK:
        raise NeedsChoice(
            f"{column.name} could be money or a percentage, which give different totals. Choose one.",
            Option("discount_as", "money"),
            Option("discount_as", "percent"),
        )
    is_rate = verdict == "percent"
    if is_rate:
        notes.append(Message("Discounts are taken as rates, not as money.", (Option("discount_as", "money"),)))
        in_percent = discounts.highest > 1 or (options.discount_as == "percent" and not column.has_fractions)
        connection.execute(f"UPDATE lines SET discount = abs(discount) / {100 if in_percent else 1}")
    elif discounts.must_come_off and discounts.are_of_orders:
        connection.execute(
            """UPDATE lines SET discount = whole * amount / gross
               FROM (SELECT basket, max(abs(discount)) AS whole, sum(amount) AS gross FROM lines GROUP BY basket) AS own
               WHERE lines.basket = own.basket AND gross > 0 AND whole > 0"""
        )
    if discounts.must_come_off:
        net = "amount * (1 - discount)" if is_rate else "amount - sign(amount) * abs(discount)"
        connection.execute(f"UPDATE lines SET amount = {net} WHERE discount <> 0")
        notes.append(Message(f"The discount in {column.name} is taken off."))
    return is_rate
