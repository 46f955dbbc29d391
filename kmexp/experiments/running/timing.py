"""Timing and scoring the paired fits of a trial."""

import math
import socket
import time
import warnings
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from kmexp.clustering.losses import SquaredLoss
from kmexp.clustering.rows import Rows
from kmexp.clustering.starts import STARTS
from kmexp.datasets.scaling import Floats
from kmexp.experiments.design.grid import Fit, Trial
from kmexp.experiments.design.outliers import plant
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import ScaledTable
from kmexp.experiments.storage.journal import FitResult
from kmexp.methods.algorithms import ALGORITHMS, MAX_ITER
from kmexp.methods.clusterings import Clustering, Outcome, Slice
from kmexp.methods.estimator import Estimator, Request
from kmexp.methods.scores import SCORES

# A fit of a few milliseconds is swamped by any other activity, so it is repeated and the fastest time counts.
# The rule goes by the slice, not by the time taken, so that it is the same for every algorithm.
SMALL_SLICE_VALUES, SMALL_SLICE_TIMINGS = 500_000, 3

_thread_pools = cache(ThreadpoolController)


class TrialTimer:
    """It keeps the last slice, because neighbouring trials share it."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._slices: dict[tuple[object, ...], Slice] = {}

    def run(self, trial: Trial, table: ScaledTable) -> list[FitResult]:
        """One result per fit. A fit that fails gets one with the reason."""
        shared = _SharedInputs(self._spec, trial, table, self._slice_of(trial, table))
        # Whoever goes second finds the rows in the cache, so they take turns.
        in_turn = trial.fits[::-1] if trial.repeat % 2 else trial.fits
        results = []
        # BLAS threads spin after their work is done, and would slow the next fit.
        with _thread_pools().limit(limits=1, user_api="blas"), warnings.catch_warnings(action="ignore"):
            for fit in in_turn:
                blank = FitResult(fit.number, trial.repeat, fit.algorithm, trial.columns_of(fit), socket.gethostname())
                try:
                    results.append(shared.measure(fit, blank))
                except Exception as error:
                    results.append(replace(blank, error=f"{type(error).__name__}: {error}"))
        return results

    def _slice_of(self, trial: Trial, table: ScaledTable) -> Slice:
        key = (trial.source, trial.scaling, trial.n_rows)
        if key not in self._slices:
            truth = None if table.truth is None else table.truth[: trial.n_rows]
            self._slices = {key: Slice(table.values[: trial.n_rows], truth, self._spec.seed)}
        return self._slices[key]


class _SharedInputs:
    """What the fits of a trial share: the rows with their planted outliers, the seed and the start."""

    def __init__(self, spec: Spec, trial: Trial, table: ScaledTable, clean: Slice) -> None:
        self._spec, self._trial, self._scaling, self._clean = spec, trial, table.scaling, clean
        self._seed = int(np.random.SeedSequence([spec.seed, trial.repeat, trial.n_rows, trial.k]).generate_state(1)[0])
        self._starts: dict[str, Floats] = {}

    @cached_property
    def _rows(self) -> Rows:
        spec, trial = self._spec, self._trial
        if not trial.outliers:
            return self._clean.rows
        noise = np.random.default_rng([spec.seed, trial.repeat, trial.n_rows, 0])
        return Rows(plant(self._clean.rows.values, trial.outliers, spec.outlier_kind, self._scaling, noise))

    def measure(self, fit: Fit, blank: FitResult) -> FitResult:
        build = ALGORITHMS[fit.algorithm].build
        request = Request(self._rows, self._trial.k, self._seed, self._start(fit), settings=fit.settings)
        runtime = math.inf
        for _ in range(SMALL_SLICE_TIMINGS if self._rows.values.size <= SMALL_SLICE_VALUES else 1):
            model = build(request)
            began = time.perf_counter()
            model.fit(self._rows.values)
            runtime = min(runtime, time.perf_counter() - began)

        found = self._on_clean_rows(model)
        reference = found if any(self._spec.outliers) else None
        if self._trial.outliers:
            undisturbed = build(request)
            undisturbed.fit(self._clean.rows.values)
            reference = self._on_clean_rows(undisturbed)
        outcome = Outcome(self._clean, found, reference)
        scores = {name: score.compute(outcome) for name, score in SCORES.items() if score.compute}
        distances = getattr(model, "n_distances_", math.nan)
        trace = getattr(model, "trace_", [])
        return replace(
            blank,
            runtime_s=runtime,
            iterations=int(model.n_iter_),
            converged=bool(getattr(model, "converged_", model.n_iter_ < request[MAX_ITER])),
            distances=None if math.isnan(distances) else int(distances),
            beta=getattr(model, "beta_", None),
            scores={name: float(value) for name, value in scores.items() if value is not None},
            centres=found.centres.ravel().tolist(),
            objectives=[step.objective for step in trace],
            shifts=[step.shift for step in trace],
        )

    def _on_clean_rows(self, model: Estimator) -> Clustering:
        return Clustering(np.ascontiguousarray(model.cluster_centers_), model.labels_[: self._trial.n_rows])

    def _start(self, fit: Fit) -> Floats | str:
        """A shared start is drawn once for all algorithms, outliers included, and outside the timer."""
        name = str(fit.settings.get("init", "own"))
        if name not in STARTS:
            return name if "init" in fit.settings else Request.start
        if name not in self._starts:
            rng = np.random.default_rng(self._seed)
            self._starts[name] = STARTS[name](self._rows, self._trial.k, SquaredLoss(), rng)
        return self._starts[name]
