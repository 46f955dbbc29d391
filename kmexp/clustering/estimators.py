"""The three algorithms as scikit-learn estimators."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data

from kmexp.base.arrays import Floats, Labels, Reals
from kmexp.clustering.beta import BETA_RULES
from kmexp.clustering.distances import distances_to_own_centre
from kmexp.clustering.loop import Run, Settings, run_loop
from kmexp.clustering.losses import BoundedLoss, Loss, SquaredLoss
from kmexp.clustering.machinery.threads import using_threads
from kmexp.clustering.panels import all_distances
from kmexp.clustering.robust import fit_robust, outlier_radii
from kmexp.clustering.rows import LARGEST_VALUE, SMALLEST_SPREAD, Rows
from kmexp.clustering.searches import SEARCHES
from kmexp.clustering.searches.nearest import nearest_centres
from kmexp.clustering.starts import STARTS, run_from

Seed = int | np.random.Generator | np.random.RandomState | None
Init = str | ArrayLike | Callable[..., ArrayLike]

_RUNS_FROM_CHANCE = 10  # what n_init="auto" means for a random or callable start, as in scikit-learn
_LARGEST_SUM = 1e300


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
        everything.check_finite()
        rows = _weighted(everything, sample_weight)
        rows.check_resolvable()
        distinct = len(rows.first_distinct(self.n_clusters))
        if distinct < self.n_clusters:
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the {distinct} distinct rows of the data "
                f"(n_samples={rows.count}). Ask for fewer clusters."
            )
        run, self.loss_ = self._run(rows)
        self.cluster_centers_ = run.centres.astype(rows.values.dtype, copy=False)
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
        rows = self._rows(X)
        return nearest_centres(rows, self._centres(rows))

    def transform(self, X: ArrayLike) -> Reals:
        """The Euclidean distance from each row to every centre."""
        rows = self._rows(X)
        centres = self._centres(rows)
        distances, is_finite = all_distances(rows.values, centres)
        if not is_finite or max(centres.max(), -centres.min()) < 1e-10:  # squares can leave the range of singles
            rows.check_finite()
            distances = all_distances(rows.values.astype(np.float64), centres)[0].astype(distances.dtype)
        return distances

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The objective on X, negated so that higher is better."""
        rows = _weighted(self._rows(X), sample_weight)
        centres = self._centres(rows)
        squared = distances_to_own_centre(rows.values, centres, nearest_centres(rows, centres))
        return -float(rows.weigh(self.loss_.of(squared)).sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _rows(self, X: Any, reset: bool = False) -> Rows:
        """scikit-learn's checks take longer than a small fit, so an array that plainly passes them skips them."""
        if not reset and not hasattr(self, "cluster_centers_"):
            check_is_fitted(self, "cluster_centers_")
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f"
        if is_plain and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == getattr(self, "n_features_in_", None):
                return Rows(X)
        return Rows(
            validate_data(self, X, dtype=[np.float64, np.float32], order="C", ensure_all_finite=False, reset=reset)
        )

    def _centres(self, rows: Rows) -> Floats:
        """As the kernels need them, whatever has been assigned to the attribute."""
        return _checked_centres("cluster_centers_", self.cluster_centers_, (len(self.cluster_centers_), rows.width))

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

    `init` is "random", "k-means++", "hierarchical", "grow", an array of centres or a function that makes them.
    `algorithm` is "auto" (or "lloyd"), "brute", "kdtree", "elkan" or "plain"; all give the same result. The run stops
    when Σ|centre shift| < `tol` × k, in units of the data's spread. Of `n_init` runs, the best is kept.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        random_state: Seed = None,
        *,
        verbose: int = 0,
        copy_x: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.random_state = random_state
        self.verbose = verbose
        self.copy_x = copy_x  # the rows are never written to, so it changes nothing

    def _choose_loss(self, rows: Rows) -> Loss:
        return SquaredLoss()

    def _run(self, rows: Rows) -> tuple[Run, Loss]:
        if self.n_init != "auto":
            _check_count("n_init", self.n_init)
        _check_count("max_iter", self.max_iter)
        _check_name("algorithm", self.algorithm, [*SEARCHES, "lloyd"])
        if not _is_finite(self.tol) or self.tol < 0:
            raise ValueError(f"tol must be a finite number of at least 0, not {self.tol!r}.")
        with using_threads(1) if self.algorithm == "plain" else nullcontext():
            return self._best_run(rows)

    def _best_run(self, rows: Rows) -> tuple[Run, Loss]:
        search = "auto" if self.algorithm == "lloyd" else self.algorithm
        loss, best = self._choose_loss(rows), None
        for run in self._runs(rows, loss, Settings(self.max_iter, self.tol, search)):
            if self.verbose:
                _print_run(run)
            if best is None or run.objective < best.objective * (1 - 1e-10):  # rounding must not pick among equals
                best = run
        assert best is not None
        return best, loss

    def _runs(self, rows: Rows, loss: Loss, settings: Settings) -> Iterator[Run]:
        k, init = self.n_clusters, self.init
        by_chance = callable(init) or (isinstance(init, str) and init == "random")
        usual_count = _RUNS_FROM_CHANCE if by_chance else 1
        count = usual_count if self.n_init == "auto" else int(self.n_init)
        if isinstance(init, str):
            _check_name("init", init, [*STARTS, "grow"])
            rng = _generator(self.random_state)
            for _ in range(count):
                yield run_from(init, rows, k, loss, settings, rng)
        elif callable(init):
            seed = self.random_state
            state = (
                np.random.RandomState(seed.bit_generator)
                if isinstance(seed, np.random.Generator)
                else check_random_state(seed)
            )
            for _ in range(count):
                start = init(rows.values.copy(), k, random_state=state)  # it may write to what it is given
                yield run_loop(rows, _checked_centres("init", start, (k, rows.width)), loss, settings)
        else:
            yield run_loop(rows, _checked_centres("init", init, (k, rows.width)), loss, settings)


class ExpKMeans(KMeans):
    """K-means with the bounded loss of Li and Bai: minimises Σ 1 − exp(−β‖x − c‖²).

    `beta` is "auto", "variance" or a positive number. The other parameters are those of `KMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        random_state: Seed = None,
        beta: str | float = "auto",
        *,
        verbose: int = 0,
        copy_x: bool = True,
    ) -> None:
        super().__init__(
            n_clusters, init, n_init, max_iter, tol, algorithm, random_state, verbose=verbose, copy_x=copy_x
        )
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
        return fit_robust(rows, self.n_clusters, _generator(self.random_state))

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
    _check_size_of_weights(float(weights.max()), rows)
    return Rows(rows.values, weights) if weights.all() else Rows(rows.values[weights > 0], weights[weights > 0])


def _check_size_of_weights(largest: float, rows: Rows) -> None:
    """Weights multiply squared distances, and the sum of those must be a finite number."""
    widest = 1.0 if largest <= 1 else max(1.0, float(rows.values.max()), -float(rows.values.min()))
    if largest < SMALLEST_SPREAD or largest * widest * widest * rows.values.size > _LARGEST_SUM:
        raise ValueError(f"sample_weight reaches {largest:.0e}, which is out of range. Divide it by its largest value.")


def _checked_centres(name: str, given: Any, shape: tuple[int, int]) -> Floats:
    centres = np.array(given, dtype=np.float64, order="C")
    if centres.shape != shape or not centres.size:
        raise ValueError(f"{name} must have the shape {shape}, not {centres.shape}.")
    if not max(centres.max(), -centres.min()) <= LARGEST_VALUE:
        raise ValueError(f"{name} contains NaN, infinity or a value above {LARGEST_VALUE:.0e}.")
    return centres


def _generator(seed: Seed) -> np.random.Generator:
    """With no seed, NumPy's global state gives one, so that `np.random.seed` makes a fit repeatable."""
    return np.random.default_rng(check_random_state(None).randint(2**31, size=4) if seed is None else seed)


def _print_run(run: Run) -> None:
    print("Initialization complete")
    for number, step in enumerate(run.trace):
        print(f"Iteration {number}, objective {step.objective}.")
    if run.converged:
        print(f"Converged at iteration {run.iterations}.")


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _check_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def _check_name(name: str, value: object, known: Collection[str]) -> None:
    if not isinstance(value, str) or value not in known:
        raise ValueError(f"Unknown {name} {value!r}. Choose from: {', '.join(known)}.")
