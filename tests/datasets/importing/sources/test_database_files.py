"""Database files that are in use, left behind by a crash, or endless."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import duckdb
import pytest

import kmexp
from kmexp.base.cancelling import Cancellation, Cancelled
from kmexp.base.errors import BusyError, InputError
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.sources import databases, sqlite_file
from kmexp.ui.data.upload import Upload
from tests.helpers import contents

SALES = """CREATE TABLE sales AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
           SELECT 'c' || (i % 50) AS customer, 'order ' || i AS invoice, 5 AS amount FROM n"""
ENDLESS = """CREATE VIEW sales AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i % 9 + 1 FROM n)
             SELECT i AS customer, i AS amount FROM n WHERE i < 0"""


def total_of(path, **options):
    return kmexp.import_data(path, "x", replace=True, **options).totals["amount_total"]


@contextmanager
def till(path, journal):
    """Has committed sales of 10,000. Its cache is so small that what it has not committed reaches the disk."""
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path, 0, isolation_level=None, check_same_thread=False)) as connection:
        connection.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA cache_size = 1; {SALES}")
        yield connection


@contextmanager
def in_another_process(code, path):
    script = f"import sys; path = sys.argv[1]; {code}; print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        yield


def when_reading(monkeypatch, action):
    chosen_query = databases.chosen_query
    monkeypatch.setattr(databases, "chosen_query", lambda *given: (action(), chosen_query(*given))[1])


def test_a_link_to_a_live_file_gives_what_is_committed_in_its_log(tmp_path):
    with till(tmp_path / "till" / "a.db", "WAL") as connection:
        connection.executescript("BEGIN; UPDATE sales SET amount = 900")
        (tmp_path / "link.db").symlink_to(tmp_path / "till" / "a.db")
        assert total_of(tmp_path / "link.db") == 10_000


def test_a_file_that_holds_uncommitted_pages_is_busy(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "_WAIT_SECONDS", 0)
    with till(tmp_path / "a.db", "DELETE") as connection:
        connection.executescript("BEGIN; UPDATE sales SET amount = 900")
        with pytest.raises(BusyError, match="busy"):
            total_of(tmp_path / "a.db")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_till_can_commit_during_the_import(tmp_path, monkeypatch, journal):
    with till(tmp_path / "a.db", journal) as connection:
        when_reading(monkeypatch, lambda: connection.execute("UPDATE sales SET amount = 900"))
        assert total_of(tmp_path / "a.db") == 10_000


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_after_a_crash_the_last_commit_is_read_and_the_folder_left_alone(tmp_path, journal):
    with till(tmp_path / "till" / "a.db", journal) as connection:
        connection.executescript("BEGIN; UPDATE sales SET amount = 900")
        crashed = shutil.copytree(tmp_path / "till", tmp_path / "crashed", ignore=shutil.ignore_patterns("*-shm"))
    before = contents(crashed)
    assert total_of(crashed / "a.db") == 10_000
    assert contents(crashed) == before


def test_an_idle_file_that_changes_while_it_is_read_is_busy(tmp_path, monkeypatch):
    def sell():
        with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as connection:
            connection.execute("INSERT INTO sales SELECT * FROM sales")

    with till(tmp_path / "a.db", "WAL"):
        pass
    when_reading(monkeypatch, sell)
    with pytest.raises(BusyError):
        total_of(tmp_path / "a.db")


def test_a_duckdb_schema_may_be_named_like_its_file(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute(f"CREATE SCHEMA shop; USE shop.shop; {SALES}")
    assert total_of(tmp_path / "shop.duckdb") == 10_000


@pytest.mark.slow
def test_a_duckdb_file_with_a_writer_is_busy(tmp_path):
    writing = in_another_process("import duckdb; held = duckdb.connect(path)", tmp_path / "a.duckdb")
    with writing, pytest.raises(BusyError, match="busy"):
        total_of(tmp_path / "a.duckdb")


@pytest.mark.slow
def test_a_duckdb_query_that_fails_late_is_not_blamed_on_the_disk(tmp_path):
    duckdb.connect(tmp_path / "a.duckdb").close()
    with pytest.raises(InputError, match=r"The query failed.*late"):
        total_of(tmp_path / "a.duckdb", query="SELECT if(i < 3000000, i, error('late')) FROM range(4000000) t(i)")


@pytest.fixture(params=[sqlite3.connect, duckdb.connect], ids=["sqlite", "duckdb"])
def endless(request, tmp_path):
    (folder := tmp_path / "upload-1").mkdir()
    (folder / "data-0000.name").write_text("endless.db")
    with closing(request.param(folder / "data-0000.content")) as connection:
        connection.execute(ENDLESS)
    return folder / "data-0000.content"


@pytest.mark.slow
def test_ctrl_c_stops_an_endless_view(endless, monkeypatch, home):
    when_reading(monkeypatch, threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start)
    with pytest.raises(KeyboardInterrupt):
        total_of(endless)
    assert not list((home / "scratch").iterdir())


@pytest.mark.slow
def test_discard_stops_an_endless_view(endless, monkeypatch):
    upload = Upload(endless.parent)
    when_reading(monkeypatch, (discarding := threading.Timer(0.2, upload.discard)).start)
    with ThreadPoolExecutor(1) as page:
        assert isinstance(page.submit(upload.draft, ImportOptions()).result(30), Cancelled)
    discarding.join()
    assert not endless.parent.exists()


def test_no_work_starts_after_a_cancellation():
    (cancellation := Cancellation()).cancel()
    with pytest.raises(Cancelled), cancellation.watching():
        pass
