"""Compiling the kernels ahead of their first use, for an image or a classroom."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from kmexp.base.errors import InputError
from kmexp.clustering.estimators import ExpKMeans, KMeans, RobustKMeans
from kmexp.clustering.machinery.compiling import is_cached, when_compiling
from kmexp.clustering.machinery.threads import start_helpers, thread_count
from kmexp.clustering.searches import SEARCHES
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running.warmup import take_rare_paths, warm_up
from kmexp.methods.algorithms import ALGORITHMS

_ROWS = 2048
# Columns and clusters. Each shape takes other kernels: narrow rows, wide rows, and wide rows with many centres.
_SHAPES = ((3, 3), (40, 8), (160, 80))


def compile_kernels() -> None:
    """Each process adds to the one cache, from which the others then load."""
    if not is_cached():
        raise InputError("No folder for the compiled kernels can be written. Name one with NUMBA_CACHE_DIR.")
    tasks: list[Callable[[], None]] = []
    for width, k in _SHAPES:
        tasks += [partial(_use_estimators, precision, width, k) for precision in ("float64", "float32")]
    tasks.append(_use_experiments)
    with ProcessPoolExecutor(min(thread_count(), len(tasks)), get_context("spawn")) as pool:
        list(pool.map(_quietly, tasks))


def _quietly(task: Callable[[], None]) -> None:
    with when_compiling(lambda: None):
        start_helpers()
        task()


def _use_estimators(precision: str, width: int, k: int) -> None:
    X = np.random.default_rng(0).random((_ROWS, width)).astype(precision)
    models = [kind(k, max_iter=3, algorithm=search) for kind in (KMeans, ExpKMeans) for search in SEARCHES]
    for model in [*models, RobustKMeans(k)]:
        model.set_params(random_state=0).fit(X)
        model.predict(X)
        model.transform(X)
        model.score(X)
    KMeans(k, max_iter=3, random_state=0).fit(X, sample_weight=np.linspace(1, 2, _ROWS))
    take_rare_paths(X)


def _use_experiments() -> None:
    warm_up(parse_spec({"algorithms": list(ALGORITHMS), "search": list(SEARCHES), "init": ["own", "grow"]}))
