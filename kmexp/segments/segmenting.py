"""Making a segmentation, from a recipe or from given centres."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kmexp.base.arrays import Flags, Floats, Labels
from kmexp.base.errors import InputError
from kmexp.clustering.distances import distances_to_own_centre
from kmexp.clustering.robust import outlier_radii
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.nearest import nearest_centres
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.feature_table import FeatureTable, rows_until_distinct
from kmexp.datasets.importing.vocabulary import meaning
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.scope import Scope
from kmexp.segments.choosing import start_for
from kmexp.segments.gaps import fill_gaps, nearest_despite_gaps
from kmexp.segments.model import Segmentation
from kmexp.segments.preparing import Prepared
from kmexp.segments.recipe import MOST_SEGMENTS, Recipe
from kmexp.segments.sample_fits import SampleCentres

_WHAT_IS_SAMPLED = (
    "Every row still gets its segment. Sizes, sales, outliers and the exported rows cover all rows, while typical "
    "values and the other descriptions come from the sample."
)


@dataclass(frozen=True)
class Segmented:
    """A segmentation together with the rows of one dataset, or with a sample of them if they are too many."""

    model: Segmentation
    table: FeatureTable
    points: Floats
    labels: Labels  # from 0; users see them from 1
    outlier_scores: Floats  # distance from the centre over the segment's outlier radius; an outlier is above 1
    notes: list[str]
    scope: Scope

    def renamed(self, names: list[str]) -> "Segmented":
        return replace(self, model=self.model.renamed(names))

    def batches(self) -> Iterator["Segmented"]:
        """Every row, even if these are only a sample."""
        if not self.table.whole:
            return iter([self])
        return (assign_rows(self.model, batch, [], self.scope) for batch in self.table.batches())

    def is_like(self, earlier: "Segmented") -> bool:
        """Whether nearly every row is in the same segment as before, so that the user's names still fit."""
        shapes = {(one.row, len(one.labels), len(one.model.names)) for one in (self, earlier)}
        return len(shapes) == 1 and bool((earlier.labels == self.labels).mean() >= 0.9)

    def by_id(self) -> "pd.Series[int]":
        """The labels alone, which take little memory."""
        parts: list[pd.Series[int]] = []
        for batch in self.batches():
            assert batch.table.ids is not None
            parts.append(pd.Series(batch.labels, pd.Index(batch.table.ids.to_pandas())))
        return pd.concat(parts)

    @property
    def row(self) -> str:
        return FEATURE_SETS[self.model.features].row

    @property
    def noun(self) -> str:
        """What a reader calls a row. Those of a plain table are customers if its id says so."""
        ids = (column.name for column in self.table.file_columns if column.kind is ColumnKind.ID)
        return "customer" if any("customer" in meaning(name).ideas for name in ids) else self.row

    @property
    def outliers(self) -> Flags:
        return self.outlier_scores > 1

    @property
    def has_movement(self) -> bool:
        """Whether these are customers in a period of a set length, which can be compared with the one before."""
        return self.row == "customer" and self.scope.has_length


def fit_segments(prepared: Prepared, recipe: Recipe, k: int, suggested: SampleCentres | None = None) -> Segmented:
    """`suggested` is the fit on a sample for which k was suggested."""
    if not 1 <= k <= MOST_SEGMENTS:
        raise InputError(f"k must be from 1 to the limit of {MOST_SEGMENTS} segments, not {k}.")
    rows_until_distinct(prepared.points, k)
    if recipe.algorithm == "auto":
        start = suggested or start_for(prepared.points, k, recipe.seed)
        fitted = start.refine(prepared.points)
        algorithm = str(start.algorithm)
    else:
        fitted = recipe.cluster(prepared.points, k)
        algorithm = recipe.algorithm
    centres = _in_order(prepared, np.array(fitted.cluster_centers_, order="C"))
    return from_centres(prepared, centres, algorithm, getattr(fitted, "converged_", True))


def refit_with(segmented: Segmented, algorithm: str) -> Segmented:
    """Another algorithm on the very same points."""
    model = segmented.model
    prepared = Prepared(segmented.table, model.scaling, model.weights, segmented.points, encodings=model.encodings)
    return fit_segments(prepared, Recipe(model.features, algorithm), len(model.centres))


def _in_order(prepared: Prepared, centres: Floats) -> Floats:
    """Number the segments by what they are, highest sales per row first, so that a rerun does not shuffle them."""
    # `lexsort` goes by its last key first: the sales, then the sum of the centre, then each of its coordinates.
    keys = [*-centres.T[::-1], -centres.sum(axis=1)]
    if prepared.table.sales is not None:
        labels = nearest_centres(Rows(prepared.points), centres)
        sales = np.bincount(labels, prepared.table.sales, len(centres))
        sizes = np.bincount(labels, minlength=len(centres))
        keys.append(-sales / sizes.clip(1))
    return centres[np.lexsort(keys)]


def from_centres(prepared: Prepared, centres: Floats, algorithm: str, converged: bool) -> Segmented:
    table = prepared.table
    scope = prepared.scope
    rows = Rows(prepared.points)
    model = Segmentation(
        features=table.name,
        columns=table.columns,
        basis=table.basis,
        scaling=prepared.scaling,
        weights=prepared.weights,
        centres=centres.tolist(),
        outlier_radii=outlier_radii(rows, centres, nearest_centres(rows, centres)).tolist(),
        names=[f"Segment {number + 1}" for number in range(len(centres))],
        algorithm=algorithm,
        months=scope.months,
        days=prepared.days,
        only=scope.only,
        without=scope.without,
        encodings=prepared.encodings,
        kinds=prepared.kinds,
    )
    notes = [] if converged else ["The fit hit the iteration limit and did not converge."]
    return _assign(model, table, prepared.points, notes, scope)


def assign_rows(model: Segmentation, table: FeatureTable, notes: list[str], scope: Scope) -> Segmented:
    """Puts each row of the table into its nearest segment."""
    points = model.transform(table.values)
    if model.encodings:
        fill_gaps(points)
    return _assign(model, table, points, notes, scope)


def _assign(model: Segmentation, table: FeatureTable, points: Floats, notes: list[str], scope: Scope) -> Segmented:
    centres = np.array(model.centres, float)
    labels = nearest_centres(Rows(points), centres)
    squared = distances_to_own_centre(points, centres, labels)
    if model.encodings:  # what was filled in has no say, so a row's segment does not depend on the other rows
        rows = np.flatnonzero(np.isnan(table.values).any(axis=1))
        labels[rows], squared[rows] = nearest_despite_gaps(model.transform(table.values[rows]), centres)
    scores = np.sqrt(squared) / np.array(model.outlier_radii)[labels]
    of_sample = [_WHAT_IS_SAMPLED] if table.whole else []
    return Segmented(model, table, points, labels, scores, [*table.notes, *of_sample, *notes], scope)
