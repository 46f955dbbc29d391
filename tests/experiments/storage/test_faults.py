"""One fault blocks nothing else."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from kmexp.base import locks
from kmexp.datasets import library
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running import queue
from kmexp.experiments.storage import journal, records
from kmexp.experiments.storage.fits import fits_table
from kmexp.experiments.storage.journal import FitResult
from kmexp.experiments.storage.samples import centres_table
from kmexp.methods.algorithms import ALGORITHMS
from tests.helpers import ROOT, contents, opened

SMALL = ["--dataset", "shop", "--sizes", 60, "--k", 3, "--repeats", 2]


@pytest.fixture
def sales(tmp_path):
    path = tmp_path / "other.csv"
    path.write_text("customer,amount\na,1")
    return path


@pytest.mark.slow
def test_an_experiment_reads_exports_and_deletes_without_its_algorithm(shop, kmexp, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(ALGORITHMS, "gone", ALGORITHMS["improved"])
        assert kmexp("run", "--name", "old", *SMALL, "--algorithms", "standard,gone", "--beta", "1,2")[0] == 0
        queue.start(parse_spec({"name": "unfinished", "dataset": "shop", "algorithms": "gone"}), lambda _: None)
    assert kmexp("run", "--name", "new", *SMALL)[0] == 0
    assert "old" in kmexp("list")[1]
    for kind in ("csv", "xlsx", "html", "toml"):
        assert kmexp("export", "old", "--out", tmp_path / f"old.{kind}")[0] == 0
    assert set(pd.read_csv(tmp_path / "old.csv")["algorithm"]) == {"standard", "gone"}
    for view in ("Overview", "Explore", "Heat map", "One fit"):
        assert not opened("Results", view=view, **{"results experiment": records.named("old").id}).error
    status, _, errors = kmexp("resume", "unfinished")
    assert status == 2
    assert "'gone'" in errors
    assert kmexp("delete", "old")[0] == 0
    assert [one.name for one in records.experiments()] == ["new", "unfinished"]


def test_a_dead_process_leaves_its_journal_readable_once_and_without_its_torn_line(shop):
    def trial(*numbers):
        return [FitResult(number, 0, "standard", {"k": 2}, "host") for number in numbers]

    experiment = queue.start(parse_spec({"dataset": "shop"}), lambda attempt: None)
    with experiment.attempt.held():
        journal.append(experiment.attempt, trial(0, 1))
        records.save(experiment, records.State.RUNNING)
        journal.append(experiment.attempt, trial(0, 1))  # as if killed between the commit and the clean-up
        journal.append(experiment.attempt, trial(2, 3))
        journal.append(experiment.attempt, trial(4))
        os.truncate(experiment.attempt.file("journal"), experiment.attempt.file("journal").stat().st_size - 4)
    experiment = records.current(experiment.id)
    assert experiment.state == "interrupted"
    assert experiment.done == 4
    assert fits_table(experiment)["fit"].tolist() == [0, 1, 2, 3]


GARBAGE = {
    "not JSON": b"\xff\x00 not json",
    "not a list": b"17",
    "a wrong type": b'[{"fit": "x"}]',
    "an unknown field": b'[{"fit": 900, "new": 1}]',
}


def spoil_the_journal(home, garbage, is_old):
    [path] = home.glob("jobs/*.journal")
    if is_old:  # in place of its first line, before the migration reads it
        _, _, rest = path.read_bytes().partition(b"\n")
        path.write_bytes(garbage + b"\n" + rest)
    else:
        records.experiments()  # which migrates the home
        path.write_bytes(garbage + b"\n")


@pytest.mark.parametrize("garbage", GARBAGE.values(), ids=GARBAGE)
@pytest.mark.parametrize("is_old", [True, False], ids=["format 1", "this format"])
@pytest.mark.slow
def test_garbage_in_a_journal_line_is_skipped(released, kmexp, home, garbage, is_old):
    spoil_the_journal(home, garbage, is_old)
    assert "interrupted" in kmexp("list")[1]
    assert records.named("interrupted").done == (11 if is_old else 16)  # its first line holds five fits


@pytest.mark.slow
@pytest.mark.parametrize("is_old", [True, False], ids=["format 1", "this format"])
def test_the_fits_that_garbage_replaced_are_redone(released, kmexp, home, is_old):
    spoil_the_journal(home, b"\n".join(GARBAGE.values()), is_old)
    assert kmexp("resume", "interrupted")[0] == 0
    assert fits_table(records.named("interrupted"))["fit"].tolist() == list(range(128))


HOLDER = """
import os, signal
from kmexp.experiments.storage.database import locked
with locked():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.mark.slow
def test_a_suspended_holder_of_the_lock_is_named(released, kmexp, monkeypatch):
    assert locks.PATIENCE_S <= 10
    monkeypatch.setattr(locks, "PATIENCE_S", 0.5)
    with subprocess.Popen([sys.executable, "-c", HOLDER], cwd=ROOT, stdout=subprocess.PIPE) as holder:
        try:
            holder.stdout.readline()
            status, _, errors = kmexp("list")
        finally:
            holder.send_signal(signal.SIGKILL)
    assert status == 2
    assert f"Process {holder.pid} " in errors
    assert "suspended" in errors
    assert kmexp("list")[0] == 0


