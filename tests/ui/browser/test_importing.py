"""The Data page, from an upload to a saved dataset."""

import io

import duckdb
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from kmexp.experiments.storage import records
from tests.datasets.importing.questions import csv, database
from tests.helpers import shop_lines, stored
from tests.ui.browser.actions import (
    button,
    choose,
    close_popover,
    download,
    field,
    open_importer,
    press,
    save_dataset,
    total_amount,
    type_in,
    upload,
    verdict,
    visit,
)

SALES = csv("order id,sku,quantity", "1,7,2", "2,8,1")
SHOP = """CREATE TABLE sales (order_id, date, sku, quantity);
          INSERT INTO sales VALUES (1, '2024-03-14', 7, 2), (2, '2024-03-15', 8, 1);
          CREATE TABLE products (sku, price);
          INSERT INTO products VALUES (7, 1.5), (8, 4)"""


@pytest.fixture
def page(page):
    open_importer(page)
    return page


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        for name, text in sheets.items():
            pd.read_csv(io.BytesIO(text)).to_excel(writer, sheet_name=name, index=False)
    return content.getvalue()


def european_export():
    """Semicolons, day-first dates, decimal commas and a Windows encoding. Its true amounts are under Netto."""
    lines = ["Customer;Invoice;Date;Category;Amount;Netto"]
    for customer, basket, day, _, category, _, amount in shop_lines():
        netto = f"{amount:.2f}".replace(".", ",")
        lines.append(f"{customer}ü;{basket};{day:%d.%m.%Y};{category};9,99 €;{netto} €")
    return "\r\n".join(lines).encode("cp1252")


def test_a_european_export_is_corrected_saved_and_compared(page):
    amounts = [line[-1] for line in shop_lines()]
    upload(page, "kasse.csv", european_export())
    expect(button(page, "Save dataset")).to_be_visible()
    choose(page, "Amount", "Netto")
    visit(page, "Results")
    visit(page, "Data")
    expect(total_amount(page)).to_contain_text(f"{sum(amounts):,.2f}")

    dataset = save_dataset(page, "kasse")
    assert stored(dataset, "customer")[0] == "c0ü"
    assert stored(dataset, "amount")[0] == amounts[0]

    visit(page, "Compare on this dataset")
    type_in(page, "Repeats", "2")
    press(page, "Run comparison")
    expect(verdict(page)).to_be_visible()
    assert records.experiments()[0].spec.dataset == ("kasse",)


def test_a_question_shows_both_readings_and_its_answer_survives_a_reload(page):
    upload(page, "a.csv", csv("order id,date,sales,revenue", "1,2024-03-14,5,700", "2,2024-03-15,6,800"))
    expect(page.get_by_text("The amount could be sales or revenue")).to_be_visible()
    expect(page.get_by_text("Total amount: 11.00")).to_be_visible()
    expect(page.get_by_text("Total amount: 1,500.00")).to_be_visible()
    expect(page.get_by_role("button", name="Save dataset")).to_have_count(0)

    press(page, "Amount: revenue")
    page.reload()
    expect(total_amount(page)).to_contain_text("1,500.00")

    type_in(page, "Dataset name", "orders")
    dataset = save_dataset(page, "orders")
    expect(page.get_by_text("Amount column: revenue")).to_be_visible()
    assert dataset.about.totals["amount_total"] == 1500


def test_an_answer_is_picked_from_a_menu(page):
    upload(page, "a.csv", csv("order id,amount,currency,xyz", "1,5,EUR,50", "2,7,USD,60"))
    press(page, "Choose the amount")
    page.get_by_role("menuitem", name="xyz", exact=True).click()
    expect(total_amount(page)).to_contain_text("110.00")


