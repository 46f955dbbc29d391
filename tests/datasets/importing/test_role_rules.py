"""Each rule about roles and layout has a case of its name, which comes out right only with that rule."""

from dataclasses import dataclass, field

import pytest

from kmexp.base.errors import InputError
from kmexp.base.home import scratch_path
from kmexp.datasets.importing import layout, missing_roles, money, roles
from kmexp.datasets.importing.draft import plan_of
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.sources import baskets, sheet_choice
from kmexp.datasets.importing.staging import InputFile, stage
from tests.datasets.importing import made_columns as made
from tests.datasets.importing.made_columns import baskets_of, each, text_of, workbook_of
from tests.helpers import import_text

TABLES = [
    *roles.RULES.values(),
    *money.RULES.values(),
    money.PRICE_RULES,
    *missing_roles.RULES.values(),
    layout.RULES,
    baskets.FIRST_CELL_RULES,
    sheet_choice.RULES,
]


@dataclass
class Case:
    content: dict | str | bytes
    fact: str  # a role, "layout", "sheet", "rows", or "offer": the first answer to the question
    expected: object
    options: dict = field(default_factory=dict)

    def outcome(self):
        try:
            return self._read()
        except InputError as error:
            return error

    def _read(self):
        content = text_of(self.content) if isinstance(self.content, dict) else self.content
        if self.fact == "rows":
            return import_text(content, **self.options).about.totals["rows"]
        path, options = scratch_path(), ImportOptions.of(self.options)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        plan = plan_of(stage([InputFile(path, "made")], options), options)
        answer = plan.question.message.options[0] if plan.question else None
        facts = {
            "layout": "unsure" if plan.question and plan.layout == "table" else plan.layout,
            "sheet": plan.staged.first.formats.get("sheet"),
            "offer": answer and f"{answer.name}={answer.value}",
        }
        return (plan.roles | facts).get(self.fact)


VISITS = {"Date": made.DAYS, "Customer": made.CODES}
ORDERS = {"Order ID": made.ORDERS, "Date": made.DAYS}
TAKINGS = {"Date": made.DAYS, "Amount": made.MONEY}
SALES = VISITS | {"Amount": made.MONEY}
FACTORS = VISITS | {"Qty": made.COUNTS, "Price": made.PRICES}
TWO_DAYS = {"Date": made.TWO_DAYS, "Amount": made.MONEY}
SIX_CODES = each(lambda row: f"K{row % 6}")
UNIQUE_CODES = each(lambda row: f"K{row}")
UNKNOWN_SHEET = {"Foo": made.NAMES, "Bar": made.MONEY, "Baz": made.COUNTS}
PRICE_LIST = {"SKU": UNIQUE_CODES, "Price": made.MONEY, "Category": made.ITEMS, "Foo": made.COUNTS}

ROLE_CASES = {
    "dates under an unknown header": Case({"Pvm": made.DAYS, "Customer": made.CODES}, "date", "Pvm"),
    "dates under a date's header": Case(
        {"Time": made.SERIAL_DAYS, "Day": made.DAYS, "Item": made.ITEMS}, "date", "Day"
    ),
    "no dates under a loose header": Case(SALES | {"Date": [""] * 24, "Day": made.COUNTS}, "date", None),
    "fractions or dates under a loose header": Case(SALES | {"Transaction": made.MONEY}, "basket", None),
    "a bare name or id that comes back on other days": Case(TAKINGS | {"id": made.NUMBERS}, "customer", "id"),
    "a bare name or id that always has the same item": Case(
        TAKINGS | {"id": each(lambda row: row % 7), "Product": made.ITEMS}, "customer", None
    ),
    "a surname beside a first name": Case(
        TAKINGS | {"Customer Last Name": made.NAMES, "First Name": made.ITEMS}, "customer", None
    ),
    "each value keeps to one day and customer": Case(SALES | {"id": made.ORDERS}, "basket", "id"),
    "a value spans days or customers": Case(SALES | {"Document": SIX_CODES}, "basket", None),
    "a bare name or id beside a web shop's line items": Case(
        {"Name": UNIQUE_CODES, "Lineitem name": made.ITEMS, "Lineitem price": made.PRICES}, "basket", "Name"
    ),
    "a line's number within its order": Case(ORDERS | {"Item No": made.LINES, "SKU": made.ITEMS}, "item", "SKU"),
    "an id that varies beside customers who come back": Case(
        {"Customer": made.NAMES, "Deal No": SIX_CODES}, "item", "Deal No"
    ),
}

