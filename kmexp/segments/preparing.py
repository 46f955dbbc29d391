"""From a dataset and a recipe to the points that are clustered."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError, check_choice
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_table import FeatureTable
from kmexp.datasets.features import build_features, check_buildable
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.scaling import Scaling
from kmexp.datasets.scope import EVERYTHING, Scope
from kmexp.datasets.table_columns import column_names
from kmexp.segments.defining import defining_columns, feature_table, read_with_choices
from kmexp.segments.encoding import Encoding, by_coordinate, fit_encoding, scaling_of, to_scaled
from kmexp.segments.gaps import fill_gaps
from kmexp.segments.recipe import Recipe


@dataclass(frozen=True)
class Prepared:
    """A feature table in original units, and its rows as the scaled and weighted points that are clustered."""

    table: FeatureTable
    scaling: Scaling
    weights: list[float]
    points: Floats
    scope: Scope = EVERYTHING
    days: int | None = None  # that the data covers
    encodings: tuple[Encoding, ...] = ()
    kinds: tuple[tuple[str, ColumnKind], ...] = ()


def prepare(dataset: Dataset, recipe: Recipe) -> Prepared:
    if recipe.features == "columns":
        return _prepare_plain_table(dataset, recipe)
    return _prepare_sales(dataset, recipe)


def _prepare_sales(dataset: Dataset, recipe: Recipe) -> Prepared:
    build = partial(build_features, dataset, recipe.features, identified=True, scope=recipe.scope)
    table = build(columns=recipe.columns)
    given_weights = dict(recipe.weights)
    if not recipe.scope.days:  # a part of the period may lack an item that the whole has
        for column in given_weights:
            check_choice("column", column, table.columns)
    kept = [column for column in table.columns if given_weights.get(column, 1)]
    if not kept:
        raise InputError("Every column has been left out. Give at least one a weight above 0.")
    if kept != table.columns:  # built again, since a row may be missing only a value that is no longer needed
        table = build(columns=kept)
    scaling = table.fit_scaling(recipe.scaling, recipe.theta)
    weights = [given_weights.get(column, 1.0) for column in kept]

    # Scaling works in place, so the original values are copied first. Counts are exact in single precision.
    original: Any = table.values.astype(np.float32 if table.counts_baskets else np.float64)
    points = scaling.apply(table.values)
    points *= np.array(weights)
    covered = recipe.scope.covered(dataset)
    days = covered.days if covered else None
    return Prepared(replace(table, values=original), scaling, weights, points, recipe.scope, days)


def _prepare_plain_table(dataset: Dataset, recipe: Recipe) -> Prepared:
    check_buildable(dataset, recipe.features)
    given_weights = dict(recipe.weights)
    for column in given_weights:
        check_choice("column", column, column_names(dataset.about))
    asked = [column for column in (*recipe.columns, *given_weights) if given_weights.get(column, 1)]
    plain_table = read_with_choices(dataset, dict(recipe.kinds), asked, recipe.scope)
    defining = defining_columns(plain_table, dataset.about, recipe.columns, given_weights)

    scaling_name = recipe.scaling
    if scaling_name == "default" and dataset.about.is_generated:
        scaling_name = "none"
    fitted = [fit_encoding(column, scaling_name) for column in defining]
    encodings = tuple(one.encoding for one in fitted)
    scaling = scaling_of(fitted)
    weights = [given_weights.get(encoding.column, 1.0) for encoding in by_coordinate(encodings)]

    table = feature_table(dataset, plain_table, encodings, recipe.scope)
    points = to_scaled(table.values, encodings, scaling)
    points *= weights
    fill_gaps(points)
    kinds = tuple((column, ColumnKind(kind)) for column, kind in recipe.kinds)
    return Prepared(table, scaling, weights, points, recipe.scope, encodings=encodings, kinds=kinds)
