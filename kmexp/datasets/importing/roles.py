"""Choosing the columns of dates, ids and names. A score is the header's, from words.toml, plus these rules' weights."""

from collections.abc import Mapping, Sequence

from kmexp.datasets.importing import money, patterns
from kmexp.datasets.importing.assignment import RULED_OUT, Candidate, RoleAssignment, scores_of
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.rules import Rule
from kmexp.datasets.importing.vocabulary import SURE, meaning

_BORNE_OUT = 2.5  # lifts a vague header, such as "name" or "id", to one that counts
_LEAST_COUNTED_DATE = 20_000  # compact dates, serial days and Unix times are all large numbers

Weights = list[Rule[Candidate, float]]


def _dates_under_unknown_header(candidate: Candidate) -> bool:
    if candidate.header_score or candidate.column.ideas & {"other", "cancelled", "shipping"}:
        return False
    is_compact = "id" not in candidate.column.ideas and patterns.holds_compact_dates(candidate.column)
    return is_compact or candidate.column.date_share > 0.9


def _no_dates_under_loose_header(candidate: Candidate) -> bool:
    """Day 1, 2, 3 and the time of day are no dates."""
    if not candidate.header_score or candidate.has_plain_header or "date" in candidate.column.ideas:
        return False
    return (
        candidate.column.date_share <= 0.5 and min(candidate.column.present_numbers, default=0) <= _LEAST_COUNTED_DATE
    )


DATE_RULES: Weights = [
    Rule("dates under an unknown header", _dates_under_unknown_header, SURE),
    Rule(
        "dates under a date's header",
        lambda candidate: candidate.header_score and candidate.column.date_share > 0.5,
        1.0,
    ),
    Rule("no dates under a loose header", _no_dates_under_loose_header, RULED_OUT),
]


def _fractions_or_dates(candidate: Candidate) -> bool:
    if not candidate.header_score or candidate.has_plain_header:
        return False
    return candidate.column.has_fractions or candidate.column.date_share > 0.9


_NO_ID = Rule("fractions or dates under a loose header", _fractions_or_dates, RULED_OUT)


def _comes_back_on_other_days(candidate: Candidate) -> bool:
    if not candidate.has_vague_header or candidate.assignment.is_itemised:
        return False
    if any(column.values for column in candidate.assignment.named("customer")):
        return False
    return patterns.often_repeats(candidate.column) and candidate.share_within("date") < 0.5


def _stands_for_an_item(candidate: Candidate) -> bool:
    items = (
        [item for item in candidate.assignment.named("item") if item.distinct > 1] if candidate.has_vague_header else []
    )
    return any(candidate.column.share_with_one(item.cells) == 1 for item in items)


def _is_half_a_name(candidate: Candidate) -> bool:
    return "surname" in candidate.column.ideas and any(
        "forename" in column.ideas for column in candidate.assignment.columns
    )


CUSTOMER_RULES: Weights = [
    _NO_ID,
    Rule("a bare name or id that comes back on other days", _comes_back_on_other_days, _BORNE_OUT),
    Rule("a bare name or id that always has the same item", _stands_for_an_item, RULED_OUT),
    Rule("a surname beside a first name", _is_half_a_name, RULED_OUT),
]


def _spans_days_or_customers(candidate: Candidate) -> bool:
    return (
        bool(candidate.header_score) and min(candidate.share_within("date"), candidate.share_within("customer")) < 0.8
    )


def _keeps_to_one_day_and_customer(candidate: Candidate) -> bool:
    """An id that never repeats may only number the lines."""
    can_tell = candidate.header_score and candidate.column.groups and candidate.assignment.has_any("date", "customer")
    return bool(can_tell) and not _spans_days_or_customers(candidate)


def _names_web_shop_orders(candidate: Candidate) -> bool:
    return candidate.has_vague_header and candidate.assignment.is_itemised and not candidate.column.groups


BASKET_RULES: Weights = [
    _NO_ID,
    Rule("each value keeps to one day and customer", _keeps_to_one_day_and_customer, _BORNE_OUT),
    Rule("a value spans days or customers", _spans_days_or_customers, -_BORNE_OUT - 1),
    Rule("a bare name or id beside a web shop's line items", _names_web_shop_orders, _BORNE_OUT),
]


def _numbers_lines(candidate: Candidate) -> bool:
    return bool(candidate.header_score) and patterns.numbers_lines(
        candidate.column, candidate.assignment.roles.get("basket")
    )


def _is_what_customers_took(candidate: Candidate) -> bool:
    """As in a list of customers and the offers that they took up."""
    customer = candidate.assignment.roles.get("customer")
    if customer is None or candidate.assignment.has_any("date", "basket") or candidate.assignment.named("item"):
        return False
    is_id_of_something = candidate.column.ideas == {"id"} and meaning(candidate.column.name).unknown
    if not is_id_of_something or candidate.follows("customer"):
        return False
    return patterns.often_repeats(customer) and patterns.often_repeats(candidate.column)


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
    assignment = RoleAssignment(columns, given)
    for role, rules in RULES.items():
        candidates = [Candidate(column, role, assignment) for column in assignment.free]
        assignment.choose(role, scores_of(candidates, rules))
    money.assign_roles(assignment)
    return assignment


def label_of(assignment: RoleAssignment) -> SampledColumn | None:
    """A class has few values. A column of measurements called target is not one."""
    if "label" in assignment.given:
        return assignment.given["label"]
    return next((column for column in assignment.named("label") if column.repeats and not column.has_fractions), None)
