"""What every search keeps: the labels, and the rows that its last pass moved."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from kmexp.base.arrays import Floats, Indices, Labels
from kmexp.clustering.chunking import chunk_edges
from kmexp.clustering.distances import distances_to_own_centre
from kmexp.clustering.machinery.compiling import kernel
from kmexp.clustering.rows import Rows


class Assignment(NamedTuple):
    """The labels, and the rows that the last pass moved. Chunk c lists its moves in order, from position `edges[c]`."""

    labels: Labels  # (rows,)
    moved: Labels  # (rows,) the rows that changed cluster
    sources: Labels  # (rows,) the clusters that they left
    move_counts: Indices  # (chunks,)


class Search(ABC):
    """Follows one run of the loop. It may remember bounds from the centres of its previous pass."""

    plain = False  # whether the loss, too, must take its textbook step
    compiled: Any = None  # if a pass needs no interpreter, `compiled.advance(board, centres)` makes it
    operations = 0.0  # in such a pass, at most

    def __init__(self, rows: Rows, k: int) -> None:
        self.rows = rows
        self.edges = chunk_edges(rows.count, 128 if rows.width * k > 512 else 512)
        self.labels = np.zeros(rows.count, np.int32)
        moved, sources = np.empty_like(self.labels), np.empty_like(self.labels)
        self.assignment = Assignment(self.labels, moved, sources, np.zeros(len(self.edges) - 1, np.int64))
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
        _record_moves(labels, self.edges, self.assignment)


@kernel
def _record_moves(
    new: Labels,  # (rows,)
    edges: Indices,  # (chunks + 1,)
    assignment: Assignment,  # INOUT
) -> None:
    labels = assignment.labels
    for chunk in range(len(edges) - 1):
        at = edges[chunk]
        for row in range(edges[chunk], edges[chunk + 1]):
            if new[row] != labels[row]:
                assignment.moved[at] = row
                assignment.sources[at] = labels[row]
                labels[row] = new[row]
                at += 1
        assignment.move_counts[chunk] = at - edges[chunk]