def test_a_table_is_chosen_from_a_database_and_its_rejected_rows_download(page, tmp_path):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as connection:
        for name, amount in {"north": 2, "south": 3}.items():
            connection.execute(
                f"CREATE TABLE {name} AS SELECT range AS order_id, DATE '2024-03-14' AS date, {amount} AS amount, "
                "if(range = 7, 'cancelled', 'paid') AS status FROM range(101)"
            )
    upload(page, "shop.duckdb", path.read_bytes())
    press(page, "Table: south")
    expect(total_amount(page)).to_contain_text("300.00")
    page.get_by_text("1 row left out").click()
    assert pd.read_csv(download(page, "Rejected rows CSV", tmp_path))["line"].tolist() == [8]
    assert save_dataset(page, "shop").about.formats["table"] == "south"


def test_a_query_is_typed_and_never_comes_from_a_link(page):
    upload(page, "shop.db", database(SHOP))
    page.wait_for_url("**upload=*")
    page.goto(f"{page.url}&query=SELECT 1 AS order_id, 99 AS amount")
    expect(page.get_by_text("Table: sales")).to_be_visible()

    page.get_by_text("Query", exact=True).click()
    type_in(page, "A SELECT", "SELECT order_id, quantity * 100 AS amount FROM sales;")
    page.get_by_text("How to read the file").click()
    expect(total_amount(page)).to_contain_text("300.00")
    page.reload()
    assert save_dataset(page, "shop").about.totals["amount_total"] == 300


def test_an_array_takes_a_file_of_labels_and_a_noise_value(page):
    array = io.BytesIO()
    np.save(array, np.eye(4))
    upload(page, "points.npy", array.getvalue())
    page.get_by_text("True labels").click()
    upload(page, "y.txt", b"1\n2\n", "Add a file of labels")
    expect(page.get_by_text("The data has 4 rows, but 2 labels")).to_be_visible()
    press(page, "Remove")

    page.reload()
    page.get_by_text("True labels").click()
    upload(page, "y.txt", b"1\n2\n0\n2\n", "Add a file of labels")
    expect(page.get_by_text("The labels name 3 classes")).to_be_visible()
    type_in(page, "Noise", "0")
    assert save_dataset(page, "points").about.classes == ["1", "2"]


@pytest.mark.parametrize("part", ["table", "sheet"])
def test_a_look_up_comes_from_the_same_file(page, part):
    products = csv("sku,price", "7,1.5", "8,4")
    upload(page, "shop", database(SHOP) if part == "table" else workbook(sales=SALES, products=products))
    page.get_by_text("Look-up tables").click()
    choose(page, f"Join another {part}", "products")
    close_popover(page)
    expect(total_amount(page)).to_contain_text("7.00")
    assert save_dataset(page, "shop").about.totals["amount_total"] == 7


def test_a_look_up_is_given_its_keys_replaced_and_removed(page):
    upload(page, "sales.csv", SALES)
    page.get_by_text("Look-up tables").click()
    upload(page, "products.csv", csv("code,price", "7,1.5", "8,4"), "Add a look-up table")
    expect(page.get_by_text("shares no column")).to_be_visible()
    choose(page, "Key in the lines", "sku")
    choose(page, "Key in products", "code")
    expect(total_amount(page)).to_contain_text("7.00")

    upload(page, "products.csv", csv("code,price", "7,10", "8,40"), "Add a look-up table")
    expect(total_amount(page)).to_contain_text("60.00")

    press(page, "Remove")
    assert save_dataset(page, "sales").about.roles == {"basket": "order id", "item": "sku", "quantity": "quantity"}


def test_a_role_set_by_hand_blocks_no_other_sheet(page):
    march = csv("order id,amount,xyz", "1,5,50", "2,6,60")
    april = csv("order id,amount", "3,1", "4,2")
    upload(page, "months.xlsx", workbook(march=march, april=april))
    choose(page, "Amount", "xyz")
    choose(page, "Sheet", "april")
    expect(total_amount(page)).to_contain_text("3.00")
    expect(field(page, "Customer", "combobox")).to_be_visible()

    press(page, "Sheet: april")  # which undoes that choice
    expect(total_amount(page)).to_contain_text("110.00")
    assert save_dataset(page, "months").about.roles["amount"] == "xyz"
