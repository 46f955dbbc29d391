"""Checking a spec against its data, before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kmexp.base.errors import InputError, blaming
from kmexp.base.messages import counted
from kmexp.datasets import library, limits
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import default_feature_set
from kmexp.datasets.feature_table import rows_until_distinct
from kmexp.datasets.features import check_buildable
from kmexp.experiments.design.grid import Source, count_fits
from kmexp.experiments.design.spec import ALL, AUTO, TRUE, Spec, has_several_datasets
from kmexp.experiments.design.tables import LargeScaledTable, TableCache

AUTO_STEPS = 8
AUTO_SMALLEST = 1000


@dataclass(frozen=True)
class Plan:
    spec: Spec
    sources: list[Source]
    total: int
    notes: list[str]
    rounds: Sequence[int] = ()  # for a rerun: the repeats that the first run had before some were added


def plan(spec: Spec, cache: TableCache | None = None) -> Plan:
    count_fits(spec)  # refuses an oversized sweep before any data is read
    datasets = [library.open_dataset(name) for name in library.split_names(spec.dataset)]
    feature_sets = [_feature_sets(spec, dataset) for dataset in datasets]
    spec = replace(spec, dataset=tuple(dataset.name for dataset in datasets))
    if len(set(feature_sets)) == 1:  # `auto` stands for the same in every dataset
        spec = replace(spec, features=feature_sets[0])
    cache = cache or TableCache()
    sources = []
    notes = []
    for dataset, chosen in zip(datasets, feature_sets, strict=True):
        prefix = f"{dataset.name}: " if has_several_datasets(spec.dataset) else ""
        for features in chosen:
            source, own_notes = _source(spec, dataset, features, cache)
            sources.append(source)
            notes += [prefix + note for note in own_notes]
    return Plan(spec, sources, count_fits(spec, sources), list(dict.fromkeys(notes)))


def _feature_sets(spec: Spec, dataset: Dataset) -> tuple[str, ...]:
    if TRUE in spec.k and not dataset.about.has_truth:
        raise InputError(
            f"true is the number of classes, and {dataset.name!r} has no true labels. "
            "Give a number, or import the dataset with a label column.",
            about="k",
        )
    chosen = tuple(
        dict.fromkeys(default_feature_set(dataset.about) if name == AUTO else name for name in spec.features)
    )
    for features in chosen:
        with blaming("features"):
            check_buildable(dataset, features, spec.order)
    return chosen


def _source(spec: Spec, dataset: Dataset, features: str, cache: TableCache) -> tuple[Source, list[str]]:
    with blaming("features"):
        table = cache.get(dataset, spec, features, spec.scaling[0])
    is_large = isinstance(table, LargeScaledTable)
    source = Source(
        dataset.name,
        dataset.id,
        features,
        sizes=(),
        classes=None if table.classes is None else max(1, table.classes),
        rows=table.rows,
        is_redrawn=is_large and spec.order == "resample",
    )
    name = f"{features} in {dataset.name!r}"
    widest = max(spec.widths, default=len(table.columns))
    if widest > len(table.columns):
        raise InputError(
            f"{name} has only {counted(len(table.columns), 'column')}. The generated dataset blobs-large has many.",
            about="widths",
        )
    largest = min(table.rows, limits.slice_rows(widest))
    _check_sizes_fit(spec, name, table.rows, largest)

    k = max(source.values_of_k(spec))
    narrowest = min(spec.widths, default=None)
    looked_at = min(table.rows, limits.sample_rows(widest))
    place = f"the data's first {looked_at:,}" if is_large else "the data"
    enough = 0
    with blaming("k"):
        for scaling in spec.scaling:
            values = cache.draw(dataset, spec, features, scaling, looked_at, 0).values
            enough = max(enough, rows_until_distinct(values[:, :narrowest], k, place))
    return replace(source, sizes=_sizes(spec, largest, k, enough)), table.notes


def _check_sizes_fit(spec: Spec, table: str, rows: int, largest: int) -> None:
    for asked in spec.sizes:
        if asked == AUTO:
            continue
        size = rows if asked == ALL else int(asked)
        if size > largest and largest < rows:
            raise InputError(
                f"{table} has {rows:,} rows, and a slice of {size:,} would be above the limit of "
                f"{limits.FEATURE_CELLS:,} values. Choose sizes of up to {largest:,}, or 'auto'.",
                about="sizes",
            )
        if size > rows:
            raise InputError(f"{size:,} is more than the {rows:,} rows of {table}. Use 'all'.", about="sizes")


def _sizes(spec: Spec, largest: int, k: int, enough: int) -> tuple[int, ...]:
    """The sizes as numbers. `enough` is the length of the shortest slice that has k distinct rows."""
    sizes: set[int] = set()
    for size in spec.sizes:
        if size == ALL:
            sizes.add(largest)
        elif isinstance(size, str):  # auto
            sizes.update(step for step in auto_sizes(largest) if step >= enough)
        elif size < enough:
            raise InputError(
                f"k = {k:,} is more than the distinct rows in the slice of {size:,}. "
                f"Choose a smaller k, or sizes of at least {enough:,}.",
                about="sizes",
            )
        else:
            sizes.add(size)
    return tuple(sorted(sizes))


def auto_sizes(rows: int) -> Sequence[int]:
    """Round sizes, evenly spaced on a log axis, up to this many rows."""
    smallest = min(AUTO_SMALLEST, max(rows // 8, min(rows, 20)))
    steps = np.geomspace(smallest, rows, AUTO_STEPS)[:-1]
    rounded = {int(float(f"{step:.2g}")) for step in steps}
    return [*sorted(size for size in rounded if size < rows), rows]
