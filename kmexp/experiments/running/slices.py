"""Cutting a trial's rows from its feature table."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kmexp.experiments.design.grid import Trial
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import ScaledTable
from kmexp.methods.clusterings import Slice

_MOST_KEPT = 12


class Slicer:
    """Keeps the slices that later trials will use again, with what their scores share."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._table: ScaledTable | None = None
        self._kept: dict[tuple[int, int | None], Slice] = {}

    def slice_for(self, trial: Trial, table: ScaledTable) -> Slice:
        fresh = self._spec.order == "resample"
        key = (trial.n_rows, trial.repeat if fresh else None)
        if table is not self._table or (key not in self._kept and (fresh or len(self._kept) == _MOST_KEPT)):
            self._table, self._kept = table, {}
        if key not in self._kept:
            rows = _order(self._spec.seed, trial.repeat, len(table.values))[: trial.n_rows] if fresh else None
            chosen = slice(trial.n_rows) if rows is None else rows
            truth = None if table.truth is None else table.truth[chosen]
            self._kept[key] = Slice(table.values[chosen], truth, self._spec.seed)
        return self._kept[key]


@lru_cache(maxsize=1)
def _order(seed: int, repeat: int, rows: int) -> NDArray[np.int64]:
    """A repeat's own order of the rows. Its slices are nested in it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[repeat])).permutation(rows)
