"""Choosing the quantity, the price and the amount. A score is the header's, plus these rules' weights."""

from dataclasses import dataclass

from kmexp.base.messages import Option
from kmexp.datasets.importing import arithmetic
from kmexp.datasets.importing.arithmetic import Deduction, Pricing, Product, typical
from kmexp.datasets.importing.assignment import RULED_OUT, Candidate, RoleAssignment, scores_of
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.datasets.importing.rules import Rule, first_verdict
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


def _is_text(candidate: NumberCandidate) -> bool:
    """Under a plain header with no rival, text is a fault to report, and no reason to leave the role empty."""
    if not candidate.header_score or candidate.column.number_share >= 0.5:
        return False
    has_rival = any(column.number_share >= 0.5 for column in candidate.assignment.named(candidate.role))
    return has_rival or not candidate.has_plain_header or candidate.role not in _FACTORS


def _is_factor(candidate: NumberCandidate) -> bool:
    return any(getattr(product, candidate.role) is candidate.column for product in candidate.products)


def _is_discounted_product(candidate: NumberCandidate) -> bool:
    return any(product.amount is candidate.column and product.is_discounted for product in candidate.products)


def _is_converted(candidate: NumberCandidate) -> bool:
    if candidate.is_product or not candidate.column.ideas & {"converted", "money"}:
        return False
    return any("currency" in column.ideas for column in candidate.assignment.columns)


def _may_be_the_orders(candidate: NumberCandidate) -> bool:
    """Then quantity × price is a better guess at the line's amount."""
    if candidate.is_product or not candidate.header_score or not candidate.assignment.has("quantity", "price"):
        return False
    lacks_line = candidate.assignment.is_itemised and "line" not in candidate.column.ideas
    return candidate.header_score <= _ORDER_TOTAL or lacks_line or candidate.follows("basket", share=0.8)


def _is_after_a_fee(candidate: NumberCandidate) -> bool:
    return not candidate.is_product and any(deduction.net is candidate.column for deduction in candidate.deductions)


def _is_unnamed_gross(candidate: NumberCandidate) -> bool:
    if candidate.header_score or candidate.assignment.has("quantity", "price"):
        return False
    return any(pair.gross is candidate.column and score(pair.net.name, "amount") for pair in candidate.deductions)


_TEXT = Rule("text in place of numbers", _is_text, RULED_OUT)
_FACTOR = Rule("a factor of quantity × price = amount", _is_factor, _PROVEN)

# In the order of choosing, since a rule can look at the roles before its own.
RULES: dict[str, list[Rule[NumberCandidate, float]]] = {
    "quantity": [_TEXT, _FACTOR],
    "price": [_TEXT, _FACTOR],
    "amount": [
        _TEXT,
        Rule("quantity × price", lambda candidate: candidate.is_product, 2.0),
        Rule(
            "quantity × price under an unknown header",
            lambda candidate: candidate.is_product and not candidate.header_score,
            SURE,
        ),
        Rule("quantity × price less the discount", _is_discounted_product, 1.0),
        Rule("a converted amount beside a column of currencies", _is_converted, -2.0),
        Rule("an order's total beside a quantity and a price", _may_be_the_orders, RULED_OUT),
        Rule("what is left after a fee", _is_after_a_fee, RULED_OUT),
        Rule("the sum before a fee, under an unknown header", _is_unnamed_gross, SURE),
    ],
    "discount": [_TEXT],
    "rating": [_TEXT],
}


def _grows_with_quantity(pricing: Pricing) -> bool:
    says_unit = pricing.price.ideas & {"unit", "unitprice"}
    return pricing.growing_items > 2 * pricing.steady_items and (pricing.growing_items > 2 or not says_unit)


def _is_ambiguous_item_price(pricing: Pricing) -> bool:
    """Marketplaces call the total of a line its "item price", and others mean one unit by that."""
    return pricing.price.ideas == {"item", "price"} and not pricing.steady_items and pricing.divides_evenly


# What a price is, where there is no amount to check it against. Otherwise it is that of one unit.
PRICE_RULES: list[Rule[Pricing, str]] = [
    Rule("a price that grows with the quantity", _grows_with_quantity, "total"),
    Rule("an item price that divides by the quantity", _is_ambiguous_item_price, "unsure"),
]


