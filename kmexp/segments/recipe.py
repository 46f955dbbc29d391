"""What the user chooses for a segmentation, and the points that follow from it."""

import math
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
from kmexp.datasets.scaling import SCALINGS, Scaling, Theta
from kmexp.datasets.scope import EVERYTHING, Scope
from kmexp.datasets.table_columns import column_names
from kmexp.methods.algorithms import ALGORITHMS, summaries
from kmexp.methods.estimator import Request
from kmexp.segments.defining import defining_columns, feature_table, read_with_choices
from kmexp.segments.encoding import Encoding, by_coordinate, fit_encoding, to_scaled
from kmexp.segments.gaps import fill_gaps

RESTARTS = 10  # for the algorithms that depend on their start
MOST_SEGMENTS, MOST_SUGGESTED = 100, 50
SEGMENT_ALGORITHMS = {"auto": "robust for clear clusters, and standard for slices of a continuum", **summaries()}


@dataclass(frozen=True)
class Recipe:
    features: str
    algorithm: str = "auto"
    columns: tuple[str, ...] = ()  # none means the feature set's own
    weights: tuple[tuple[str, float], ...] = ()  # 1 where not given; 0 leaves a column out
    scaling: str = "default"
    theta: Theta = "item-mean"
    seed: int = 0
    scope: Scope = EVERYTHING
    kinds: tuple[tuple[str, str], ...] = ()  # a plain table's columns whose kind the user has changed

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, SEGMENT_ALGORITHMS)
        check_choice("scaling", self.scaling, SCALINGS)
        if self.kinds and self.features != "columns":
            raise InputError("Only the columns of a plain table have kinds to change.", about="kinds")
        for _, kind in self.kinds:
            check_choice("kind", kind, [one.value for one in ColumnKind])
        for column, weight in self.weights:
            if not (math.isfinite(weight) and 0 <= weight <= 1e6):
                raise InputError(f"The weight of {column!r} must be a number from 0 to a million, not {weight}.")

    def cluster(self, points: Floats, k: int) -> Any:
        from kmexp.clustering.rows import Rows

        model = ALGORITHMS[self.algorithm].build(Request(Rows(points), k, self.seed % 2**32, restarts=RESTARTS))
        model.fit(points)
        return model


@dataclass(frozen=True)
class Prepared:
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
        return _prepare_table(dataset, recipe)
    build = partial(build_features, dataset, recipe.features, identified=True, scope=recipe.scope)
    table, chosen = build(columns=recipe.columns), dict(recipe.weights)
    if not recipe.scope.days:  # a part of the period may lack an item that the whole has
        for column in chosen:
            check_choice("column", column, table.columns)
    kept = [column for column in table.columns if chosen.get(column, 1)]
    if not kept:
        raise InputError("Every column has been left out. Give at least one a weight above 0.")
    if kept != table.columns:  # built again, since a row may be missing only a value that is no longer needed
        table = build(columns=kept)
    scaling, weights = table.fit_scaling(recipe.scaling, recipe.theta), [chosen.get(column, 1.0) for column in kept]
    original: Any = table.values.astype(np.float32 if table.counts_baskets else np.float64)  # counts are exact in half
    points, table = scaling.apply(table.values), replace(table, values=original)
    points *= np.array(weights)
    covered = recipe.scope.covered(dataset)
    return Prepared(table, scaling, weights, points, recipe.scope, covered.days if covered else None)


def _prepare_table(dataset: Dataset, recipe: Recipe) -> Prepared:
    check_buildable(dataset, recipe.features)
    chosen = dict(recipe.weights)
    for column in chosen:
        check_choice("column", column, column_names(dataset.about))
    asked = [column for column in (*recipe.columns, *chosen) if chosen.get(column, 1)]
    read = read_with_choices(dataset, dict(recipe.kinds), asked, recipe.scope)
    name = "none" if recipe.scaling == "default" and dataset.about.is_generated else recipe.scaling
    fitted = [fit_encoding(column, name) for column in defining_columns(read, dataset.about, recipe.columns, chosen)]
    encodings = tuple(encoding for encoding, _, _ in fitted)
    centres = [centre for encoding, centre, _ in fitted for _ in encoding.coordinates]
    units = [unit for encoding, _, unit in fitted for _ in encoding.coordinates]
    scaling, table = Scaling(False, None, centres, units), feature_table(dataset, read, encodings, recipe.scope)
    weights = [chosen.get(encoding.column, 1.0) for encoding in by_coordinate(encodings)]
    points = to_scaled(table.values, encodings, scaling)
    points *= weights
    fill_gaps(points)
    kinds = tuple((column, ColumnKind(kind)) for column, kind in recipe.kinds)
    return Prepared(table, scaling, weights, points, recipe.scope, encodings=encodings, kinds=kinds)
