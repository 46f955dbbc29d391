"""A database's view may never end. Reading it must stop once nobody wants the result."""

import sqlite3
import time
from contextlib import closing

import duckdb
import psutil
import pytest
from playwright.sync_api import expect

from tests.datasets.importing.questions import database
from tests.helpers import wait_until
from tests.ui.browser.actions import button, leave, open_importer, start_upload

GOOD_TABLE = "CREATE TABLE good AS SELECT 1 AS order_id, '2024-03-14' AS date, 2 AS amount"
ENDLESS_VIEW = """CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i % 9 + 1 FROM n)
                  SELECT max(i) AS order_id, '2024-03-14' AS date, 2 AS amount FROM n"""


def is_resting(server):
    process = psutil.Process(server.process.pid)
    before = process.cpu_times()
    time.sleep(1)
    after = process.cpu_times()
    return (after.user + after.system) - (before.user + before.system) < 0.03


@pytest.fixture
def trying_the_view(page):
    """The page asks which table to read, and tries each in order to show its totals."""
    open_importer(page)
    start_upload(page, "shop.db", database(f"{GOOD_TABLE}; {ENDLESS_VIEW}"))
    expect(page.get_by_text("Total amount: 2.00")).to_be_visible()
    expect(page.get_by_text("Trying this reading")).to_be_visible()


def test_choosing_another_table_stops_it(page, server, trying_the_view):
    button(page, "Table: good").click()
    expect(page.get_by_text("The database has several tables")).to_have_count(0)
    wait_until(lambda: is_resting(server), seconds=60)


def test_leaving_the_page_stops_it(page, server, trying_the_view):
    leave(page)
    wait_until(lambda: is_resting(server), seconds=60)


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect], ids=["sqlite", "duckdb"])
def test_discard_stops_it(page, home, tmp_path, connect):
    with closing(connect(tmp_path / "endless.db")) as connection:
        connection.execute(ENDLESS_VIEW)
    open_importer(page)
    start_upload(page, "endless.db", (tmp_path / "endless.db").read_bytes())
    expect(page.get_by_text("Reading every row")).to_be_visible()
    button(page, "Discard").click()
    expect(page.get_by_role("button", name="Discard")).to_have_count(0)
    assert list((home / "scratch").glob("upload-*")) == []  # it can be removed only once the import has ended
