"""What the loop asks of a loss."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from kmexp.clustering.compiling import Floats
from kmexp.clustering.searches.base import Search


class Step(NamedTuple):
    objective: float  # at the current centres
    inertia: float
    target: Floats  # the next centres; an empty cluster keeps its current one
    has_empty: bool


Stepper = Callable[[Floats], Step]


class Loss(Protocol):
    @property
    def beta(self) -> float:
        """0 stands for the squared loss, which is the bounded one's limit."""

    def of(self, squared_distances: Floats) -> Floats: ...

    def stepper(self, search: Search) -> Stepper:
        """A function to call after each pass of `search`. Make a new one if the labels change in any other way."""
