"""Checking a spec against its data, before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kmexp.base.errors import InputError
from kmexp.datasets import library
from kmexp.datasets.feature_sets import default_feature_set
from kmexp.datasets.features import check_buildable, rows_until_distinct
from kmexp.experiments.design.grid import Source, count_fits
from kmexp.experiments.design.spec import ALL, AUTO, Spec
from kmexp.experiments.design.tables import TableCache

AUTO_STEPS, AUTO_SMALLEST = 8, 1000


@dataclass(frozen=True)
class Plan:
    spec: Spec
    sources: list[Source]
    total: int
    notes: list[str]


def plan(spec: Spec, cache: TableCache | None = None) -> Plan:
    count_fits(spec, len(spec.features) * len(spec.sizes))  # refuses an oversized sweep before any data is read
    dataset = library.open_dataset(spec.dataset)
    chosen = (default_feature_set(dataset.about) if name == AUTO else name for name in spec.features)
    spec = replace(spec, features=tuple(dict.fromkeys(chosen)))
    for features in spec.features:
        check_buildable(dataset, features, spec.order)
    cache = cache or TableCache()
    sources, notes = [], []
    for features in spec.features:
        enough = 0
        for scaling in spec.scaling:
            table = cache.get(dataset, spec, features, scaling)
            enough = max(enough, rows_until_distinct(table.values, max(spec.k)))
        sizes = _sizes(spec, f"{features} in {dataset.name!r}", len(table.values), enough)
        sources.append(Source(dataset.name, dataset.id, features, sizes))
        notes += table.notes
    total = count_fits(spec, sum(len(source.sizes) for source in sources))
    return Plan(spec, sources, total, list(dict.fromkeys(notes)))


def _sizes(spec: Spec, table: str, rows: int, enough: int) -> tuple[int, ...]:
    """The sizes as numbers. `enough` is the length of the shortest slice that has k distinct rows."""
    sizes: set[int] = set()
    for size in spec.sizes:
        if isinstance(size, str):
            sizes.update([rows] if size == ALL else (step for step in auto_sizes(rows) if step >= enough))
        elif size > rows:
            raise InputError(f"{size:,} is more than the {rows:,} rows of {table}. Use 'all'.", about="sizes")
        elif size < enough:
            raise InputError(
                f"k = {max(spec.k):,} is more than the distinct rows in the slice of {size:,}. "
                f"Choose a smaller k, or sizes of at least {enough:,}."
            )
        else:
            sizes.add(size)
    return tuple(sorted(sizes))


def auto_sizes(rows: int) -> Sequence[int]:
    """Round sizes, evenly spaced on a log axis, up to all the rows."""
    smallest = min(AUTO_SMALLEST, max(rows // 8, min(rows, 20)))
    steps = np.geomspace(smallest, rows, AUTO_STEPS)[:-1]
    rounded = {int(float(f"{step:.2g}")) for step in steps}
    return [*sorted(size for size in rounded if size < rows), rows]
