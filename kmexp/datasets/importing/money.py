"""Choosing the quantity, the price and the amount. A score is the header's, plus these rules' weights."""

from dataclasses import dataclass

from kmexp.base.messages import Option
from kmexp.datasets.importing import arithmetic
from kmexp.datasets.importing.arithmetic import Deduction, Pricing, Product, typical
from kmexp.datasets.importing.assignment import RULED_OUT, Candidate, RoleAssignment
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.datasets.importing.rules import Rule, first_verdict, total_weight
from kmexp.datasets.importing.vocabulary import SURE, header_says, score

_MOST_COLUMNS = 60  # in a wider file, only columns with known headers are tried in sums
_MOST_TRIED = 14
_FACTORS = ("quantity", "price", "amount")
_NOT_OF_THE_SALE = {"other", "cost", "shipping", "id", "discount", "rating", "date", "cancelled"}
_PROVEN = 20.0  # more than any header
_ORDER_TOTAL = 5.0  # the score of headers such as "order total", up to which an amount may not be the line's
_LARGEST_COUNT = 20  # that is typical of a column of quantities


@dataclass(frozen=True)
class NumberCandidate(Candidate):
    products: list[Product]  # of the likeliest quantity and price
    deductions: list[Deduction]  # of a fee

    @property
    def is_product(self) -> bool:
        return any(product.amount is self.column for product in self.products)


def _is_text(one: NumberCandidate) -> bool:
    """Under a plain header with no rival, text is a fault to report, and no reason to leave the role empty."""
    if not one.header_score or one.column.number_share >= 0.5:
        return False
    has_rival = any(column.number_share >= 0.5 for column in one.file.named(one.role))
    return has_rival or not one.has_plain_header or one.role not in _FACTORS


def _is_factor(one: NumberCandidate) -> bool:
    return any(getattr(product, one.role) is one.column for product in one.products)


def _is_discounted_product(one: NumberCandidate) -> bool:
    return any(product.amount is one.column and product.is_discounted for product in one.products)


def _is_converted(one: NumberCandidate) -> bool:
    if one.is_product or not one.column.ideas & {"converted", "money"}:
        return False
    return any("currency" in column.ideas for column in one.file.columns)


def _may_be_the_orders(one: NumberCandidate) -> bool:
    """Then quantity × price is a better guess at the line's amount."""
    if one.is_product or not one.header_score or not one.file.has("quantity", "price"):
        return False
    lacks_line = one.file.is_itemised and "line" not in one.column.ideas
    return one.header_score <= _ORDER_TOTAL or lacks_line or one.follows("basket", share=0.8)


def _is_after_a_fee(one: NumberCandidate) -> bool:
    return not one.is_product and any(deduction.net is one.column for deduction in one.deductions)


def _is_unnamed_gross(one: NumberCandidate) -> bool:
    if one.header_score or one.file.has("quantity", "price"):
        return False
    return any(pair.gross is one.column and score(pair.net.name, "amount") for pair in one.deductions)


_TEXT = Rule("text in place of numbers", _is_text, RULED_OUT)
_FACTOR = Rule("a factor of quantity × price = amount", _is_factor, _PROVEN)

# In the order of choosing, since a rule can look at the roles before its own.
RULES: dict[str, list[Rule[NumberCandidate, float]]] = {
    "quantity": [_TEXT, _FACTOR],
    "price": [_TEXT, _FACTOR],
    "amount": [
        _TEXT,
        Rule("quantity × price", lambda one: one.is_product, 2.0),
        Rule("quantity × price under an unknown header", lambda one: one.is_product and not one.header_score, SURE),
        Rule("quantity × price less the discount", _is_discounted_product, 1.0),
        Rule("a converted amount beside a column of currencies", _is_converted, -2.0),
        Rule("an order's total beside a quantity and a price", _may_be_the_orders, RULED_OUT),
        Rule("what is left after a fee", _is_after_a_fee, RULED_OUT),
        Rule("the sum before a fee, under an unknown header", _is_unnamed_gross, SURE),
    ],
    "discount": [_TEXT],
    "rating": [_TEXT],
}


def _grows_with_quantity(seen: Pricing) -> bool:
    says_unit = seen.price.ideas & {"unit", "unitprice"}
    return seen.growing_items > 2 * seen.steady_items and (seen.growing_items > 2 or not says_unit)


def _is_ambiguous_item_price(seen: Pricing) -> bool:
    """Marketplaces call the total of a line its "item price", and others mean one unit by that."""
    return seen.price.ideas == {"item", "price"} and not seen.steady_items and seen.divides_evenly


