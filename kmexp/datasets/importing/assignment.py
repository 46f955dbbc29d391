"""Which column has which role so far, and a column as a candidate for one more."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from kmexp.base.messages import Option
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.datasets.importing.rules import Rule, total_weight
from kmexp.datasets.importing.vocabulary import CERTAIN, SURE, score

RULED_OUT = -math.inf  # a weight that no other evidence makes up for
_EMPTINESS = 5.0  # what an empty column would lose against a full one
_CLOSE = 1.0  # rivals whose scores differ by less are asked about


@dataclass
class RoleAssignment:
    columns: Sequence[SampledColumn]
    given: Mapping[str, SampledColumn | None]  # by the user. None turns a role off.
    roles: dict[str, SampledColumn] = field(init=False)
    questions: list[NeedsChoice] = field(default_factory=list)  # which matter only if these turn out to be sales

    def __post_init__(self) -> None:
        self.roles = {role: column for role, column in self.given.items() if column}

    @property
    def free(self) -> list[SampledColumn]:
        taken = set(self.roles.values())
        return [column for column in self.columns if column not in taken]

    @cached_property
    def is_itemised(self) -> bool:
        """A web shop that calls its items' columns "Lineitem …" keeps the plain names for the order."""
        return sum("line" in column.ideas for column in self.columns) >= 2

    def has(self, *roles: str) -> bool:
        return all(role in self.roles for role in roles)

    def has_any(self, *roles: str) -> bool:
        return any(role in self.roles for role in roles)

    def named(self, role: str) -> list[SampledColumn]:
        """The columns whose header alone would give them the role."""
        return [column for column in self.columns if score(column.name, role) >= SURE]

    def choose(self, role: str, scores: Mapping[SampledColumn, float]) -> None:
        """Gives the role to the best free column, and asks where a close rival would give another result."""
        if role in self.given:
            return
        likely = [column for column in self.free if scores.get(column, 0) >= SURE and column.fullness]
        weighed = {column: scores[column] - _EMPTINESS * (1 - column.fullness) for column in likely}
        if not weighed:
            return
        best, *rivals = sorted(weighed, key=lambda column: -weighed[column])
        self.roles[role] = best
        for rival in rivals:
            is_close = weighed[best] - weighed[rival] < _CLOSE
            outcomes = _what_differs(role, best, rival) if is_close else ""
            if outcomes:
                text = f"The {role} could be {best.name} or {rival.name}, which give different {outcomes}. Choose one."
                self.questions.append(NeedsChoice(text, Option(role, best.name), Option(role, rival.name)))


def _what_differs(role: str, one: SampledColumn, other: SampledColumn) -> str:
    if role in ("amount", "price", "quantity"):
        ours, theirs = sum(one.present_numbers), sum(other.present_numbers)
        return "totals" if abs(ours - theirs) > 0.005 else ""
    if role in ("customer", "basket"):
        return f"numbers of {role}s" if one.distinct != other.distinct else ""
    return "dates" if role == "date" and one.days != other.days else ""


@dataclass(frozen=True)
class Candidate:
    """What a rule about a role looks at."""

    column: SampledColumn
    role: str
    assignment: RoleAssignment

    @cached_property
    def header_score(self) -> float:
        return score(self.column.name, self.role)

    @property
    def has_plain_header(self) -> bool:
        return self.header_score >= CERTAIN

    @property
    def has_vague_header(self) -> bool:
        return 0 < self.header_score < SURE

    def follows(self, role: str, share: float = 0.95) -> bool:
        """Whether the rows of one customer, basket or item nearly always have one value in this column."""
        owner = self.assignment.roles.get(role)
        return bool(owner and owner.groups and owner.share_with_one(self.column.cells) >= share)

    def share_within(self, role: str) -> float:
        """The share of this column's repeated values that keep to one day or one customer. 1 if there is none."""
        other = self.assignment.roles.get(role)
        if other is None:
            return 1.0
        return self.column.share_with_one(other.days if role == "date" else other.cells)


AnyCandidate = TypeVar("AnyCandidate", bound=Candidate)


def scores_of(
    candidates: Sequence[AnyCandidate], rules: Sequence[Rule[AnyCandidate, float]]
) -> dict[SampledColumn, float]:
    """A column's score for a role is that of its header, plus the weights of the rules that see their evidence."""
    return {candidate.column: candidate.header_score + total_weight(rules, candidate) for candidate in candidates}