MONEY_CASES = {
    "text in place of numbers": Case(VISITS | {"Sales": made.ITEMS, "Total": made.MONEY}, "amount", "Total"),
    "a factor of quantity × price = amount": Case(
        VISITS | {"Foo": made.COUNTS, "Bar": made.PRICES, "Total": made.TOTALS}, "price", "Bar"
    ),
    "quantity × price": Case(FACTORS | {"Amount": made.MONEY, "Total": made.TOTALS}, "amount", "Total"),
    "quantity × price under an unknown header": Case(FACTORS | {"Foo": made.TOTALS}, "amount", "Foo"),
    "quantity × price less the discount": Case(
        FACTORS | {"Discount": [2] * 24, "Sales": made.TOTALS, "Total Price": [total - 2 for total in made.TOTALS]},
        "amount",
        "Total Price",
    ),
    "a converted amount beside a column of currencies": Case(
        VISITS | {"Base Amount": made.PRICES, "Amount": made.MONEY, "Currency": ["SEK"] * 24}, "amount", "Amount"
    ),
    "an order's total beside a quantity and a price": Case(FACTORS | {"Order Total": made.MONEY}, "amount", None),
    "what is left after a fee": Case(SALES | {"Fee": made.FEES, "Net Amount": made.NETS}, "amount", "Amount"),
    "the sum before a fee, under an unknown header": Case(
        VISITS | {"Charged": made.MONEY, "Fee": made.FEES, "Net": made.NETS}, "amount", "Charged"
    ),
    "a price that grows with the quantity": Case(
        FACTORS | {"Item": made.ITEMS, "Price": made.TOTALS}, "amount", "Price"
    ),
    "an item price that divides by the quantity": Case(
        VISITS | {"Qty": made.COUNTS, "Item Price": made.TOTALS}, "offer", "price=Item Price"
    ),
}


def no_question(columns):
    return Case(columns, "offer", None)


MISSING_ROLE_CASES = {
    "a header that names something else": no_question(VISITS | {"Refund Amount": made.MONEY}),
    "a mostly empty column": no_question(VISITS | {"Foo": made.MONEY[:3] + [""] * 21}),
    "no numbers": no_question(VISITS | {"Foo": made.ITEMS}),
    "numbers of rows or lines": no_question(VISITS | {"Foo": made.COUNTER}),
    "one value throughout": no_question(VISITS | {"Foo": [1.5] * 24}),
    "small counts": no_question(VISITS | {"Foo": made.COUNTS}),
    "a whole number or a date that goes with the customer": no_question(VISITS | {"Foo": made.NUMBERS}),
    "fractions, as of money": Case(VISITS | {"Foo": made.WHOLE_MONEY, "Bar": made.MONEY}, "offer", "amount=Bar"),
    "fractions, dates or times in place of ids": no_question(TAKINGS | {"Foo": made.PRICES}),
    "values that hardly repeat": no_question({"Item": made.ITEMS, "Amount": made.MONEY, "Foo": UNIQUE_CODES}),
    "a few values, as of a category": no_question(TAKINGS | {"Foo": ["web", "app", "post"] * 8}),
    "a value that goes with the item": no_question(
        TAKINGS | {"Item": made.ITEMS, "Foo": [item.upper() for item in made.ITEMS]}
    ),
    "codes": Case(TAKINGS | {"Foo": made.ITEMS, "Bar": made.CODES}, "offer", "customer=Bar"),
    "plain numbers in a wide table or a daily series": no_question(TAKINGS | {"Date": made.DAILY, "Foo": made.NUMBERS}),
    "several values in one basket": no_question(ORDERS | {"Foo": made.ITEMS}),
    "values that never come back on another day": no_question(ORDERS | {"Foo": each(lambda row: f"S{row // 2}")}),
    "a value on several days or with several customers": no_question(
        {"Date": each(lambda row: made.DAYS[row % 2 * 2]), "Customer": ["Roy"] * 24, "Foo": made.ORDERS}
    ),
    "equal values far apart": no_question(
        TWO_DAYS | {"Customer": ["Roy"] * 24, "Foo": each(lambda row: f"S{row // 12}{row % 4}")}
    ),
    "no more values than customers' days": no_question(SALES | {"Foo": made.ORDERS}),
    "no dates, serial days or Unix times": no_question(
        {"Order ID": made.ORDERS, "Total": made.MONEY, "Foo": made.PRICES}
    ),
    "dates, serial days or Unix times": Case(
        {"Order ID": made.ORDERS, "Customer": made.CODES, "Foo": made.SERIAL_DAYS}, "offer", "date=Foo"
    ),
}

