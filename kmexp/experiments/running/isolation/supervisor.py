"""Keeping a fitter process going, and finding the fit that is to blame when it dies."""

import multiprocessing
import signal
import sys
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from kmexp.clustering.machinery.compiling import COMPILING, when_compiling
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running.isolation import fitter
from kmexp.experiments.running.isolation.channel import Channel
from kmexp.experiments.running.isolation.messages import (
    CannotLoad,
    Compiling,
    Crash,
    PackedSpec,
    Ready,
    Scoring,
    Send,
    Tables,
    TrialRequest,
)
from kmexp.experiments.running.warmup import warm_up
from kmexp.experiments.storage.journal import FitResult

_FORKS = sys.platform == "linux"  # the system libraries of macOS do not survive a fork
_POLL_S = 0.5


def supervise(run: Channel) -> None:
    packed: PackedSpec = run.receive()
    if _FORKS:
        _warm_up_for_forks(packed, run.send)
    try:
        supervisor = _Supervisor(packed, run.send)
        run.send(Ready())
        while True:
            run.send(supervisor.outcomes_of(run.receive()))
    except CannotLoad as error:
        run.send(error)


def _warm_up_for_forks(packed: PackedSpec, send: Send) -> None:
    """So that a new fitter costs a fraction of a second. A fork of a process with OpenMP threads would hang."""
    spec = parse_spec({"algorithms": packed.built_in or "standard"})
    with when_compiling(lambda: send(Compiling(COMPILING))), threadpool_limits(1):
        warm_up(spec)


class _Supervisor:
    def __init__(self, packed: PackedSpec, send: Send) -> None:
        self._packed = packed
        self._send = send
        self._tables: Tables = {}
        self._fitter = _Fitter(packed, self._tables, send)

    def outcomes_of(self, request: TrialRequest) -> list[FitResult | Crash]:
        request.update(self._tables)
        outcomes: list[FitResult | Crash] = []
        waiting = deque(request.trial.fits_in_turn)
        while waiting:
            if not self._fitter.is_alive():
                self._fitter = _Fitter(self._packed, self._tables, self._send)
            left = tuple(fit for fit in request.trial.fits if fit in waiting)
            self._fitter.give(replace(request, trial=replace(request.trial, fits=left)))
            request = TrialRequest(request.trial)  # any later fitter starts with the tables
            while waiting:
                result = self._fitter.next_result()
                if result is None:
                    break
                outcomes.append(result)
                waiting.popleft()
            if not waiting:
                break
            if culprit := self._culprit(waiting[0].algorithm):
                outcomes.append(Crash(waiting.popleft(), f"{culprit} crashed: {self._fitter.how_it_ended()}"))
        return outcomes

    def _culprit(self, algorithm: str) -> str | None:
        """None if the fit deserves another try: a built-in algorithm may have met memory that outside code spoilt."""
        if self._fitter.scoring:
            return f"The score {self._fitter.scoring}"
        if algorithm in self._packed.built_in and self._fitter.has_finished_a_fit:
            return None
        return algorithm


class _Fitter:
    def __init__(self, packed: PackedSpec, tables: Tables, send: Send) -> None:
        self.scoring: str | None = None  # the user's score that it has reached in the current fit
        self.has_finished_a_fit = False
        self._send = send
        context = multiprocessing.get_context("fork") if _FORKS else multiprocessing.get_context("spawn")
        self._connection, its_end = context.Pipe()
        self._process = context.Process(target=fitter.serve, args=(its_end, packed, tables))
        with its_end:
            self._process.start()
        answer = self._receive()
        if not isinstance(answer, Ready):
            raise answer or CannotLoad(f"it crashed while loading: {self.how_it_ended()}")

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def give(self, request: TrialRequest) -> None:
        with suppress(OSError):  # `next_result` tells of its death
            self._connection.send(request)

    def next_result(self) -> FitResult | None:
        """None if it has died."""
        message = self._receive()
        while isinstance(message, Scoring):
            self.scoring = message.name
            message = self._receive()
        if message:
            self.scoring = None
            self.has_finished_a_fit = True
        result: FitResult | None = message
        return result

    def how_it_ended(self) -> str:
        code = self._process.exitcode or 0
        if code >= 0:
            return f"it ended its process with status {code}"
        name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
        meaning = "killed, perhaps for lack of memory" if name == "SIGKILL" else signal.strsignal(-code)
        return f"{name} ({meaning})"

    def _receive(self) -> Any:
        with suppress(EOFError, OSError):
            # Its death need not close the pipe, which processes that it started may share.
            while self.is_alive() or self._connection.poll():
                if self._connection.poll(_POLL_S):
                    message = self._connection.recv()
                    if not isinstance(message, Compiling):
                        return message
                    self._send(message)
        self._process.join()
        return None
