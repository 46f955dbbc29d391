"""Timing and scoring the paired fits of a trial."""

import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.clustering.loop import plain_iteration
from kmexp.clustering.losses import SquaredLoss
from kmexp.clustering.machinery.threads import thread_count, using_threads
from kmexp.clustering.rows import Rows
from kmexp.clustering.starts import STARTS, plus_plus_start
from kmexp.experiments.design.grid import Fit, Trial
from kmexp.experiments.design.outliers import plant
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import ScaledTable
from kmexp.experiments.running.blanks import blank_result
from kmexp.experiments.running.restarts import Fitted, count_in, number_in, seed_of_restart
from kmexp.experiments.running.slices import Slicer
from kmexp.experiments.running.threads import blas_threads, common_threads, same_threads
from kmexp.experiments.running.warmup import warm_up_for_shape
from kmexp.experiments.storage.journal import FitResult
from kmexp.experiments.storage.labels import packed
from kmexp.methods import declared
from kmexp.methods.clusterings import Clustering, Outcome, Slice, outside_clustering
from kmexp.methods.estimator import Algorithm, Request
from kmexp.methods.given import Given
from kmexp.methods.scores import SCORES

# A short fit is swamped by any other activity. One that lost the processor for a while is run again, and the fastest
# time counts. The limit goes by the slice, not by the time taken, so that it is the same for every algorithm.
SMALL_SLICE_VALUES = 500_000
MOST_TIMINGS = 3
UNDISTURBED = 0.9  # the share of a fit's time in which it must have had the processor

PLAIN_TIMINGS = 3
# A plain iteration runs on one thread, whose own clock stands still while others have the processor. That of Windows
# is too coarse.
_own_clock = time.perf_counter if sys.platform == "win32" else time.thread_time


class TrialTimer:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._slicer = Slicer(spec)
        self._threads = common_threads()
        self._seen: set[str] = set()

    def run(self, trial: Trial, table: ScaledTable) -> list[FitResult]:
        """One result per fit. A fit that fails gets one with the reason."""
        return list(self.fit_by_fit(trial, table))

    def fit_by_fit(self, trial: Trial, table: ScaledTable) -> Iterator[FitResult]:
        width = trial.n_columns or len(table.columns)
        warm_up_for_shape(width, trial.k, "robust" in self._spec.definitions)
        shared = _SharedInputs(self._spec, trial, table, self._slicer.slice_for(trial, table))
        with same_threads(self._threads), warnings.catch_warnings(action="ignore"):
            for fit in trial.fits_in_turn:
                blank = blank_result(self._spec, trial, fit)
                try:
                    if given := shared.given(fit):
                        blank = replace(blank, given=str(given))
                    result = shared.measure(fit, blank, is_first=fit.algorithm not in self._seen)
                    self._seen.add(fit.algorithm)
                except (Exception, SystemExit) as error:
                    result = replace(blank, error=f"{type(error).__name__}: {error}")
                yield result


