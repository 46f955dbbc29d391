"""Cutting a trial's rows from its feature table."""

import numpy as np

from kmexp.experiments.design.grid import Trial
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import ScaledTable, rows_of_slice
from kmexp.methods.clusterings import Slice

_MOST_KEPT = 12


class Slicer:
    """Keeps the slices that later trials will use again, with what their scores share."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._table: ScaledTable | None = None
        self._kept: dict[tuple[int | None, ...], Slice] = {}

    def slice_for(self, trial: Trial, table: ScaledTable) -> Slice:
        fresh = self._spec.order == "resample"
        key = (trial.n_rows, trial.n_columns, trial.repeat if fresh else None)
        if table is not self._table:
            self._table = table
            self._kept.clear()
        if key not in self._kept:
            if fresh or len(self._kept) == _MOST_KEPT:  # no later trial returns to a fresh slice
                self._kept.clear()
            rows = rows_of_slice(self._spec, trial.source, trial.repeat, trial.n_rows, len(table.values))
            truth = None if table.truth is None else table.truth[rows]
            values = np.ascontiguousarray(table.values[rows, : trial.n_columns])
            self._kept[key] = Slice(values, truth, self._spec.seed)
        return self._kept[key]
