"""Every answer to every question of the importer, and the choices beside them."""

import io
import time
import uuid

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from kmexp.datasets import library
from tests.datasets.importing.questions import QUESTIONS, csv, database, facts_of
from tests.helpers import wait_until
from tests.ui.browser.actions import choose, press

SHOP = """CREATE TABLE sales (order_id, date, sku, quantity);
          INSERT INTO sales VALUES (1, '2024-03-14', 7, 2), (2, '2024-03-15', 8, 1);
          CREATE TABLE products (sku, price);
          INSERT INTO products VALUES (7, 1.5), (8, 4)"""
SALES = csv("order id,sku,quantity", "1,7,2", "2,8,1")
ENDLESS = """CREATE TABLE good AS SELECT 1 AS order_id, '2024-03-14' AS date, 2 AS amount;
             CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
             SELECT max(i) AS order_id, '2024-03-14' AS date, 2 AS amount FROM n"""


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 1280, "height": 1400})
    page.goto("/Data")
    return page


def button(page, words, within="body"):
    return (
        page.locator(within).get_by_role("button").filter(has=page.get_by_text(words, exact=True)).filter(visible=True)
    )


def idle(page):
    page.locator("[data-testid=stApp][data-test-script-state=notRunning]").wait_for()


def send(page, box, name, content):
    idle(page)
    uploader = page.get_by_test_id("stFileUploader").filter(has_text=box).locator("input")
    uploader.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def start(page, content):
    """Gives the name that the dataset will have."""
    send(page, "Add a file", name := uuid.uuid4().hex, content)
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    return name


def add_lookup(page, name, content):
    idle(page)
    if not page.get_by_text("Add a look-up table").is_visible():
        page.get_by_text("Look-up tables").click()
    send(page, "Add a look-up table", name, content)


def give(page, answer):
    words, item = answer if isinstance(answer, tuple) else (answer, None)
    button(page, words, within=".st-key-answers").click()
    if item:
        page.get_by_role("menuitem", name=item, exact=True).click()


def undo(page, words=""):
    page.locator(".st-key-choices").get_by_role("button", name=words).click()


def saved(page, name):
    expect(button(page, "Save dataset")).to_have_count(1)
    idle(page)
    button(page, "Save dataset").click()
    expect(page.get_by_text(f"Saved “{name}”")).to_be_visible()
    return library.open_dataset(name)


def expect_total(page, value):
    expect(page.get_by_test_id("stMetric").filter(has_text="Total amount")).to_contain_text(value)


def workbook(**sheets):
    with pd.ExcelWriter(content := io.BytesIO(), engine="openpyxl") as writer:
        for name, text in sheets.items():
            pd.read_csv(io.BytesIO(text)).to_excel(writer, sheet_name=name, index=False)
    return content.getvalue()


@pytest.mark.parametrize(
    ("case", "answer"), [(case, answer) for case in QUESTIONS for answer in QUESTIONS[case].answers], ids=str
)
def test_an_answer_settles_its_question_can_be_undone_and_is_saved(page, case, answer):
    question = QUESTIONS[case]
    name = start(page, question.content)
    for lookup, content in question.lookups.items():
        add_lookup(page, lookup, content)
    give(page, answer)
    if answer == list(question.answers)[-1]:  # once for each question, to save time
        expect(page.get_by_text(question.asks)).to_have_count(0)
        undo(page)
        expect(page.get_by_text(question.asks)).to_be_visible()
        give(page, answer)
    assert facts_of(saved(page, name), question.answers[answer]) == question.answers[answer]


