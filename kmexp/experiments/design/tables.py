"""The scaled feature tables that slices are cut from."""

import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmexp.datasets import limits
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.features import build_features
from kmexp.datasets.scaling import Floats, Scaling
from kmexp.experiments.design.spec import Spec


@dataclass(frozen=True)
class ScaledTable:
    """Shuffled, or oldest first. A slice is its first n rows, in this order or in that of a repeat."""

    columns: list[str]
    values: Floats
    scaling: Scaling
    truth: NDArray[np.int64] | None
    notes: list[str]


def scaled_table(dataset: Dataset, spec: Spec, features: str, scaling: str) -> ScaledTable:
    order = "time" if spec.order == "time" else "shuffle"
    table = build_features(dataset, features, columns=spec.columns, order=order, seed=spec.seed)
    fitted = table.fit_scaling(scaling, spec.theta)
    return ScaledTable(table.columns, fitted.apply(table.values), fitted, table.truth, table.notes)


class TableCache:
    """Keeps the latest tables, so that a run in the process that planned it does not build them again."""

    def __init__(self, most_values: int = limits.FEATURE_CELLS // 2) -> None:
        self._most_values = most_values
        self._tables: dict[tuple[object, ...], ScaledTable] = {}
        self._lock = threading.Lock()

    def get(self, dataset: Dataset, spec: Spec, features: str, scaling: str) -> ScaledTable:
        key = (dataset.id, features, scaling, spec.columns, spec.order, spec.seed, spec.theta)
        with self._lock:
            if key not in self._tables:
                while sum(table.values.size for table in self._tables.values()) > self._most_values:
                    del self._tables[next(iter(self._tables))]
                self._tables[key] = scaled_table(dataset, spec, features, scaling)
            return self._tables[key]
