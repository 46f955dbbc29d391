"""Running an experiment to its end: wait for its turn, run the trials that are missing, and save as they finish."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import Any, Protocol

from kmexp.datasets.errors import InputError
from kmexp.experiments import journal, results, store, tickets
from kmexp.experiments.grid import Trial, trials
from kmexp.experiments.jobs import dataset_of
from kmexp.experiments.planning import Space, SpaceLoader
from kmexp.experiments.spec import Spec
from kmexp.experiments.store import Experiment, State

COMPILING = "Compiling the kernels. This happens once, and takes about half a minute."
_SAVE_EVERY_S = 1.0

Progress = Callable[[int, str, float | None], None]  # fits done, what is going on, and seconds left


class Executor(Protocol):
    def run(
        self, spec: Spec, space: Space, pending: Sequence[Trial]
    ) -> Iterator[tuple[Trial, list[dict[str, Any]]] | None]:
        """Results in any order. None says that there is nothing new yet, and gives the caller a chance to stop."""


class LocalExecutor:
    def __init__(self, announce: Callable[[str], None]) -> None:
        self._announce = announce

    def run(
        self, spec: Spec, space: Space, pending: Sequence[Trial]
    ) -> Iterator[tuple[Trial, list[dict[str, Any]]] | None]:
        # Imported only now: a worker that is waiting its turn must not take time from the one being timed.
        from kmexp.experiments.fitting import Bench
        from kmexp.experiments.warmup import warm_up, when_compiling

        with when_compiling(lambda: self._announce(COMPILING)):
            warm_up(spec)
        yield None
        bench = Bench(spec, space)
        for trial in pending:
            yield trial, bench.run(trial)


class Runner:
    """The caller holds the experiment's ticket."""

    def __init__(
        self,
        experiment: Experiment,
        scheduler: str | None = None,
        loader: SpaceLoader | None = None,
        progress: Progress = lambda *_: None,
    ) -> None:
        self._experiment, self._scheduler, self._progress = experiment, scheduler, progress
        self._loader = loader or SpaceLoader()
        self._done = experiment.done

    def run(self) -> None:
        try:
            if self._wait_for_turn():
                with self._executor() as executor:
                    self._run_pending(executor)
        except BaseException as error:
            reason = str(error) if isinstance(error, InputError) else f"Stopped by {type(error).__name__}. {error}"
            store.finish(self._experiment, State.INTERRUPTED, reason)
            raise
        store.finish(self._experiment, State.CANCELLED)  # the store marks it finished if every fit is there

    def _stopped(self) -> bool:
        return tickets.should_stop(self._experiment.ticket)

    def _announce(self, message: str) -> None:
        store.save(self._experiment, state=State.RUNNING, message=message)
        self._progress(self._done, message, None)

    def _wait_for_turn(self) -> bool:
        ahead = [one.ticket for one in store.experiments() if one.is_active and one.turn < self._experiment.turn]
        while (ahead := list(filter(tickets.is_held, ahead))) and not self._stopped():
            self._progress(self._done, "Waiting for an earlier experiment, so that timings stay fair.", None)
            time.sleep(0.2)
        return not self._stopped()

    def _executor(self) -> AbstractContextManager[Executor]:
        self._announce("Preparing the data.")
        if not self._scheduler:
            return nullcontext(LocalExecutor(self._announce))
        from kmexp.experiments.cluster import connect

        return connect(self._scheduler, self._announce)

    def _run_pending(self, executor: Executor) -> None:
        experiment, spec = self._experiment, self._experiment.spec
        dataset, finished = dataset_of(experiment), results.finished_fits(experiment.id)
        pending = [trial for trial in trials(spec, experiment.sizes) if trial.fits[0].fit not in finished]
        clock, saved = _Clock(pending), 0.0
        for (features, scaling), group in groupby(pending, lambda trial: (trial.features, trial.scaling)):
            space = self._loader.load(dataset, spec, features, scaling)
            results.keep_space(experiment.id, features, scaling, space, max(experiment.sizes[features]))
            for outcome in executor.run(spec, space, list(group)):
                clock.start()
                if outcome:
                    journal.append(experiment.ticket, outcome[1])
                    clock.count(outcome[0])
                    self._done += len(outcome[1])
                    self._progress(self._done, "", clock.seconds_left())
                    if time.monotonic() - saved > _SAVE_EVERY_S:
                        store.save(experiment, message="", seconds_left=clock.seconds_left())
                        saved = time.monotonic()
                if self._stopped():
                    return
            del space


def time_left_in_words(seconds: float | None) -> str:
    if seconds is None:
        return ""
    length, unit = (1, "s") if seconds < 90 else (60, "min") if seconds < 5400 else (3600, "h")
    return f"about {max(1, round(seconds / length))} {unit} left"


class _Clock:
    """Time left, from the pace so far. Slices grow, so trials are weighed by their size."""

    def __init__(self, pending: Sequence[Trial]) -> None:
        self._left, self._done = sum(map(self._effort, pending)), 0
        self._began: float | None = None

    @staticmethod
    def _effort(trial: Trial) -> int:
        return len(trial.fits) * (trial.n_rows + 30_000) * (trial.k + 16)  # the constants stand for fixed costs

    def start(self) -> None:
        self._began = self._began or time.monotonic()

    def count(self, trial: Trial) -> None:
        self._left -= self._effort(trial)
        self._done += self._effort(trial)

    def seconds_left(self) -> float | None:
        elapsed = time.monotonic() - (self._began or 0)
        return elapsed * self._left / self._done if elapsed > 0.5 else None
