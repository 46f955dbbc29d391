"""Which columns are the quantity, the price and the amount. Arithmetic often knows better than the headers."""

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import permutations

from kmexp.base.messages import Option
from kmexp.datasets.importing.evidence import Column
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.datasets.importing.vocabulary import NUMBER_ROLES, SURE, score

MOST_COLUMNS = 60  # in a wider file, only columns with known headers are tried
_MOST_TRIED, _ROWS_TRIED = 14, 200
_NOT_OF_THE_SALE = {"other", "cost", "shipping", "id", "discount", "rating", "date", "cancelled"}
_CERTAIN = 8.0

Scores = dict[str, dict[Column, float]]
Given = Mapping[str, Column | None]


def weigh(columns: Sequence[Column], roles: Mapping[str, Column], given: Given, itemised: bool) -> Scores:
    scores: Scores = {role: {} for role in NUMBER_ROLES}
    for role in NUMBER_ROLES:
        for column in columns:
            sureness = score(column.name, role)
            certain = sureness >= _CERTAIN and role in ("quantity", "price", "amount")
            if sureness and (column.number_share >= 0.5 or (certain and not any(scores[role].values()))):
                scores[role][column] = sureness if column.number_share >= 0.5 else SURE
    if any("currency" in column.ideas for column in columns):  # a converted amount is then the last resort
        for column in scores["amount"]:
            scores["amount"][column] -= 2 if column.ideas & {"converted", "money"} else 0
    for role in NUMBER_ROLES:
        if role in given:
            scores[role] = {column: 10.0 for column in [given[role]] if column}
    discount = max(scores["discount"], key=scores["discount"].__getitem__, default=None)
    products = list(_products([*columns, *(roles[role] for role in NUMBER_ROLES if role in roles)], scores, discount))
    if products:
        _, quantity, price, _, _ = max(products, key=lambda found: found[0])
        scores["quantity"][quantity] = scores["price"][price] = 20.0
    proven: dict[Column, float] = {}
    for _, one, other, amount, discounted in products:
        if (one, other) == (quantity, price):
            proven[amount] = max(scores["amount"].get(amount, 0.0), SURE) + (3.0 if discounted else 2.0)
    if any(
        "cost" in column.ideas and column in columns for column in proven
    ):  # a cost is the sale's amount only where nothing else is
        rivals = [one for role in ("amount", "price") for one, sure in scores[role].items() if sure >= SURE]
        if any("cost" not in one.ideas for one in rivals):
            return weigh([one for one in columns if "cost" not in one.ideas], roles, given, itemised)
    can_multiply = all(any(sureness >= SURE for sureness in scores[role].values()) for role in ("quantity", "price"))
    if can_multiply:  # which is a better guess at a line's amount than the order's total, or a vague header
        basket = roles.get("basket")
        scores["amount"] = {
            column: sureness
            for column, sureness in scores["amount"].items()
            if sureness > 5
            and not (itemised and "line" not in column.ideas)
            and not (basket and belongs_to_basket(column, basket))
        }
    scores["amount"] |= proven
    return scores


def belongs_to_basket(column: Column, basket: Column) -> bool:
    return bool(basket.groups) and basket.share_with_one(column.cells) >= 0.8


def _products(
    columns: Sequence[Column], scores: Scores, discount: Column | None
) -> Iterator[tuple[float, Column, Column, Column, bool]]:
    """Each (support, quantity, price, amount, whether discounted) for which quantity × price gives the amount."""

    def named(column: Column) -> float:
        return max(scores[role].get(column, 0.0) for role in ("quantity", "price", "amount"))

    usable = [one for one in columns if (named(one) or not one.ideas & _NOT_OF_THE_SALE) and one.number_share > 0.5]
    tried = sorted(usable, key=named, reverse=True)[:_MOST_TRIED]
    if not tried or not named(tried[0]):
        return
    for quantity, price, amount in permutations(tried, 3):
        if (discounted := _multiplies(quantity, price, amount, discount)) is not None:
            support = (
                scores["quantity"].get(quantity, 0) + scores["price"].get(price, 0) + scores["amount"].get(amount, 0)
            )
            counts = not quantity.has_fractions, _typical(quantity) <= _typical(price)
            if support:
                yield support + sum(counts), quantity, price, amount, discounted


