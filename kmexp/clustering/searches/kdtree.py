"""SciPy's k-d tree over the centres."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial import KDTree

from kmexp.base.arrays import Floats, Indices, Labels
from kmexp.clustering.distances import exact_nearest
from kmexp.clustering.machinery.compiling import kernel
from kmexp.clustering.machinery.threads import thread_count
from kmexp.clustering.searches.base import Search

_SMALLEST_BATCH, _LARGEST_BATCH = 4096, 131_072


class TreeSearch(Search):
    def _assign(self, centres: Floats) -> None:
        tree, labels = KDTree(centres), np.empty_like(self.labels)
        size = min(max(-(-self.rows.count // thread_count()), _SMALLEST_BATCH), _LARGEST_BATCH)

        def label_batch(start: int) -> None:
            batch = self.rows.values[start : start + size]
            distances, nearest = tree.query(batch, k=2)
            _settle_ties(batch, centres, np.asarray(distances), np.asarray(nearest), labels[start : start + size])

        if size >= self.rows.count:
            label_batch(0)
        else:
            with ThreadPoolExecutor(thread_count()) as pool:  # SciPy's own workers crash the process on Ctrl-C
                list(pool.map(label_batch, range(0, self.rows.count, size)))
        self._adopt(labels)
        self.distance_count = np.nan  # SciPy does not say how many it computes


@kernel
def _settle_ties(
    X: Floats,  # (rows, columns)
    centres: Floats,  # (k, columns)
    distances: Floats,  # (rows, 2)
    nearest: Indices,  # (rows, 2)
    labels: Labels,  # (rows,) OUT
) -> None:
    """The tree rounds and breaks ties in its own way, so close calls are made again."""
    for row in range(len(X)):
        clear = distances[row, 0] * (1 + 1e-10) < distances[row, 1]
        labels[row] = nearest[row, 0] if clear else exact_nearest(X, row, centres)
