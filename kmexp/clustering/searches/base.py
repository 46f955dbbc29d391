"""What every search keeps: the labels, and the rows that its last pass moved."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from kmexp.clustering.compiling import Floats, Indices, Labels, kernel
from kmexp.clustering.distances import chunk_edges, distances_to_own_centre
from kmexp.clustering.rows import Rows

Changes = tuple[Labels, Labels, Labels, Indices]  # the labels and the Moves, as a kernel takes them


class Moves(NamedTuple):
    """Chunk c moved `counts[c]` rows, listed in order from position `edges[c]`, out of the clusters `sources`."""

    rows: Labels
    sources: Labels
    counts: Indices


class Search(ABC):
    """Follows one run of the loop. It may remember bounds from the centres of its previous pass."""

    plain = False  # whether the loss, too, must take its textbook step
    compiled: Any = None  # if a pass needs no interpreter, `compiled.advance(board, centres)` makes it
    operations = 0.0  # in such a pass, at most

    def __init__(self, rows: Rows, k: int) -> None:
        self.rows = rows
        self.edges = chunk_edges(rows.count, 128 if rows.width * k > 512 else 512)
        self.labels = np.zeros(rows.count, np.int32)
        self.moves = Moves(np.empty_like(self.labels), np.empty_like(self.labels), np.zeros(len(self.edges) - 1, int))
        self.changes: Changes = (self.labels, *self.moves)
        self.previous: Floats | None = None
        self.distance_count: float = 0

    def assign(self, centres: Floats) -> None:
        self._assign(centres)
        self.previous = centres

    def squared(self, centres: Floats) -> Floats:
        """Each row's squared distance to its centre."""
        self.distance_count += self.rows.count
        return distances_to_own_centre(self.rows.values, centres, self.labels)

    def forget(self) -> None:
        """Drop the bounds, after someone else has changed the labels."""
        self.previous = None

    @abstractmethod
    def _assign(self, centres: Floats) -> None: ...

    def _adopt(self, labels: Labels) -> None:
        _record_moves(self.labels, labels, self.edges, *self.moves)


@kernel
def _record_moves(labels: Labels, new: Labels, edges: Indices, moved: Labels, sources: Labels, counts: Indices) -> None:
    for chunk in range(len(counts)):
        at = edges[chunk]
        for row in range(edges[chunk], edges[chunk + 1]):
            if new[row] != labels[row]:
                moved[at], sources[at], labels[row] = row, labels[row], new[row]
                at += 1
        counts[chunk] = at - edges[chunk]
