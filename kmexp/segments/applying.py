"""Putting the rows of a dataset into a saved segmentation. Nothing is fitted."""

from dataclasses import replace

import numpy as np

from kmexp.base.errors import InputError
from kmexp.base.messages import counted, joined
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.feature_table import FeatureTable
from kmexp.datasets.features import build_features, check_buildable
from kmexp.datasets.scope import EVERYTHING, Filter, Scope, stored_column
from kmexp.datasets.table_columns import PlainTable, column_names, read_table
from kmexp.segments.defining import feature_table
from kmexp.segments.model import Segmentation
from kmexp.segments.segmenting import Segmented, assign_rows

# Visits and spend grow with the period, so a customer's segment holds only for periods of about the saved length.
LEAST_COVERED, MOST_COVERED = 0.75, 1.1  # as shares of the saved days
QUIET_DAYS = 7  # at the end of a period; more are taken for missing data


def apply_segmentation(model: Segmentation, dataset: Dataset, asked: Scope = EVERYTHING) -> Segmented:
    """In a period of the saved length that ends as asked. A filter replaces the saved ones on its column."""
    asked.check_values(dataset)
    overridden = {stored_column(dataset, column) for column, _ in (*asked.only, *asked.without)}

    def kept(filters: tuple[Filter, ...]) -> tuple[Filter, ...]:
        return tuple(one for one in filters if stored_column(dataset, one[0]) not in overridden)

    only = kept(model.only) + asked.only
    without = kept(model.without) + asked.without
    scope = Scope(asked.as_of, model.months, only, without)
    covered = scope.covered(dataset)
    is_longer = covered and model.days and covered.days > MOST_COVERED * model.days
    if is_longer and _grows_with_time(model) and not model.months:
        scope = replace(scope, days=model.days)
    return apply_in_scope(model, dataset, scope)


def apply_in_scope(model: Segmentation, dataset: Dataset, scope: Scope) -> Segmented:
    """In exactly this period and with these filters, whatever was saved."""
    if model.encodings:
        return _apply_to_plain_table(model, dataset, scope)
    table = build_features(dataset, model.features, columns=model.columns, identified=True, scope=scope)
    if table.basis != model.basis:
        raise InputError(
            f"The segmentation was made from {model.basis}, and {dataset.name!r} gives {table.basis}. "
            "Check its column roles."
        )
    notes = _absent_columns(model, dataset, table)
    _check_period_is_covered(model, dataset, scope)
    return assign_rows(model, table, [*notes, *scope.gaps(dataset)], scope)


def _check_period_is_covered(model: Segmentation, dataset: Dataset, scope: Scope) -> None:
    covered = scope.covered(dataset)
    if not covered:
        return
    saved_days = model.days or 0
    if _grows_with_time(model) and covered.days < LEAST_COVERED * saved_days:
        length = f" ({counted(model.months, 'month')})" if model.months else ""
        raise InputError(
            f"The segmentation was made from a period of {counted(saved_days, 'day')}{length}, and "
            f"{dataset.name!r} covers only {counted(covered.days, 'day')} of it, {covered}. Its customers would all "
            "look less active than they are. Use data for the whole period, or find segments for a shorter one."
        )
    quiet_days = (scope.as_of - covered.last).days if scope.as_of else 0
    if "recency" in model.columns and quiet_days > QUIET_DAYS:
        raise InputError(
            f"{dataset.name!r} ends on {covered.last}, so by {scope.as_of} all its customers would seem to have stayed "
            "away. Choose a day that the data reaches.",
            about="as_of",
        )


def _apply_to_plain_table(model: Segmentation, dataset: Dataset, scope: Scope) -> Segmented:
    check_buildable(dataset, model.features)
    present = column_names(dataset.about)
    needed = {encoding.column: encoding.kind for encoding in model.encodings}
    if absent := [column for column in needed if column not in present]:
        raise InputError(
            f"{dataset.name!r} lacks the columns {', '.join(map(repr, absent))}, which the segmentation needs. "
            f"It has: {', '.join(present[:50])}."
        )
    plain_table = read_table(dataset, dict(model.kinds) | needed, scope)
    table = feature_table(dataset, plain_table, model.encodings, scope)
    if np.isnan(table.values).all():
        raise InputError(f"{dataset.name!r} has no values in the columns {', '.join(map(repr, needed))}.")
    return assign_rows(model, table, _unseen_values(model, plain_table), scope)


def _unseen_values(model: Segmentation, table: PlainTable) -> list[str]:
    by_name = {column.name: column for column in table.columns}
    notes = []
    for encoding in model.encodings:
        if unseen := encoding.unseen_in(by_name[encoding.column]):
            notes.append(
                f"Values of {encoding.column} that the segmentation does not know match none of its own: "
                f"{_quoted(unseen)}."
            )
    return notes


def _quoted(names: list[str]) -> str:
    return joined([repr(name) for name in names], most=13)


def _grows_with_time(model: Segmentation) -> bool:
    return FEATURE_SETS[model.features].row == "customer"


def _absent_columns(model: Segmentation, dataset: Dataset, table: FeatureTable) -> list[str]:
    if not FEATURE_SETS[model.features].open_columns:
        return []
    used = np.any(table.values, axis=0)
    if table.whole and not used.all():  # a sample can miss a rare item
        used = np.any([batch.values.any(axis=0) for batch in table.batches()], axis=0)
    absent = [column for column, is_used in zip(model.columns, used, strict=True) if not is_used]
    if not absent:
        return []
    names = _quoted(absent)
    if len(absent) == len(model.columns):
        raise InputError(f"{dataset.name!r} does not match the segmentation: it has none of {names}.")
    return [f"{len(absent):,} of the saved columns never occur in this dataset and count as zero: {names}."]
