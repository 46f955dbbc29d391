"""Threads and the kernel cache."""

import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kmexp import KMeans
from kmexp.clustering import compiling, threads


def inertia(seed):
    with threads.using_threads(3):
        return KMeans(20, random_state=seed).fit(np.random.default_rng(0).random((30_000, 6))).inertia_


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_pool_works_after_a_fit():
    expected = [inertia(0), inertia(1)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(inertia, [0, 1]).get(120) == expected


def test_fits_in_several_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(inertia, range(8))) == list(map(inertia, range(8)))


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


def test_kernels_are_stale_when_a_source_changes_whatever_its_date(tmp_path, monkeypatch):
    source, cached = tmp_path / "kernel.py", tmp_path / "kernel.nbi"
    monkeypatch.setattr(compiling, "__file__", str(source))

    def survives(text, date):
        source.write_text(text)
        os.utime(source, (date, date))
        cached.touch()
        compiling._drop_stale_kernels.__wrapped__(str(tmp_path))
        return cached.exists()

    assert [survives("a", 1e9), survives("a", 4e9), survives("b", 1e8)] == [False, True, False]
