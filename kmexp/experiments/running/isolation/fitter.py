"""The process in which outside code runs, beside the built-in algorithms that it is paired with."""

import sys
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

import numpy as np

from kmexp.clustering.machinery.compiling import COMPILING, when_compiling
from kmexp.experiments.running.isolation.messages import CannotLoad, Compiling, PackedSpec, Ready, Scoring, Send, Tables
from kmexp.experiments.running.timing import TrialTimer
from kmexp.experiments.running.warmup import warm_up
from kmexp.methods.own_scores import OwnScore


def serve(supervisor: Connection, packed: PackedSpec, tables: Tables) -> None:
    """Each result is sent as its fit ends, so the first fit without one is the one that crashed."""
    _write_no_core_dumps()
    np.random.seed()  # or every fork would repeat the same draws
    try:
        spec = packed.unpack()
    except Exception as error:
        supervisor.send(CannotLoad(str(error)))
        return
    scores = [_announced(score, supervisor.send) for score in spec.own_scores]
    timer = TrialTimer(replace(spec, own_scores=scores))
    with when_compiling(lambda: supervisor.send(Compiling(COMPILING))), suppress(EOFError):
        warm_up(spec)
        supervisor.send(Ready())
        while True:
            request = supervisor.recv()
            request.update(tables)
            trial = request.trial
            for result in timer.fit_by_fit(trial, tables[trial.source, trial.scaling]):
                supervisor.send(result)


def _write_no_core_dumps() -> None:
    """Each would take seconds, and hundreds of megabytes."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _announced(score: OwnScore, send: Send) -> OwnScore:
    def function(*arguments: object) -> object:
        send(Scoring(score.name))
        return score.function(*arguments)

    return replace(score, function=function)
