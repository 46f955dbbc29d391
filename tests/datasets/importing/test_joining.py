"""Look-up tables: where they come from, and which key belongs to which."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import kmexp
from kmexp.base.errors import InputError
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.staging import InputFile, stage

SALES = pd.DataFrame({"order id": [1, 2], "sku": [7, 8], "qty": [2, 1], "town": ["a", "b"], "zone": ["y", "x"]})
PRODUCTS = pd.DataFrame({"sku": [7, 8], "price": [1.5, 4]})
STORES = pd.DataFrame({"town": ["a", "b"], "zone": ["x", "y"], "manager": ["Ann", "Bo"]})


@pytest.fixture
def book(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "shop.xlsx") as writer:
        for name, table in {"sales": SALES, "products": PRODUCTS, "stores": STORES}.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return path


def test_a_sheet_of_the_same_workbook_is_a_look_up(book):
    assert kmexp.import_data(book, sheet="sales", join="products").totals["amount_total"] == 7


def test_the_answer_about_a_second_look_up_is_not_given_to_the_first(book):
    both = {"sheet": "sales", "join": ["products", "stores"]}
    with pytest.raises(NeedsChoice) as asked:
        kmexp.import_data(book, **both)
    notes = kmexp.import_data(book, **both, on=asked.value.message.options[1].value).notes
    assert "stores was joined on zone" in " ".join(notes)


def test_a_look_up_of_several_tables_asks_nothing_that_would_change_the_lines(book, tmp_path):
    with closing(sqlite3.connect(other := tmp_path / "other.db")) as database:
        PRODUCTS.to_sql("products", database)
        STORES.to_sql("stores", database)
    with pytest.raises(InputError, match="db has several tables") as refused:
        kmexp.import_data(book, join=other)
    assert refused.value.message.options == ()


def test_a_look_up_of_an_upload_is_never_a_path(tmp_path):
    SALES.to_csv(sales := tmp_path / "sales.csv")
    PRODUCTS.to_csv(products := tmp_path / "products.csv")
    with pytest.raises(InputError, match="no look-up table called"):
        stage([InputFile(sales, "sales.csv")], ImportOptions(join=(str(products),)), lookups=[])
