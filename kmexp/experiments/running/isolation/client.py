"""Timing trials in another process, as `TrialTimer` does in this one."""

import os
import subprocess
import sys
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from kmexp.base.errors import InputError
from kmexp.datasets import limits
from kmexp.experiments.design.grid import Source, Trial
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import ScaledTable
from kmexp.experiments.running.blanks import blank_result
from kmexp.experiments.running.console import apart_from_the_console
from kmexp.experiments.running.executors import Finished, Workload, run_here
from kmexp.experiments.running.isolation.channel import Channel, kill_family
from kmexp.experiments.running.isolation.messages import (
    CannotLoad,
    Compiling,
    Crash,
    Outcomes,
    PackedSpec,
    TrialRequest,
)

_MOST_VALUES_KEPT = limits.FEATURE_CELLS // 2


def run_isolated(workload: Workload) -> Generator[Finished | None]:
    with closing(IsolatedTimer(workload.announce)) as timer:
        try:
            timer.load(PackedSpec.of(workload.spec))
        except CannotLoad as error:
            timer.close()
            workload.announce(
                f"Your code cannot go to another process: {error}. It runs here, so a crash would end the run."
            )
        else:
            yield None
            for trial in workload.trials:
                yield finished(workload.spec, trial, timer.run(trial, workload.table_of(trial)))
            return
    yield from run_here(workload)


def finished(spec: Spec, trial: Trial, outcomes: Outcomes) -> Finished:
    """A crash becomes a failed fit."""
    results = []
    for outcome in outcomes:
        if isinstance(outcome, Crash):
            results.append(replace(blank_result(spec, trial, outcome.fit), error=outcome.reason))
        else:
            results.append(outcome)
    return Finished(trial, results)


class IsolatedTimer:
    def __init__(self, announce: Callable[[str], None] = lambda message: None) -> None:
        self._announce = announce
        self._sent: dict[tuple[Source, str], int] = {}  # the sizes of the tables that the other side has
        self._draws: dict[tuple[Source, str], int] = {}  # and which draw each is
        search_path = [*map(str, sys.path), str(Path(__file__).parents[4])]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", str(__package__)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
            start_new_session=True,  # a first Ctrl-C lets the fits in flight finish
            creationflags=apart_from_the_console(),
        )
        assert self._process.stdin and self._process.stdout
        self._outgoing = self._process.stdin
        self._channel = Channel(self._process.stdout, self._outgoing)

    def load(self, packed: PackedSpec) -> None:
        self._ask(packed)

    def run(self, trial: Trial, table: ScaledTable) -> Outcomes:
        try:
            outcomes: Outcomes = self._ask(self._request(trial, table))
        except CannotLoad as error:
            raise InputError(f"After a crash, your code could not be loaded again: {error}.") from error
        return outcomes

    def close(self) -> None:
        """At once, even in a fit that hangs."""
        if self._process.returncode is None:
            kill_family(self._process.pid)
            self._process.wait()
        with suppress(OSError):
            self._outgoing.close()

    def _request(self, trial: Trial, table: ScaledTable) -> TrialRequest:
        key = (trial.source, trial.scaling)
        if key in self._sent and self._draws[key] == trial.draw:
            return TrialRequest(trial)
        is_full = sum(self._sent.values()) > _MOST_VALUES_KEPT
        if is_full:
            self._sent.clear()
        self._sent[key] = table.values.size
        self._draws[key] = trial.draw
        return TrialRequest(trial, table, drop_other_tables=is_full)

    def _ask(self, question: object) -> Any:
        self._channel.send(question)
        try:
            answer = self._channel.receive()
            while isinstance(answer, Compiling):
                self._announce(answer.message)
                answer = self._channel.receive()
        except EOFError as error:
            raise InputError(
                "The process that watches over your code has ended. Finished fits are kept: resume the experiment."
            ) from error
        if isinstance(answer, CannotLoad):
            raise answer
        return answer
