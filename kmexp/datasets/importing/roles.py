"""Choosing the columns of dates, ids and names. A score is the header's, from words.toml, plus these rules' weights."""

from collections.abc import Mapping, Sequence

from kmexp.datasets.importing import money, patterns
from kmexp.datasets.importing.assignment import RULED_OUT, Candidate, RoleAssignment
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.rules import Rule, total_weight
from kmexp.datasets.importing.vocabulary import SURE, meaning

_BORNE_OUT = 2.5  # lifts a vague header, such as "name" or "id", to one that counts
_LEAST_COUNTED_DATE = 20_000  # compact dates, serial days and Unix times are all large numbers

Weights = list[Rule[Candidate, float]]


def _dates_under_unknown_header(one: Candidate) -> bool:
    if one.header_score or one.column.ideas & {"other", "cancelled", "shipping"}:
        return False
    is_compact = "id" not in one.column.ideas and patterns.holds_compact_dates(one.column)
    return is_compact or one.column.date_share > 0.9


def _no_dates_under_loose_header(one: Candidate) -> bool:
    """Day 1, 2, 3 and the time of day are no dates."""
    if not one.header_score or one.has_plain_header or "date" in one.column.ideas:
        return False
    return one.column.date_share <= 0.5 and min(one.column.present_numbers, default=0) <= _LEAST_COUNTED_DATE


DATE_RULES: Weights = [
    Rule("dates under an unknown header", _dates_under_unknown_header, SURE),
    Rule("dates under a date's header", lambda one: one.header_score and one.column.date_share > 0.5, 1.0),
    Rule("no dates under a loose header", _no_dates_under_loose_header, RULED_OUT),
]


def _fractions_or_dates(one: Candidate) -> bool:
    if not one.header_score or one.has_plain_header:
        return False
    return one.column.has_fractions or one.column.date_share > 0.9


_NO_ID = Rule("fractions or dates under a loose header", _fractions_or_dates, RULED_OUT)


def _comes_back_on_other_days(one: Candidate) -> bool:
    if not one.has_vague_header or one.file.is_itemised:
        return False
    if any(column.values for column in one.file.named("customer")):
        return False
    return patterns.often_repeats(one.column) and one.share_within("date") < 0.5


def _stands_for_an_item(one: Candidate) -> bool:
    items = [item for item in one.file.named("item") if item.distinct > 1] if one.has_vague_header else []
    return any(one.column.share_with_one(item.cells) == 1 for item in items)


def _is_half_a_name(one: Candidate) -> bool:
    return "surname" in one.column.ideas and any("forename" in column.ideas for column in one.file.columns)


CUSTOMER_RULES: Weights = [
    _NO_ID,
    Rule("a bare name or id that comes back on other days", _comes_back_on_other_days, _BORNE_OUT),
    Rule("a bare name or id that always has the same item", _stands_for_an_item, RULED_OUT),
    Rule("a surname beside a first name", _is_half_a_name, RULED_OUT),
]


def _spans_days_or_customers(one: Candidate) -> bool:
    return bool(one.header_score) and min(one.share_within("date"), one.share_within("customer")) < 0.8


def _keeps_to_one_day_and_customer(one: Candidate) -> bool:
    """An id that never repeats may only number the lines."""
    can_tell = one.header_score and one.column.groups and one.file.has_any("date", "customer")
    return bool(can_tell) and not _spans_days_or_customers(one)


def _names_web_shop_orders(one: Candidate) -> bool:
    return one.has_vague_header and one.file.is_itemised and not one.column.groups


BASKET_RULES: Weights = [
    _NO_ID,
    Rule("each value keeps to one day and customer", _keeps_to_one_day_and_customer, _BORNE_OUT),
    Rule("a value spans days or customers", _spans_days_or_customers, -_BORNE_OUT - 1),
    Rule("a bare name or id beside a web shop's line items", _names_web_shop_orders, _BORNE_OUT),
]


def _numbers_lines(one: Candidate) -> bool:
    return bool(one.header_score) and patterns.numbers_lines(one.column, one.file.roles.get("basket"))


def _is_what_customers_took(one: Candidate) -> bool:
    """As in a list of customers and the offers that they took up."""
    customer = one.file.roles.get("customer")
    if customer is None or one.file.has_any("date", "basket") or one.file.named("item"):
        return False
    is_id_of_something = one.column.ideas == {"id"} and meaning(one.column.name).unknown
    if not is_id_of_something or one.follows("customer"):
        return False
    return patterns.often_repeats(customer) and patterns.often_repeats(one.column)


_LINE_NUMBER = Rule("a line's number within its order", _numbers_lines, RULED_OUT)
ITEM_RULES: Weights = [
    _NO_ID,
    _LINE_NUMBER,
    Rule("an id that varies beside customers who come back", _is_what_customers_took, SURE),
]

# In the order of choosing, since a rule can look at the roles before its own.
RULES: dict[str, Weights] = {
    "date": DATE_RULES,
    "customer": CUSTOMER_RULES,
    "basket": BASKET_RULES,
    "item": ITEM_RULES,
    "category": [_NO_ID],
    "description": [_NO_ID, _LINE_NUMBER],
}


def assign_roles(columns: Sequence[SampledColumn], given: Mapping[str, SampledColumn | None]) -> RoleAssignment:
    file = RoleAssignment(columns, given)
    for role, rules in RULES.items():
        candidates = [Candidate(column, role, file) for column in file.free]
        file.choose(role, {one.column: one.header_score + total_weight(rules, one) for one in candidates})
    money.assign_roles(file)
    return file


def label_of(file: RoleAssignment) -> SampledColumn | None:
    """A class has few values. A column of measurements called target is not one."""
    if "label" in file.given:
        return file.given["label"]
    return next((column for column in file.named("label") if column.repeats and not column.has_fractions), None)
