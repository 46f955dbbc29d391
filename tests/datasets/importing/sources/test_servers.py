"""Importing from a real PostgreSQL."""

import subprocess
import sys
import traceback
import uuid
from datetime import datetime

import pytest

from kmexp import import_data
from kmexp.base.errors import InputError
from kmexp.datasets import catalogue, library
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.sources import records
from kmexp.ui.data.upload import Upload
from tests.helpers import ROOT, stored

SALES = """SELECT 'c' || i % 5 AS customer, i AS invoice, 'item ' || i % 3 AS item, 2.5 AS amount
           FROM generate_series(1, 40) AS i"""


@pytest.fixture
def sales(postgres):
    postgres.execute(f"CREATE TABLE sales AS {SALES}")
    return postgres


@pytest.mark.parametrize(
    ("role", "value", "expected"),
    [
        pytest.param("customer", "'007'", "007", id="leading zeros"),
        pytest.param("customer", "'007'::char(8)", "007", id="padded text"),
        pytest.param("customer", "9007199254740993", "9007199254740993", id="a long integer"),
        pytest.param(
            "customer", "123456789012345678901234567890.00", "123456789012345678901234567890", id="a long decimal"
        ),
        pytest.param("customer", f"'{uuid.UUID(int=255)}'::uuid", str(uuid.UUID(int=255)), id="uuid"),
        pytest.param("customer", "NULL::int", None, id="null"),
        pytest.param("item", "true", "true", id="boolean"),
        pytest.param("item", "'5% off: é'", "5% off: é", id="signs in text"),
        pytest.param("item", "'tea'::bytea", "tea", id="bytes"),
        pytest.param("amount", "1.234", 1.234, id="three decimals"),
        pytest.param("amount", "0.1::real", 0.1, id="single precision"),
        pytest.param("amount", "(-1234.56)::money", -1234.56, id="money"),
        pytest.param("date", "date '2024-03-04'", datetime(2024, 3, 4), id="date"),
        pytest.param("date", "timestamp '2024-03-04 23:30'", datetime(2024, 3, 4, 23, 30), id="time"),
        pytest.param("date", "timestamptz '2024-03-04 23:30-02'", datetime(2024, 3, 5, 1, 30), id="time with a zone"),
    ],
)
def test_a_value_keeps_its_meaning_whatever_the_servers_habits(postgres, monkeypatch, role, value, expected):
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    monkeypatch.setenv("PGDATESTYLE", "SQL, DMY")
    columns = {"basket": "i", "customer": "'c'", "item": "'tea'", "amount": "1", "date": "current_date"}
    columns[role] = f"CASE WHEN i > 1 THEN {value} ELSE {'1' if expected is None else value} END"
    query = f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in columns.items())} FROM generate_series(1, 2) i;"
    import_data(postgres.address(), "x", query=query, **{name: name for name in columns})
    assert stored(library.open_dataset("x"), role)[-1] == expected


def test_a_column_that_starts_with_a_batch_of_nulls_is_still_numbers(tmp_path):
    assert records.write_records([[(None, None)], [(1.5, None)]], 2, tmp_path / "a") == (["DOUBLE", "VARCHAR"], 2)


@pytest.mark.parametrize(
    ("created", "asked"),
    [
        pytest.param('"Sales 100%; :x ""q"""', 'Sales 100%; :x "q"', id="signs and quotes"),
        pytest.param('"SALES"', "SALES", id="capitals beside the same in lower case"),
        pytest.param("orders", "Orders", id="other capitals"),
        pytest.param("orders", "public.orders", id="with the default schema"),
        pytest.param('"My Shop"."a.b"', "My Shop.a.b", id="dots unquoted"),
        pytest.param('"My Shop"."a.b"', '"My Shop"."a.b"', id="dots quoted"),
    ],
)
def test_a_tables_name_stays_text(sales, created, asked):
    sales.execute(f'CREATE SCHEMA "My Shop"; CREATE VIEW {created} AS SELECT * FROM sales LIMIT 7')
    try:
        assert import_data(sales.address(), table=asked).totals["rows"] == 7
    finally:
        sales.execute('DROP SCHEMA "My Shop" CASCADE')


def test_with_no_table_the_error_lists_them(sales, kmexp):
    sales.execute("CREATE MATERIALIZED VIEW recent AS SELECT 1")
    assert "recent, sales" in kmexp("import", sales.address())[2]


def test_a_look_up_can_be_a_table_of_the_server(sales):
    sales.execute("CREATE TABLE products AS SELECT DISTINCT item, 'food' AS category FROM sales")
    assert import_data(sales.address(), table="sales", join="products").roles["category"] == "category"


