"""A home that release 0.1.0 made, and the tables that this release gave for it. See fixtures/make_format_1.py."""

import shutil
import subprocess
import sys

import duckdb
import pandas as pd
import pytest

from kmexp.base.messages import Message, Option
from kmexp.datasets import library
from kmexp.datasets.catalogue import _note_from_format_1
from kmexp.experiments.storage import migrations, records
from tests.helpers import ROOT, UNREPEATABLE, contents


def assert_same_values(new, old, ignoring=(), rtol=0.0, without=None):
    expected = pd.read_csv(old).drop(columns=list(ignoring), errors="ignore")
    found = pd.read_csv(new)[expected.columns]
    if without:
        found, expected = (table[table["algorithm"] != without] for table in (found, expected))
    if rtol and "distances" in found:  # a row's gap is rounded otherwise, so a few more or fewer are scanned
        pd.testing.assert_series_equal(found.pop("distances"), expected.pop("distances"), check_exact=False, rtol=0.01)
    pd.testing.assert_frame_equal(found, expected, check_exact=not rtol, **({"rtol": rtol} if rtol else {}))


def stored_format(path):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.sql("FROM meta").fetchall()[0][0]


def test_its_tables_export_with_the_same_values(released, kmexp, tmp_path, home):
    for name in ("finished", "interrupted"):
        assert kmexp("export", name, "--out", tmp_path / "new.csv")[0] == 0
        assert_same_values(tmp_path / "new.csv", released / f"{name}.csv")
    assert kmexp("export", "finished", "--centres", 1, "--out", tmp_path / "new.csv")[0] == 0
    # Original units come through NumPy's exponential, whose last digit depends on the processor.
    assert_same_values(tmp_path / "new.csv", released / "centres.csv", rtol=1e-14)
    assert [(one.state, one.done) for one in records.experiments()] == [("interrupted", 16), ("finished", 128)]
    assert stored_format(home / "results.duckdb") == migrations.FORMAT
    assert stored_format(home / "results.format-1.duckdb") == 1


def test_its_interrupted_experiment_resumes_to_the_released_table(released, kmexp, tmp_path):
    assert kmexp("resume", "interrupted", "--out", tmp_path / "new.csv")[0] == 0
    # The search of robust has since gained steps, so its remaining fits count other iterations.
    assert_same_values(tmp_path / "new.csv", released / "resumed.csv", UNREPEATABLE, rtol=1e-7, without="robust")


def test_its_dataset_opens_and_its_segmentation_gives_the_same_labels(released, kmexp, tmp_path):
    assert library.open_dataset("shop").about.totals["rejected_rows"] == 1
    assert kmexp("segment", "--dataset", "shop", "--apply", "regulars", "--out", tmp_path / "new.csv")[0] == 0
    assert_same_values(tmp_path / "new.csv", released / "segments.csv", rtol=1e-7)


def test_a_flag_in_a_stored_note_becomes_an_option():
    note = _note_from_format_1("It could also be (--amount): Net.")
    assert note == Message("It could also be: Net.", (Option("amount"),))


@pytest.mark.slow
def test_the_default_experiment_gives_the_released_table(released, kmexp, tmp_path):
    assert kmexp("run", "--order", "shuffle", "--repeats", 10, "--out", tmp_path / "new.csv")[0] == 0
    assert_same_values(tmp_path / "new.csv", released / "default.csv", UNREPEATABLE, rtol=1e-7)


KILLED_MIDWAY = """
import os
from kmexp.experiments.storage import database, migrations, records

def then_die(step):
    return lambda connection: (step(connection), os._exit(9))

{sabotage}
records.experiments()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "sabotage",
    [
        "database._copy_into = then_die(database._copy_into)",
        "migrations.STEPS = (migrations.STEPS[0], then_die(migrations.STEPS[1]))",
    ],
)
def test_a_migration_that_is_killed_loses_nothing(released, kmexp, tmp_path, home, sabotage):
    assert subprocess.run([sys.executable, "-c", KILLED_MIDWAY.format(sabotage=sabotage)], cwd=ROOT).returncode == 9
    assert stored_format(home / "results.duckdb") == 1
    assert kmexp("export", "interrupted", "--out", tmp_path / "new.csv")[0] == 0
    assert_same_values(tmp_path / "new.csv", released / "interrupted.csv")


def test_the_backup_holds_what_the_released_file_held(released, home, tmp_path):
    original = shutil.copy(home / "results.duckdb", tmp_path / "original.duckdb")
    records.experiments()
    for table in ("experiments", "fits", "spaces"):
        with duckdb.connect(original) as before, duckdb.connect(home / "results.format-1.duckdb") as backup:
            assert repr(backup.sql(f"FROM {table}").fetchall()) == repr(before.sql(f"FROM {table}").fetchall())


def test_a_store_from_a_newer_version_is_refused_and_left_untouched(released, kmexp, home):
    with duckdb.connect(home / "results.duckdb") as connection:
        connection.execute("UPDATE meta SET schema_version = ?", [migrations.FORMAT + 1])
    before = contents(home)
    for arguments in (["list"], ["run", "--dataset", "shop"], ["resume", "interrupted"], ["delete", "finished"]):
        status, _, errors = kmexp(*arguments)
        assert (status, "newer version" in errors) == (2, True)
    assert contents(home) == before
