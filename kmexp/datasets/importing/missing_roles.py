"""Unused columns whose values fit a main role that no header names, and the question that settles each."""

import math
from collections.abc import Sequence
from functools import cached_property

from kmexp.base.messages import Option
from kmexp.datasets.importing import patterns
from kmexp.datasets.importing.arithmetic import typical
from kmexp.datasets.importing.assignment import RULED_OUT, Candidate, RoleAssignment
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.datasets.importing.rules import Rule, total_weight
from kmexp.datasets.importing.vocabulary import header_says

_MOST_COLUMNS = 60  # in a wider file, some column fits any role by chance
_NARROW = 6  # columns
_FEW_VALUES = 8  # weekdays, sizes and ways to pay have fewer
_SMALL_COUNT = 5
_MOST_ANSWERS = 4

# The ideas that a header may have and still leave room for the role.
_ROOM_FOR = {
    "customer": {"id", "name", "surname", "customer", "person", "account", "email"},
    "basket": {"id", "order", "transaction", "document", "sales", "purchase", "payment"},
    "amount": {"amount", "total", "subtotal", "sales", "paid", "payment", "money", "cost", "price", "rate"}
    | {"net", "gross", "line", "item", "order", "transaction", "purchase", "customer"},
    "date": {"date", "time", "day", "created", "order", "transaction", "purchase", "sales", "payment", "paid"},
}


def _header_says_otherwise(candidate: Candidate) -> bool:
    name = candidate.column.name
    ideas = candidate.column.ideas - ({"other"} if header_says(name, "last_resort") else set())
    if ideas - _ROOM_FOR[candidate.role]:
        return True
    if candidate.role == "date":
        return False
    names_a_code = header_says(name, "code", at_end=True) and not ideas
    names_a_measure = header_says(name, "measure") and candidate.role != "amount"
    return names_a_code or names_a_measure or header_says(name, "circumstance")


def _holds_dates(candidate: Candidate) -> bool:
    return candidate.column.date_share > 0.9 or patterns.holds_counted_dates(candidate.column)


def _is_no_id(candidate: Candidate) -> bool:
    column = candidate.column
    is_negative = min(column.present_numbers, default=0) < 0 and patterns.is_numeric(column)
    return column.has_fractions or is_negative or column.date_share > 0.5 or patterns.holds_clock_times(column)


def _has_few_values(candidate: Candidate) -> bool:
    """Codes and ids may be few, as in a small shop's file."""
    is_marked = patterns.holds_codes(candidate.column) or candidate.column.ideas & {"id", "customer", "person"}
    return candidate.column.distinct < (3 if is_marked else min(_FEW_VALUES, math.sqrt(len(candidate.column.values))))


def _are_small_counts(candidate: Candidate) -> bool:
    column = candidate.column
    if not patterns.is_numeric(column) or column.has_fractions or "id" in column.ideas:
        return False
    return typical(column) <= _SMALL_COUNT and column.distinct <= 2 * _SMALL_COUNT


def _are_measurements(candidate: Candidate) -> bool:
    column = candidate.column
    date = candidate.assignment.roles.get("date")
    if not patterns.is_numeric(column) or column.ideas or patterns.holds_codes(column):
        return False
    return len(candidate.assignment.columns) > _NARROW or bool(date and patterns.has_each_day_once(date))


def _varies_within_baskets(candidate: Candidate) -> bool:
    basket = candidate.assignment.roles.get("basket")
    return bool(basket and basket.groups) and not candidate.follows("basket")


def _keeps_to_one_day(candidate: Candidate) -> bool:
    date = candidate.assignment.roles.get("date")
    return date is not None and len(set(date.days)) > 1 and candidate.share_within("date") >= 0.8


def _is_no_finer_than_visits(candidate: Candidate) -> bool:
    """Without a basket, a customer's day is one, so only a column that splits those changes anything."""
    roles = candidate.assignment.roles
    held: list[Sequence[str | None]] = []
    if "date" in roles:
        held.append(roles["date"].days)
    if "customer" in roles:
        held.append(roles["customer"].cells)
    visits = set(zip(*held, strict=True))
    return candidate.column.distinct <= len(visits)


def _spans_visits(candidate: Candidate) -> bool:
    return min(candidate.share_within("date"), candidate.share_within("customer")) < 0.95


def _numbers_rows_or_lines(candidate: Candidate) -> bool:
    return patterns.counts_rows(candidate.column) or patterns.numbers_lines(
        candidate.column, candidate.assignment.roles.get("basket")
    )


def _is_whole_and_the_customers(candidate: Candidate) -> bool:
    """As an age or a postcode is."""
    return not candidate.column.has_fractions and candidate.follows("customer")