@pytest.mark.parametrize("keep", [0, 0.02, 0.5], ids=["empty", "a stub", "half"])
@pytest.mark.parametrize(
    ("pattern", "commands"),
    [
        ("results.duckdb", [["list"], ["run", *SMALL], ["delete", "finished"]]),
        ("catalogue.json", [["datasets"], ["run", *SMALL], ["import", ROOT / "README.md"]]),
        (
            "segmentations.json",
            [["segment", "--dataset", "shop", option, "regulars"] for option in ("--apply", "--save")],
        ),
        ("datasets/*", [["run", *SMALL], ["segment", "--dataset", "shop", "--k", 2]]),
    ],
    ids=["the results", "the catalogue", "the segmentations", "a dataset"],
)
@pytest.mark.slow
def test_a_truncated_file_is_named_and_left_as_it_is(released, kmexp, home, pattern, commands, keep):
    records.experiments()
    [path] = home.glob(pattern)
    os.truncate(path, int(keep * path.stat().st_size))
    before = contents(home)
    for command in commands:
        status, _, errors = kmexp(*command)
        assert status == 2, errors
        assert len(errors.splitlines()) == 1
        assert str(path) in errors
    assert contents(home) == before


@pytest.mark.slow
def test_a_damaged_dataset_leaves_the_others_listed_and_can_be_replaced(released, kmexp, sales):
    os.truncate(library.open_dataset("shop").path, 5000)
    assert kmexp("import", sales)[0] == 0
    status, listing, errors = kmexp("datasets")
    assert status == 0
    assert "other" in listing
    assert "cannot be read" in listing
    assert "damaged" in errors
    page = opened("Data", dataset="shop")
    assert "damaged" in page.error[0].value
    assert "Yes, delete it" in [button.label for button in page.button]
    assert kmexp("import", sales, "--name", "shop", "--replace")[0] == 0
    assert kmexp("datasets")[2] == ""


def test_a_built_in_dataset_whose_file_is_deleted_comes_back_as_itself():
    before = library.open_dataset("blobs")
    before.path.unlink()
    assert library.open_dataset("blobs") == before


@pytest.mark.slow
def test_without_its_catalogue_no_dataset_is_lost(released, kmexp, home, sales):
    (home / "catalogue.json").unlink()
    for name in "ab":
        assert kmexp("import", sales, "--name", name)[0] == 0
    assert "recovered" in kmexp("datasets")[1]
    assert kmexp("resume", "interrupted")[0] == 0


