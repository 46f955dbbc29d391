"""Sums that hold between columns: quantity × price = amount, and gross − fee = net. They know better than headers."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from kmexp.datasets.importing.evidence import SampledColumn

_ROWS_TRIED = 200
_CENT = 0.011  # with room for floating point
_RIGHT_PER_WRONG = 9  # a sum holds if it does in nine rows of ten
_PRICE_DRIFT = 0.15


@dataclass(frozen=True)
class Product:
    quantity: SampledColumn
    price: SampledColumn
    amount: SampledColumn
    is_discounted: bool


@dataclass(frozen=True)
class Deduction:
    gross: SampledColumn
    net: SampledColumn


def typical(column: SampledColumn) -> float:
    return statistics.median(map(abs, column.present_numbers)) if column.present_numbers else 0.0


def _rows_tried(column: SampledColumn) -> range:
    return range(0, len(column.cells), 1 + len(column.cells) // _ROWS_TRIED)


def products(columns: Sequence[SampledColumn], discount: SampledColumn | None) -> Iterator[Product]:
    for quantity, price, amount in permutations(columns, 3):
        if product := _product(quantity, price, amount, discount):
            yield product


def _product(
    quantity: SampledColumn, price: SampledColumn, amount: SampledColumn, discount: SampledColumn | None
) -> Product | None:
    right = wrong = 0
    is_telling = is_discounted = False
    for row in _rows_tried(amount):
        count = quantity.numbers[row]
        each = price.numbers[row]
        total = amount.numbers[row]
        if not count or not each or total is None:
            continue
        off = discount.numbers[row] if discount else None
        if _multiplies(count, each, total, off or 0):
            right += 1
            is_telling |= abs(count) != 1 and abs(each) != 1  # any column times one is itself
            is_discounted |= not _multiplies(count, each, total, 0)
        else:
            wrong += 1
        if wrong > 3 + right / _RIGHT_PER_WRONG:
            return None
    holds = is_telling and wrong <= right / _RIGHT_PER_WRONG
    return Product(quantity, price, amount, is_discounted) if holds else None


def _multiplies(count: float, each: float, total: float, discount: float) -> bool:
    """The discount may be money, a share or a percentage, and the price may have been rounded."""
    gross = abs(count * each)
    off = abs(discount)
    nets = (gross, gross - off, gross * (1 - off), gross * (1 - off / 100))
    rounding = _CENT + 0.005 * abs(count) + 0.001 * gross
    return any(abs(net - abs(total)) <= rounding for net in nets)


def deductions(columns: Sequence[SampledColumn], fees: Sequence[SampledColumn]) -> Iterator[Deduction]:
    """Pairs that differ by one of the fees, or by all of them."""
    choices = [[fee] for fee in fees]
    if len(fees) > 1:
        choices.append(list(fees))
    for gross, net in permutations(columns, 2):
        if any(_differ_by(gross, net, taken) for taken in choices):
            yield Deduction(gross, net)


def _differ_by(gross: SampledColumn, net: SampledColumn, fees: Sequence[SampledColumn]) -> bool:
    """Judged on the sales that bore a fee, since providers sign the fees of refunds in many ways."""
    fits = []
    for row in _rows_tried(gross):
        before, after = gross.numbers[row], net.numbers[row]
        fee = sum(abs(one.numbers[row] or 0) for one in fees)
        if fee and before and before > 0 and after is not None:
            fits.append(abs(before - fee - after) <= _CENT)
    return bool(fits) and fits.count(False) <= fits.count(True) / _RIGHT_PER_WRONG


@dataclass(frozen=True)
class Pricing:
    """How a price behaves as more of one item is bought."""

    price: SampledColumn
    steady_items: int  # whose price stays about the same, as a unit's does
    growing_items: int  # whose price grows with the quantity, as a line's total does
    divides_evenly: bool  # into whole cents, on every line of several units


def pricing(quantity: SampledColumn, price: SampledColumn, item: SampledColumn | None) -> Pricing:
    lines = [(abs(count or 0), abs(money or 0)) for count, money in zip(quantity.numbers, price.numbers, strict=True)]
    steady = growing = 0
    for rows in item.groups if item else ():
        price_of = dict(lines[row] for row in rows if all(lines[row]))
        if len(price_of) > 1:
            few, many = min(price_of), max(price_of)
            growth = price_of[many] / price_of[few]
            steady += abs(growth - 1) < _PRICE_DRIFT
            growing += many / few > 1.4 and abs(growth / (many / few) - 1) < _PRICE_DRIFT
    remainders = [round(100 * money) % count for count, money in lines if money and count > 1]
    divides_evenly = bool(remainders) and not any(remainders)
    return Pricing(price, steady, growing, divides_evenly)