# What a price is, where there is no amount to check it against. Otherwise it is that of one unit.
PRICE_RULES: list[Rule[Pricing, str]] = [
    Rule("a price that grows with the quantity", _grows_with_quantity, "total"),
    Rule("an item price that divides by the quantity", _is_ambiguous_item_price, "unsure"),
]


def assign_roles(file: RoleAssignment) -> None:
    columns = _columns_for_sums(file)
    products, deductions = _likeliest_products(file, columns), _fee_deductions(file, columns)
    for role, rules in RULES.items():
        candidates = [NumberCandidate(column, role, file, products, deductions) for column in file.free]
        file.choose(role, {one.column: one.header_score + total_weight(rules, one) for one in candidates})
    if _amount_is_a_count(file):
        file.roles["quantity"] = file.roles.pop("amount")
    _settle_price(file)


def _header_score(file: RoleAssignment, column: SampledColumn, role: str) -> float:
    """The user's word outranks any header."""
    if role in file.given:
        return 10.0 if file.given[role] is column else 0.0
    return score(column.name, role)


def _columns_for_sums(file: RoleAssignment) -> list[SampledColumn]:
    """Columns of numbers, the best named first. Empty if no header names a quantity or money."""
    given = [file.roles[role] for role in _FACTORS if role in file.roles]
    free = [column for column in file.free if column.ideas or len(file.columns) <= _MOST_COLUMNS]
    named = {column: max(_header_score(file, column, role) for role in _FACTORS) for column in free + given}
    if not any(named.values()):
        return []
    of_the_sale = [column for column in named if named[column] or not column.ideas & _NOT_OF_THE_SALE]
    numeric = [column for column in of_the_sale if column.number_share > 0.5]
    return sorted(numeric, key=lambda column: -named[column])[:_MOST_TRIED]


def _likeliest_products(file: RoleAssignment, columns: list[SampledColumn]) -> list[Product]:
    def headers(product: Product) -> float:
        return sum(_header_score(file, getattr(product, role), role) for role in _FACTORS)

    def support(product: Product) -> float:
        is_whole = not product.quantity.has_fractions
        is_smaller = typical(product.quantity) <= typical(product.price)
        return headers(product) + is_whole + is_smaller

    found = [product for product in arithmetic.products(columns, _discount(file)) if headers(product)]
    if any("cost" not in column.ideas for column in file.named("amount") + file.named("price")):
        # A cost is the sale's amount only where nothing else is.
        found = [product for product in found if "cost" not in product.amount.ideas]
    if not found:
        return []
    best = max(found, key=support)
    return [product for product in found if (product.quantity, product.price) == (best.quantity, best.price)]


def _discount(file: RoleAssignment) -> SampledColumn | None:
    if "discount" in file.given:
        return file.given["discount"]
    numeric = [column for column in file.named("discount") if column.number_share >= 0.5]
    return max(numeric, key=lambda column: score(column.name, "discount"), default=None)


def _is_fee(column: SampledColumn) -> bool:
    says_fee = header_says(column.name, "fee") or header_says(column.name, "fee", at_end=True)
    return says_fee and "shipping" not in column.ideas


def _fee_deductions(file: RoleAssignment, columns: list[SampledColumn]) -> list[Deduction]:
    fees = [column for column in file.free if _is_fee(column)]
    return list(arithmetic.deductions([column for column in columns if column not in fees], fees))


def _amount_is_a_count(file: RoleAssignment) -> bool:
    """Some tills call the number of units the "amount"."""
    if not file.has("price", "amount") or file.has("quantity") or file.given.keys() & {"amount", "quantity"}:
        return False
    amount, price = file.roles["amount"], file.roles["price"]
    is_small = typical(amount) < min(_LARGEST_COUNT, typical(price))
    return amount.ideas == {"amount"} and not amount.has_fractions and is_small


def _settle_price(file: RoleAssignment) -> None:
    if not file.has("quantity", "price") or file.has("amount") or file.given.keys() & {"amount", "price"}:
        return
    price = file.roles["price"]
    seen = arithmetic.pricing(file.roles["quantity"], price, file.roles.get("item"))
    verdict = first_verdict(PRICE_RULES, seen, otherwise="unit")
    if verdict == "total":
        file.roles["amount"] = file.roles.pop("price")
    elif verdict == "unsure":
        text = f"{price.name} could be the price of one unit or of the whole line, which give different totals."
        options = Option("price", price.name), Option("amount", price.name)
        file.questions.append(NeedsChoice(f"{text} Choose one.", *options))
