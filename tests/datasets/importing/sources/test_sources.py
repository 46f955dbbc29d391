"""From where the data lives: databases, several files, look-up tables and workbooks."""

import io
import sqlite3
import uuid
from contextlib import closing
from decimal import Decimal

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmexp
from kmexp.base.errors import InputError
from kmexp.datasets import library, overview
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.sources import delimited
from kmexp.datasets.importing.sources.cells import batches_of
from tests.helpers import contents, import_text, shop_csv, stored

SALES = pd.read_csv(io.StringIO(shop_csv()), parse_dates=["date"]).sort_values("date", kind="stable")


def lines_of(source, **options):
    kmexp.import_data(source, "x", replace=True, **options)
    return stored(library.open_dataset("x"), "customer", "basket", "date", "item", "category", "quantity", "amount")


@pytest.fixture
def databases(tmp_path):
    (folder := tmp_path / "databases").mkdir()
    products = SALES[["item", "category"]].drop_duplicates()
    with duckdb.connect(folder / "a.duckdb") as connection:
        connection.register("frame", SALES)
        connection.register("priced", products)
        connection.execute('CREATE TABLE "my sales" AS FROM frame; CREATE TABLE products AS FROM priced')
    with closing(sqlite3.connect(folder / "a.sqlite")) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        SALES.to_sql("my sales", connection, index=False)
        products.to_sql("products", connection, index=False)
    return folder


@pytest.mark.slow
def test_one_file_twelve_files_and_both_databases_give_one_dataset(tmp_path, databases):
    SALES.to_csv(tmp_path / "all.csv", index=False)
    months = []
    for month, own in SALES.groupby(SALES["date"].dt.month):
        months.append(tmp_path / f"{month}.csv")
        (own.iloc[:, ::-1].rename(columns=str.upper) if month == 5 else own).to_csv(
            months[-1], index=False, sep=",;"[month % 2]
        )
    expected, before = lines_of(tmp_path / "all.csv"), contents(databases)
    assert len(months) == 12
    assert len(expected) == len(SALES)
    assert lines_of(months) == expected
    for database in databases.iterdir():
        assert lines_of(database) == lines_of(database, table="my sales") == expected
        query = 'SELECT customer, invoice, date, item, quantity, amount FROM "my sales"'
        assert lines_of(database, query=query, join="products") == expected
        for change in (
            "DROP TABLE products",
            f"ATTACH '{databases}/new.db' AS other",
            f"VACUUM INTO '{databases}/copy.db'",
        ):
            with pytest.raises(InputError):
                lines_of(database, query=change)
    assert contents(databases) == before


def test_a_database_cannot_make_us_read_another_file(tmp_path):
    (secret := tmp_path / "secret.csv").write_text("customer,amount\nhidden,1")
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.execute(f"CREATE VIEW sales AS FROM read_csv('{secret}')")
        connection.execute(f"CREATE MACRO rows() AS TABLE FROM read_text('{secret}'); CREATE VIEW texts AS FROM rows()")
    for table in ("sales", "texts"):
        with pytest.raises(InputError, match="cannot be read") as refused:
            lines_of(tmp_path / "a.duckdb", table=table)
        assert "hidden" not in str(refused.value)
    with pytest.raises(NeedsChoice, match="table='sales'"):
        lines_of(tmp_path / "a.duckdb")


def test_files_that_cannot_be_stacked_are_refused_and_rejected_rows_name_their_file(tmp_path):
    texts = {
        "a": "order id,amount\n1,5\n2,5",
        "copy": "order id,amount\n1,5\n2,5",
        "b": "Title\norder id,amount\n3,5\n4,x",
    }
    for name, text in (texts | {"other": "order id,total\n1,5"}).items():
        (tmp_path / name).write_text(text)
    for name, cause in (
        ("a", "same file"),
        ("copy", "same file"),
        ("other", "only a has amount; only other has total"),
    ):
        with pytest.raises(InputError, match=cause):
            lines_of([tmp_path / "a", tmp_path / name])
    rejected = kmexp.import_data([tmp_path / "a", tmp_path / "b"]).rejected
    assert rejected[["file", "line"]].values.tolist() == [["b", 4]]


