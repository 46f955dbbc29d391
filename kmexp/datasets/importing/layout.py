"""Whether the rows are sales or a plain table. The first rule that sees its evidence decides."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kmexp.datasets.importing import patterns
from kmexp.datasets.importing.assignment import RoleAssignment
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.missing_roles import MissingRoles
from kmexp.datasets.importing.rules import Rule, first_verdict
from kmexp.datasets.importing.staging import Staged
from kmexp.datasets.importing.vocabulary import CERTAIN, NUMBER_ROLES, names_an_id, score
from kmexp.datasets.kinds import ColumnKind, kind_of_numbers

SALES = "transactions"
TABLE = "table"
UNSURE = "unsure"  # so the user is asked
_ENOUGH_ROWS = 8  # to take it for more than chance that no customer comes twice
_NARROW = 8  # columns
_VERY_NARROW = 4


@dataclass(frozen=True)
class Contents:
    """What a rule about the layout looks at."""

    staged: Staged
    assignment: RoleAssignment
    missing: MissingRoles
    unique_share: Callable[[SampledColumn], float]  # in every row, since a sample misses most of those who come back

    def fitting(self, role: str) -> list[SampledColumn]:
        return list(self.missing.fitting[role])

    @property
    def width(self) -> int:
        return len(self.assignment.columns)

    @property
    def has_two_roles(self) -> bool:
        """Of which one is not a number."""
        return len(self.assignment.roles) >= 2 and bool(self.assignment.roles.keys() - set(NUMBER_ROLES))

    @property
    def has_spare_numbers(self) -> bool:
        return any(column.number_share > 0.8 and "id" not in column.ideas for column in self.assignment.free)

    @property
    def has_money(self) -> bool:
        return self.assignment.has_any("amount", "price") or bool(self.fitting("amount"))


def _user_named_a_sales_role(contents: Contents) -> bool:
    return any(column and role != "customer" for role, column in contents.assignment.given.items())


def _bare_numbers_hold_sales(contents: Contents) -> bool:
    is_bare_text = contents.staged.is_declared and contents.staged.first.formats.get("header") == "none"
    return is_bare_text and contents.assignment.has("date") and bool(contents.fitting("customer"))


def _has_dated_codes_and_money(contents: Contents) -> bool:
    """A unique id beside these numbers the sales."""
    if contents.has_two_roles or not contents.assignment.has("date") or contents.width > _NARROW:
        return False
    codes = [column for column in contents.fitting("customer") if patterns.holds_codes(column)]
    sums = contents.fitting("amount")
    if all(map(patterns.is_numeric, codes)):  # which could be incomes, beside ages
        sums = [column for column in sums if column.has_fractions]
    return bool(codes and sums)


def _has_one_row_each(contents: Contents) -> bool:
    """Whatever dates and amounts stand beside the id."""
    assignment = contents.assignment
    if assignment.has("basket") or assignment.has("date", "customer", "item"):
        return False
    is_sale_date = assignment.has("date") and score(assignment.roles["date"].name, "date") >= CERTAIN
    if is_sale_date and not contents.has_spare_numbers:
        return False  # nothing but sales, in which no customer has come back yet
    if assignment.has("customer"):
        keys = [assignment.roles["customer"]]
    elif is_sale_date or assignment.has("item"):
        return False  # an id beside these numbers the sales
    else:
        keys = [column for column in assignment.free if _is_key(column)]
    least = 1 if is_sale_date else patterns.UNIQUE_SHARE
    likely = (key for key in keys if len(key.values) >= _ENOUGH_ROWS and key.distinct >= least * len(key.values))
    return any(contents.unique_share(key) >= least for key in likely)


def _is_key(column: SampledColumn) -> bool:
    if names_an_id(column.name) or score(column.name, "customer"):
        return True
    return column.number_share == 1 and kind_of_numbers(column.name, np.array(column.present_numbers)) is ColumnKind.ID


def _lists_items(contents: Contents) -> bool:
    item = contents.assignment.roles.get("item")
    if item is None or contents.assignment.has("customer") or item.repeats or len(item.values) < _ENOUGH_ROWS:
        return False
    return contents.has_spare_numbers


def _lists_dated_measurements(contents: Contents) -> bool:
    date = contents.assignment.roles.get("date")
    if date is None or score(date.name, "date") or contents.assignment.has_any("customer", "item"):
        return False
    return contents.has_spare_numbers and not _has_dates_beside_ids(contents)


def _has_dates_or_items(contents: Contents) -> bool:
    return contents.has_two_roles and contents.assignment.has_any("date", "item")


def _customers_pay_again(contents: Contents) -> bool:
    assignment = contents.assignment
    return (
        assignment.has("customer")
        and assignment.roles["customer"].repeats
        and assignment.has_any("amount", "price", "quantity")
    )


def _has_dates_beside_ids(contents: Contents) -> bool:
    date = contents.assignment.roles.get("date")
    if date is None:
        return False
    ids = contents.fitting("customer") + contents.fitting("basket")
    is_series = bool(contents.staged.first.header) and patterns.has_each_day_once(date)
    numbers_count = contents.width <= _NARROW and not is_series
    return any(numbers_count or not patterns.is_numeric(column) for column in ids)


def _has_little_but_ids_and_money(contents: Contents) -> bool:
    if contents.width > _VERY_NARROW or not contents.has_money:
        return False
    if contents.assignment.has("customer"):
        return patterns.often_repeats(contents.assignment.roles["customer"])
    return any(map(_is_plainly_an_id, contents.fitting("customer")))


def _is_plainly_an_id(column: SampledColumn) -> bool:
    return "id" in column.ideas or (patterns.holds_codes(column) and not patterns.is_numeric(column))


RULES: list[Rule[Contents, str]] = [
    Rule("true labels", lambda contents: contents.staged.labels or contents.assignment.given.get("label"), TABLE),
    Rule("the user named a role that only sales have", _user_named_a_sales_role, SALES),
    Rule("bare numbers with dates and ids that come back", _bare_numbers_hold_sales, UNSURE),
    Rule("an array or a benchmark", lambda contents: contents.staged.is_declared, TABLE),
    Rule("dates, money and codes that come back, under unknown headers", _has_dated_codes_and_money, UNSURE),
    Rule("one row for each id", _has_one_row_each, TABLE),
    Rule("baskets", lambda contents: contents.has_two_roles and contents.assignment.has("basket"), SALES),
    Rule("one row for each item, with its measures", _lists_items, TABLE),
    Rule("measures beside dates that no header calls a sale's", _lists_dated_measurements, TABLE),
    Rule("dates or items, and another role", _has_dates_or_items, SALES),
    Rule("customers who pay again", _customers_pay_again, SALES),
    Rule(
        "roles for nearly all columns",
        lambda contents: contents.has_two_roles and len(contents.assignment.free) < 2,
        SALES,
    ),
    Rule("dates beside ids that repeat", _has_dates_beside_ids, UNSURE),
    Rule("little but ids that repeat and money", _has_little_but_ids_and_money, UNSURE),
    Rule(
        "items in runs of one id",
        lambda contents: contents.assignment.has("item") and contents.fitting("basket"),
        UNSURE,
    ),
]


def layout_of(contents: Contents) -> str:
    return first_verdict(RULES, contents, otherwise=TABLE)
