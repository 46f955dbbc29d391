"""A judgment is a table of rules. Each has a name, looks for one piece of evidence, and has a weight or a verdict."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

Case = TypeVar("Case")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Rule(Generic[Case, Outcome]):
    name: str  # what it sees, in words
    sees: Callable[[Case], object]  # true where the evidence is there
    then: Outcome  # a weight, or a verdict


def total_weight(rules: Iterable[Rule[Case, float]], case: Case) -> float:
    """The sum of the weights of the rules that see their evidence."""
    return sum(rule.then for rule in rules if rule.sees(case))


def first_verdict(rules: Iterable[Rule[Case, Outcome]], case: Case, otherwise: Outcome) -> Outcome:
    """The verdict of the first rule that sees its evidence."""
    return next((rule.then for rule in rules if rule.sees(case)), otherwise)
