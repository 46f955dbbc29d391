"""Checking a spec against its data, before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kmexp.datasets import library
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.errors import InputError
from kmexp.datasets.feature_sets import default_feature_set
from kmexp.datasets.features import build_features, check_buildable
from kmexp.datasets.scaling import Floats, Scaling
from kmexp.experiments.grid import count_fits
from kmexp.experiments.spec import ALL, AUTO, Spec

AUTO_STEPS, AUTO_SMALLEST = 8, 1000


@dataclass(frozen=True)
class Space:
    """A scaled feature table in the experiment's order. A slice is its first n rows."""

    columns: list[str]
    values: Floats
    scaling: Scaling
    truth: NDArray[np.int64] | None
    notes: list[str]


@dataclass(frozen=True)
class Plan:
    spec: Spec
    dataset: Dataset
    sizes: dict[str, list[int]]
    total: int
    notes: list[str]


def load_space(dataset: Dataset, spec: Spec, features: str, scaling: str) -> Space:
    table = build_features(dataset, features, columns=spec.columns, order=spec.order, seed=spec.seed)
    fitted = table.fit_scaling(scaling, spec.theta)
    return Space(table.columns, fitted.apply(table.values), fitted, table.truth, table.notes)


class SpaceLoader:
    """Keeps the last space, so that a run in the process that checked its spec does not build it again."""

    def __init__(self) -> None:
        self._key: tuple[object, ...] = ()
        self._space: Space | None = None

    def load(self, dataset: Dataset, spec: Spec, features: str, scaling: str) -> Space:
        key = (dataset.id, features, scaling, spec.columns, spec.order, spec.seed, spec.theta)
        if self._space is None or key != self._key:
            self._space = None  # so that two large tables are never held at once
            self._key, self._space = key, load_space(dataset, spec, features, scaling)
        return self._space


def plan(spec: Spec, loader: SpaceLoader | None = None) -> Plan:
    count_fits(spec, len(spec.features) * len(spec.sizes))  # refuses an oversized sweep before any data is read
    dataset = library.open_dataset(spec.dataset)
    chosen = (default_feature_set(dataset.about) if name == AUTO else name for name in spec.features)
    spec = replace(spec, features=tuple(dict.fromkeys(chosen)))
    for features in spec.features:
        check_buildable(dataset, features, spec.order)
    loader = loader or SpaceLoader()
    sizes, notes = {}, []
    for features in spec.features:
        shapes = [_measure(loader.load(dataset, spec, features, scaling), max(spec.k)) for scaling in spec.scaling]
        rows, enough = shapes[0][0], max(shape[1] for shape in shapes)
        sizes[features] = resolve_sizes(spec, features, rows, enough)
        notes += shapes[0][2]
    return Plan(spec, dataset, sizes, count_fits(spec, sum(map(len, sizes.values()))), list(dict.fromkeys(notes)))


def _measure(space: Space, k: int) -> tuple[int, int, list[str]]:
    return len(space.values), rows_until_distinct(space.values, k), space.notes


def rows_until_distinct(values: Floats, k: int) -> int:
    """The length of the shortest slice with k distinct rows."""
    seen: set[bytes] = set()
    for start in range(0, len(values) if k <= len(values) else 0, 4096):
        for offset, row in enumerate(values[start : start + 4096] + 0.0):  # adding 0 turns −0 into 0
            seen.add(row.tobytes())
            if len(seen) == k:
                return start + offset + 1
    have = f"{len(seen):,} distinct rows" if seen else f"{len(values):,} rows"
    raise InputError(f"k = {k:,} is more than the {have} of the data. Choose a smaller k.")


def resolve_sizes(spec: Spec, features: str, rows: int, enough: int) -> list[int]:
    """The sizes as numbers. `enough` is the length of the shortest slice that has k distinct rows."""
    sizes: set[int] = set()
    for size in spec.sizes:
        if isinstance(size, str):
            sizes.update([rows] if size == ALL else (step for step in auto_sizes(rows) if step >= enough))
        elif size > rows:
            raise InputError(
                f"sizes: {size:,} is more than the {rows:,} rows of {features} in {spec.dataset!r}. Use 'all'."
            )
        elif size < enough:
            raise InputError(
                f"k = {max(spec.k):,} is more than the distinct rows in the slice of {size:,}. "
                f"Choose a smaller k, or sizes of at least {enough:,}."
            )
        else:
            sizes.add(size)
    return sorted(sizes)


def auto_sizes(rows: int) -> Sequence[int]:
    """Round sizes, evenly spaced on a log axis, up to all the rows."""
    smallest = min(AUTO_SMALLEST, max(rows // 8, min(rows, 20)))
    steps = np.geomspace(smallest, rows, AUTO_STEPS)[:-1]
    return [*sorted({size for step in steps if (size := int(float(f"{step:.2g}"))) < rows}), rows]
