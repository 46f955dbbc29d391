"""What the fast searches share: a screen, each centre's *drift* so far, and a pass that needs no interpreter.

A bound that is stored together with the drift stays valid as the centres move, so a row that is skipped needs no write.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from kmexp.base.arrays import Flags, Floats, Indices, Singles
from kmexp.clustering.distances import centre_shifts, copy_into
from kmexp.clustering.machinery.board import launch
from kmexp.clustering.machinery.compiling import kernel, subroutine
from kmexp.clustering.machinery.lanes import SINGLES
from kmexp.clustering.machinery.threads import Job, with_helpers
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search
from kmexp.clustering.searches.batches import Frame
from kmexp.clustering.searches.screens import screen

ROUND_DOWN = np.float32(1 - 2.0**-21)
ALL_DUE, HAD_LABELS = range(2)  # the places in `Pass.flags`


class Pass(NamedTuple):
    """What a scan of the rows is told, and what it reports."""

    centres: Floats  # (k, columns)
    drift: Floats  # (k,) in the screen's units
    drift32: Singles  # (padded k,) the same, padded with NaN
    flags: Flags  # whether every row is due to be measured, and whether the rows had labels before
    distance_counts: Indices  # (chunks,)


class Costs(NamedTuple):
    """In simple operations, from which the number of threads follows."""

    per_pass: float
    per_distance: float


class CompiledSearch(NamedTuple):
    scan: Indices  # the job's record
    state: Pass
    scale: float  # of the screen
    adds_others: bool  # whether a centre's drift includes the largest shift among the others
    forgets: bool  # whether every row is due in every pass
    costs: Costs

    @kernel
    def advance(
        self,
        board: Indices,
        new: Floats,  # (k, columns)
    ) -> int:
        """Assign the rows to new centres. Returns the number of distances."""
        state = self.state
        if not state.flags[ALL_DUE]:
            _add_drift(state.drift, centre_shifts(state.centres, new), self.scale, self.adds_others)
        copy_into(state.centres, new)
        for centre in range(len(new)):
            state.drift32[centre] = state.drift[centre]
        # About as many distances will be needed as in the last pass.
        operations = self.costs.per_pass + self.costs.per_distance * state.distance_counts.sum()
        launch(board, self.scan, len(state.distance_counts), operations)
        state.flags[ALL_DUE] = self.forgets
        state.flags[HAD_LABELS] = True
        return int(state.distance_counts.sum())


@subroutine
def _add_drift(
    drift: Floats,  # (k,) INOUT
    shifts: Floats,  # (k,)
    scale: float,
    adds_others: bool,
) -> None:
    largest = runner_up = 0.0
    for shift in shifts[: len(shifts) if adds_others else 0]:
        largest, runner_up = max(largest, shift), max(runner_up, min(largest, shift))
    for centre, shift in enumerate(shifts):
        drift[centre] += (shift + (runner_up if shift == largest else largest)) * scale


class ScreenedSearch(Search):
    compiled: CompiledSearch
    adds_others = forgets = False

    def __init__(self, rows: Rows, k: int, quantise: bool, costs: Costs) -> None:
        super().__init__(rows, k)
        copy, frame = screen(rows, quantise)
        chunks = len(self.edges) - 1
        state = Pass(
            centres=np.empty((k, rows.width)),
            drift=np.zeros(k),
            drift32=np.full((k + SINGLES - 1) & -SINGLES, np.nan, np.float32),
            flags=np.array([True, False]),
            distance_counts=np.full(chunks, rows.count * k // chunks),
        )
        self._scan = self._bind(copy, frame, state)
        scale = float(frame.scale)
        self.compiled = CompiledSearch(self._scan.record, state, scale, self.adds_others, self.forgets, costs)
        self.operations = costs.per_pass + costs.per_distance * rows.count * k

    @abstractmethod
    def _bind(self, copy: Any, frame: Frame, state: Pass) -> Job: ...

    def _assign(self, centres: Floats) -> None:
        self.distance_count += with_helpers(self.operations, self.compiled.advance, centres)

    def forget(self) -> None:
        self.compiled.state.flags[ALL_DUE] = True
