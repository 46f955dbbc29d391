"""The one loop: assign each row to its nearest centre, move the centres, test for convergence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kmexp.clustering.compiling import Floats, Labels, kernel
from kmexp.clustering.distances import distances_to_own_centre, squared_norm
from kmexp.clustering.losses import Loss
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches import SEARCHES


@dataclass(frozen=True)
class Settings:
    max_iter: int = 300
    tol: float = 1e-4
    search: str = "auto"


class Iteration(NamedTuple):
    """The state after one move of the centres. The start is recorded too, with a shift of NaN."""

    centres: Floats
    objective: float
    shift: float  # Σ|centre shift| in units of the data's spread


@dataclass(frozen=True)
class Run:
    centres: Floats
    labels: Labels
    objective: float
    inertia: float
    iterations: int
    converged: bool
    distance_count: float
    trace: list[Iteration]

    def after(self, iterations: int, distance_count: float) -> "Run":
        """This run with the cost of earlier work added."""
        return replace(
            self, iterations=self.iterations + iterations, distance_count=self.distance_count + distance_count
        )


def run_loop(rows: Rows, centres: Floats, loss: Loss, settings: Settings) -> Run:
    """Iterate from `centres` until Σ|centre shift| < tol × k, or no centre moves, or max_iter."""
    k = len(centres)
    search = SEARCHES[settings.search](rows, k)
    stepper = loss.stepper(search)
    trace: list[Iteration] = []
    shift = np.nan
    while True:
        is_still, is_last = shift < settings.tol * k or shift == 0, len(trace) == settings.max_iter
        if is_still or is_last:  # the labels must belong to the centres as they are handed out
            centres = centres.astype(rows.values.dtype, copy=False).astype(np.float64, copy=False)
        search.assign(centres)
        step = stepper(centres)
        trace.append(Iteration(centres, step.objective, shift))
        converged = is_still and not step.has_empty
        if converged or is_last:
            cost = search.distance_count
            return Run(centres, search.labels, step.objective, step.inertia, len(trace) - 1, converged, cost, trace)
        target = step.target
        if step.has_empty:
            reseeded = _reseed_empty(rows, centres, search.labels)
            target = loss.stepper(search)(reseeded).target
            search.forget()
            stepper = loss.stepper(search)
        shift = _total_shift(centres, target, rows.spread)
        centres = target


def plain_iteration(rows: Rows, centres: Floats, loss: Loss) -> Callable[[], object]:
    """One iteration of the plain loop from these centres, to be timed."""
    search = SEARCHES["plain"](rows, len(centres))
    stepper, spread = loss.stepper(search), rows.spread

    def iterate() -> float:
        search.assign(centres)
        return _total_shift(centres, stepper(centres).target, spread)

    return iterate


def _reseed_empty(rows: Rows, centres: Floats, labels: Labels) -> Floats:
    """Hand each empty cluster the row that is farthest from any centre. Changes `labels` to match."""
    centres = centres.copy()
    squared = distances_to_own_centre(rows.values, centres, labels)
    for cluster in np.flatnonzero(np.bincount(labels, minlength=len(centres)) == 0):
        row = squared.argmax()
        labels[row], centres[cluster] = cluster, rows.values[row]
        alike = np.flatnonzero(squared == squared[row])
        squared[alike[(rows.values[alike] == rows.values[row]).all(axis=1)]] = -1  # copies would give the same centre
    return centres


@kernel
def _total_shift(old: Floats, new: Floats, spread: float) -> float:
    total, changes, unit = 0.0, np.empty(old.shape[1]), 1 / spread
    for centre in range(len(old)):
        for column in range(old.shape[1]):
            change = abs(new[centre, column] - old[centre, column])
            # A weighted mean can flicker in its last digit for ever. That is not a move.
            changes[column] = change * unit if change > 2.0**-52 * (abs(old[centre, column]) + 4 * spread) else 0.0
        total += np.sqrt(squared_norm(changes))
    return total
