"""Compiling or loading every kernel that an experiment needs, so that none of it falls inside a timer."""

from functools import cache

import numpy as np

from kmexp.base.arrays import Reals
from kmexp.clustering.estimators import ExpKMeans
from kmexp.clustering.losses import SquaredLoss
from kmexp.clustering.machinery.threads import start_helpers
from kmexp.clustering.robust import probe_count
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches import SEARCHES
from kmexp.clustering.searches.nearest import nearest_centres
from kmexp.clustering.starts import plus_plus_start
from kmexp.experiments.design.spec import Spec
from kmexp.methods.clusterings import Clustering, Outcome, Slice
from kmexp.methods.estimator import Request


def warm_up(spec: Spec) -> None:
    rows = Rows(np.random.default_rng(0).random((2048, 3)))
    start_helpers()
    searches = spec.values_of("search")
    starts = spec.values_of("init")
    if "own" in starts:  # for an outside algorithm that cannot seed itself
        plus_plus_start(rows, 3, SquaredLoss(), np.random.default_rng(0))
    # An outside algorithm may not cope with these rows. Its first fit is timed several times instead.
    built_in = [algorithm for algorithm in spec.definitions.values() if not algorithm.is_outside]
    for algorithm in built_in:
        if "own" in starts:  # seeding falls inside its timer
            algorithm.fit(algorithm.build(Request(rows, 3, 0, settings={"max_iter": 1})), rows.values)
        grows = "grow" in starts and "grow" not in algorithm.skips.get("init", ())
        start = "grow" if grows else "random"
        for search in dict.fromkeys([*searches, "plain"]):
            request = Request(rows, 3, 0, start, settings={"search": search, "max_iter": 3})
            algorithm.fit(algorithm.build(request), rows.values)
    Outcome(Slice(rows.values[:4]), Clustering(np.zeros((2, 3)), np.array([0, 0, 1, 1], np.int32))).silhouette()
    for search in searches:
        take_rare_paths(rows.values, str(search))


def take_rare_paths(X: Reals, search: str = "auto") -> None:
    """A centre that no row is near brings about underflow, and the re-seeding of an empty cluster."""
    width = X.shape[1]
    near_and_far = np.array([[0.0] * width, [1e3] * width])
    ExpKMeans(2, near_and_far, max_iter=2, algorithm=search, beta=1.0).fit_centres(X)


@cache
def warm_up_for_shape(width: int, k: int, with_robust: bool) -> None:
    """Wide rows and many centres have kernels of their own, which few experiments need."""
    rng = np.random.default_rng(0)
    rows = Rows(rng.random((8, width)))
    for search in ("auto", "brute"):
        SEARCHES[search](rows, k).assign(rng.random((k, width)))
    if with_robust:  # it tries one centre more, and labels rows outside the loop
        warm_up_for_shape(width, k + 1, False)
        for count in (k, probe_count(k)):
            nearest_centres(rows, rng.random((count, width)))
