"""Helper threads: forks, several callers, failures, sleep and Ctrl-C."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kmexp import KMeans
from kmexp.clustering.machinery import threads


def inertia(seed):
    with threads.using_threads(3):
        return KMeans(20, random_state=seed).fit(np.random.default_rng(0).random((30_000, 6))).inertia_


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_pool_works_after_a_fit():
    expected = [inertia(0), inertia(1)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(inertia, [0, 1]).get(120) == expected


def test_fits_in_several_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(inertia, range(8))) == list(map(inertia, range(8)))


@threads.threaded
def sum_roots(chunks, sizes, sums):
    for chunk in chunks:
        sums[chunk] += np.sqrt(np.arange(0, 1, 1 / sizes[chunk])).mean() + np.empty(sizes[chunk]).size


def test_each_chunk_is_done_once_before_the_call_returns_and_a_failure_is_raised():
    sizes = np.array([30_000] * 7 + [3_000_000])  # the last, which a helper takes, outlasts the caller's patience
    with threads.using_threads(3):
        for _ in range(20):
            sums = np.zeros(8)
            sum_roots(8, 1e9, sizes, sums)
            assert sums - sizes == pytest.approx(2 / 3, abs=1e-3)
        for failing in (0, 7):
            with pytest.raises(MemoryError):
                sum_roots(8, 1e9, np.where(np.arange(8) == failing, 2**59, sizes), sums)


def test_helpers_use_no_processor_time_between_fits():
    inertia(0)
    helpers = [one for one in threads.threading.enumerate() if one.name == "kmexp helper"]
    time.sleep(0.3)

    def used():
        return [time.clock_gettime(time.pthread_getcpuclockid(one.ident)) for one in helpers]

    before = used()
    time.sleep(0.1)
    assert helpers
    assert used() == before


INTERRUPTED_FITS = """
import os, signal, threading
import numpy as np
from kmexp import ExpKMeans, KMeans

X = np.random.default_rng(0).normal(size=(100_000, 5))
for estimator in (KMeans, ExpKMeans):
    for search in ("auto", "plain", "kdtree"):
        estimator(9, algorithm=search, max_iter=3).fit(X)
        for wait in range(1, 25):
            try:
                threading.Timer(wait / 500, os.kill, (os.getpid(), signal.SIGINT)).start()
                while True:
                    estimator(9, algorithm=search, tol=0).fit(X)
            except KeyboardInterrupt:
                print(end=".")
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_a_fit_with_a_keyboard_interrupt():
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + INTERRUPTED_FITS
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert done.stdout == "." * 144
