"""Doubt about a role or the layout becomes a question that its answers settle, and nothing else does."""

from dataclasses import replace

import pytest

from kmexp.base.home import scratch_path
from kmexp.base.messages import Option
from kmexp.datasets.importing.draft import build_draft
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from tests.datasets.importing import made_columns as made
from tests.datasets.importing.made_columns import baskets_of, each, text_of, workbook_of
from tests.helpers import import_text

VISITS = {"Date": made.DAYS, "Customer": made.CODES}
TAKINGS = {"Date": made.DAYS, "Amount": made.MONEY}
ORDERS = {"Order ID": made.ORDERS, "Date": made.DAYS}


def headerless(*columns, separator=","):
    return text_of(dict(enumerate(columns)), header=False, separator=separator)


DOUBTFUL = {
    "whole amounts": (text_of(VISITS | {"Outlay": made.WHOLE_MONEY}), {"amount": "Outlay"}),
    "two sums": (text_of(VISITS | {"Vero": made.FEES, "Hinta": made.MONEY}), {"amount": "Hinta"}),
    "a unit's price": (text_of(VISITS | {"Qty": made.COUNTS, "Tariff": made.MONEY}), {"price": "Tariff"}),
    "only a fee": (text_of(VISITS | {"Fee": made.MONEY}), {"amount": "Fee"}),
    "customers' names": (text_of(TAKINGS | {"Patron": made.NAMES}), {"customer": "Patron"}),
    "customers' numbers": (text_of(ORDERS | TAKINGS | {"Ügyfél": made.NUMBERS}), {"customer": "Ügyfél"}),
    "cards": (text_of(TAKINGS | {"Card": made.CODES}), {"customer": "Card"}),
    "baskets": (text_of({"Date": made.TWO_DAYS, "Kuitti": made.ORDERS, "Total": made.MONEY}), {"basket": "Kuitti"}),
    "only a date of change": (
        text_of({"Order": made.ORDERS, "Total": made.MONEY, "Updated": made.DAYS}),
        {"date": "Updated"},
    ),
    "no header": (headerless(made.DAYS, made.MONEY, made.NAMES), {"amount": "column2", "customer": "column3"}),
    "no header, and a row number": (
        headerless(made.COUNTER, made.CODES, made.DAYS, made.MONEY),
        {"amount": "column4", "customer": "column2"},
    ),
    "no header, and whole numbers": (
        headerless(made.WHOLE_MONEY, made.NUMBERS, made.DAYS, separator="\t"),
        {"amount": "column1", "customer": "column2"},
    ),
    "bare numbers": (
        headerless(made.NUMBERS, made.COMPACT_DAYS, made.MONEY, separator=" "),
        {"amount": "column3", "customer": "column1"},
    ),
}


def answered(options, answer):
    if answer.name == "layout":
        return replace(options, layout=answer.value)
    return replace(options, roles={**options.roles, answer.name: answer.value or ""})


def endings(path, options):
    """What each series of answers leads to."""
    try:
        return [build_draft([path], options).about]
    except NeedsChoice as question:
        answers = question.message.options
    assert Option(answers[0].name, "") in answers
    return [about for answer in answers for about in endings(path, answered(options, answer))]


@pytest.mark.parametrize(("text", "roles"), DOUBTFUL.values(), ids=DOUBTFUL)
@pytest.mark.slow
def test_every_answer_leads_to_an_import_and_one_to_the_right_roles(text, roles):
    (path := scratch_path()).write_text(text, encoding="utf-8")
    reached = endings(path, ImportOptions())
    assert len(reached) > 1
    assert any(roles.items() <= about.roles.items() for about in reached)


AGES = each(lambda row: 20 + 7 * row % 11)
INCOMES = each(lambda row: 30_000 + 1000 * (row % 9))
TABLES = {
    "one row per id": text_of({"ID": each(lambda row: 37 * row), "Dt_Customer": made.DAYS, "Income": INCOMES}),
    "one row per id, in Finnish": text_of({"ID": made.COUNTER, "Liittyi": made.DAYS, "Ikä": AGES, "Tulot": INCOMES}),
    "a daily series": text_of({"Date": made.DAILY, "Visitors": AGES, "Rain": made.PRICES}),
    "measurements with no header": headerless(AGES, made.MONEY, made.ITEMS),
    "whole bare numbers": headerless(AGES, INCOMES, separator=" "),
    "measurements by kind": text_of({"Cultivar": made.ITEMS, "Yield": made.MONEY}),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_a_table_is_not_asked_about(text):
    assert import_text(text).about.layout == "table"


@pytest.mark.parametrize("header", ["Weekday", "Region", "Cashier", "Till", "Payment Method", "Store ID", "Brand"])
@pytest.mark.slow
def test_a_column_that_is_named_as_something_else_is_no_customer(header):
    assert "customer" not in import_text(text_of(TAKINGS | {header: made.NAMES})).about.roles


@pytest.mark.parametrize(
    ("gross", "fee", "net"),
    [
        pytest.param("Gross", "Fee", "Net", id="English"),
        pytest.param("Amount", "Stripe Fees", "Net Total", id="a provider's words"),
        pytest.param("Brutto", "Gebühr", "Netto", id="German"),
        pytest.param("金额", "手续费", "净额", id="Chinese"),
    ],
)
@pytest.mark.parametrize("sign", [pytest.param(1, id="positive fees"), pytest.param(-1, id="negative fees")])
@pytest.mark.slow
def test_the_amount_is_the_sum_before_a_fee(gross, fee, net, sign):
    columns = {net: made.NETS, fee: [sign * one for one in made.FEES], gross: made.MONEY}
    assert import_text(text_of(VISITS | columns)).about.totals["amount_total"] == sum(made.MONEY)


@pytest.mark.parametrize("header", ["Refund Amount", "Amount Refunded", "Montant remboursé", "Erstatteter Betrag"])
def test_refunds_are_not_the_amount(header):
    columns = ORDERS | {header: [0] * 23 + [5], "Order Total": made.MONEY}
    assert import_text(text_of(columns), amount_per="line").about.roles["amount"] == "Order Total"


@pytest.mark.parametrize("step", [1, 10])
def test_line_numbers_are_no_items(step):
    columns = ORDERS | {"Item": [step * line for line in made.LINES], "Amount": made.MONEY}
    assert "item" not in import_text(text_of(columns)).about.roles


def test_small_item_numbers_are_items():
    assert import_text(text_of(ORDERS | {"Item": each(lambda row: 1 + row % 5)})).about.roles["item"] == "Item"


@pytest.mark.parametrize(
    "header",
    [
        pytest.param("", id="no header"),
        pytest.param(",0,1,2,3\n", id="pandas' header"),
        pytest.param("Transaction ID,Item 1,Item 2,Item 3,Item 4\n", id="numbered items"),
    ],
)
def test_baskets_after_a_row_number_are_baskets(header):
    totals = import_text(header + baskets_of(lambda row, _: row)).about.totals
    assert totals["baskets"] == 24
    assert totals["rows"] == 60


def test_sales_beat_a_longer_list_of_customers():
    customers = {"Customer ID": list(range(200)), "City": ["Oslo"] * 200, "Category": ["a"] * 200}
    book = workbook_of(Customers=customers, Sold=VISITS | TAKINGS)
    assert import_text(book).about.totals["amount_total"] == sum(made.MONEY)
