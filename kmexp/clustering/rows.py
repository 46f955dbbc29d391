"""The rows of a fit: their values, weights, location and spread."""

import math
from functools import cached_property

import numpy as np

from kmexp.base.arrays import Flags, Floats, Indices, Reals
from kmexp.clustering.chunking import chunk_edges
from kmexp.clustering.distances import distances_to_own_centre, read_only
from kmexp.clustering.machinery.compiling import inlined, kernel
from kmexp.clustering.machinery.jobs import Chunks
from kmexp.clustering.machinery.threads import threaded
from kmexp.clustering.medians import column_medians, median

LARGEST_VALUE = 1e140  # sums of squares of anything larger may overflow
SMALLEST_SPREAD = 1e-140  # squares of smaller distances may be rounded to 0
_UNWEIGHTED = read_only(np.empty(0))
# Steps of the golden ratio cover a table evenly and do not fall into step with a period in its order.
_EVEN_PLACES = np.arange(512) * ((5**0.5 - 1) / 2) % 1


class Rows:
    """A finite matrix of singles or doubles, with positive row weights. With empty `weights`, each row counts once."""

    def __init__(self, values: Reals, weights: Floats | None = None) -> None:
        self.values = read_only(values)
        self.weights = _UNWEIGHTED if weights is None else read_only(np.asarray(weights, np.float64))
        self.count, self.width = self.values.shape

    def take(self, indices: Indices) -> "Rows":
        weights = self.weights[indices] if self.weights.size else None
        return Rows(self.values.take(indices, axis=0), weights)

    def points(self, indices: Indices) -> Floats:
        """Rows as centres, which are always doubles."""
        return np.asarray(self.values[indices], np.float64)

    def sample(self, size: int, rng: np.random.Generator) -> "Rows":
        if self.count <= size:
            return self
        return self.take(np.sort(rng.choice(self.count, size, replace=False)))

    def weigh(self, per_row: Floats) -> Floats:
        return per_row * self.weights if self.weights.size else per_row

    def check_finite(self) -> None:
        edges, found = chunk_edges(self.values.size, 16384), np.zeros(1, bool)
        _find_unusable(len(edges) - 1, self.values.size, self.values.reshape(-1), edges, found)
        if found[0]:
            if np.isnan(self.values).any():
                raise ValueError("Input X contains NaN. Fill in or drop the missing values.")
            raise ValueError(f"Input X contains infinity or a value above {LARGEST_VALUE:.0e}. Drop or rescale it.")

    def check_resolvable(self) -> None:
        """Refuses rows that mostly lie too close for their squared distances to differ. Two rows usually settle it."""
        pair = self.points(self.first_distinct(2))
        if len(pair) == 2 and np.abs(pair[0] - pair[1]).max() < SMALLEST_SPREAD:
            distances = np.abs(self.values - pair[0]).max(axis=1)
            if np.median(distances[distances > 0]) < SMALLEST_SPREAD:
                raise ValueError(f"Most rows of X differ by less than {SMALLEST_SPREAD:.0e}. Rescale it.")

    def first_distinct(self, limit: int, order: Indices | None = None) -> Indices:
        """The first `limit` rows that all differ, or as many as there are."""
        order = np.empty(0, np.int64) if order is None else order
        return _first_distinct(self.values, order, min(limit, self.count))

    @cached_property
    def median(self) -> Floats:
        """The coordinate-wise median."""
        if self.weights.size:
            return np.array([median(column, self.weights) for column in self.values.T])
        return column_medians(self.values)

    @cached_property
    def median_squared_radius(self) -> float:
        """median‖x − m‖², over the rows that are not at the median m. 0 when there are none."""
        squared = distances_to_own_centre(self.values, self.median[None], np.zeros(self.count, np.int32))
        away = squared > 0
        weights = self.weights[away] if self.weights.size else self.weights
        return median(squared[away], weights) if away.any() else 0.0

    @property
    def sketch(self) -> "Rows":
        """A small fixed sample, or all rows if they are few."""
        return self._sample or self

    @cached_property
    def _sample(self) -> "Rows | None":
        size = max(64, min(len(_EVEN_PLACES), 8192 // self.width))
        return self.take((_EVEN_PLACES[:size] * self.count).astype(int)) if self.count > size else None

    @cached_property
    def spread(self) -> float:
        """The median distance from the median, in the sketch. Outliers do not inflate it."""
        return math.sqrt(self.sketch.median_squared_radius or self.median_squared_radius) or 1.0


@threaded
def _find_unusable(
    chunks: Chunks,
    values: Reals,  # (count,)
    edges: Indices,  # (chunks + 1,)
    found: Flags,  # (1,) OUT
) -> None:
    for chunk in chunks:
        if has_unusable(values[edges[chunk] : edges[chunk + 1]]):
            found[0] = True


@inlined
def has_unusable(values: Reals) -> bool:
    largest = values.dtype.type(min(LARGEST_VALUE, float(np.finfo(values.dtype).max)))
    count = np.uint32(0)
    for i in range(len(values)):
        count = np.uint32(count | (not abs(values[i]) <= largest))
    return bool(count)


@kernel
def _first_distinct(
    X: Floats,  # (rows, columns)
    order: Indices,  # (any,)
    limit: int,
) -> Indices:
    found = np.empty(limit, np.int64)
    count = 0
    for position in range(len(order) or len(X)):
        row = order[position] if len(order) else position
        for earlier in found[:count]:
            column = 0
            while column < X.shape[1] and X[row, column] == X[earlier, column]:
                column += 1
            if column == X.shape[1]:
                break
        else:
            found[count] = row
            count += 1
            if count == limit:
                break
    return found[:count]
