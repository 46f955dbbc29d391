"""Running an experiment to its end: wait for its turn, run the trials that are missing, and save as they finish."""

import functools
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from kmexp.base.errors import BusyError, InputError, StorageError
from kmexp.experiments.design.grid import Source, Trial, trials
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import ScaledTable, TableCache
from kmexp.experiments.running import queue
from kmexp.experiments.running.executors import Finished, Workload, run_here
from kmexp.experiments.running.isolation.client import run_isolated
from kmexp.experiments.running.pace import Pace
from kmexp.experiments.storage import bundled_tables, fits, journal, records, samples
from kmexp.experiments.storage.records import Experiment, State

_SAVE_EVERY_S = 3.0  # readers see the journal too, so this only keeps it short

ShowProgress = Callable[[int, str, float | None], None]  # fits done, what is going on, and seconds left


class Runner:
    """Runs one attempt at an experiment. The caller holds the attempt's lock."""

    def __init__(
        self,
        experiment: Experiment,
        scheduler: str | None = None,
        cache: TableCache | None = None,
        progress: ShowProgress = lambda *_: None,
        spec: Spec | None = None,
    ) -> None:
        self._experiment = experiment
        self._scheduler = scheduler
        self._progress = progress
        self._spec = spec  # with its algorithms; without it, they must be on offer
        self._cache = cache or TableCache()
        self._dataset_of = functools.cache(queue.dataset_of)
        tables_per_repeat = len(experiment.sources) * len(experiment.spec.scaling)
        self._bundled_table = functools.lru_cache(tables_per_repeat)(bundled_tables.table_of)
        self._sampled: set[tuple[Source, str]] = set()
        self._done = experiment.done

    def run(self) -> None:
        try:
            if self._wait_for_turn():
                self._run_missing()
        except KeyboardInterrupt:
            pass
        except BaseException as error:
            reason = error.message.text if isinstance(error, InputError) else f"Stopped by {error!r}."
            with suppress(StorageError):  # the journal stays, and readers will see that this process has gone
                records.finish(self._experiment, State.INTERRUPTED, reason)
            raise
        records.finish(self._experiment, State.CANCELLED)  # the store marks it finished if every fit is there

    def _stopped(self) -> bool:
        return self._experiment.attempt.should_stop()

    def _announce(self, message: str) -> None:
        self._save(message)
        self._progress(self._done, message, None)

    def _save(self, message: str = "", seconds_left: float | None = None) -> None:
        with suppress(BusyError):  # a suspended reader must not end the run; the journal keeps its fits
            records.save(self._experiment, State.RUNNING, message, seconds_left)

    def _wait_for_turn(self) -> bool:
        for earlier in queue.ahead_of(self._experiment):
            while earlier.attempt.is_alive() and not self._stopped():
                self._progress(self._done, queue.waiting_message(earlier), None)
                time.sleep(0.2)
        return not self._stopped()

    def _run_missing(self) -> None:
        self._announce("Preparing the data.")
        experiment = self._experiment
        finished = fits.finished_fits(experiment)
        spec = replace(self._spec or queue.runnable_spec(experiment), repeats=experiment.spec.repeats)
        missing = [
            trial
            for trial in trials(spec, experiment.sources, experiment.rounds)
            if any(fit.number not in finished for fit in trial.fits)
        ]
        pace = Pace(missing)
        saved_at = 0.0
        with closing(self._execute(spec, missing)) as executor:
            for latest in executor:
                pace.start()
                if latest:
                    journal.append(experiment.attempt, latest.results)
                    pace.count(latest.trial)
                    self._done += len(latest.results)
                    self._progress(self._done, "", pace.seconds_left())
                    if time.monotonic() - saved_at > _SAVE_EVERY_S:
                        self._save("", pace.seconds_left())
                        saved_at = time.monotonic()
                if self._stopped():
                    return

    def _execute(self, spec: Spec, missing: Sequence[Trial]) -> Generator[Finished | None]:
        workload = Workload(spec, missing, self._table_of, self._announce)
        if not self._scheduler:
            return run_isolated(workload) if spec.code else run_here(workload)
        from kmexp.experiments.running.dask import run_on_cluster

        return run_on_cluster(workload, self._scheduler)

    def _table_of(self, trial: Trial) -> ScaledTable:
        source, scaling = trial.source, trial.scaling
        if (source, scaling) not in self._sampled:
            samples.keep_sample(self._experiment, source, scaling, self._draw(source, scaling, 0))
            self._sampled.add((source, scaling))
        return self._draw(source, scaling, trial.draw)

    def _draw(self, source: Source, scaling: str, number: int) -> ScaledTable:
        if bundled_tables.is_from_a_bundle(source):
            return self._bundled_table(source, scaling, number)
        dataset = self._dataset_of(source)
        spec = self._experiment.spec
        return self._cache.draw(dataset, spec, source.features, scaling, max(source.sizes), number)
