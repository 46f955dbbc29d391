"""Homes that releases made, and the tables that each release gave for its own. See fixtures/make_format_*.py."""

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
from kmexp.segments import saved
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


def test_a_format_1_home_exports_its_tables_with_the_same_values(released, kmexp, tmp_path, home):
    for name in ("finished", "interrupted"):
        assert kmexp("export", name, "--out", tmp_path / "new.csv")[0] == 0
        assert_same_values(tmp_path / "new.csv", released / f"{name}.csv")
    assert kmexp("export", "finished", "--centres", 1, "--out", tmp_path / "new.csv")[0] == 0
    # Original units come through NumPy's exponential, whose last digit depends on the processor.
    assert_same_values(tmp_path / "new.csv", released / "centres.csv", rtol=1e-14)
    assert [one.state for one in records.experiments()] == ["interrupted", "finished"]
    assert [one.done for one in records.experiments()] == [16, 128]
    assert stored_format(home / "results.duckdb") == migrations.FORMAT
    assert stored_format(home / "results.format-1.duckdb") == 1


@pytest.mark.slow
def test_a_format_1_home_resumes_its_interrupted_experiment_to_the_released_table(released, kmexp, tmp_path):
    assert kmexp("resume", "interrupted", "--out", tmp_path / "new.csv")[0] == 0
    # The search of robust has since gained steps, so its remaining fits count other iterations.
    assert_same_values(tmp_path / "new.csv", released / "resumed.csv", UNREPEATABLE, rtol=1e-7, without="robust")


def test_a_format_1_home_opens_its_dataset_and_its_segmentation_gives_the_same_labels(released, kmexp, tmp_path):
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
    ids=["during the backup", "during a step"],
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
        assert status == 2
        assert "newer version" in errors
    assert contents(home) == before


class TestFormat2:
    FINISHED = ("sweep", "ranked", "outside", "lengthened")
    INTERRUPTED = ("killed-robust", "killed-outside")

    @pytest.fixture
    def written(self, kmexp, tmp_path):
        """Runs a command that must succeed, and gives the table that it wrote."""

        def run(*arguments):
            status, _, errors = kmexp(*arguments, "--out", tmp_path / "new.csv")
            assert status == 0, errors
            return tmp_path / "new.csv"

        return run

    def test_every_experiment_is_listed_in_its_state(self, released_format_2):
        expected = dict.fromkeys(self.FINISHED, "finished") | dict.fromkeys(self.INTERRUPTED, "interrupted")
        assert {one.name: one.state for one in records.experiments()} == expected

    def test_every_dataset_opens_with_its_rows(self, released_format_2):
        expected = {"shop": 2520, "members": 90, "plants": 90, "saplings": 90, "seedlings": 90}
        assert {name: library.open_dataset(name).about.totals["rows"] for name in expected} == expected

    def test_every_segmentation_is_listed(self, released_format_2):
        assert saved.names() == ["members", "regulars", "tastes"]

    @pytest.mark.parametrize("name", FINISHED + INTERRUPTED)
    def test_an_experiment_exports_the_same_fits(self, released_format_2, written, name):
        assert_same_values(written("export", name), released_format_2 / f"{name}.csv")

    def test_a_fit_exports_the_same_centres(self, released_format_2, written):
        centres = written("export", "sweep", "--centres", 1)
        assert_same_values(centres, released_format_2 / "centres.csv", rtol=1e-14)

    @pytest.mark.slow
    @pytest.mark.parametrize("name", FINISHED + INTERRUPTED)
    def test_an_experiment_gives_a_report_without_its_outside_code(self, released_format_2, kmexp, tmp_path, name):
        status, _, errors = kmexp("export", name, "--out", tmp_path / "report.html")
        assert status == 0, errors
        assert f"name = &quot;{name}&quot;" in (tmp_path / "report.html").read_text(encoding="utf-8")

    @pytest.mark.parametrize(
        ("name", "options"),
        [
            pytest.param("killed-robust", [], id="robust beside shared random starts"),
            pytest.param("killed-outside", [], id="an outside algorithm that fails"),
            pytest.param("ranked", ["--add-repeats", 1], id="one more repeat over several datasets"),
        ],
    )
    @pytest.mark.slow
    def test_an_experiment_resumes_with_its_stored_settings(
        self, released_format_2, written, monkeypatch, name, options
    ):
        monkeypatch.syspath_prepend(released_format_2)
        resumed = written("resume", name, *options)
        assert_same_values(resumed, released_format_2 / f"{name}-resumed.csv", UNREPEATABLE, rtol=1e-7)

    @pytest.mark.parametrize(
        ("name", "dataset"),
        [
            pytest.param("regulars", "shop", id="rfm with a period and a filter"),
            pytest.param("tastes", "shop", id="basket mix"),
            pytest.param("members", "members", id="plain table with a flag and gaps"),
        ],
    )
    def test_a_segmentation_gives_the_same_labels(self, released_format_2, written, name, dataset):
        applied = written("segment", "--dataset", dataset, "--apply", name)
        assert_same_values(applied, released_format_2 / f"{name}-applied.csv", rtol=1e-7)
