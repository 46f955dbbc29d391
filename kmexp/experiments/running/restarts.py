"""Several runs of an algorithm as one fit. The run with the lowest objective is kept, and every run counts."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.clustering.distances import distances_to_own_centre

_ROUNDING = 1e-10  # must not pick among equals


@dataclass(frozen=True)
class Fitted:
    model: Any
    labels: object  # of an outside algorithm
    seconds: float
    processor_seconds: float  # of this thread
    iterations: int | None
    distances: int | None

    def then(self, later: "Fitted", values: Floats) -> "Fitted":
        """The better of the two runs, with the costs of both."""
        best = _objective(self.model, self.model, values)
        rival = _objective(later.model, self.model, values)
        return replace(
            later if rival < best * (1 - _ROUNDING) else self,
            seconds=self.seconds + later.seconds,
            processor_seconds=self.processor_seconds + later.processor_seconds,
            iterations=_total(self.iterations, later.iterations),
            distances=_total(self.distances, later.distances),
        )


def seed_of_restart(seed: int, restart: int) -> int:
    """The first run is the fit without restarts, and more restarts only add runs to fewer."""
    if restart == 0:
        return seed
    return int(np.random.SeedSequence([seed, restart]).generate_state(1)[0])


def number_in(model: object, name: str) -> float | None:
    value = getattr(model, name, None)
    return float(value) if isinstance(value, Real) and math.isfinite(value) else None


def count_in(model: object, name: str) -> int | None:
    value = number_in(model, name)
    return None if value is None else int(value)


def _objective(model: Any, judge: Any, values: Floats) -> float:
    """In the loss of `judge`, since each run of `robust` sets its own scale."""
    if number_in(model, "beta_") != number_in(judge, "beta_"):
        squared = distances_to_own_centre(values, model.cluster_centers_, model.labels_)
        return float(judge.loss_.of(squared).sum())
    return float(model.objective_ if hasattr(model, "objective_") else model.inertia_)


def _total(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second
