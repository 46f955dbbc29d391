"""The estimators run wherever scikit-learn's do, or say plainly why not."""

import errno
import os
import subprocess
import sys
import threading

import filelock
import numba
import numpy as np
import pytest
from numba.core import caching
from threadpoolctl import threadpool_limits

from kmexp import ExpKMeans, KMeans, RobustKMeans
from kmexp.clustering.machinery import compiling, threads
from tests.helpers import ROOT

X = np.random.default_rng(0).normal(size=(60, 2)) + 10 * np.eye(2).repeat(30, axis=0)


def doubled(value):
    return 2 * value


def run_python(code, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=ROOT, env=environment | variables, capture_output=True, text=True, timeout=300)


def refuse_to_write(locator):
    raise OSError(errno.EROFS, "Read-only file system")


def test_a_kernel_runs_where_no_folder_can_be_written(monkeypatch):
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse_to_write)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(doubled, cache=True)
    assert compiling.kernel(doubled)(21) == 42


def test_a_kernel_runs_when_the_cache_disk_is_full(monkeypatch, tmp_path):
    attempts = []

    def refuse(*arguments):
        attempts.append(arguments)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", refuse)
    assert compiling.kernel(doubled)(21) == 42
    assert len(attempts) == 1


@pytest.mark.slow
def test_compiling_is_announced_once_and_only_for_our_kernels(tmp_path):
    code = """
import sys, numba, numpy as np
from kmexp.clustering.rows import Rows
numba.njit(lambda: 1)()
print("ours:", file=sys.stderr)
for dtype in (np.float32, np.float64):
    Rows(np.eye(3, dtype=dtype)).first_distinct(2)
"""
    assert run_python(code, NUMBA_CACHE_DIR=str(tmp_path)).stderr == f"ours:\nkmexp: {compiling.COMPILING}\n"


@pytest.mark.slow
def test_after_the_compile_command_a_new_process_compiles_nothing(kmexp):
    assert kmexp("compile")[0] == 0
    code = """
import numpy as np, kmexp
for shape, k in [((500, 2), 4), ((900, 100), 6), ((900, 300), 150)]:
    for precision in (np.float32, np.float64):
        X = np.random.default_rng(1).normal(size=shape).astype(precision)
        for kind in (kmexp.KMeans, kmexp.ExpKMeans):
            kind(k, random_state=1).fit(X).predict(X)
"""
    assert run_python(code).stderr == ""


def test_the_compile_command_says_when_nothing_could_be_kept(monkeypatch, kmexp):
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse_to_write)
    status, _, errors = kmexp("compile")
    assert status == 2
    assert "NUMBA_CACHE_DIR" in errors


def test_no_other_process_can_write_to_the_cache_while_a_kernel_is_saved(monkeypatch, tmp_path):
    is_locked = []

    def try_the_lock(*arguments):
        [path] = tmp_path.glob("*/kernels.lock")
        with pytest.raises(filelock.Timeout):
            filelock.FileLock(path).acquire(timeout=0)
        is_locked.append(True)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", try_the_lock)
    compiling.kernel(doubled)(21)
    assert is_locked == [True]


@pytest.mark.parametrize(("text", "survives"), [("before", True), ("after", False)], ids=["same text", "other text"])
def test_kernels_are_stale_when_a_source_changes_whatever_its_date(tmp_path, monkeypatch, text, survives):
    source, cached = tmp_path / "kernel.py", tmp_path / "kernel.nbi"
    monkeypatch.setattr(compiling, "_SOURCES", tmp_path)
    monkeypatch.setattr(compiling, "_digest_of_sources", compiling._digest_of_sources.__wrapped__)
    source.write_text("before")
    compiling._drop_stale_kernels.__wrapped__(tmp_path)
    cached.touch()

    source.write_text(text)
    date = 4e9 if survives else 1e8
    os.utime(source, (date, date))
    compiling._drop_stale_kernels.__wrapped__(tmp_path)
    assert cached.exists() == survives


@pytest.mark.slow
def test_without_the_compiler_the_error_names_the_cause():
    assert "Unset NUMBA_DISABLE_JIT" in run_python("from kmexp import KMeans", NUMBA_DISABLE_JIT="1").stderr


def test_threadpoolctl_limits_the_threads_for_as_long_as_it_lasts():
    before = threads.thread_count()
    with threadpool_limits(1):
        assert threads.thread_count() == 1
    assert threads.thread_count() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variable", "count"),
    [("OMP_NUM_THREADS", "1"), ("LOKY_MAX_CPU_COUNT", "1"), ("NUMBA_NUM_THREADS", "5")],
    ids=["OpenMP's variable", "the count that joblib takes from a quota", "Numba's variable"],
)
def test_the_environment_sets_the_threads(variable, count):
    code = "from kmexp.clustering.machinery.threads import thread_count; print(thread_count())"
    assert run_python(code, **{variable: count}).stdout.strip() == count


def test_ctrl_c_just_after_the_lock_is_taken_leaves_the_helpers_free():
    class Interrupted:
        def __init__(self):
            self.lock = threading.RLock()
            self.release = self.lock.release

        def acquire(self, blocking):
            self.lock.acquire(blocking)
            raise KeyboardInterrupt

    team = threads._Team()
    team._taken = Interrupted()
    with pytest.raises(KeyboardInterrupt):
        team.lend(0, lambda board: None, ())
    with pytest.raises(RuntimeError, match="un-acquired"):
        team._taken.release()


@pytest.mark.parametrize("estimator", [KMeans, ExpKMeans, RobustKMeans])
class TestExtremeNumbers:
    @pytest.mark.parametrize("scale", [1e-160, 1e-170, 1e-320])
    def test_rows_that_are_too_close_are_refused(self, estimator, scale):
        with pytest.raises(ValueError, match="Rescale"):
            estimator(2).fit(X * scale)

    @pytest.mark.parametrize("weight", [1e307, 1e-320])
    def test_weights_out_of_range_are_refused(self, estimator, weight):
        with pytest.raises(ValueError, match="sample_weight reaches"):
            estimator(2).fit(X, sample_weight=weight)

    @pytest.mark.parametrize(("scale", "weight"), [(1e-135, 1), (1e135, 1), (1, 1e100), (1, 1e-100)])
    def test_what_is_accepted_is_clustered_rightly(self, estimator, scale, weight):
        labels = estimator(2, random_state=0).fit(X * scale, sample_weight=weight).labels_
        assert (labels == labels[0]).tolist() == [True] * 30 + [False] * 30

    def test_two_close_rows_among_ordinary_ones_are_no_fault(self, estimator):
        rows = np.vstack([[0, 0], [1e-200, 0], X])
        assert len(set(estimator(2, random_state=0).fit(rows).labels_)) == 2
