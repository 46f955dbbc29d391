"""What the fast searches share: a screen, each centre's *drift* so far, and a pass that needs no interpreter.

A bound that is stored together with the drift stays valid as the centres move, so a row that is skipped needs no write.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from kmexp.clustering.board import launch
from kmexp.clustering.compiling import Flags, Floats, Indices, Singles, kernel
from kmexp.clustering.distances import centre_shifts, copy_into
from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.panels import Frame
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search
from kmexp.clustering.searches.screens import screen
from kmexp.clustering.threads import Job, with_helpers

ROUND_DOWN = np.float32(1 - 2.0**-21)


class Pass(NamedTuple):
    """What a scan is told, and what it reports."""

    centres: Floats
    drift: Floats  # in the screen's units
    drift32: Singles  # padded with NaN
    kind: Flags  # whether every row is due, and whether the rows had labels before
    counts: Indices  # the distances that each chunk measured


class Passes(NamedTuple):
    scan: Indices
    state: Pass
    scale: float
    adds_others: bool  # whether a centre's drift includes the largest shift among the others
    forgets: bool
    costs: tuple[float, float]  # in operations: of a pass, and of each distance

    @kernel
    def advance(self, board: Indices, new: Floats) -> int:
        """Returns the number of distances."""
        centres, drift, drift32, kind, counts = self.state
        if not kind[0]:
            _add_drift(drift, centre_shifts(centres, new), self.scale, self.adds_others)
        copy_into(centres, new)
        for centre in range(len(new)):
            drift32[centre] = drift[centre]
        # About as many distances will be needed as in the last pass.
        launch(board, self.scan, len(counts), self.costs[0] + self.costs[1] * counts.sum())
        kind[0], kind[1] = self.forgets, True
        return int(counts.sum())


@kernel
def _add_drift(drift: Floats, shifts: Floats, scale: float, adds_others: bool) -> None:
    largest = runner_up = 0.0
    for shift in shifts[: len(shifts) if adds_others else 0]:
        largest, runner_up = max(largest, shift), max(runner_up, min(largest, shift))
    for centre, shift in enumerate(shifts):
        drift[centre] += (shift + (runner_up if shift == largest else largest)) * scale


class ScreenedSearch(Search):
    compiled: Passes
    adds_others = forgets = False

    def __init__(self, rows: Rows, k: int, quantise: bool, costs: tuple[float, float]) -> None:
        super().__init__(rows, k)
        (copy, frame), chunks = screen(rows, quantise), len(self.edges) - 1
        drift32 = np.full((k + SINGLES - 1) & -SINGLES, np.nan, np.float32)
        counts = np.full(chunks, rows.count * k // chunks)
        state = Pass(np.empty((k, rows.width)), np.zeros(k), drift32, np.array([True, False]), counts)
        self._scan = self._bind(copy, frame, state)
        self.compiled = Passes(self._scan.record, state, float(frame[1]), self.adds_others, self.forgets, costs)
        self.operations = costs[0] + costs[1] * rows.count * k

    @abstractmethod
    def _bind(self, copy: Any, frame: Frame, state: Pass) -> Job: ...

    def _assign(self, centres: Floats) -> None:
        self.distance_count += with_helpers(self.operations, self.compiled.advance, centres)

    def forget(self) -> None:
        self.compiled.state.kind[0] = True
