"""Real processes, really killed."""

import json
import os
import signal
import socket
import subprocess
import sys

import duckdb
import pandas as pd
from distributed import Client, LocalCluster

from kmexp.datasets import library
from kmexp.experiments import cluster, jobs, journal, planning, results, store, tickets
from kmexp.experiments.spec import parse_spec
from kmexp.experiments.store import State
from tests.helpers import ROOT, UNREPEATABLE, start, wait_until

SWEEP = ["--dataset", "blobs", "--sizes", "500,3000", "--k", "3..10", "--repeats", 20]
LONG = {"dataset": "blobs", "sizes": 3000, "repeats": 20_000}


def table(name):
    return results.fits_table(store.named(name).id).drop(columns=UNREPEATABLE)


def done(name):
    return next((one.done for one in store.experiments() if one.name == name), 0)


def finished(process):
    _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return errors


def test_a_sweep_killed_twice_resumes_to_the_same_table(kmexp):
    assert kmexp("run", "--name", "whole", *SWEEP)[0] == 0
    for arguments in (["run", "--name", "broken", *SWEEP], ["resume", "broken"]):
        before, process = done("broken"), start(*arguments)
        wait_until(lambda before=before: done("broken") > before)
        assert store.named("broken").state == State.RUNNING
        process.kill()
        process.communicate()
        assert store.named("broken").state == State.INTERRUPTED
    assert kmexp("resume", "broken")[0] == 0
    pd.testing.assert_frame_equal(table("broken"), table("whole"), check_exact=True)
    assert table("broken")["fit"].tolist() == list(range(640))

    before = store.named("broken")
    assert kmexp("resume", "broken")[0] == 0
    assert store.named("broken") == before


def test_a_dead_workers_journal_is_saved_once_without_its_torn_line():
    experiment = jobs.submit(planning.plan(parse_spec(LONG)), lambda ticket: None)
    store.requeue(experiment.id, experiment.ticket)
    journal.append(experiment.ticket, [{"fit": 0}, {"fit": 1}])
    store.save(experiment)
    journal.append(experiment.ticket, [{"fit": 0}, {"fit": 1}])  # as if killed between the commit and the clean-up
    journal.append(experiment.ticket, [{"fit": 2}, {"fit": 3}])
    with tickets.file_of(experiment.ticket, "journal").open("a") as file:
        file.write(json.dumps([{"fit": 4}])[:-3])
    assert (jobs.current(experiment.id).state, jobs.current(experiment.id).done) == (State.INTERRUPTED, 4)


def test_ctrl_c_stops_cleanly():
    process = start("run", "--name", "long", *(f"--{field}={value}" for field, value in LONG.items()))
    wait_until(lambda: done("long"))
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, "kmexp resume long" in errors, "Traceback" in errors) == (130, True, False)
    assert store.named("long").state == State.CANCELLED


def test_two_commands_and_a_reader_lose_nothing_and_never_run_together():
    processes = [start("run", "--name", name, *SWEEP[:-1], 6) for name in "ab"]
    most_running = 0
    while any(process.poll() is None for process in processes):
        known = store.experiments()
        most_running = max(most_running, sum(one.state == State.RUNNING for one in known))
        assert all(len(results.fits_table(one.id)) >= one.done for one in known)
    for process in processes:
        finished(process)
    assert (most_running, len(table("a"))) == (1, 192)
    pd.testing.assert_frame_equal(table("a"), table("b"))


def test_background_workers_queue_and_can_be_cancelled():
    first, second = (
        jobs.submit(planning.plan(parse_spec(LONG | {"repeats": n})), jobs.in_background) for n in (20_000, 2)
    )
    try:
        wait_until(lambda: jobs.current(first.id).done)
        assert jobs.current(second.id).state == State.QUEUED
    finally:
        jobs.cancel(first)
    wait_until(lambda: not jobs.current(second.id).is_active)
    assert [jobs.current(one.id).state for one in (first, second)] == [State.CANCELLED, State.FINISHED]


