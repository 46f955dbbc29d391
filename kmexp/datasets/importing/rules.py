"""A judgment is a table of rules. Each has a name, looks for one piece of evidence, and has a weight or a verdict."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

Subject = TypeVar("Subject")
Effect = TypeVar("Effect")


@dataclass(frozen=True)
class Rule(Generic[Subject, Effect]):
    name: str  # what it sees, in words
    sees: Callable[[Subject], object]  # true where the evidence is there
    then: Effect  # a weight, or a verdict


def total_weight(rules: Iterable[Rule[Subject, float]], subject: Subject) -> float:
    """The sum of the weights of the rules that see their evidence."""
    return sum(rule.then for rule in rules if rule.sees(subject))


def first_verdict(rules: Iterable[Rule[Subject, Effect]], subject: Subject, otherwise: Effect) -> Effect:
    """The verdict of the first rule that sees its evidence."""
    return next((rule.then for rule in rules if rule.sees(subject)), otherwise)
