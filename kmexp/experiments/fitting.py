"""Running the paired fits of a trial, and turning each into a result row."""

import math
import socket
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, cached_property
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from kmexp.clustering.beta import auto_beta
from kmexp.clustering.losses import SquaredLoss
from kmexp.clustering.rows import Rows
from kmexp.clustering.starts import STARTS
from kmexp.datasets.scaling import Floats
from kmexp.experiments.algorithms import ALGORITHMS, Request
from kmexp.experiments.grid import Fit, Trial
from kmexp.experiments.outliers import plant
from kmexp.experiments.planning import Space
from kmexp.experiments.scores import SCORES
from kmexp.experiments.scoring import Clustering, Outcome, Slice
from kmexp.experiments.spec import Spec

Result = dict[str, Any]

# A fit of a few milliseconds is swamped by any other activity, so it is repeated and the fastest time counts.
# The rule goes by the slice, not by the time taken, so that it is the same for every algorithm.
SMALL_SLICE_VALUES, SMALL_SLICE_TIMINGS = 500_000, 3

_thread_pools = cache(ThreadpoolController)


class Bench:
    """Runs trials on one space. It keeps the last slice, because neighbouring trials share it."""

    def __init__(self, spec: Spec, space: Space) -> None:
        self.spec, self.space = spec, space
        self._slice: Slice | None = None

    def run(self, trial: Trial) -> list[Result]:
        """One row per fit. A fit that fails gets a row with the reason."""
        pairing = cache(lambda: _Pairing(self.spec, self.space, self._slice_of(trial.n_rows), trial))
        shared = {name: value for name, value in vars(trial).items() if name != "fits"} | {"host": socket.gethostname()}
        results = {fit: shared | asdict(fit) for fit in trial.fits}
        # BLAS threads spin after their work is done, and would slow the next fit.
        with _thread_pools().limit(limits=1, user_api="blas"), warnings.catch_warnings(action="ignore"):
            # Whoever goes second finds the rows in the cache, so they take turns.
            for fit in trial.fits[:: -1 if trial.repeat % 2 else 1]:
                results[fit] |= _guarded(lambda one: pairing().measure(one), fit)
        return list(results.values())

    def _slice_of(self, rows: int) -> Slice:
        if self._slice is None or self._slice.rows.count != rows:
            truth = self.space.truth
            self._slice = Slice(self.space.values[:rows], None if truth is None else truth[:rows], self.spec.seed)
        return self._slice


def _guarded(measure: Callable[[Fit], Result], fit: Fit) -> Result:
    try:
        return measure(fit)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


class _Pairing:
    """What the fits of a trial share: the rows with their planted outliers, the start and β."""

    def __init__(self, spec: Spec, space: Space, clean: Slice, trial: Trial) -> None:
        self._clean, self._trial, self._studies_outliers = clean, trial, any(spec.outliers)
        noise = np.random.default_rng([spec.seed, trial.repeat, trial.n_rows, 0])
        self._rows = Rows(plant(clean.rows.values, trial.outliers, spec.outlier_kind, space.scaling, noise))
        self._seed = int(np.random.SeedSequence([spec.seed, trial.repeat, trial.n_rows, trial.k]).generate_state(1)[0])
        self._starts: dict[str, Floats] = {}

    def measure(self, fit: Fit) -> Result:
        build, request = ALGORITHMS[fit.algorithm].build, self._request(fit)
        runtime = math.inf
        for _ in range(SMALL_SLICE_TIMINGS if self._rows.values.size <= SMALL_SLICE_VALUES else 1):
            model = build(request)
            began = time.perf_counter()
            model.fit(self._rows.values)
            runtime = min(runtime, time.perf_counter() - began)

        found = self._on_clean_rows(model)
        reference = found if self._studies_outliers else None
        if self._trial.outliers:
            reference = self._on_clean_rows(build(request).fit(self._clean.rows.values))
        outcome = Outcome(self._clean, found, reference)
        scores = {name: score.compute(outcome) for name, score in SCORES.items() if score.compute}
        distances = getattr(model, "n_distances_", math.nan)
        trace = getattr(model, "trace_", [])
        return {
            "runtime_s": runtime,
            "iterations": int(model.n_iter_),
            "converged": bool(getattr(model, "converged_", model.n_iter_ < request.max_iter)),
            "distances": None if math.isnan(distances) else int(distances),
            "beta": getattr(model, "beta_", None),
            "scores": {name: float(value) for name, value in scores.items() if value is not None},
            "centres": found.centres.ravel().tolist(),
            "objectives": [step.objective for step in trace],
            "shifts": [step.shift for step in trace],
        }

    def _on_clean_rows(self, model: Any) -> Clustering:
        return Clustering(np.ascontiguousarray(model.cluster_centers_), model.labels_[: self._trial.n_rows])

    def _request(self, fit: Fit) -> Request:
        settings: dict[str, Any] = {name: getattr(fit, name) for name in ("search", "tol", "max_iter")}
        settings["init"] = self._start(fit.init) if fit.init in STARTS else fit.init
        settings["beta"] = fit.beta_multiple and fit.beta_multiple * self._auto_beta
        given = {name: value for name, value in settings.items() if value is not None}
        return Request(self._trial.k, self._seed, tol_unit=self._tol_unit, **given)

    def _start(self, name: str) -> Floats:
        """Drawn once for all algorithms, outliers included, and outside the timer."""
        if name not in self._starts:
            self._starts[name] = STARTS[name](
                self._rows, self._trial.k, SquaredLoss(), np.random.default_rng(self._seed)
            )
        return self._starts[name]

    @cached_property
    def _auto_beta(self) -> float:
        return auto_beta(self._rows) if self._trial.outliers else self._clean.beta

    def _tol_unit(self) -> float:
        variance = np.mean([column.var() for column in self._rows.values.T])
        return float(self._rows.spread**2 / (variance or 1.0))