def test_a_join_counts_lines_with_no_match_and_never_multiplies_lines(tmp_path):
    (tmp_path / "sales.csv").write_text("order id,sku,qty\n1,7,2\n2,8,1\n3,9,1")
    (lookup := tmp_path / "products.csv").write_text("Code;Category;Price\n7;tea;1,5\n8;jam;4\n8;jam;4")
    joined = kmexp.import_data(tmp_path / "sales.csv", join=lookup, on="sku=Code")
    assert joined.totals["rows"] == 3
    assert joined.totals["amount_total"] == 7
    assert joined.roles["category"] == "Category"
    assert "1 line had no match" in joined.notes[0]
    lookup.write_text("SKU,Category\n7,tea\n7,jam")
    with pytest.raises(InputError, match="multiply lines"):
        lines_of(tmp_path / "sales.csv", join=lookup)


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
@pytest.mark.slow
def test_all_the_sheets_with_one_header_are_one_table(engine):
    with pd.ExcelWriter(content := io.BytesIO(), engine=engine) as writer:
        pd.DataFrame({"Notes": ["by month"]}).to_excel(writer, sheet_name="Cover", index=False)
        SALES[:10].to_excel(writer, sheet_name="Jan", index=False)
        SALES[10:30].to_excel(writer, sheet_name="Feb", index=False, startrow=2)
    assert import_text(content.getvalue()).about.totals["rows"] == 10
    assert stored(import_text(content.getvalue(), sheet="all"), "amount") == SALES["amount"][:30].tolist()


def test_error_cells_and_formulas_with_no_value_are_rejected_and_listed():
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["Customer", "Amount"], ["a", "#DIV/0!"], ["b", "=1+1"], ["#REF!", 1], *[["c", 5]] * 4]:
        workbook.active.append(row)
    workbook.save(content)
    reasons = overview.rejected_rows(import_text(content.getvalue()))["reason"]
    assert "#DIV/0!" in reasons[0]
    assert "no stored value" in reasons[1]
    assert "#REF!" in reasons[2]


def test_parquet_ids_come_out_as_written(tmp_path):
    ids = {
        "customer": pa.array([Decimal("12345678901234567890.000000")], pa.decimal128(38, 6)),
        "order id": ["é-7".encode()],
        "item": pa.array([uuid.UUID(int=255).bytes], pa.uuid()),
    }
    pq.write_table(pa.table(ids), tmp_path / "a.parquet")
    customer, basket, _, item, *_ = lines_of(tmp_path / "a.parquet")[0]
    assert customer == "12345678901234567890"
    assert basket == "é-7"
    assert item == str(uuid.UUID(int=255))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        pytest.param("cp1252", ["£5 Shop"], id="a pound sign"),
        pytest.param("cp1252", ["Søren", "Åsa"], id="Danish"),
        pytest.param("utf-8", ["N°1"], id="UTF-8"),
        pytest.param("utf-16", ["Zoë"], id="UTF-16"),
        pytest.param("cp1251", ["Иванова", "Петров"], id="Russian"),
        pytest.param("cp932", ["山田商店", "たなか"], id="Japanese"),
        pytest.param("cp949", ["김민수", "이영희"], id="Korean"),
        pytest.param("big5", ["陳小明", "林大同"], id="traditional Chinese"),
        pytest.param("gbk", ["张三", "苹果公司"], id="simplified Chinese"),
    ],
)
@pytest.mark.slow
def test_the_encoding_is_found_and_shown_with_some_values(encoding, names):
    dataset = import_text(("customer,amount\n" + "".join(f"{name},5\n" for name in names * 50)).encode(encoding))
    assert set(stored(dataset, "customer")) == set(names)
    assert names[0] in dataset.about.formats["encoding"]


CELLS = st.sampled_from(["a", "", " b ", '"c,d"', '"e""f"', ' "g"', '"h"i', 'j"k', "é\u00a0", '"l\nm"', '""', "\t"])


@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3) | st.lists(CELLS, max_size=4), min_size=1, max_size=12),
    st.integers(1, 40),
)
def test_arrow_and_python_read_the_same_rows_from_the_same_lines(tmp_path, monkeypatch, rows, block):
    monkeypatch.setattr(delimited, "_FIRST_BLOCK", 1)
    monkeypatch.setattr(delimited, "_BLOCK", block)
    (tmp_path / "a.csv").write_text("\n".join(["x,y,z", *map(",".join, rows)]))
    source = delimited.DelimitedText(tmp_path / "a.csv", ImportOptions(encoding="utf-8", separator=","))

    def read(batches):
        try:
            return [row for batch in batches for row in batch.to_pylist()]
        except InputError as error:
            return str(error)

    assert read(source.batches(2, 3)) == read(batches_of(source.rows(), 2, 3))
