"""The algorithms that an experiment can compare, each with its parameters."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import kmexp
from kmexp.base.arrays import Floats
from kmexp.methods.estimator import Algorithm, Estimator, Request
from kmexp.methods.parameters import COUNT, Choice, Number, Parameter

STARTS = {
    "auto": "a shared random start if every algorithm can take one, and otherwise own for all",
    "random": "k distinct rows, as in the paper",
    "k-means++": "rows that lie far apart",
    "hierarchical": "a Ward clustering of a sample",
    "grow": "the paper's growth from ⌈k/2⌉ centres",
    "own": "each algorithm seeds itself as it does by default, inside its timer",
}
SEARCHES = {
    "auto": "the fastest",
    "brute": "every row against every centre",
    "kdtree": "a k-d tree over the centres",
    "elkan": "triangle-inequality bounds",
    "plain": "the textbook loop on one thread, tuned for neither",
}

INIT = Parameter("init", "Start", "The start says where the centres begin.", Choice(STARTS), "auto")
SEARCH = Parameter("search", "Search", "The search finds each row's nearest centre.", Choice(SEARCHES), "auto")
TOL = Parameter(
    "tol",
    "Tolerance",
    "A fit stops when its centres move less than this on average, in spreads of the data.",
    Number(0),
    1e-4,
)
MAX_ITER = Parameter(
    "max_iter", "Iteration limit", "A fit stops after this many iterations, and has then not converged.", COUNT, 300
)
RESTARTS = Parameter(
    "restarts",
    "Restarts",
    "Each fit makes this many runs, and keeps the one with the lowest objective. Time and iterations count them all.",
    Number(1, 10_000, whole=True),
    1,
)
BETA = Parameter(
    "beta",
    "β (× auto)",
    "The algorithm improved uses this multiple of the automatic β. Larger values make far rows count for less.",
    Number(0, 1e100, above=True),
    1.0,
    column="beta_multiple",
)
TRIM = Parameter(
    "trim", "Trimmed share", "The algorithm trimmed ignores this share of the rows, the farthest.", Number(0, 0.5), 0.1
)
LOOP = (INIT, SEARCH, TOL, MAX_ITER, RESTARTS)  # the fits of a pair share these
EVERYDAY = (INIT, SEARCH, BETA, TOL, MAX_ITER, RESTARTS)  # in every spec and result table, whichever algorithms run


def _fit_centres(model: Any, values: Floats) -> None:
    model.fit_centres(values)


def _loop_settings(request: Request) -> tuple[Any, ...]:
    return request.k, request.start, request.restarts, request[MAX_ITER], request[TOL], request[SEARCH], request.seed


def _standard(request: Request) -> Estimator:
    return kmexp.KMeans(*_loop_settings(request))


def _improved(request: Request) -> Estimator:
    from kmexp.clustering.beta import auto_beta

    model = kmexp.ExpKMeans(*_loop_settings(request))
    model.beta = request[BETA] * auto_beta(request.rows)
    return model


def _robust(request: Request) -> Estimator:
    return kmexp.RobustKMeans(request.k, random_state=request.seed)


def _kmedians(request: Request) -> Estimator:
    from kmexp.clustering.baselines import WithLoss
    from kmexp.clustering.losses.medians import MedianLoss

    return WithLoss(MedianLoss(), *_loop_settings(request))


def _trimmed(request: Request) -> Estimator:
    from kmexp.clustering.baselines import WithLoss
    from kmexp.clustering.losses.trimmed import TrimmedLoss

    return WithLoss(TrimmedLoss(request[TRIM]), *_loop_settings(request))


def _minibatch(request: Request) -> Estimator:
    from sklearn.cluster import MiniBatchKMeans

    model: Estimator = MiniBatchKMeans(
        request.k, init=request.start, n_init=request.restarts, max_iter=request[MAX_ITER], random_state=request.seed
    )
    return model


def _sklearn(request: Request) -> Estimator:
    from sklearn.cluster import KMeans

    # It stops when Σ shift² ≤ tol × mean variance. This is the loosest such rule that implies ours.
    variance = np.mean([column.var() for column in request.rows.values.T]) or 1.0
    tol = min(request[TOL], 1e100) ** 2 * request.k * float(request.rows.spread**2 / variance)
    model: Estimator = KMeans(
        request.k,
        init=request.start,
        n_init=request.restarts,
        max_iter=request[MAX_ITER],
        tol=tol,
        random_state=request.seed,
    )
    return model


ALGORITHMS = {
    "standard": Algorithm("k-means with the squared distance", _standard, LOOP, fit=_fit_centres),
    "improved": Algorithm("the paper's bounded distance", _improved, (*LOOP, BETA), fit=_fit_centres),
    "robust": Algorithm(
        "the bounded distance with its own scale, start and swaps", _robust, (RESTARTS,), fit=_fit_centres
    ),
    "kmedians": Algorithm("k-medians, with the plain distance", _kmedians, LOOP, fit=_fit_centres),
    "trimmed": Algorithm("k-means without the farthest rows", _trimmed, (*LOOP, TRIM), fit=_fit_centres),
    "minibatch": Algorithm(
        "scikit-learn's MiniBatchKMeans", _minibatch, (INIT, MAX_ITER, RESTARTS), skips={"init": ("grow",)}
    ),
    "sklearn": Algorithm("scikit-learn's KMeans", _sklearn, (INIT, TOL, MAX_ITER, RESTARTS), skips={"init": ("grow",)}),
}


def summaries() -> dict[str, str]:
    return {name: algorithm.summary for name, algorithm in ALGORITHMS.items()}


def automatic_start(algorithms: Iterable[Algorithm]) -> str:
    """What `auto` stands for. Seeding oneself well beats one random start, so either all do it or none does."""
    return "random" if all(INIT in algorithm.parameters for algorithm in algorithms) else "own"


def parameters_of(algorithms: Iterable[Algorithm]) -> dict[str, Parameter]:
    """The everyday parameters, and then those of the given algorithms."""
    parameters = list(EVERYDAY)
    for algorithm in algorithms:
        parameters += algorithm.parameters
    return {parameter.name: parameter for parameter in parameters}
