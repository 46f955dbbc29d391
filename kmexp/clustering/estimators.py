"""The three algorithms as scikit-learn estimators."""

import math
from collections.abc import Collection
from contextlib import nullcontext
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from kmexp.clustering.beta import BETA_RULES
from kmexp.clustering.compiling import Floats, Labels
from kmexp.clustering.distances import distances_to_own_centre
from kmexp.clustering.loop import Run, Settings, nearest_centres, run_loop
from kmexp.clustering.losses import BoundedLoss, Loss, SquaredLoss
from kmexp.clustering.robust import fit_robust, outlier_radii
from kmexp.clustering.rows import LARGEST_VALUE, Rows
from kmexp.clustering.searches import SEARCHES
from kmexp.clustering.starts import STARTS, run_from
from kmexp.clustering.threads import using_threads

Seed = int | np.random.Generator | np.random.RandomState | None


class _CentreModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Input checks, fitted attributes and prediction. A subclass supplies the run."""

    n_clusters: int

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        self._describe_rows(*self.fit_centres(X, sample_weight))
        return self

    def fit_centres(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> tuple[Rows, Rows, Run]:
        """`fit` without the figures for each row that only some estimators report. Experiments time this."""
        _check_count("n_clusters", self.n_clusters)
        everything = self._rows(X, reset=True)
        rows = _weighted(everything, sample_weight)
        if (distinct := len(rows.first_distinct(self.n_clusters))) < self.n_clusters:
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the {distinct} distinct rows of the data "
                f"(n_samples={rows.count}). Ask for fewer clusters."
            )
        run, self.loss_ = self._run(rows)
        self.cluster_centers_ = run.centres
        self.labels_ = run.labels if rows.count == everything.count else nearest_centres(everything, run.centres)
        self.n_iter_, self.converged_ = run.iterations, run.converged
        self.inertia_, self.objective_ = run.inertia, run.objective
        self.n_distances_, self.trace_ = run.distance_count, run.trace
        self._n_features_out = self.n_clusters
        if isinstance(self.loss_, BoundedLoss):
            self.beta_ = self.loss_.beta
        return everything, rows, run

    def predict(self, X: ArrayLike) -> Labels:
        """The index of each row's nearest centre."""
        return nearest_centres(self._rows(X), self.cluster_centers_)

    def transform(self, X: ArrayLike) -> Floats:
        """The Euclidean distance from each row to every centre."""
        distances: Floats = cdist(self._rows(X).values, self.cluster_centers_)
        return distances

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The objective on X, negated so that higher is better."""
        rows = _weighted(self._rows(X), sample_weight)
        squared = distances_to_own_centre(
            rows.values, self.cluster_centers_, nearest_centres(rows, self.cluster_centers_)
        )
        return -float(rows.weigh(self.loss_.of(squared)).sum())

    def _rows(self, X: ArrayLike, reset: bool = False) -> Rows:
        if not reset:
            check_is_fitted(self)
        rows = Rows(validate_data(self, X, dtype=np.float64, order="C", ensure_all_finite=False, reset=reset))
        rows.check_finite()
        return rows

    def _run(self, rows: Rows) -> tuple[Run, Loss]:
        raise NotImplementedError

    def _describe_rows(self, everything: Rows, fitted: Rows, run: Run) -> None:
        """Set the per-row attributes of a bounded loss."""
        if isinstance(self.loss_, BoundedLoss):
            exponents = distances_to_own_centre(everything.values, run.centres, self.labels_)
            exponents *= -self.beta_
            self.weights_ = np.exp(exponents, out=exponents)


class KMeans(_CentreModel):
    """Standard k-means: minimises Σ‖x − c‖².

    `init` is "random", "k-means++", "hierarchical", "grow" or an array of centres. `algorithm` is "auto", "brute",
    "kdtree", "elkan" or "plain"; all give the same result. The run stops when Σ|centre shift| < `tol` × k, in units
    of the data's spread. Of `n_init` runs, the one with the lowest objective is kept.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        init: str | ArrayLike = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.random_state = random_state

    def _choose_loss(self, rows: Rows) -> Loss:
        return SquaredLoss()

    def _run(self, rows: Rows) -> tuple[Run, Loss]:
        _check_count("n_init", self.n_init)
        _check_count("max_iter", self.max_iter)
        _check_name("algorithm", self.algorithm, SEARCHES)
        if not _is_finite(self.tol) or self.tol < 0:
            raise ValueError(f"tol must be a finite number of at least 0, not {self.tol!r}.")
        with using_threads(1) if self.algorithm == "plain" else nullcontext():
            return self._best_run(rows)

    def _best_run(self, rows: Rows) -> tuple[Run, Loss]:
        settings, loss = Settings(self.max_iter, self.tol, self.algorithm), self._choose_loss(rows)
        if not isinstance(self.init, str):
            return run_loop(rows, self._given_centres(rows), loss, settings), loss
        _check_name("init", self.init, [*STARTS, "grow"])
        rng = np.random.default_rng(self.random_state)
        runs = (run_from(self.init, rows, self.n_clusters, loss, settings, rng) for _ in range(self.n_init))
        return min(runs, key=lambda run: run.objective), loss

    def _given_centres(self, rows: Rows) -> Floats:
        centres = np.array(self.init, dtype=np.float64, order="C")
        if centres.shape != (self.n_clusters, rows.width):
            raise ValueError(f"init must have the shape {(self.n_clusters, rows.width)}, not {centres.shape}.")
        if not (np.abs(centres) <= LARGEST_VALUE).all():
            raise ValueError(f"init contains NaN, infinity or a value above {LARGEST_VALUE:.0e}.")
        return centres


