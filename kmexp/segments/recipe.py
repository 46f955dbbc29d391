"""What the user chooses for a segmentation."""

import math
from dataclasses import dataclass
from typing import Any

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError, check_choice
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.scaling import SCALINGS, Theta
from kmexp.datasets.scope import EVERYTHING, Scope
from kmexp.methods.algorithms import ALGORITHMS, summaries
from kmexp.methods.estimator import Request

RESTARTS = 10  # for the algorithms that depend on their start
MOST_SEGMENTS = 100
MOST_SUGGESTED = 50  # the default of `max_k`
SEGMENT_ALGORITHMS = {"auto": "robust for clear clusters, and standard for slices of a continuum", **summaries()}


@dataclass(frozen=True)
class Recipe:
    features: str
    algorithm: str = "auto"
    columns: tuple[str, ...] = ()  # none means the feature set's own
    weights: tuple[tuple[str, float], ...] = ()  # 1 where not given; 0 leaves a column out
    scaling: str = "default"
    theta: Theta = "item-mean"
    seed: int = 0
    scope: Scope = EVERYTHING
    kinds: tuple[tuple[str, str], ...] = ()  # a plain table's columns whose kind the user has changed

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, SEGMENT_ALGORITHMS)
        check_choice("scaling", self.scaling, SCALINGS)
        if self.kinds and self.features != "columns":
            raise InputError("Only the columns of a plain table have kinds to change.", about="kinds")
        for _, kind in self.kinds:
            check_choice("kind", kind, [one.value for one in ColumnKind])
        for column, weight in self.weights:
            if not (math.isfinite(weight) and 0 <= weight <= 1e6):
                raise InputError(f"The weight of {column!r} must be a number from 0 to a million, not {weight}.")

    def cluster(self, points: Floats, k: int) -> Any:
        from kmexp.clustering.rows import Rows

        request = Request(Rows(points), k, self.seed % 2**32, restarts=RESTARTS)
        model = ALGORITHMS[self.algorithm].build(request)
        model.fit(points)
        return model
