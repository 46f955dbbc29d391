"""Outside code that really crashes."""

import ctypes
import os
import subprocess
import sys
import threading
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import kmexp as api
from kmexp.experiments.running.isolation import client
from kmexp.experiments.storage import records
from tests.helpers import CRASHER, ROOT, UNREPEATABLE, start, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.isolated]

IRIS = {"dataset": "iris", "k": 3, "sizes": "all", "repeats": 2}
OPTIONS = [f"--{name}={value}" for name, value in IRIS.items()]
SEGFAULT = "Crasher crashed: SIGSEGV (Segmentation fault)"
REASONS = {
    "segfault": SEGFAULT,
    "abort": "Crasher crashed: SIGABRT (Aborted)",
    "exit": "Crasher crashed: it ended its process with status 0",
    "kill": "Crasher crashed: SIGKILL (killed, perhaps for lack of memory)",
    "forked": SEGFAULT,
}


@pytest.fixture
def crasher(tmp_path):
    path = tmp_path / "crasher.py"
    path.write_text(f"{CRASHER}# {tmp_path}")
    return path


def calls(crasher):
    """How each fit was told to end, and its process."""
    path = crasher.with_name("calls")
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def errors_of(fits):
    return fits["error"].dropna().tolist()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_each_crash_is_one_failed_fit_and_the_others_are_as_without_it(crasher):
    def fits(*ends):
        algorithms = ["standard", f"{crasher}:Crasher", "sklearn"]  # the last has OpenMP threads
        return api.run(algorithms=algorithms, set={"Crasher.end": [*ends, "well"]}, **IRIS).fits

    crashed = fits(*REASONS)
    calm = fits()
    failed = crashed["error"].notna()
    errors = crashed[failed].groupby("Crasher.end")["error"].apply(list).to_dict()
    assert errors == {end: [reason] * 2 for end, reason in REASONS.items()}
    assert sorted(end for end, _ in calls(crasher) if end != "well") == sorted([*REASONS] * 2)
    varying = [*UNREPEATABLE, "fit", "error"]
    pd.testing.assert_frame_equal(
        crashed[~failed].drop(columns=varying).reset_index(drop=True), calm.drop(columns=varying), check_dtype=False
    )


def test_the_command_and_its_resume_finish_whatever_is_printed(crasher):
    for arguments in (
        ["run", "--name=x", *OPTIONS, f"--algorithms=standard,{crasher}:Crasher"],
        ["resume", "x", "--add-repeats=1"],
    ):
        process = start(*arguments)
        output, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors
        assert "chatter" in errors
        assert "chatter" not in output
    assert errors_of(api.load("x").fits) == [SEGFAULT] * 3


def test_a_script_needs_no_guard_and_may_define_the_class(tmp_path):
    script = f"""
import os, kmexp
print("began")
class Mine:
    def fit(self, X):
        self.labels_ = os.abort()
print(kmexp.run(algorithms=["standard", Mine], **{IRIS}).fits["error"].count())
"""
    (tmp_path / "script.py").write_text(script)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=environment, text=True)
    assert output.split() == ["began", "2"]


def test_a_score_that_crashes_is_named():
    def fragile(X, labels, truth):
        return ctypes.string_at(0) if labels.max() == 2 else 1.0

    fits = api.run(algorithms="standard", scores=[fragile], **IRIS | {"k": [2, 3]}).fits
    assert errors_of(fits[fits["k"] == 3]) == ["The score fragile crashed: SIGSEGV (Segmentation fault)"] * 2
    assert fits.loc[fits["k"] == 2, "fragile"].tolist() == [1.0] * 2


def test_a_built_in_algorithm_is_not_blamed_for_the_damage_of_another(crasher):
    algorithms = [f"{crasher}:Crasher", "standard"]
    assert errors_of(api.run(algorithms=algorithms, set={"Crasher.end": "spoil"}, **IRIS).fits) == []


def test_an_estimator_that_cannot_be_pickled_runs_here_and_says_so(capsys):
    lock = threading.Lock()

    class Locking:
        def fit(self, X):
            with lock:
                self.labels_ = np.arange(len(X)) % 2

    assert api.run(algorithms=[Locking], **IRIS).fits["clusters_found"].tolist() == [2, 2]
    assert "a crash would end the run" in capsys.readouterr().err


@pytest.mark.parametrize("room", [pytest.param(10**6, id="tables kept"), pytest.param(0, id="tables dropped")])
def test_every_fit_gets_its_own_table_after_a_crash(crasher, monkeypatch, room):
    monkeypatch.setattr(client, "_MOST_VALUES_KEPT", room)
    given = IRIS | {"dataset": "iris,wine", "init": "own"}
    fits = api.run(algorithms=["standard", f"{crasher}:Crasher"], **given).fits
    assert fits["inertia"].dropna().tolist() == api.run(algorithms="standard", **given).fits["inertia"].tolist()


def test_killing_the_run_leaves_no_process_behind(crasher):
    process = start("run", *OPTIONS, f"--algorithms={crasher}:Crasher", "--set=Crasher.end=never")
    wait_until(lambda: calls(crasher))
    family = psutil.Process(process.pid).children(recursive=True)
    assert int(calls(crasher)[0][1]) in [member.pid for member in family]
    process.kill()
    process.communicate(timeout=30)
    wait_until(lambda: all(map(has_ended, family)), seconds=30)


def test_a_module_that_crashes_on_import_is_named(tmp_path):
    (tmp_path / "broken.py").write_text("import ctypes\nctypes.string_at(0)")
    _, errors = start("run", f"--algorithms={tmp_path}/broken.py:Mine").communicate(timeout=120)
    assert 'broken.py", line 2' in errors


def test_a_dask_worker_outlives_a_crash_and_a_cancelled_hang(crasher, kmexp):
    with (
        LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None, scheduler_port=0) as cluster,
        Client(cluster) as watcher,
    ):
        workers = watcher.run(os.getpid)
        run = ["run", *OPTIONS, f"--algorithms=standard,{crasher}:Crasher", "--scheduler", cluster.scheduler_address]
        hanging = start(*run, "--name=hung", "--set=Crasher.end=never")
        fitter = psutil.Process(int(wait_until(lambda: calls(crasher))[0][1]))
        assert kmexp("cancel", "hung")[0] == 0
        hanging.communicate(timeout=30)
        wait_until(lambda: has_ended(fitter), seconds=30)

        assert kmexp(*run, "--name=x")[0] == 0
        assert watcher.run(os.getpid) == workers
    assert records.named("x").done == 4
    assert errors_of(api.load("x").fits) == [SEGFAULT] * 2