def test_a_store_from_a_newer_version_is_refused_and_left_untouched(kmexp, home):
    store.experiments()
    with duckdb.connect(home / "results.duckdb") as connection:
        connection.execute("UPDATE meta SET schema_version = schema_version + 1")
    before = (home / "results.duckdb").read_bytes()
    for arguments in (["list"], ["run", *SWEEP], ["resume", "x"]):
        status, _, errors = kmexp(*arguments)
        assert (status, "newer version" in errors) == (2, True)
    assert (home / "results.duckdb").read_bytes() == before


def test_results_outlive_their_dataset(kmexp, shop, tmp_path):
    assert kmexp("run", "--name", "x", "--dataset", "shop", "--repeats", 2, "--out", tmp_path / "before.csv")[0] == 0
    library.delete("shop")
    assert kmexp("export", "x", "--out", tmp_path / "after.csv")[0] == 0
    assert (tmp_path / "after.csv").read_bytes() == (tmp_path / "before.csv").read_bytes()
    assert results.centres_table(store.named("x").id, 0).shape == (8, 7)


def test_a_dask_sweep_that_loses_a_worker_gives_the_local_table(kmexp, home):
    assert kmexp("run", "--name", "local", *SWEEP)[0] == 0
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_port=0) as scheduler,
        Client(scheduler) as client,
    ):
        command = [
            sys.executable,
            "-m",
            "dask",
            "worker",
            scheduler.scheduler_address,
            "--host=127.0.0.1",
            "--no-nanny",
            "--no-dashboard",
        ]
        # The workers get a store of their own that they never touch.
        environment = os.environ | {"KMEXP_HOME": str(home.parent / "elsewhere"), "NUMBA_NUM_THREADS": "1"}
        workers = [subprocess.Popen(command, cwd=ROOT, env=environment, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            process = start("run", "--name", "spread", "--scheduler", scheduler.scheduler_address, *SWEEP)
            assert wait_until(lambda: done("spread")) < 640
            workers[0].kill()
            finished(process)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    pd.testing.assert_frame_equal(table("spread"), table("local"), check_exact=True)
    assert not (home.parent / "elsewhere").exists()


def test_an_unreachable_scheduler_leaves_an_experiment_that_can_be_resumed(kmexp, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 1)
    with socket.socket() as reserved:  # bound and not listening, so nothing answers there
        reserved.bind(("127.0.0.1", 0))
        status, _, errors = kmexp(
            "run", "--name", "x", "--scheduler", f"127.0.0.1:{reserved.getsockname()[1]}", *SWEEP[:-1], 1
        )
    assert (status, "Cannot reach a Dask scheduler" in errors) == (2, True)
    assert kmexp("resume", "x")[0] == 0
    assert len(table("x")) == 32


NO_LATE_COMPILING = """
from numba.core import dispatcher
from kmexp.datasets import library
from kmexp.experiments import fitting, grid, planning, warmup
from kmexp.experiments.spec import parse_spec

spec = parse_spec({"dataset": "blobs", "algorithms": "standard improved robust", "k": "1 9", "beta": "1 1e6",
                   "init": "random k-means++ hierarchical grow", "search": "auto brute kdtree elkan",
                   "outliers": "0 0.3", "repeats": 1, "max_iter": 10})
bench = fitting.Bench(spec, planning.load_space(library.open_dataset("blobs"), spec, "columns", "default"))
warmup.warm_up(spec)
dispatcher.Dispatcher.compile = None
for trial in grid.trials(spec, {"columns": [300]}):
    for row in bench.run(trial):
        assert "error" not in row, row
"""


def test_no_kernel_is_compiled_or_loaded_inside_a_timer():
    subprocess.run([sys.executable, "-c", NO_LATE_COMPILING], cwd=ROOT, check=True)
