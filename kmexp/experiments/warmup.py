"""Compiling or loading every kernel that an experiment needs, so that none of it falls inside a timer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from numba.core import event

from kmexp.clustering.estimators import ExpKMeans
from kmexp.experiments.algorithms import ALGORITHMS, Request
from kmexp.experiments.spec import Spec


class _CompileListener(event.Listener):
    def __init__(self, tell: Callable[[], object]) -> None:
        self._tell = cache(tell)

    def on_start(self, _: object) -> None:
        self._tell()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def when_compiling(tell: Callable[[], object]) -> Iterator[None]:
    """Call `tell` once if a kernel has to be compiled, as opposed to loaded from the cache."""
    with event.install_listener("numba:compile", _CompileListener(tell)):
        yield


def warm_up(spec: Spec) -> None:
    rows = np.random.default_rng(0).random((2048, 3))
    for algorithm in spec.algorithms:
        for search in spec.search:
            init = "grow" if "grow" in spec.init and ALGORITHMS[algorithm].can_grow else "random"
            ALGORITHMS[algorithm].build(Request(3, 0, init, search=search, max_iter=3, beta=1.0)).fit(rows)
    # A centre that no row is near takes the rare paths: underflow, and re-seeding an empty cluster.
    ExpKMeans(2, np.array([[0.0] * 3, [1e3] * 3]), max_iter=2, algorithm=spec.search[0], beta=1.0).fit(rows)