@pytest.mark.parametrize(
    ("text", "words", "facts"),
    [
        (csv("order id,customer,amount", "1,Walk-in,5", "2,Ann,6"), "“Walk-in” is a real customer", {"customers": 2}),
        (csv("order id,customer,amount", "1,NULL,5", "2,Ann,6"), "“NULL” means missing", {"customers": 1}),
        (
            csv("order id,status,amount", "1,paid,5", "2,cancelled,6"),
            "Keep cancelled and refunded orders",
            {"amount_total": 11},
        ),
        (csv("order id,amount", "1,5", "2,oops", "3,bad", "4,7"), "Keep the good rows", {"amount_total": 12}),
    ],
    ids=["guest", "missing", "cancelled", "refusal"],
)
def test_a_note_or_refusal_has_a_button_for_its_option(page, text, words, facts):
    name = start(page, text)
    button(page, words).click()
    expect(page.get_by_text("Your choices")).to_be_visible()
    assert facts_of(saved(page, name), facts) == facts


@pytest.mark.parametrize("kind", ["table", "sheet"])
def test_a_look_up_comes_from_the_same_file(page, kind):
    book = workbook(sales=SALES, products=csv("sku,price", "7,1.5", "8,4"))
    name = start(page, database(SHOP) if kind == "table" else book)
    page.get_by_text("Look-up tables").click()
    choose(page, f"Join another {kind}", "products")
    page.keyboard.press("Escape")
    expect_total(page, "7.00")
    assert saved(page, name).about.totals["amount_total"] == 7


def test_a_look_up_is_given_its_keys_replaced_and_removed(page):
    name = start(page, SALES)
    add_lookup(page, "products.csv", csv("code,price", "7,1.5", "8,4"))
    expect(page.get_by_text("shares no column")).to_be_visible()
    choose(page, "Key in the lines", "sku")
    choose(page, "Key in products", "code")
    expect_total(page, "7.00")
    add_lookup(page, "products.csv", csv("code,price", "7,10", "8,40"))
    expect_total(page, "60.00")
    press(page, "Remove")
    assert saved(page, name).about.roles == {"basket": "order id", "item": "sku", "quantity": "quantity"}


def test_a_role_set_by_hand_blocks_no_other_sheet(page):
    march, april = csv("order id,amount,xyz", "1,5,50", "2,6,60"), csv("order id,amount", "3,1", "4,2")
    name = start(page, workbook(march=march, april=april))
    choose(page, "Amount", "xyz")
    choose(page, "Sheet", "april")
    expect_total(page, "3.00")
    expect(page.get_by_role("combobox", name="Customer")).to_be_visible()
    undo(page, "Sheet: april")
    expect_total(page, "110.00")
    assert saved(page, name).about.roles["amount"] == "xyz"


def test_a_query_is_typed_and_never_comes_from_a_link(page):
    name = start(page, database(SHOP))
    page.wait_for_url("**upload=*")
    page.goto(f"{page.url}&query=SELECT 1 AS order_id, 99 AS amount")
    expect(page.get_by_text("Table: sales")).to_be_visible()
    page.get_by_text("Query", exact=True).click()
    page.get_by_role("textbox", name="A SELECT").fill("SELECT order_id, quantity * 100 AS amount FROM sales;")
    page.get_by_text("How to read the file").click()
    expect_total(page, "300.00")
    page.reload()
    assert saved(page, name).about.totals["amount_total"] == 300


@pytest.mark.parametrize("way_out", ["Table: good", "leaving"])
def test_a_view_that_never_ends_stops_when_it_is_no_longer_wanted(page, server, way_out):
    def is_resting():
        before = sum(process.cpu_times()[:2])
        time.sleep(1)
        return sum(process.cpu_times()[:2]) - before < 0.03

    process = psutil.Process(server.process.pid)
    start(page, database(ENDLESS))
    expect(page.get_by_text("Total amount: 2.00")).to_be_visible()
    expect(page.get_by_text("Trying this reading")).to_be_visible()
    if way_out == "leaving":
        page.goto("about:blank")
    else:
        button(page, way_out).click()
        expect(page.get_by_text("The database has several tables")).to_have_count(0)
    wait_until(is_resting, seconds=30)