def test_orphans_are_cleared(released, kmexp, home, tmp_path, sales):
    orphans = [home / "datasets" / f"{'a' * 32}.duckdb", tmp_path / f".{'b' * 32}.part"]
    others = [tmp_path / ".film.part", tmp_path / f".{'c' * 32}.part"]
    for path in (*orphans, *others):
        path.touch()
    for path in (*orphans, others[0]):
        os.utime(path, (time.time() - 3600,) * 2)
    assert kmexp("import", sales, "--rejected", tmp_path / "rejected.csv")[0] == 0
    assert not any(path.exists() for path in orphans)
    assert all(path.exists() for path in others)


@pytest.mark.slow
def test_results_outlive_their_dataset(kmexp, shop, tmp_path):
    assert kmexp("run", "--name", "x", "--dataset", "shop", "--repeats", 2, "--out", tmp_path / "before.csv")[0] == 0
    library.delete("shop")
    assert kmexp("export", "x", "--out", tmp_path / "after.csv")[0] == 0
    assert (tmp_path / "after.csv").read_bytes() == (tmp_path / "before.csv").read_bytes()
    assert centres_table(records.named("x"), 0).shape == (8, 7)


RUN_EACH_COMMAND = """
import json, sys
from kmexp.cli import main

for command in json.loads(sys.argv[1]):
    try:
        main(command)
    except SystemExit as end:
        print("status", end.code, file=sys.stderr)
"""


def on_a_small_disk(home, spoil, *commands):
    """Runs commands with the home on a disk of its own, which `spoil` fills or locks. Gives statuses and errors."""
    if subprocess.run("unshare -rm mount -t tmpfs none /mnt", shell=True, capture_output=True).returncode:
        pytest.skip("this system does not let a test mount a disk of its own")
    as_text = [list(map(str, command)) for command in commands]
    script = [
        f"mount -t tmpfs -o size=16m none /mnt && cp -r {home}/. /mnt && {spoil}",
        shlex.join([sys.executable, "-c", RUN_EACH_COMMAND, json.dumps(as_text)]),
    ]
    run = subprocess.run(
        ["unshare", "-rm", "sh", "-c", "\n".join(script)],
        cwd=ROOT,
        env=os.environ | {"KMEXP_HOME": "/mnt"},
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in run.stderr, run.stderr
    return [int(line.split()[1]) for line in run.stderr.splitlines() if line.startswith("status ")], run.stderr


FULL = "cat /dev/zero >/mnt/filler 2>/dev/null"
READ_ONLY = "mount -o remount,bind,ro /mnt"


@pytest.mark.slow
@pytest.mark.parametrize("spoil", [FULL, READ_ONLY], ids=["full", "read-only"])
@pytest.mark.parametrize("upgraded", [False, True], ids=["format 1", "this format"])
def test_reading_needs_no_write_and_writing_gets_one_message(released, home, tmp_path, sales, spoil, upgraded):
    if upgraded:
        records.experiments()
    reads = [["list"], ["datasets"], ["export", "interrupted", "--out", tmp_path / "new.csv"]]
    writes = [
        ["run", *SMALL],
        ["import", sales],
        ["export", "finished", "--out", "/mnt/out.csv"],
        ["delete", "finished"],
        ["segment", "--dataset", "shop", "--apply", "regulars", "--save", "again"],
    ]
    statuses, errors = on_a_small_disk(home, spoil, *reads, *writes, ["list"])
    assert statuses == [0] * len(reads) + [2] * len(writes) + [0], errors
    assert errors.count("Cannot write") == len(writes), errors
    old = pd.read_csv(released / "interrupted.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "new.csv")[old.columns], old)


@pytest.mark.slow
def test_a_disk_that_fills_during_a_run_leaves_it_readable(released, home):
    nearly_full = f"{FULL}; truncate -s -3M /mnt/filler"
    records.experiments()
    run = ["run", "--name", "long", *SMALL[:-1], 20_000]
    statuses, errors = on_a_small_disk(home, nearly_full, run, ["list"], ["export", "long", "--out", home / "a.csv"])
    assert statuses == [2, 0, 0], errors
    assert "No space left" in errors
    assert len(pd.read_csv(home / "a.csv")) > 0