def assign_roles(assignment: RoleAssignment) -> None:
    columns = _columns_for_sums(assignment)
    products = _likeliest_products(assignment, columns)
    deductions = _fee_deductions(assignment, columns)
    for role, rules in RULES.items():
        candidates = [NumberCandidate(column, role, assignment, products, deductions) for column in assignment.free]
        assignment.choose(role, scores_of(candidates, rules))
    if _amount_is_a_count(assignment):
        assignment.roles["quantity"] = assignment.roles.pop("amount")
    _settle_price(assignment)


def _header_score(assignment: RoleAssignment, column: SampledColumn, role: str) -> float:
    """The user's word outranks any header."""
    if role in assignment.given:
        return 10.0 if assignment.given[role] is column else 0.0
    return score(column.name, role)


def _columns_for_sums(assignment: RoleAssignment) -> list[SampledColumn]:
    """Columns of numbers, the best named first. Empty if no header names a quantity or money."""
    given = [assignment.roles[role] for role in _FACTORS if role in assignment.roles]
    free = [column for column in assignment.free if column.ideas or len(assignment.columns) <= _MOST_COLUMNS]
    named = {column: max(_header_score(assignment, column, role) for role in _FACTORS) for column in free + given}
    if not any(named.values()):
        return []
    of_the_sale = [column for column in named if named[column] or not column.ideas & _NOT_OF_THE_SALE]
    numeric = [column for column in of_the_sale if column.number_share > 0.5]
    return sorted(numeric, key=lambda column: -named[column])[:_MOST_TRIED]


def _likeliest_products(assignment: RoleAssignment, columns: list[SampledColumn]) -> list[Product]:
    def headers(product: Product) -> float:
        return sum(_header_score(assignment, getattr(product, role), role) for role in _FACTORS)

    def support(product: Product) -> float:
        is_whole = not product.quantity.has_fractions
        is_smaller = typical(product.quantity) <= typical(product.price)
        return headers(product) + is_whole + is_smaller

    found = [product for product in arithmetic.products(columns, _discount(assignment)) if headers(product)]
    if any("cost" not in column.ideas for column in assignment.named("amount") + assignment.named("price")):
        # A cost is the sale's amount only where nothing else is.
        found = [product for product in found if "cost" not in product.amount.ideas]
    if not found:
        return []
    best = max(found, key=support)
    return [product for product in found if (product.quantity, product.price) == (best.quantity, best.price)]


def _discount(assignment: RoleAssignment) -> SampledColumn | None:
    if "discount" in assignment.given:
        return assignment.given["discount"]
    numeric = [column for column in assignment.named("discount") if column.number_share >= 0.5]
    return max(numeric, key=lambda column: score(column.name, "discount"), default=None)


def _is_fee(column: SampledColumn) -> bool:
    says_fee = header_says(column.name, "fee") or header_says(column.name, "fee", at_end=True)
    return says_fee and "shipping" not in column.ideas


def _fee_deductions(assignment: RoleAssignment, columns: list[SampledColumn]) -> list[Deduction]:
    fees = [column for column in assignment.free if _is_fee(column)]
    return list(arithmetic.deductions([column for column in columns if column not in fees], fees))


def _amount_is_a_count(assignment: RoleAssignment) -> bool:
    """Some tills call the number of units the "amount"."""
    if (
        not assignment.has("price", "amount")
        or assignment.has("quantity")
        or assignment.given.keys() & {"amount", "quantity"}
    ):
        return False
    amount, price = assignment.roles["amount"], assignment.roles["price"]
    is_small = typical(amount) < min(_LARGEST_COUNT, typical(price))
    return amount.ideas == {"amount"} and not amount.has_fractions and is_small


def _settle_price(assignment: RoleAssignment) -> None:
    if (
        not assignment.has("quantity", "price")
        or assignment.has("amount")
        or assignment.given.keys() & {"amount", "price"}
    ):
        return
    price = assignment.roles["price"]
    pricing = arithmetic.pricing(assignment.roles["quantity"], price, assignment.roles.get("item"))
    verdict = first_verdict(PRICE_RULES, pricing, otherwise="unit")
    if verdict == "total":
        assignment.roles["amount"] = assignment.roles.pop("price")
    elif verdict == "unsure":
        text = f"{price.name} could be the price of one unit or of the whole line, which give different totals."
        options = Option("price", price.name), Option("amount", price.name)
        assignment.questions.append(NeedsChoice(f"{text} Choose one.", *options))