class _SharedInputs:
    """What the fits of a trial share: the rows with their planted outliers, the seed and the start."""

    def __init__(self, spec: Spec, trial: Trial, table: ScaledTable, clean: Slice) -> None:
        self._spec = spec
        self._trial = trial
        self._clean = clean
        self._scaling = table.scaling.of_first_columns(trial.n_columns)
        seeds = np.random.SeedSequence([spec.seed, trial.repeat, trial.n_rows, trial.k])
        self._seed = int(seeds.generate_state(1)[0])
        self._starts: dict[tuple[str, int], Floats] = {}

    @cached_property
    def _rows(self) -> Rows:
        spec, trial = self._spec, self._trial
        if not trial.outliers:
            return self._clean.rows
        noise = np.random.default_rng([spec.seed, trial.repeat, trial.n_rows, 0])
        return Rows(plant(self._clean.rows.values, trial.outliers, spec.outlier_kind, self._scaling, noise))

    def given(self, fit: Fit) -> Given | None:
        record = self._spec.definitions[fit.algorithm].given
        if record is None:
            return None
        request, _ = self._request(fit, 0, self._rows)
        return record(request)

    def measure(self, fit: Fit, blank: FitResult, is_first: bool) -> FitResult:
        """`is_first` says that the algorithm has not finished a fit in this process yet."""
        algorithm = self._spec.definitions[fit.algorithm]
        timings = MOST_TIMINGS if self._rows.values.size <= SMALL_SLICE_VALUES else 1
        needs_warm_up = algorithm.is_outside and is_first  # ours have had theirs
        runtime = math.inf
        for _ in range(timings):
            fitted = self._best_run(fit, self._rows)
            runtime = min(runtime, fitted.seconds)
            was_undisturbed = fitted.processor_seconds >= UNDISTURBED * fitted.seconds
            if was_undisturbed and not needs_warm_up:
                break

        model = fitted.model
        found = self._clustering(algorithm, fitted, self._rows)
        reference = found if any(self._spec.outliers) else None
        if self._trial.outliers:
            reference = self._clustering(algorithm, self._best_run(fit, self._clean.rows), self._clean.rows)
        outcome = Outcome(self._clean, found, reference)
        scores = {name: score.compute(outcome) for name, score in SCORES.items() if score.compute}
        own_scores, score_error = self._own_scores(found)
        # An estimator that restarts itself counts the distances of its best run alone.
        counts_one_run = blank.given is not None and bool(Given.read(blank.given).restarts)
        trace = [] if algorithm.is_outside else getattr(model, "trace_", [])
        return replace(
            blank,
            runtime_s=runtime,
            plain_runtime_s=self._plain_runtime(fit, fitted),
            threads=1 if fit.settings.get("search") == "plain" else thread_count(),
            iterations=fitted.iterations,
            converged=_converged(declared.last_step(model)),
            distances=None if counts_one_run else fitted.distances,
            beta=number_in(model, "beta_"),
            scores={name: float(value) for name, value in (scores | own_scores).items() if value is not None},
            score_error=score_error,
            labels=None if found.as_given is None else packed(found.as_given),
            centres=found.real_centres.ravel().tolist(),
            objectives=[step.objective for step in trace],
            shifts=[step.shift for step in trace],
        )

    def _own_scores(self, found: Clustering) -> tuple[dict[str, float], str | None]:
        """With what the last of them to fail raised. That is no fault of the fit, which keeps its other figures."""
        scores = {}
        failure = None
        for score in self._spec.own_scores:
            labels = found.labels.astype(np.int64) if found.as_given is None else found.as_given
            try:
                scores[score.name] = score.of(self._clean.rows.values, labels, self._clean.truth)
            except (Exception, SystemExit) as error:
                failure = f"{score.name} raised {type(error).__name__}: {error}"
        return scores, failure

    def _plain_runtime(self, fit: Fit, fitted: Fitted) -> float | None:
        """Only for a fit whose runs are all of our loop with k centres."""
        model = fitted.model
        start = fit.settings.get("init")
        if "search" not in fit.settings or start == "grow" or not hasattr(model, "loss_"):
            return None
        iterate = plain_iteration(self._rows, model.cluster_centers_, model.loss_)
        seconds = (fitted.iterations or 0) * _fastest_time(iterate)
        if start == "own":  # seeding costs more with some losses, and must not save iterations for free
            rng = np.random.default_rng(self._seed)
            seed_itself = partial(plus_plus_start, self._rows, self._trial.k, model.loss_, rng)
            with using_threads(1):
                seconds += _restarts(fit) * _fastest_time(seed_itself)
        return seconds

    def _clustering(self, algorithm: Algorithm, fitted: Fitted, rows: Rows) -> Clustering:
        model = fitted.model
        if algorithm.is_outside:
            return outside_clustering(model, fitted.labels, rows, self._trial.n_rows)
        clean, planted = np.split(model.labels_, [self._trial.n_rows])
        return Clustering(np.ascontiguousarray(model.cluster_centers_), clean, planted)

    def _best_run(self, fit: Fit, rows: Rows) -> Fitted:
        algorithm = self._spec.definitions[fit.algorithm]

        def run(restart: int) -> Fitted:
            request, seeding_seconds = self._request(fit, restart, rows)
            return _timed_fit(algorithm, request, seeding_seconds, rows)

        best = run(0)
        for restart in range(1, _restarts(fit)):
            best = best.then(run(restart), rows.values)
        return best

    def _request(self, fit: Fit, restart: int, rows: Rows) -> tuple[Request, float]:
        """With the seconds of seeding that the algorithm is charged for."""
        k = self._trial.k
        seed = seed_of_restart(self._seed, restart)
        start = self._start(fit, seed)
        seeding = 0.0
        if isinstance(start, str) and self._cannot_seed_itself(self._spec.definitions[fit.algorithm]):
            # Its rivals seed themselves inside their timers. So it gets the start of standard, and pays for it too.
            began = time.perf_counter()
            start = plus_plus_start(rows, k, SquaredLoss(), np.random.default_rng(seed))
            seeding = time.perf_counter() - began
        return Request(self._rows, k, seed, start, settings=fit.settings), seeding

    def _cannot_seed_itself(self, algorithm: Algorithm) -> bool:
        """Whoever asks for `own` by name says that a class can. `auto` must not stop one because a rival joined."""
        asked_for_own = "own" in self._spec.parameters["init"]
        return algorithm.needs_centres or (algorithm.may_need_centres and not asked_for_own)

    def _start(self, fit: Fit, seed: int) -> Floats | str:
        """A shared start is drawn once for all algorithms, outliers included, and outside the timer."""
        name = str(fit.settings.get("init", "own"))
        if name == "own":
            return Request.start
        if name not in STARTS:
            return name
        if (name, seed) not in self._starts:
            rng = np.random.default_rng(seed)
            self._starts[name, seed] = STARTS[name](self._rows, self._trial.k, SquaredLoss(), rng)
        return self._starts[name, seed]


def _restarts(fit: Fit) -> int:
    return int(fit.settings.get("restarts") or 1)


def _fastest_time(work: Callable[[], object]) -> float:
    fastest = math.inf
    for _ in range(PLAIN_TIMINGS):
        began = _own_clock()
        work()
        fastest = min(fastest, _own_clock() - began)
    return fastest


def _timed_fit(algorithm: Algorithm, request: Request, seeding: float, rows: Rows) -> Fitted:
    model = algorithm.build(request)
    values = rows.values.copy() if algorithm.is_outside else rows.values  # it may write to what it is given
    with blas_threads() if algorithm.is_outside else nullcontext():
        processor_began = time.thread_time()
        began = time.perf_counter()
        labels = algorithm.fit(model, values)
        seconds = time.perf_counter() - began
        processor_seconds = time.thread_time() - processor_began
    last = declared.last_step(model)
    return Fitted(
        model,
        labels,
        seconds=seeding + seconds,
        processor_seconds=seeding + processor_seconds,
        iterations=count_in(last, "n_iter_"),
        distances=count_in(last, "n_distances_"),
    )


def _converged(model: object) -> bool | None:
    said = getattr(model, "converged_", None)
    if isinstance(said, bool | np.bool_):
        return bool(said)
    iterations = number_in(model, "n_iter_")
    limit = number_in(model, "max_iter")
    return None if iterations is None or limit is None else iterations < limit
