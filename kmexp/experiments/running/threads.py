"""The same number of threads for every algorithm."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import joblib
from threadpoolctl import ThreadpoolController

from kmexp.clustering.machinery.threads import thread_count, using_threads

_pools = cache(ThreadpoolController)


def common_threads() -> int:
    """The most that both can have. Unless it is told a number, scikit-learn uses only the physical cores."""
    if os.environ.get("OMP_NUM_THREADS"):
        return thread_count()
    return int(min(thread_count(), joblib.cpu_count(only_physical_cores=True)))


@contextmanager
def same_threads(count: int) -> Iterator[None]:
    # BLAS threads spin after their work is done, and would slow the next fit. None of ours use them.
    with using_threads(count), _pools().limit(limits={"openmp": count, "blas": 1}):
        yield


def blas_threads() -> AbstractContextManager[object]:
    """For an outside algorithm, whose work may well be in BLAS."""
    limiter: AbstractContextManager[object] = _pools().limit(limits=thread_count(), user_api="blas")
    return limiter