@pytest.mark.parametrize(
    "query",
    [
        pytest.param("DELETE FROM sales RETURNING *", id="delete"),
        pytest.param("WITH gone AS (DELETE FROM sales RETURNING *) SELECT * FROM gone", id="delete in a with clause"),
        pytest.param("SELECT wipe() AS amount", id="a function that deletes"),
        pytest.param("SELECT 1; COMMIT; DELETE FROM sales", id="several statements"),
        pytest.param(
            "SELECT 1) AS a; COMMIT; DELETE FROM sales; COMMIT; SELECT * FROM (SELECT 1", id="closing our bracket"
        ),
    ],
)
def test_a_query_that_writes_fails(sales, query):
    sales.execute("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM sales; SELECT 1'")
    with pytest.raises(InputError, match="Nothing was imported"):
        import_data(sales.address(), query=query)
    assert sales.execute("SELECT count(*) FROM sales") == [(40,)]


def test_a_lost_connection_imports_nothing(postgres, home):
    query = """SELECT i AS invoice, CASE WHEN i = 150000 THEN pg_terminate_backend(pg_backend_pid()) END AS item
               FROM generate_series(1, 300000) AS i"""
    with pytest.raises(InputError, match="connection was lost"):
        import_data(postgres.address(), "x", query=query)
    assert list(catalogue.stored_names()) == []
    assert list((home / "scratch").iterdir()) == []


@pytest.mark.parametrize("place", ["address", "parameter", "variable", "file"])
def test_the_password_is_used_and_neither_shown_nor_stored(sales, place, kmexp, home, tmp_path, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    addresses = {"address": sales.address(), "parameter": f"{sales.address('')}?password={sales.password}"}
    if place == "variable":
        monkeypatch.setenv("PGPASSWORD", sales.password)
    if place == "file":
        (tmp_path / "pgpass").write_text(f"127.0.0.1:*:*:owner:{sales.password}")
        (tmp_path / "pgpass").chmod(0o600)
    status, *printed = kmexp("import", addresses.get(place, sales.address("")), "--query", "TABLE sales", "--json")
    assert status == 0
    assert sales.password not in "".join([*printed, caplog.text])
    assert not [file for file in home.rglob("*") if file.is_file() and sales.password.encode() in file.read_bytes()]


@pytest.mark.parametrize(
    "mistake",
    [
        pytest.param(lambda at: import_data(at("s3cret"), table="sales"), id="wrong password"),
        pytest.param(lambda at: import_data(at("a@s3cret"), table="sales"), id="unescaped @"),
        pytest.param(lambda at: import_data(at("a/s3cret"), table="sales"), id="unescaped /"),
        pytest.param(lambda at: import_data(at("s3cret").replace("@127.0.0.1", "")), id="no host"),
        pytest.param(lambda at: import_data(at("s3cret").replace("postgresql", "postgers")), id="misspelt kind"),
        pytest.param(lambda at: import_data(at("s3cret").replace("://", ":/")), id="one slash"),
        pytest.param(lambda at: import_data([at("s3cret"), "a.csv"]), id="among files"),
        pytest.param(lambda at: import_data("a.csv", join=at("s3cret")), id="as a look-up"),
    ],
)
def test_no_error_shows_the_password(postgres, mistake):
    with pytest.raises(InputError) as refused:
        mistake(postgres.address)
    error = refused.value
    assert "s3cret" not in "".join(traceback.format_exception(error.with_traceback(None)))


def test_without_the_extra_the_message_says_how_to_install_it(postgres):
    script = "import sys; sys.modules['sqlalchemy'] = None; from kmexp.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", script, "import", postgres.address()], capture_output=True, cwd=ROOT)
    assert b"pip install '.[databases]'" in ended.stderr


def test_an_upload_that_names_a_server_is_only_a_file(sales, tmp_path):
    (folder := tmp_path / "upload-1").mkdir()
    for ending in ("name", "content"):
        (folder / f"data-0000.{ending}").write_text(sales.address())
    assert "This needs a DuckDB or SQLite file" in str(Upload(folder).draft(ImportOptions(table="sales")))


def test_only_the_command_and_python_lead_to_a_server():
    sources = [ROOT / "app.py", *(ROOT / "pages").glob("*.py"), *(ROOT / "kmexp").rglob("*.py")]
    ways_in = ("import_from_server(", "Server.at(")
    users = {path for path in sources if any(way in path.read_text(encoding="utf-8") for way in ways_in)}
    assert users == {ROOT / "kmexp" / name for name in ("api/data.py", "cli/data.py", "datasets/library.py")}
