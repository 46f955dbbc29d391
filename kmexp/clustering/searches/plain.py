"""The textbook search: one thread, double precision, every row against every centre. It is never tuned."""

import numpy as np

from kmexp.base.arrays import Floats, Labels
from kmexp.clustering.machinery.compiling import kernel
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search


class PlainSearch(Search):
    plain = True

    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k)
        self._squared = np.empty(rows.count)

    def _assign(self, centres: Floats) -> None:
        assign(self.rows.values, centres, self.labels, self._squared)
        self.distance_count += self.rows.count * len(centres)

    def squared(self, centres: Floats) -> Floats:
        return self._squared if centres is self.previous else super().squared(centres)


@kernel
def assign(
    X: Floats,  # (rows, columns)
    centres: Floats,  # (k, columns)
    labels: Labels,  # (rows,) OUT
    squared: Floats,  # (rows,) OUT
) -> None:
    for row in range(len(X)):
        best, nearest = np.inf, 0
        for centre in range(len(centres)):
            distance = 0.0
            for column in range(X.shape[1]):
                distance += (X[row, column] - centres[centre, column]) ** 2
            if distance < best:
                best, nearest = distance, centre
        labels[row], squared[row] = nearest, best
