"""Discard stops an import that would never end."""

import sqlite3
from contextlib import closing

import duckdb
import pytest
from playwright.sync_api import expect

from tests.datasets.importing.sources.test_database_files import ENDLESS


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect], ids=["sqlite", "duckdb"])
def test_discard_stops_an_endless_view(page, home, tmp_path, connect):
    with closing(connect(tmp_path / "endless.db")) as connection:
        connection.execute(ENDLESS)
    page.goto("/Data")
    page.locator("input[type=file]").set_input_files(tmp_path / "endless.db")
    expect(page.get_by_text("Reading every row")).to_be_visible()
    page.get_by_role("button", name="Discard").click()
    expect(page.get_by_role("button", name="Discard")).to_have_count(0)
    assert not list((home / "scratch").glob("upload-*"))  # it can be removed only once the import has ended
