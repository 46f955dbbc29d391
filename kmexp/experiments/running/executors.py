"""What an executor is given and gives back, and the one that works in this process.

An executor yields finished trials in any order. None says that there is nothing new yet, and gives the caller a chance
to stop.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

from kmexp.experiments.design.grid import Trial
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import ScaledTable
from kmexp.experiments.storage.journal import FitResult


@dataclass(frozen=True)
class Workload:
    spec: Spec
    trials: Sequence[Trial]
    table_of: Callable[[Trial], ScaledTable]
    announce: Callable[[str], None]


@dataclass(frozen=True)
class Finished:
    trial: Trial
    results: list[FitResult]


def run_here(workload: Workload) -> Generator[Finished | None]:
    # Imported only now: a process that is waiting its turn must not take time from the one being timed.
    from kmexp.clustering.machinery.compiling import COMPILING, when_compiling
    from kmexp.experiments.running.timing import TrialTimer
    from kmexp.experiments.running.warmup import warm_up

    with when_compiling(lambda: workload.announce(COMPILING)):
        warm_up(workload.spec)
        yield None
        timer = TrialTimer(workload.spec)
        for trial in workload.trials:
            yield Finished(trial, timer.run(trial, workload.table_of(trial)))