class ExpKMeans(KMeans):
    """K-means with the bounded loss of Li and Bai: minimises Σ 1 − exp(−β‖x − c‖²).

    `beta` is "auto", "variance" or a positive number. The other parameters are those of `KMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        init: str | ArrayLike = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        random_state: Seed = None,
        beta: str | float = "auto",
    ) -> None:
        super().__init__(n_clusters, init, n_init, max_iter, tol, algorithm, random_state)
        self.beta = beta

    def _choose_loss(self, rows: Rows) -> Loss:
        if isinstance(self.beta, str):
            _check_name("beta", self.beta, BETA_RULES)
            return BoundedLoss(BETA_RULES[self.beta](rows))
        if not _is_finite(self.beta) or self.beta <= 0:
            raise ValueError(f"beta must be 'auto', 'variance' or a finite number above 0, not {self.beta!r}.")
        return BoundedLoss(float(self.beta))


class RobustKMeans(_CentreModel):
    """K-means on the bounded loss that sets its own scale, keeps centres off outliers and escapes local optima.

    `outliers_` marks the rows that lie beyond their cluster's entry in `outlier_radii_`. They keep a label.
    """

    def __init__(self, n_clusters: int = 8, random_state: Seed = None) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def _run(self, rows: Rows) -> tuple[Run, Loss]:
        return fit_robust(rows, self.n_clusters, np.random.default_rng(self.random_state))

    def _describe_rows(self, everything: Rows, fitted: Rows, run: Run) -> None:
        super()._describe_rows(everything, fitted, run)
        self.outlier_radii_ = outlier_radii(fitted, run.centres, run.labels)
        squared = distances_to_own_centre(everything.values, run.centres, self.labels_)
        self.outliers_ = np.sqrt(squared) > self.outlier_radii_[self.labels_]


def _weighted(rows: Rows, sample_weight: Any) -> Rows:
    """The rows that have a positive weight."""
    if sample_weight is None:
        return rows
    if isinstance(sample_weight, Real):
        sample_weight = np.full(rows.count, sample_weight)
    weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows.count,):
        raise ValueError(f"sample_weight must have the shape {(rows.count,)}, not {weights.shape}.")
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must not be negative, and must contain at least one non-zero weight.")
    return Rows(rows.values, weights) if weights.all() else Rows(rows.values[weights > 0], weights[weights > 0])


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _check_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def _check_name(name: str, value: object, known: Collection[str]) -> None:
    if not isinstance(value, str) or value not in known:
        raise ValueError(f"Unknown {name} {value!r}. Choose from: {', '.join(known)}.")
