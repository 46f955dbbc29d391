"""The scaled feature tables that slices are cut from."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmexp.base.arrays import Floats
from kmexp.base.frames import unclashed
from kmexp.datasets import limits, orders
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_table import FeatureTable
from kmexp.datasets.features import open_features
from kmexp.datasets.large_table import LargeTable
from kmexp.datasets.scaling import Scaling
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.spec import Spec

_Key = tuple[object, ...]


class _Draw(NamedTuple):
    size: int
    number: int
    width: int | None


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

    @property
    def rows(self) -> int:
        return len(self.values)

    @property
    def classes(self) -> int | None:
        return None if self.truth is None else len(np.unique(self.truth[self.truth >= 0]))

    def draw(self, size: int, number: int, width: int | None) -> "ScaledTable":
        """It holds every slice of every repeat already."""
        return self


@dataclass(frozen=True)
class LargeScaledTable:
    """One that stays in DuckDB, with the scaling of all its rows."""

    table: LargeTable
    scaling: Scaling
    order: str
    seed: int

    @property
    def columns(self) -> list[str]:
        return self.table.blank.columns

    @property
    def notes(self) -> list[str]:
        return self.table.blank.notes

    @property
    def rows(self) -> int:
        return self.table.rows

    @cached_property
    def classes(self) -> int | None:
        return self.table.count_classes()

    def draw(self, size: int, number: int, width: int | None) -> ScaledTable:
        """The first rows and columns. With the order `resample`, each number has an order of its own."""
        if self.order == "resample":
            order = self.table.reshuffled(self.seed, number)
        else:
            order = orders.fixed(self.order, self.seed)
        first = self.table.first_rows(order, size, width)
        return _scaled(self.table.dataset, first, self.scaling.of_first_columns(width))


def scaled_table(
    dataset: Dataset, spec: Spec, features: str, scaling: str, identified: bool = False
) -> ScaledTable | LargeScaledTable:
    order = "time" if spec.order == "time" else "shuffle"
    table = open_features(
        dataset, features, columns=spec.columns, order=order, seed=spec.seed, identified=identified, numbered=identified
    )
    fitted = table.fit_scaling(scaling, spec.theta)
    if isinstance(table, LargeTable):
        return LargeScaledTable(table, fitted, spec.order, spec.seed)
    return _scaled(dataset, table, fitted)


def _scaled(dataset: Dataset, table: FeatureTable, scaling: Scaling) -> ScaledTable:
    identity = None if table.places is None else _identity(dataset, table)
    return ScaledTable(table.columns, scaling.apply(table.values), scaling, table.truth, table.notes, identity)


def _identity(dataset: Dataset, table: FeatureTable) -> pd.DataFrame:
    identity = pd.DataFrame({"row": table.places})
    if table.truth is not None:
        identity["truth"] = _classes(dataset, table.truth.max() + 1).reindex(table.truth).array
    if table.ids is not None and (dataset.about.key_column or table.name not in ("columns", "lines")):
        [id_name] = unclashed([table.id_name], ["row", "label", "truth"])
        identity[id_name] = table.ids.to_pandas()
    return identity


def _classes(dataset: Dataset, count: int) -> "pd.Series[Any]":
    """As the file named them, and as numbers if they all are."""
    names = pd.Series(dataset.about.classes or range(count)).astype(str)
    return names.astype("Int64") if names.str.fullmatch(r"-?\d{1,18}").all() else names


class TableCache:
    """Keeps the latest tables, so that a run in the process that planned it does not build them again."""

    def __init__(self, most_values: int = limits.FEATURE_CELLS // 2) -> None:
        self._most_values = most_values
        self._tables: dict[_Key, ScaledTable] = {}
        self._large: dict[_Key, LargeScaledTable] = {}  # these hold no rows
        self._draws: dict[_Key, _Draw] = {}  # of each large table, the one that is in `_tables`
        self._lock = threading.Lock()

    def get(self, dataset: Dataset, spec: Spec, features: str, scaling: str) -> ScaledTable | LargeScaledTable:
        key = _key(dataset, spec, features, scaling)
        with self._lock:
            if known := self._large.get(key) or self._tables.get(key):
                return known
            self._make_room()
            table = scaled_table(dataset, spec, features, scaling)
            if isinstance(table, LargeScaledTable):
                self._large[key] = table
            else:
                self._tables[key] = table
            return table

    def draw(self, dataset: Dataset, spec: Spec, features: str, scaling: str, size: int, number: int) -> ScaledTable:
        """A table with at least this many rows. Only the latest draw is kept."""
        table = self.get(dataset, spec, features, scaling)
        if isinstance(table, ScaledTable):
            return table
        key = _key(dataset, spec, features, scaling)
        wanted = _Draw(size, number, max(spec.widths, default=None))
        with self._lock:
            if key not in self._tables or self._draws[key] != wanted:
                self._tables.pop(key, None)
                self._make_room()
                self._tables[key] = table.draw(*wanted)
                self._draws[key] = wanted
            return self._tables[key]

    def _make_room(self) -> None:
        while sum(table.values.size for table in self._tables.values()) > self._most_values:
            del self._tables[next(iter(self._tables))]


def _key(dataset: Dataset, spec: Spec, features: str, scaling: str) -> _Key:
    return dataset.id, features, scaling, spec.columns, spec.order, spec.seed, spec.theta


def rows_of_slice(spec: Spec, source: Source, repeat: int, size: int, rows: int) -> "NDArray[np.int64] | slice":
    """Which of a table's rows a repeat uses, in their order."""
    if spec.order == "resample" and not source.is_redrawn:
        return _order(spec.seed, repeat, rows)[:size]
    return slice(size)


@lru_cache(maxsize=1)
def _order(seed: int, repeat: int, rows: int) -> NDArray[np.int64]:
    """A repeat's own order of the rows. Its slices are nested in it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[repeat])).permutation(rows)
