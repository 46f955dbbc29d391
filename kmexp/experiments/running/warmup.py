"""Compiling or loading every kernel that an experiment needs, so that none of it falls inside a timer."""

import numpy as np

from kmexp.clustering.estimators import ExpKMeans
from kmexp.clustering.rows import Rows
from kmexp.experiments.design.spec import Spec
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.methods.estimator import Request


def warm_up(spec: Spec) -> None:
    rows = Rows(np.random.default_rng(0).random((2048, 3)))
    searches = spec.parameters["search"]
    for name in spec.algorithms:
        algorithm = ALGORITHMS[name]
        grows = "grow" in spec.parameters["init"] and "grow" not in algorithm.skips.get("init", ())
        for search in searches:
            request = Request(rows, 3, 0, "grow" if grows else "random", settings={"search": search, "max_iter": 3})
            algorithm.build(request).fit(rows.values)
    # A centre that no row is near takes the rare paths: underflow, and re-seeding an empty cluster.
    ExpKMeans(2, np.array([[0.0] * 3, [1e3] * 3]), max_iter=2, algorithm=str(searches[0]), beta=1.0).fit(rows.values)
