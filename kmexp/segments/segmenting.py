"""Making a segmentation, from a recipe or from given centres, and applying one to a dataset."""

from dataclasses import dataclass, replace

import numpy as np

from kmexp.base.errors import InputError
from kmexp.clustering.compiling import Labels
from kmexp.clustering.distances import distances_to_own_centre
from kmexp.clustering.robust import outlier_radii
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.nearest import nearest_centres
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.features import FeatureTable, build_features, rows_until_distinct
from kmexp.datasets.scaling import Floats
from kmexp.segments.model import Segmentation
from kmexp.segments.recipe import MOST_SEGMENTS, Prepared, Recipe


@dataclass(frozen=True)
class Segmented:
    """A segmentation together with the rows of one dataset."""

    model: Segmentation
    table: FeatureTable
    points: Floats
    labels: Labels  # from 0; users see them from 1
    outlier_scores: Floats  # distance from the centre over the segment's outlier radius; an outlier is above 1
    notes: list[str]

    def renamed(self, names: list[str]) -> "Segmented":
        return replace(self, model=self.model.renamed(names))

    def with_names_from(self, earlier: "Segmented") -> "Segmented":
        """Keep the names that the user gave, if nearly every row is in the same segment as before."""
        shapes = {(one.row, len(one.labels), len(one.model.names)) for one in (self, earlier)}
        alike = len(shapes) == 1 and (earlier.labels == self.labels).mean() >= 0.9
        return self.renamed(earlier.model.names) if alike else self

    @property
    def row(self) -> str:
        return FEATURE_SETS[self.model.features].row

    @property
    def outliers(self) -> np.typing.NDArray[np.bool_]:
        return self.outlier_scores > 1


def fit_segments(prepared: Prepared, recipe: Recipe, k: int) -> Segmented:
    if not 1 <= k <= MOST_SEGMENTS:
        raise InputError(f"k must be from 1 to the limit of {MOST_SEGMENTS} segments, not {k}.")
    rows_until_distinct(prepared.points, k)
    fitted = recipe.cluster(prepared.points, k)
    return from_centres(prepared, fitted.cluster_centers_, recipe.algorithm, getattr(fitted, "converged_", True))


def refit_with(segmented: Segmented, algorithm: str) -> Segmented:
    """Another algorithm on the very same points."""
    model = segmented.model
    prepared = Prepared(segmented.table, model.scaling, model.weights, segmented.points)
    return fit_segments(prepared, Recipe(model.features, algorithm), len(model.centres))


def apply_segmentation(model: Segmentation, dataset: Dataset) -> Segmented:
    """Uses the saved scaling and columns. Nothing is fitted."""
    table = build_features(dataset, model.features, columns=model.columns, identified=True)
    if table.basis != model.basis:
        raise InputError(
            f"The segmentation was made from {model.basis}, and {dataset.name!r} gives {table.basis}. "
            "Check its column roles."
        )
    notes = []
    if FEATURE_SETS[model.features].open_columns:
        absent = [
            column
            for column, used in zip(model.columns, np.count_nonzero(table.values, axis=0), strict=True)
            if not used
        ]
        listed = ", ".join(map(repr, absent[:12])) + (", …" if len(absent) > 12 else "")
        if len(absent) == len(model.columns):
            raise InputError(f"{dataset.name!r} does not match the segmentation: it has none of {listed}.")
        if absent:
            notes.append(
                f"{len(absent):,} of the saved columns never occur in this dataset and count as zero: {listed}."
            )
    return _assign(model, table, model.place(table.values), notes)


def from_centres(prepared: Prepared, centres: Floats, algorithm: str, converged: bool) -> Segmented:
    """Number the segments by what they are, highest sales per row first, so that a rerun does not shuffle them."""
    table, rows, k = prepared.table, Rows(prepared.points), len(centres)
    centres = np.array(centres, order="C")
    labels = nearest_centres(rows, centres)
    keys = [*-centres.T[::-1], -centres.sum(axis=1)]
    if table.sales is not None:
        keys.append(-np.bincount(labels, table.sales, k) / np.bincount(labels, minlength=k).clip(1))
    order = np.lexsort(keys)
    model = Segmentation(
        features=table.name,
        columns=table.columns,
        basis=table.basis,
        scaling=prepared.scaling,
        weights=prepared.weights,
        centres=centres[order].tolist(),
        outlier_radii=outlier_radii(rows, centres, labels)[order].tolist(),
        names=[f"Segment {number + 1}" for number in range(k)],
        algorithm=algorithm,
    )
    return _assign(
        model, table, prepared.points, [] if converged else ["The fit hit the iteration limit and did not converge."]
    )


def _assign(model: Segmentation, table: FeatureTable, points: Floats, notes: list[str]) -> Segmented:
    centres = np.array(model.centres, float)
    labels = nearest_centres(Rows(points), centres)
    scores = np.sqrt(distances_to_own_centre(points, centres, labels)) / np.array(model.outlier_radii)[labels]
    return Segmented(model, table, points, labels, scores, [*table.notes, *notes])
