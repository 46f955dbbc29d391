"""Real processes, really killed."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from kmexp.base.home import home
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running import dask, foreground, queue, worker
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from kmexp.experiments.storage.records import State
from tests.helpers import ROOT, UNREPEATABLE, start, wait_until

pytestmark = pytest.mark.slow

SWEEP = {"dataset": "blobs", "sizes": "500,1500", "k": "3..10", "repeats": 20}
FITS_PER_REPEAT = 32
FITS = FITS_PER_REPEAT * SWEEP["repeats"]
LONG = {"dataset": "blobs", "sizes": 3000, "repeats": 20_000}


def options(fields, **changes):
    return [f"--{field}={value}" for field, value in (fields | changes).items()]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The sweep's table, from a run in this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KMEXP_HOME", str(tmp_path_factory.mktemp("undisturbed")))
        return table(foreground.run(parse_spec(SWEEP)).name)


def table(name):
    return fits_table(records.named(name)).drop(columns=UNREPEATABLE)


def done(name):
    return next((one.done for one in records.experiments() if one.name == name), 0)


def wait_for_fits(name, more_than=0):
    """It looks for a journal first, since reading the store again and again would slow the run."""
    wait_until(lambda: any(home().glob("jobs/*.journal")) and done(name) > more_than)


def assert_succeeds(process):
    _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors


def test_a_sweep_killed_twice_resumes_to_the_same_table(kmexp, undisturbed):
    for arguments in (["run", "--name", "broken", *options(SWEEP)], ["resume", "broken"]):
        before = done("broken")
        process = start(*arguments)
        wait_for_fits("broken", more_than=before)
        assert records.named("broken").state == State.RUNNING
        process.kill()
        process.communicate()
        assert records.named("broken").state == State.INTERRUPTED
    assert kmexp("resume", "broken")[0] == 0
    pd.testing.assert_frame_equal(table("broken"), undisturbed, check_exact=True)
    assert table("broken")["fit"].tolist() == list(range(FITS))

    before = records.named("broken")
    assert kmexp("resume", "broken")[0] == 0
    assert records.named("broken") == before


def test_ctrl_c_stops_cleanly():
    process = start("run", "--name", "long", *options(LONG))
    wait_for_fits("long")
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "kmexp resume long" in errors
    assert "Traceback" not in errors
    assert records.named("long").state == State.CANCELLED


def test_two_commands_and_a_reader_lose_nothing_and_never_run_together():
    processes = [start("run", "--name", name, *options(SWEEP, repeats=6)) for name in "ab"]
    most_running = 0
    while any(process.poll() is None for process in processes):
        known = records.experiments()
        most_running = max(most_running, sum(one.state == State.RUNNING for one in known))
        assert all(len(fits_table(one)) >= one.done for one in known)
        time.sleep(0.2)
    for process in processes:
        assert_succeeds(process)
    assert most_running == 1
    assert len(table("a")) == 6 * FITS_PER_REPEAT
    pd.testing.assert_frame_equal(table("a"), table("b"))


def test_background_workers_queue_and_can_be_cancelled_and_deleted(kmexp):
    first = queue.start(parse_spec(LONG | {"name": "first"}), worker.launch)
    second = queue.start(parse_spec(LONG | {"name": "second", "repeats": 2}), worker.launch)
    try:
        wait_for_fits("first")
        assert "'second' waits for 'first'" in kmexp("list")[1]
        assert kmexp("delete", "first")[0] == 2
        assert "is cancelled" in kmexp("cancel", "first")[1]
    finally:
        queue.cancel(first)
    wait_until(lambda: not second.attempt.is_alive())
    assert kmexp("delete", "first")[0] == 0
    assert {one.name: one.state for one in records.experiments()} == {"second": State.FINISHED}


@pytest.mark.parametrize("survivor", ["has the table", "joined later"])
def test_a_dask_sweep_that_loses_a_worker_gives_the_local_table(undisturbed, home, survivor):
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_port=0) as scheduler,
        Client(scheduler) as client,
        ExitStack() as workers,
    ):

        def add_worker():
            command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address]
            command += ["--host=127.0.0.1", "--no-nanny", "--no-dashboard"]
            # The workers get a store of their own that they never touch.
            environment = os.environ | {"KMEXP_HOME": str(home.parent / "elsewhere"), "NUMBA_NUM_THREADS": "1"}
            joined = len(client.nthreads())
            added = workers.enter_context(
                subprocess.Popen(command, cwd=ROOT, env=environment, stderr=subprocess.DEVNULL)
            )
            workers.callback(added.kill)
            client.wait_for_workers(joined + 1, timeout=120)
            return added

        doomed = add_worker()
        if survivor == "has the table":
            add_worker()
        process = start("run", "--name", "spread", "--scheduler", scheduler.scheduler_address, *options(SWEEP))
        wait_for_fits("spread")
        assert done("spread") < FITS
        if survivor == "joined later":
            doomed.send_signal(signal.SIGSTOP)  # so that it cannot hand the table on
            add_worker()
        doomed.kill()
        assert_succeeds(process)
    pd.testing.assert_frame_equal(table("spread"), undisturbed, check_exact=True)
    assert not (home.parent / "elsewhere").exists()


def test_an_unreachable_scheduler_leaves_an_experiment_that_can_be_resumed(kmexp, monkeypatch):
    monkeypatch.setattr(dask, "CONNECT_TIMEOUT_S", 1)
    with socket.socket() as reserved:  # bound and not listening, so nothing answers there
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        status, _, errors = kmexp("run", "--name", "x", "--scheduler", address, *options(SWEEP, repeats=1))
    assert status == 2
    assert "Cannot reach a Dask scheduler" in errors
    assert kmexp("resume", "x")[0] == 0
    assert len(table("x")) == FITS_PER_REPEAT


NO_LATE_COMPILING = """
from unittest.mock import patch
from numba.core import dispatcher
from kmexp.experiments.design import grid, plan, tables
from kmexp.base.home import home
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running import queue, timing, warmup

def forbidding(timed):
    def run(*arguments):
        with patch.object(dispatcher.Dispatcher, "compile", None):
            return timed(*arguments)
    return run

timing._timed_fit = forbidding(timing._timed_fit)
narrow = {"dataset": "blobs", "algorithms": "standard improved robust kmedians trimmed", "k": "1 9", "beta": "1 1e6",
          "init": "random k-means++ hierarchical grow own", "search": "auto brute kdtree elkan plain",
          "outliers": "0 0.3", "max_iter": 10}
wide = {"dataset": "digits", "algorithms": "standard improved robust", "k": "20 250"}
for given in (narrow, wide):
    spec = parse_spec(given | {"repeats": 1, "sizes": 300})
    [source] = plan.plan(spec).sources
    table = tables.scaled_table(queue.dataset_of(source), spec, "columns", "default")
    warmup.warm_up(spec)
    for trial in grid.trials(spec, [source]):
        for result in timing.TrialTimer(spec).run(trial, table):
            assert result.error is None, result
"""


def test_no_kernel_is_compiled_or_loaded_inside_a_timer():
    script = subprocess.run([sys.executable, "-c", NO_LATE_COMPILING], cwd=ROOT, capture_output=True, text=True)
    assert script.returncode == 0, script.stderr
