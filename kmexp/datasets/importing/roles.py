"""Choosing each role's column, by weighing its header with its values. Where two are close, the user is asked."""

from collections.abc import Mapping, Sequence

from kmexp.base.messages import Option
from kmexp.datasets.importing import money
from kmexp.datasets.importing.evidence import Column
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.datasets.importing.vocabulary import SURE, meaning, score

_EMPTINESS = 5.0  # what an empty column would lose against a full one
_BORNE_OUT = 2.5  # what values that behave as the role's should add
_CLOSE = 1.0
_CERTAIN = 8.0  # a header so plain that values which do not fit are faults to report, and no reason to look elsewhere

Roles = dict[str, Column]


class Chooser:
    def __init__(self, columns: Sequence[Column], given: Mapping[str, Column | None]) -> None:
        self._columns, self._given = columns, given
        self.roles: Roles = {role: column for role, column in given.items() if column}
        self.question: NeedsChoice | None = None  # the first, which matters only if these turn out to be sales
        # A web shop that calls its items' columns "Lineitem …" keeps the plain names for the order.
        self._itemised = sum("line" in column.ideas for column in columns) >= 2
        for role in ("date", "customer", "basket", "item", "category", "description"):
            self._choose(role, {column: self._weigh(role, column) for column in self.free})
        numeric = [column for column in self.free if column.ideas or len(columns) <= money.MOST_COLUMNS]
        for role, scores in money.weigh(numeric, self.roles, given, self._itemised).items():
            self._choose(role, scores)
        money.settle(self.roles, self.free, given, self._ask)

    @property
    def free(self) -> list[Column]:
        taken = set(self.roles.values())
        return [column for column in self._columns if column not in taken]

    def label(self) -> Column | None:
        """A class has few values. A column of measurements called target is not one."""
        if "label" in self._given:
            return self._given["label"]
        named = [column for column in self._columns if score(column.name, "label") >= SURE]
        return next((column for column in named if column.repeats and not column.has_fractions), None)

    def _ask(self, question: NeedsChoice) -> None:
        self.question = self.question or question

    def _choose(self, role: str, scores: Mapping[Column, float]) -> None:
        if role in self._given:
            return
        free = set(self.free)
        weighed = {
            column: sureness - _EMPTINESS * (1 - column.fullness)
            for column, sureness in scores.items()
            if sureness >= SURE and column in free and column.fullness
        }
        ranked = sorted(weighed, key=lambda column: -weighed[column])
        if not ranked:
            return
        self.roles[role] = best = ranked[0]
        for rival in ranked[1:]:
            if weighed[best] - weighed[rival] < _CLOSE and (outcomes := _outcomes(role, best, rival)):
                text = f"The {role} could be {best.name} or {rival.name}, which give different {outcomes}. Choose one."
                self._ask(NeedsChoice(text, Option(role, best.name), Option(role, rival.name)))

    def _weigh(self, role: str, column: Column) -> float:
        sureness = score(column.name, role)
        if role == "date":
            return _as_date(column, sureness)
        if (
            not sureness
            or (column.has_fractions and sureness < _CERTAIN)
            or (column.date_share > 0.9 and sureness < _CERTAIN)
        ):
            return 0.0
        date = self.roles.get("date")
        if role == "customer" and sureness < SURE:  # a name is a customer's if it comes back on other days
            returns = date is not None and column.share_with_one(date.days) < 0.5
            return sureness + _BORNE_OUT if returns and not self._itemised else 0.0
        if role == "basket":
            return self._as_basket(column, sureness)
        return sureness

    def _as_basket(self, column: Column, sureness: float) -> float:
        """A basket has one customer and one day. An id that never repeats may only number the lines."""
        held = [
            one.days if role == "date" else one.cells
            for role, one in self.roles.items()
            if role in ("date", "customer")
        ]
        if not column.groups:
            return sureness + _BORNE_OUT if self._itemised and sureness < SURE else sureness
        if any(column.share_with_one(cells) < 0.8 for cells in held):
            return sureness - _BORNE_OUT - 1
        return sureness + _BORNE_OUT if held else sureness


def _as_date(column: Column, sureness: float) -> float:
    said = meaning(column.name)
    if not sureness:  # an unknown header over nothing but dates
        unmarked = not said.ideas & {"other", "cancelled", "shipping"}
        return SURE if unmarked and column.date_share > 0.9 else 0.0
    if column.date_share > 0.5 or sureness >= _CERTAIN:
        return sureness + (1 if column.date_share > 0.5 else 0)
    # Compact dates, serial numbers and Unix times are all large numbers. Day 1, 2, 3 and the time of day are no dates.
    numbers = column.present_numbers
    return sureness if "date" in said.ideas or (numbers and min(numbers) > 20_000) else 0.0


def _outcomes(role: str, one: Column, other: Column) -> str:
    """What differs between two readings, if anything that matters does."""
    if role in ("amount", "price", "quantity"):
        ours, theirs = sum(one.present_numbers), sum(other.present_numbers)
        return "totals" if abs(ours - theirs) > 0.005 else ""
    if role in ("customer", "basket"):
        return f"numbers of {role}s" if one.distinct != other.distinct else ""
    return "dates" if role == "date" and one.days != other.days else ""
