"""The one loop: assign each row to its nearest centre, move the centres, test for convergence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from kmexp.base.arrays import Floats, Indices, Labels
from kmexp.clustering.distances import distances_to_own_centre, squared_norm
from kmexp.clustering.losses import Loss
from kmexp.clustering.losses.base import Stepper
from kmexp.clustering.machinery.compiling import also_compiled, chosen_by_type, kernel
from kmexp.clustering.machinery.threads import with_helpers
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches import SEARCHES
from kmexp.clustering.searches.base import Search

_MOST_COMPILED_ITERATIONS = 64
_WORK_BETWEEN_SIGNALS = 2e9  # in operations, about a tenth of a second; compiled code does not hear Ctrl-C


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
    least_shift = float(settings.tol) * k
    shift = np.nan
    is_assigned = False
    while True:
        is_still = _is_still(shift, least_shift)
        is_last = len(trace) == settings.max_iter
        if is_still or is_last:  # the labels must belong to the centres as they are handed out
            centres = centres.astype(rows.values.dtype, copy=False).astype(np.float64, copy=False)
        if not is_assigned:
            search.assign(centres)
        step = stepper.step(centres)
        trace.append(Iteration(centres, step.objective, shift))
        converged = is_still and not step.has_empty
        if converged or is_last:
            cost = search.distance_count
            return Run(centres, search.labels, step.objective, step.inertia, len(trace) - 1, converged, cost, trace)
        target = step.target
        if step.has_empty:
            reseeded = _reseed_empty(rows, centres, search.labels)
            target = loss.stepper(search).step(reseeded).target
            search.forget()
            stepper = loss.stepper(search)
        shift = _total_shift(centres, target, rows.spread)
        centres = target
        is_assigned = False
        if search.compiled and stepper.compiled and not _is_still(shift, least_shift):
            most = settings.max_iter - len(trace)
            passed, centres, shift, is_assigned = _compiled_iterations(
                search, stepper, centres, shift, least_shift, most
            )
            trace += passed


@also_compiled
def _is_still(shift: float, least_shift: float) -> bool:
    return shift < least_shift or shift == 0


def _compiled_iterations(
    search: Search, stepper: Stepper, centres: Floats, shift: float, least_shift: float, most: int
) -> tuple[Iterator[Iteration], Floats, float, bool]:
    """Iterations in which nothing unusual happens. On a small table, the interpreter would take half their time.

    Returns them, the centres and shift that they leave, and whether the rows are assigned to those centres yet.
    """
    operations = search.operations + stepper.operations
    size = 1 + int(min(most, _MOST_COMPILED_ITERATIONS, 1 + _WORK_BETWEEN_SIGNALS // operations))
    path, objectives, shifts = np.empty((size, *centres.shape)), np.empty(size), np.empty(size)
    path[0], shifts[0] = centres, shift
    arguments = search.compiled, stepper.compiled, path, objectives, shifts, least_shift, search.rows.spread
    done, is_assigned, cost = with_helpers(operations, _iterate, *arguments)
    search.distance_count += cost
    passed = map(Iteration, path[:done], objectives.tolist(), shifts.tolist())
    return passed, path[done], shifts.item(done), is_assigned


@kernel
def _iterate(
    board: Indices,
    search: Any,  # INOUT
    stepper: Any,  # INOUT
    path: Floats,  # (most + 1, k, columns) INOUT
    objectives: Floats,  # (most + 1,) OUT
    shifts: Floats,  # (most + 1,) INOUT
    least_shift: float,
    spread: float,
) -> tuple[int, bool, int]:
    """Returns the number of iterations, whether an unusual step ended them, and the number of distances."""
    done = cost = 0
    while done + 1 < len(path) and not _is_still(shifts[done], least_shift):
        cost += _advance(search, board, path[done])
        objectives[done], _, is_usual, distances = _advance(stepper, board, path[done], path[done + 1])
        if not is_usual:
            return done, True, cost
        shifts[done + 1] = _total_shift(path[done], path[done + 1], spread)
        done += 1
        cost += distances
    return done, False, cost


# Compiled code cannot call a method, so this finds it by the type of the search or the stepper.
_advance = chosen_by_type(lambda part: part.instance_class.advance, allocates=True)


def plain_iteration(rows: Rows, centres: Floats, loss: Loss) -> Callable[[], object]:
    """One iteration of the plain loop from these centres, to be timed."""
    search = SEARCHES["plain"](rows, len(centres))
    stepper, spread = loss.stepper(search), rows.spread

    def iterate() -> float:
        search.assign(centres)
        return _total_shift(centres, stepper.step(centres).target, spread)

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
def _total_shift(
    old: Floats,  # (k, columns)
    new: Floats,  # (k, columns)
    spread: float,
) -> float:
    total, changes, unit = 0.0, np.empty(old.shape[1]), 1 / spread
    for centre in range(len(old)):
        for column in range(old.shape[1]):
            change = abs(new[centre, column] - old[centre, column])
            # A weighted mean can flicker in its last digit for ever. That is not a move.
            changes[column] = change * unit if change > 2.0**-52 * (abs(old[centre, column]) + 4 * spread) else 0.0
        total += np.sqrt(squared_norm(changes))
    return total
