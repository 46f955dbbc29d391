"""The Data page, as a user takes it."""

import duckdb
import numpy as np
import pandas as pd
from playwright.sync_api import expect

from kmexp.datasets import library
from tests.ui.browser.actions import download, press, type_in, upload


def total(page, value):
    return page.get_by_test_id("stMetricValue").filter(has_text=value)


def test_a_question_shows_both_readings_and_its_answer_survives_a_reload(page):
    page.goto("/Data")
    upload(page, "a.csv", b"order id,date,sales,revenue\n1,2024-03-14,5,700\n2,2024-03-15,6,800")
    expect(page.get_by_text("The amount could be sales or revenue")).to_be_visible()
    expect(page.get_by_text("Total amount: 11.00")).to_be_visible()
    expect(page.get_by_text("Total amount: 1,500.00")).to_be_visible()
    expect(page.get_by_role("button", name="Save dataset")).to_have_count(0)
    press(page, "Amount: revenue")
    page.reload()
    expect(total(page, "1,500.00")).to_be_visible()
    type_in(page, "Dataset name", "orders")
    press(page, "Save dataset")
    expect(page.get_by_text("Saved “orders”")).to_be_visible()
    expect(page.get_by_text("Amount column: revenue")).to_be_visible()
    assert library.open_dataset("orders").about.totals["amount_total"] == 1500


def test_a_table_is_chosen_from_an_uploaded_database(page, tmp_path):
    with duckdb.connect(path := tmp_path / "shop.duckdb") as connection:
        for name, amount in (("north", 2), ("south", 3)):
            connection.execute(
                f"CREATE TABLE {name} AS SELECT range AS order_id, DATE '2024-03-14' AS date, {amount} AS amount, "
                "if(range = 7, 'cancelled', 'paid') AS status FROM range(101)"
            )
    page.goto("/Data")
    upload(page, "shop.duckdb", path.read_bytes())
    press(page, "Table: south")
    expect(total(page, "300.00")).to_be_visible()
    page.get_by_text("1 row left out").click()
    assert pd.read_csv(download(page, "Rejected rows CSV", tmp_path))["line"].tolist() == [8]
    press(page, "Save dataset")
    expect(page.get_by_text("Saved “shop”")).to_be_visible()
    assert library.open_dataset("shop").about.formats["table"] == "south"


def test_an_array_takes_a_file_of_labels_and_a_noise_value(page, tmp_path):
    def add_labels(content):
        box = page.get_by_test_id("stFileUploader").filter(has_text="Add a file of labels").locator("input")
        box.set_input_files({"name": "y.txt", "mimeType": "text/plain", "buffer": content})

    np.save(tmp_path / "points.npy", np.eye(4))
    page.goto("/Data")
    upload(page, "points.npy", (tmp_path / "points.npy").read_bytes())
    page.get_by_text("True labels").click()
    add_labels(b"1\n2\n")
    expect(page.get_by_text("The data has 4 rows, but 2 labels")).to_be_visible()
    press(page, "Remove")
    page.reload()
    page.get_by_text("True labels").click()
    add_labels(b"1\n2\n0\n2\n")
    expect(page.get_by_text("The labels name 3 classes")).to_be_visible()
    type_in(page, "Noise", "0")
    press(page, "Save dataset")
    expect(page.get_by_text("Saved “points”")).to_be_visible()
    assert library.open_dataset("points").about.classes == ["1", "2"]
