"""SciPy's k-d tree over the centres."""

import numpy as np
from scipy.spatial import KDTree

from kmexp.clustering.compiling import Floats, Indices, Labels, kernel
from kmexp.clustering.distances import exact_nearest
from kmexp.clustering.searches.base import Search
from kmexp.clustering.threads import thread_count

_BATCH = 262_144


class TreeSearch(Search):
    def _assign(self, centres: Floats) -> None:
        tree = KDTree(centres)
        labels = np.empty_like(self.labels)
        for start in range(0, self.rows.count, _BATCH):
            batch = self.rows.values[start : start + _BATCH]
            distances, nearest = tree.query(batch, k=2, workers=thread_count() if len(batch) > 4096 else 1)
            _settle_ties(batch, centres, np.asarray(distances), np.asarray(nearest), labels[start : start + _BATCH])
        self._adopt(labels)
        self.distance_count = np.nan  # SciPy does not say how many it computes


@kernel
def _settle_ties(X: Floats, centres: Floats, distances: Floats, nearest: Indices, labels: Labels) -> None:
    """The tree rounds and breaks ties in its own way, so close calls are made again."""
    for row in range(len(X)):
        clear = distances[row, 0] * (1 + 1e-10) < distances[row, 1]
        labels[row] = nearest[row, 0] if clear else exact_nearest(X, row, centres)