_ANY_ROLE: list[Rule[Candidate, float]] = [
    Rule("a header that names something else", _header_says_otherwise, RULED_OUT),
    Rule(
        "a mostly empty column",
        lambda candidate: len(candidate.column.values) <= len(candidate.column.cells) / 4,
        RULED_OUT,
    ),
]
_ANY_ID: list[Rule[Candidate, float]] = [
    *_ANY_ROLE,
    Rule("fractions, dates or times in place of ids", _is_no_id, RULED_OUT),
    Rule("values that hardly repeat", lambda candidate: not patterns.often_repeats(candidate.column), RULED_OUT),
    Rule("a few values, as of a category", _has_few_values, RULED_OUT),
    Rule("a value that goes with the item", lambda candidate: candidate.follows("item"), RULED_OUT),
    Rule("codes", lambda candidate: patterns.holds_codes(candidate.column), 1.0),
]
_COUNTER = Rule("numbers of rows or lines", _numbers_rows_or_lines, RULED_OUT)
_COUNTS = Rule("small counts", _are_small_counts, RULED_OUT)
_CUSTOMERS_OWN = Rule("a whole number or a date that goes with the customer", _is_whole_and_the_customers, RULED_OUT)

# A column fits a role unless a rule rules it out. The other weights put the likeliest first.
RULES: dict[str, list[Rule[Candidate, float]]] = {
    "amount": [
        *_ANY_ROLE,
        Rule("no numbers", lambda candidate: not patterns.is_numeric(candidate.column), RULED_OUT),
        _COUNTER,
        Rule("one value throughout", lambda candidate: candidate.column.distinct < 2, RULED_OUT),
        _COUNTS,
        _CUSTOMERS_OWN,
        Rule("fractions, as of money", lambda candidate: candidate.column.has_fractions, 1.0),
    ],
    "customer": [
        *_ANY_ID,
        _COUNTS,
        Rule("plain numbers in a wide table or a daily series", _are_measurements, RULED_OUT),
        Rule("several values in one basket", _varies_within_baskets, RULED_OUT),
        Rule("values that never come back on another day", _keeps_to_one_day, RULED_OUT),
    ],
    "basket": [
        *_ANY_ID,
        Rule("a value on several days or with several customers", _spans_visits, RULED_OUT),
        Rule(
            "equal values far apart",
            lambda candidate: not patterns.has_equal_values_together(candidate.column),
            RULED_OUT,
        ),
        Rule("no more values than customers' days", _is_no_finer_than_visits, RULED_OUT),
    ],
    "date": [
        *_ANY_ROLE,
        Rule("no dates, serial days or Unix times", lambda candidate: not _holds_dates(candidate), RULED_OUT),
        _COUNTER,
        _CUSTOMERS_OWN,
        Rule("dates, serial days or Unix times", _holds_dates, 2.0),
    ],
}


class MissingRoles:
    def __init__(self, assignment: RoleAssignment) -> None:
        self._assignment = assignment

    @cached_property
    def fitting(self) -> dict[str, dict[SampledColumn, float]]:
        """For each main role, the unused columns that fit it with their weights, the likeliest first."""
        return {role: self._fitting(role) for role in RULES}

    def _fitting(self, role: str) -> dict[SampledColumn, float]:
        assignment = self._assignment
        if (
            assignment.has(role)
            or (role == "amount" and assignment.has("price"))
            or len(assignment.columns) > _MOST_COLUMNS
        ):
            return {}
        weights = {column: total_weight(RULES[role], Candidate(column, role, assignment)) for column in assignment.free}
        ranked = sorted(weights, key=lambda column: -weights[column])
        return {column: weights[column] for column in ranked if weights[column] > RULED_OUT}

    def question(self, *, may_be_table: bool = False) -> NeedsChoice | None:
        """About the role that some column fits best, of those that the user has not turned off."""
        open_roles = [role for role in RULES if role not in self._assignment.given and self.fitting[role]]
        if not open_roles:
            return None
        role = max(open_roles, key=lambda role: max(self.fitting[role].values()))
        refusals = [Option(role, ""), Option("layout", "table")] if may_be_table else [Option(role, "")]
        answers = self._answers(role)[: _MOST_ANSWERS - len(refusals)]
        names = " or ".join(dict.fromkeys(str(answer.value) for answer in answers))
        text = f"No header names the {role}, but by its values it could be {names}."
        if may_be_table:
            text = f"These rows look like sales. {text} Name the {role}, choose none, or read a plain table."
        else:
            text = f"{text} Name the {role}, or choose none."
        return NeedsChoice(text, *answers, *refusals)

    def _answers(self, role: str) -> list[Option]:
        may_be_price = role == "amount" and self._assignment.has("quantity") and "price" not in self._assignment.given
        roles = [role, "price"] if may_be_price else [role]
        return [Option(offered, column.name) for column in self.fitting[role] for offered in roles]


def heading_question(assignment: RoleAssignment) -> NeedsChoice | None:
    """A report may name each customer once, on a row above their lines."""
    date = assignment.roles.get("date")
    if date is None or assignment.has("customer") or "customer" in assignment.given:
        return None
    for column in assignment.free[:2]:
        above_a_sale = [cell for cell, day in zip(column.cells, date.cells[1:], strict=False) if cell and day]
        if patterns.is_heading(column, date) and len(above_a_sale) > 1:
            return NeedsChoice(
                f"The lines stand under headings in {column.name}, such as {above_a_sale[0]!r}. Are those customers?",
                Option("customer", column.name),
                Option("customer", ""),
            )
    return None
