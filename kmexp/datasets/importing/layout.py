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

SALES, TABLE, UNSURE = "transactions", "table", "unsure"
_ENOUGH_ROWS = 8  # to take it for more than chance that no customer comes twice
_NARROW, _VERY_NARROW = 8, 4  # columns


@dataclass(frozen=True)
class Contents:
    """What a rule about the layout looks at."""

    staged: Staged
    file: RoleAssignment
    missing: MissingRoles
    unique_share: Callable[[SampledColumn], float]  # in every row, since a sample misses most of those who come back

    def fitting(self, role: str) -> list[SampledColumn]:
        return list(self.missing.fitting[role])

    @property
    def width(self) -> int:
        return len(self.file.columns)

    @property
    def has_two_roles(self) -> bool:
        """Of which one is not a number."""
        return len(self.file.roles) >= 2 and bool(self.file.roles.keys() - set(NUMBER_ROLES))

    @property
    def has_spare_numbers(self) -> bool:
        return any(column.number_share > 0.8 and "id" not in column.ideas for column in self.file.free)

    @property
    def has_money(self) -> bool:
        return self.file.has_any("amount", "price") or bool(self.fitting("amount"))


def _user_named_a_sales_role(rows: Contents) -> bool:
    return any(column and role != "customer" for role, column in rows.file.given.items())


def _bare_numbers_hold_sales(rows: Contents) -> bool:
    is_bare_text = rows.staged.is_declared and rows.staged.tables[0].formats.get("header") == "none"
    return is_bare_text and rows.file.has("date") and bool(rows.fitting("customer"))


def _has_dated_codes_and_money(rows: Contents) -> bool:
    """A unique id beside these numbers the sales."""
    if rows.has_two_roles or not rows.file.has("date") or rows.width > _NARROW:
        return False
    codes = [column for column in rows.fitting("customer") if patterns.holds_codes(column)]
    sums = rows.fitting("amount")
    if all(map(patterns.is_numeric, codes)):  # which could be incomes, beside ages
        sums = [column for column in sums if column.has_fractions]
    return bool(codes and sums)


def _has_one_row_each(rows: Contents) -> bool:
    """Whatever dates and amounts stand beside the id."""
    file = rows.file
    if file.has("basket") or file.has("date", "customer", "item"):
        return False
    is_sale_date = file.has("date") and score(file.roles["date"].name, "date") >= CERTAIN
    if is_sale_date and not rows.has_spare_numbers:
        return False  # nothing but sales, in which no customer has come back yet
    if file.has("customer"):
        keys = [file.roles["customer"]]
    elif is_sale_date or file.has("item"):
        return False  # an id beside these numbers the sales
    else:
        keys = [column for column in file.free if _is_key(column)]
    least = 1 if is_sale_date else patterns.UNIQUE_SHARE
    likely = (key for key in keys if len(key.values) >= _ENOUGH_ROWS and key.distinct >= least * len(key.values))
    return any(rows.unique_share(key) >= least for key in likely)


def _is_key(column: SampledColumn) -> bool:
    if names_an_id(column.name) or score(column.name, "customer"):
        return True
    return column.number_share == 1 and kind_of_numbers(column.name, np.array(column.present_numbers)) is ColumnKind.ID


def _lists_items(rows: Contents) -> bool:
    item = rows.file.roles.get("item")
    if item is None or rows.file.has("customer") or item.repeats or len(item.values) < _ENOUGH_ROWS:
        return False
    return rows.has_spare_numbers


def _lists_dated_measurements(rows: Contents) -> bool:
    date = rows.file.roles.get("date")
    if date is None or score(date.name, "date") or rows.file.has_any("customer", "item"):
        return False
    return rows.has_spare_numbers and not _has_dates_beside_ids(rows)


def _has_dates_or_items(rows: Contents) -> bool:
    return rows.has_two_roles and rows.file.has_any("date", "item")


def _customers_pay_again(rows: Contents) -> bool:
    file = rows.file
    return file.has("customer") and file.roles["customer"].repeats and file.has_any("amount", "price", "quantity")


def _has_dates_beside_ids(rows: Contents) -> bool:
    date = rows.file.roles.get("date")
    if date is None:
        return False
    ids = rows.fitting("customer") + rows.fitting("basket")
    is_series = bool(rows.staged.tables[0].header) and patterns.has_each_day_once(date)
    numbers_count = rows.width <= _NARROW and not is_series
    return any(numbers_count or not patterns.is_numeric(column) for column in ids)


def _has_little_but_ids_and_money(rows: Contents) -> bool:
    if rows.width > _VERY_NARROW or not rows.has_money:
        return False
    if rows.file.has("customer"):
        return patterns.often_repeats(rows.file.roles["customer"])
    return any(map(_is_plainly_an_id, rows.fitting("customer")))


def _is_plainly_an_id(column: SampledColumn) -> bool:
    return "id" in column.ideas or (patterns.holds_codes(column) and not patterns.is_numeric(column))


RULES: list[Rule[Contents, str]] = [
    Rule("true labels", lambda rows: rows.staged.labels or rows.file.given.get("label"), TABLE),
    Rule("the user named a role that only sales have", _user_named_a_sales_role, SALES),
    Rule("bare numbers with dates and ids that come back", _bare_numbers_hold_sales, UNSURE),
    Rule("an array or a benchmark", lambda rows: rows.staged.is_declared, TABLE),
    Rule("dates, money and codes that come back, under unknown headers", _has_dated_codes_and_money, UNSURE),
    Rule("one row for each id", _has_one_row_each, TABLE),
    Rule("baskets", lambda rows: rows.has_two_roles and rows.file.has("basket"), SALES),
    Rule("one row for each item, with its measures", _lists_items, TABLE),
    Rule("measures beside dates that no header calls a sale's", _lists_dated_measurements, TABLE),
    Rule("dates or items, and another role", _has_dates_or_items, SALES),
    Rule("customers who pay again", _customers_pay_again, SALES),
    Rule("roles for nearly all columns", lambda rows: rows.has_two_roles and len(rows.file.free) < 2, SALES),
    Rule("dates beside ids that repeat", _has_dates_beside_ids, UNSURE),
    Rule("little but ids that repeat and money", _has_little_but_ids_and_money, UNSURE),
    Rule("items in runs of one id", lambda rows: rows.file.has("item") and rows.fitting("basket"), UNSURE),
]


def layout_of(rows: Contents) -> str:
    return first_verdict(RULES, rows, otherwise=TABLE)