LAYOUT_CASES = {
    "true labels": Case(SALES | {"Foo": made.COUNTS}, "layout", "table", {"label": "Foo"}),
    "the user named a role that only sales have": Case(UNKNOWN_SHEET, "layout", "transactions", {"amount": "Bar"}),
    "bare numbers with dates and ids that come back": Case(
        text_of({1: made.NUMBERS, 2: made.COMPACT_DAYS, 3: made.MONEY}, header=False, separator=" "), "layout", "unsure"
    ),
    "an array or a benchmark": Case(
        "@relation r\n@attribute price numeric\n@attribute order numeric\n@data\n1.5,1\n2.5,1\n", "layout", "table"
    ),
    "dates, money and codes that come back, under unknown headers": Case(
        {"ID": made.COUNTER, "Pvm": made.DAYS, "Asiakas": made.CODES, "Rahat": made.MONEY}, "layout", "unsure"
    ),
    "one row for each id": Case(SALES | {"Customer": UNIQUE_CODES, "Foo": made.PRICES}, "layout", "table"),
    "baskets": Case({"Order ID": made.ORDERS, "Total": made.MONEY} | UNKNOWN_SHEET, "layout", "transactions"),
    "one row for each item, with its measures": Case(PRICE_LIST, "layout", "table"),
    "measures beside dates that no header calls a sale's": Case(
        {"Founded": made.DAILY, "Revenue": made.MONEY, "Foo": made.PRICES}, "layout", "table"
    ),
    "dates or items, and another role": Case(TAKINGS | UNKNOWN_SHEET, "layout", "transactions"),
    "customers who pay again": Case(
        {"Customer": made.CODES, "Total": made.MONEY} | UNKNOWN_SHEET, "layout", "transactions"
    ),
    "roles for nearly all columns": Case({"Category": made.ITEMS, "Total": made.MONEY}, "layout", "transactions"),
    "dates beside ids that repeat": Case({"Pvm": made.DAYS} | UNKNOWN_SHEET, "layout", "unsure"),
    "little but ids that repeat and money": Case({"id": made.NUMBERS, "Total": made.MONEY}, "layout", "unsure"),
    "items in runs of one id": Case({"Foo": made.ORDERS, "Item": made.ITEMS}, "layout", "unsure"),
}

AS_BASKETS = {"layout": "baskets"}
SOURCE_CASES = {
    "a running number first": Case(baskets_of(lambda row, _: row, tuple("56789")), "rows", 60, AS_BASKETS),
    "an id first, and then words": Case(baskets_of(lambda row, _: f"T{7 * row}"), "rows", 60),
    "the number of items first": Case(baskets_of(lambda _, basket: len(basket)), "rows", 60, AS_BASKETS),
    "a header that names two roles": Case(
        workbook_of(Notes=UNKNOWN_SHEET, Sold={"Qty": made.COUNTS, "Total": made.MONEY}), "sheet", "Sold"
    ),
    "a header that names orders or their dates": Case(workbook_of(Prices=PRICE_LIST, Sold=TAKINGS), "sheet", "Sold"),
    "customers or items that come back": Case(
        workbook_of(Prices=PRICE_LIST, Sold={"Customer": made.NAMES, "Foo": made.ITEMS}), "sheet", "Sold"
    ),
    "far fewer rows than another sheet": Case(
        workbook_of(Prices={"SKU": ["a", "b"], "Price": [1, 2]}, Sold=UNKNOWN_SHEET), "sheet", "Sold"
    ),
    "no rows under the first": Case(workbook_of(Form={"Date": [], "Total": []}, Sold=UNKNOWN_SHEET), "sheet", "Sold"),
}

CASES = ROLE_CASES | MONEY_CASES | MISSING_ROLE_CASES | LAYOUT_CASES | SOURCE_CASES


def test_every_rule_has_a_case_of_its_name():
    assert {rule.name for table in TABLES for rule in table} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_a_case_is_read_rightly(name):
    assert CASES[name].outcome() == CASES[name].expected


@pytest.fixture
def without_rule(name):
    whole = [list(table) for table in TABLES]
    for table in TABLES:
        table[:] = [rule for rule in table if rule.name != name]
    yield
    for table, rules in zip(TABLES, whole, strict=True):
        table[:] = rules


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_a_case_needs_its_rule(name, without_rule):
    assert CASES[name].outcome() != CASES[name].expected
