"""The scaled feature tables that slices are cut from."""

import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmexp.base.frames import unclashed
from kmexp.datasets import limits
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.features import FeatureTable, build_features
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
    identity: pd.DataFrame | None = None  # each row's `row` in the dataset, and any `truth` and id, if asked for

    def of_first_columns(self, count: int | None) -> "ScaledTable":
        scaling = self.scaling.of_first_columns(count)
        return replace(self, columns=self.columns[:count], values=self.values[:, :count], scaling=scaling)


def scaled_table(dataset: Dataset, spec: Spec, features: str, scaling: str, identified: bool = False) -> ScaledTable:
    order = "time" if spec.order == "time" else "shuffle"
    table = build_features(
        dataset, features, columns=spec.columns, order=order, seed=spec.seed, identified=identified, numbered=identified
    )
    fitted = table.fit_scaling(scaling, spec.theta)
    identity = _identity(dataset, table) if identified else None
    return ScaledTable(table.columns, fitted.apply(table.values), fitted, table.truth, table.notes, identity)


def _identity(dataset: Dataset, table: FeatureTable) -> pd.DataFrame:
    identity = pd.DataFrame({"row": table.places})
    if table.truth is not None:
        identity["truth"] = _classes(dataset, table.truth.max() + 1).reindex(table.truth).array
    if table.ids is not None and (dataset.about.key_column or table.name not in ("columns", "lines")):
        identity[unclashed([table.id_name], ["row", "label", "truth"])[0]] = table.ids.to_pandas()
    return identity


def _classes(dataset: Dataset, count: int) -> "pd.Series[Any]":
    """As the file named them, and as numbers if they all are."""
    names = pd.Series(dataset.about.classes or range(count)).astype(str)
    return names.astype("Int64") if names.str.fullmatch(r"-?\d{1,18}").all() else names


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


def rows_of_slice(spec: Spec, repeat: int, size: int, rows: int) -> "NDArray[np.int64] | slice":
    """Which of a feature table's rows a repeat uses, in their order."""
    return _order(spec.seed, repeat, rows)[:size] if spec.order == "resample" else slice(size)


@lru_cache(maxsize=1)
def _order(seed: int, repeat: int, rows: int) -> NDArray[np.int64]:
    """A repeat's own order of the rows. Its slices are nested in it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[repeat])).permutation(rows)