def _typical(column: Column) -> float:
    return statistics.median(map(abs, column.present_numbers)) if column.present_numbers else 0.0


def _multiplies(quantity: Column, price: Column, amount: Column, discount: Column | None) -> bool | None:
    """Whether it takes the discount to make the product right. None if it is wrong, or right only for ones."""
    right = wrong = telling = discounted = 0
    for row in range(0, len(amount.cells), 1 + len(amount.cells) // _ROWS_TRIED):
        count, each, total = quantity.numbers[row], price.numbers[row], amount.numbers[row]
        if count is None or each is None or total is None or not (count and each):
            continue
        gross, off = abs(count * each), abs((discount and discount.numbers[row]) or 0)
        nets = (gross, gross - off, gross * (1 - off), gross * (1 - off / 100))
        fits = [abs(net - abs(total)) <= 0.011 + 0.005 * abs(count) + 0.001 * gross for net in nets]
        right, wrong = right + any(fits), wrong + (not any(fits))
        telling += any(fits) and abs(count) != 1 and abs(each) != 1
        discounted += any(fits) and not fits[0]
        if wrong > 3 + right / 9:
            return None
    return bool(discounted) if telling and wrong <= right / 9 else None


def settle(roles: dict[str, Column], free: Sequence[Column], given: Given, ask: Callable[[NeedsChoice], None]) -> None:
    """Put right what headers often get wrong, where no product has settled it."""
    quantity, price, amount = (roles.get(role) for role in ("quantity", "price", "amount"))
    if price and amount and not quantity and not given.keys() & {"amount", "quantity"} and _is_a_count(amount, price):
        quantity, amount = roles.setdefault("quantity", roles.pop("amount")), None
    if quantity and price and not amount and not given.keys() & {"amount", "price"}:
        is_total = _price_is_total(quantity, price, roles.get("item"))
        if is_total:
            roles["amount"] = roles.pop("price")
        elif is_total is None:
            text = f"{price.name} could be the price of one unit or of the whole line, which give different totals."
            ask(NeedsChoice(f"{text} Choose one.", Option("price", price.name), Option("amount", price.name)))
    if not (price or amount) and "amount" not in given and "date" in roles:
        sums = [column for column in free if not column.ideas and column.has_fractions]
        if len(sums) == 1 and roles.keys() & {"basket", "customer"}:
            text = f"No header names an amount, but {sums[0].name} could be one. Is it?"
            ask(NeedsChoice(text, Option("amount", sums[0].name), Option("amount", "")))


def _is_a_count(amount: Column, price: Column) -> bool:
    return amount.ideas == {"amount"} and not amount.has_fractions and _typical(amount) < min(20, _typical(price))


def _price_is_total(quantity: Column, price: Column, item: Column | None) -> bool | None:
    """An item's unit price stays about the same however many are bought, and its line's total does not."""
    pairs = list(zip(quantity.numbers, price.numbers, strict=True))
    votes = {"unit": 0, "total": 0}
    for members in item.groups if item else ():
        seen = {abs(count): abs(money) for count, money in map(pairs.__getitem__, members) if count and money}
        if len(seen) > 1:
            few, many = min(seen), max(seen)
            votes["unit"] += abs(seen[many] / seen[few] - 1) < 0.15
            votes["total"] += many / few > 1.4 and abs(seen[many] / many / (seen[few] / few) - 1) < 0.15
    if votes["total"] > 2 * votes["unit"] and (votes["total"] > 2 or not price.ideas & {"unit", "unitprice"}):
        return True
    several = [(count, money) for count, money in pairs if count and money and abs(count) > 1]
    divisible = all(round(100 * money) % count == 0 for count, money in several)
    # Marketplaces call the total of a line its "item price", and others mean one unit by that.
    return None if price.ideas == {"item", "price"} and not votes["unit"] and several and divisible else False
