"""The rows of a fit: their values, weights, location and spread."""

from functools import cached_property

import numpy as np

from kmexp.clustering.board import claim
from kmexp.clustering.compiling import Floats, Indices, Reals, kernel
from kmexp.clustering.distances import chunk_edges, distances_to_own_centre, read_only
from kmexp.clustering.threads import shared_map, threaded

LARGEST_VALUE = 1e140  # sums of squares of anything larger may overflow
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
        return Rows(self.values[indices], self.weights[indices] if self.weights.size else None)

    def points(self, indices: Indices) -> Floats:
        """Rows as centres, which are always doubles."""
        return np.asarray(self.values[indices], np.float64)

    def sample(self, size: int, rng: np.random.Generator) -> "Rows":
        return self if self.count <= size else self.take(np.sort(rng.choice(self.count, size, replace=False)))

    def weigh(self, per_row: Floats) -> Floats:
        return per_row * self.weights if self.weights.size else per_row

    def check_finite(self) -> None:
        edges = chunk_edges(self.values.size, 16384)
        counts = np.zeros(len(edges) - 1, np.int64)
        _count_unusable(len(counts), self.values.size, self.values.reshape(-1), edges, counts)
        if counts.any():
            if np.isnan(self.values).any():
                raise ValueError("Input X contains NaN. Fill in or drop the missing values.")
            raise ValueError(f"Input X contains infinity or a value above {LARGEST_VALUE:.0e}. Drop or rescale it.")

    def first_distinct(self, limit: int, order: Indices | None = None) -> Indices:
        """The first `limit` rows that all differ, or as many as there are."""
        return _first_distinct(self.values, np.empty(0, np.int64) if order is None else order, min(limit, self.count))

    @cached_property
    def median(self) -> Floats:
        """The coordinate-wise median."""
        if self.weights.size:
            return np.array([median(column, self.weights) for column in self.values.T])
        step = max(1, 65536 // self.count)  # as many columns at a time as stay in the cache
        parts = [self.values.T[start : start + step] for start in range(0, self.width, step)]
        return np.concatenate(shared_map(_middle, parts))

    @cached_property
    def median_squared_radius(self) -> float:
        """median‖x − m‖², over the rows that are not at the median m. 0 when there are none."""
        squared = distances_to_own_centre(self.values, self.median[None], np.zeros(self.count, np.int32))
        away = squared > 0
        return median(squared[away], self.weights[away] if self.weights.size else self.weights) if away.any() else 0.0

    @cached_property
    def spread(self) -> float:
        """The median distance from the median, on a small fixed sample. Outliers do not inflate it."""
        size = max(64, min(len(_EVEN_PLACES), 8192 // self.width))
        sample = self if self.count <= size else self.take((_EVEN_PLACES[:size] * self.count).astype(int))
        return float(np.sqrt(sample.median_squared_radius or self.median_squared_radius)) or 1.0


def median(values: Floats, weights: Floats) -> float:
    """The median, as if each value were repeated `weights` times."""
    if weights.size:
        order = np.argsort(values)
        cumulative = np.cumsum(weights[order])
        half = cumulative[-1] / 2
        low, high = np.searchsorted(cumulative, half, "left"), np.searchsorted(cumulative, half, "right")
        return (float(values[order[low]]) + float(values[order[high]])) / 2
    return float(_middle(values))


def _middle(values: Floats) -> Floats:
    """Medians along the last axis. NumPy's vectorised sort beats its selection, which crawls on repeated values."""
    ordered, count = values.copy(), values.shape[-1]
    ordered.sort()
    middle: Floats = np.add(ordered[..., (count - 1) // 2], ordered[..., count // 2], dtype=np.float64) / 2
    return middle


@threaded
def _count_unusable(chunks: Indices, values: Floats, edges: Indices, counts: Indices) -> None:
    chunk = claim(chunks)
    while chunk >= 0:
        part, count = values[edges[chunk] : edges[chunk + 1]], 0
        for i in range(len(part)):
            count += not abs(part[i]) <= LARGEST_VALUE
        counts[chunk] = count
        chunk = claim(chunks)


@kernel
def _first_distinct(X: Floats, order: Indices, limit: int) -> Indices:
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
