"""What the loop asks of a loss, and the textbook step that serves any of them."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from kmexp.base.arrays import Floats, Labels
from kmexp.clustering.machinery.compiling import kernel
from kmexp.clustering.machinery.threads import with_helpers
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search


class Step(NamedTuple):
    objective: float  # at the current centres
    inertia: float
    target: Floats  # the next centres; a cluster with no weight keeps its current one
    has_empty: bool


class Stepper:
    """Its `step` follows each pass of a search. Make a new one if the labels change in any other way.

    If a usual step needs no interpreter, `compiled.advance(board, centres, target)` fills in the target. It returns the
    objective, the inertia, whether the step was a usual one, and the distances that it measured.
    """

    compiled: Any = None
    operations = 0.0  # in such a step, at most

    def __init__(self, loss: "Loss", search: Search) -> None:
        self._loss, self._search = loss, search

    def step(self, centres: Floats) -> Step:
        return self._loss.plain_step(self._search, centres)

    def _advance(self, centres: Floats) -> tuple[Step, bool]:
        target = np.empty(centres.shape)
        objective, inertia, is_usual, _ = with_helpers(self.operations, self.compiled.advance, centres, target)
        return Step(objective, inertia, target, False), is_usual


class Loss(ABC):
    """A new centre is a weighted mean of its rows. Losses differ in the weight, which comes from the distance."""

    @abstractmethod
    def of(self, squared: Floats) -> Floats:
        """Each row's loss, from its squared distance to its centre."""

    @abstractmethod
    def weights(self, squared: Floats) -> Floats:
        """Each row's weight in its new centre."""

    def objective(self, rows: Rows, squared: Floats, weights: Floats) -> float:
        return float(rows.weigh(self.of(squared)).sum())

    def stepper(self, search: Search) -> Stepper:
        return Stepper(self, search) if search.plain else self._fast_stepper(search)

    def _fast_stepper(self, search: Search) -> Stepper:
        return Stepper(self, search)

    def plain_step(self, search: Search, centres: Floats) -> Step:
        rows, squared = search.rows, search.squared(centres)
        weights = self.weights(squared)
        means, masses = weighted_means(rows.values, search.labels, rows.weigh(weights), centres)
        has_empty = not masses.all() and not np.bincount(search.labels, minlength=len(centres)).all()
        target = self._target(search, squared, centres, means, masses)
        return Step(self.objective(rows, squared, weights), float(rows.weigh(squared).sum()), target, has_empty)

    def _target(self, search: Search, squared: Floats, centres: Floats, means: Floats, masses: Floats) -> Floats:
        """The next centres, for a loss whose weighted means need a guard."""
        return means


def weighted_means(X: Floats, labels: Labels, weights: Floats, centres: Floats) -> tuple[Floats, Floats]:
    masses = np.zeros(len(centres))
    return _weighted_means(X, labels, weights, centres, masses), masses


@kernel
def _weighted_means(
    X: Floats,  # (rows, columns)
    labels: Labels,  # (rows,)
    weights: Floats,  # (rows,)
    centres: Floats,  # (k, columns)
    masses: Floats,  # (k,) INOUT
) -> Floats:
    sums = np.zeros(centres.shape)
    for row in range(len(X)):
        masses[labels[row]] += weights[row]
        for column in range(X.shape[1]):
            sums[labels[row], column] += weights[row] * X[row, column]
    for cluster in range(len(centres)):
        for column in range(X.shape[1]):
            has_weight = masses[cluster] > 0
            sums[cluster, column] = sums[cluster, column] / masses[cluster] if has_weight else centres[cluster, column]
    return sums
