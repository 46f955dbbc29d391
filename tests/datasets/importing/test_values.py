"""Each kind of fault that importers are known to have, in a small file."""

from datetime import datetime

import pytest

from kmexp.base.errors import InputError
from kmexp.datasets import overview
from tests.helpers import HOSTILE, import_text, stored


def column(role, values, **options):
    quoted = [value.replace('"', '""') for value in values]
    rows = [f'b{row};x;"{cell}"' for row, cell in enumerate(quoted)]
    return stored(import_text("\n".join([f"basket;item;{role}", *rows]), **options), role)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        pytest.param(["007", "7", "NA"], ["007", "7", "NA"], id="leading zeros"),
        pytest.param(
            ["123456789012345678901234", "123456789012345678901235"], None, id="more digits than a double holds"
        ),
        pytest.param(["17850.0", "12", "NaN", ""], ["17850", "12", None, None], id="whole numbers from a data frame"),
        pytest.param(["1.0", "1.10", "1.1"], None, id="version numbers"),
        pytest.param(["NA", "null", "Ann"], None, id="words for missing among names"),
        pytest.param(['="007"', " 8 "], ["007", "8"], id="wrapped and padded"),
        pytest.param(HOSTILE, None, id="formulas and markup"),
    ],
)
def test_ids_stay_text(values, expected):
    assert column("customer", values) == (expected or values)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        pytest.param(["1"] * 30_000 + ["1.6"], [1] * 30_000 + [1.6], id="one late decimal"),
        pytest.param(
            ["$1,234.50", "($4.50)", " $10 ", "-$2", "$-3", "5.5-", "USD 7"],
            [1234.5, -4.5, 10, -2, -3, -5.5, 7],
            id="dollars, and ways to write a minus",
        ),
        pytest.param(
            ["1.234,50 €", "12,5", "1.000", "(3,25 €)", "1\u00a0000,5", "−2"],
            [1234.5, 12.5, 1000, -3.25, 1000.5, -2],
            id="euros with decimal commas",
        ),
        pytest.param(
            ["1'234.50", "12,34,567.00", "1e3", ".5", "１２．５元"],
            [1234.5, 1234567, 1000, 0.5, 12.5],
            id="other groupings and digits",
        ),
        pytest.param(["0,328", "1,234"], [0.328, 1.234], id="a comma proved decimal by a leading zero"),
        pytest.param(["1,234,567", "1,234"], [1234567, 1234], id="a comma proved thousands by a second one"),
        pytest.param(["n/a", "", "-", "20%"], [None, None, None, 0.2], id="gaps and a percentage"),
    ],
)
def test_a_number_is_read_as_people_write_it(values, expected):
    assert column("amount", values) == expected


def test_an_ambiguous_decimal_mark_is_asked_about_or_taken_from_another_column():
    with pytest.raises(InputError, match=r"1\.234.*decimal="):
        column("amount", ["1.234", "5"])
    assert column("amount", ["1.234", "5"], decimal="comma") == [1234, 5]
    assert stored(import_text("basket;quantity;price\n1;1.000;2,5"), "amount") == [2500]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        pytest.param(["1,5", "2.5", "1,000"], "mixes decimal", id="two decimal marks"),
        pytest.param(["$5", "€6"], "currencies", id="two currency signs"),
        pytest.param(["5 USD", "600 JPY"], "currencies", id="two currency codes"),
    ],
)
def test_a_column_that_cannot_be_summed_is_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        column("amount", values)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25",
        "2024/3/25",
        "25.03.2024",
        "3/25/2024",
        "20240325",
        "25-Mar-24",
        "25 March 2024",
        "March 25th, 2024",
        "Mon, 25 Mar 2024",
        "2024年3月25日",
        "45376",
        "25MAR2024",
        "03/25/24",
    ],
)
@pytest.mark.slow
def test_a_day_is_read_in_any_spelling(spelling):
    assert column("date", [spelling]) == [datetime(2024, 3, 25)]


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25 23:30",
        "2024-03-25T23:30:00.000Z",
        "2024-03-25T23:30:00-05:00",
        "3/25/2024 11:30:00 PM",
        "25.03.2024, 23:30",
        "2024/3/25 下午 11:30",
        "20240325233000",
        "1711409400",
        "2024-03-25 23:30:00 UTC",
        "25.03.2024 23.30",
        "2024年3月25日 23时30分",
        "Mon Mar 25 23:30:00 2024",
        "25MAR2024:23:30:00",
    ],
)
@pytest.mark.slow
def test_times_keep_the_day_and_hour_as_written(spelling):
    assert column("date", [spelling]) == [datetime(2024, 3, 25, 23, 30)]


@pytest.mark.slow
def test_one_late_date_decides_the_order_for_the_whole_column():
    assert column("date", ["01/02/24"] * 30_000 + ["13/02/24"])[0] == datetime(2024, 2, 1)


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(["01/02/2024", "03/04/2024"], id="no day above 12"),
        pytest.param(["13/01/2024", "01/14/2024"], id="both orders"),
        pytest.param(["24/03/01", "24/03/15", "24/04/20"], id="the year first or last"),
        pytest.param(["24-Mar-05", "24-Apr-28"], id="the year first or last, with names of months"),
    ],
)
def test_dates_that_could_be_read_two_ways_are_asked_about(values):
    with pytest.raises(InputError, match="date_format"):
        column("date", values)


@pytest.mark.parametrize(
    ("value", "chosen", "expected"),
    [
        pytest.param("01/02/2024", "%d/%m/%Y", datetime(2024, 2, 1), id="as given"),
        pytest.param("01.02.24 9:05", "%m/%d/%Y", datetime(2024, 1, 2, 9, 5), id="other separators, and a time"),
        pytest.param("24/03/01", "%y/%m/%d", datetime(2024, 3, 1), id="year first"),
        pytest.param("01022024", "%d%m%Y", datetime(2024, 2, 1), id="no separators"),
    ],
)
def test_a_chosen_date_format(value, chosen, expected):
    assert column("date", [value], date_format=chosen) == [expected]


@pytest.mark.parametrize("chosen", ["dd/mm/yyyy", "%Y %Q"])
def test_a_bad_date_format_is_named(chosen):
    with pytest.raises(InputError, match="date_format"):
        column("date", ["01/02/2024"], date_format=chosen)


def test_rows_that_cannot_be_read_are_listed_by_line():
    reason_of = {
        "x,1,2024-02-30,5": "not a date",
        "x,1,2024-03-01,five": "not a number",
        "x,1,2024-03-01,1,5": "5 cells",
        "x,1": "only 2",
        "1.2E+15,1,2024-03-01,5": "lost digits",
        '"x"y,1,2024-03-01,5': "quotes",
        "x,1,2024-03-01,inf": "not a number",
        "customer,invoice,date,amount": "header",
        "c1 Total,,,9": "totals",
        "Total,,2024-03-31,200": "totals",
        ",,,200": "note",
        "Printed by the till,,,": "note",
    }
    top = ["Sales,,,", "", "customer,invoice,date,amount", '"two\nlines",0,2024-03-01,1']
    good = [f"c{n},{n},2024-03-01,1" for n in range(200)]
    dataset = import_text("\n".join([*top, *good, *reason_of]))
    rejected = overview.rejected_rows(dataset)
    assert dataset.about.totals["rows"] == 201
    assert dataset.about.totals["amount_total"] == 201
    assert rejected["line"].tolist() == list(range(206, 206 + len(reason_of)))
    for expected, reason in zip(reason_of.values(), rejected["reason"], strict=True):
        assert expected in reason


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        pytest.param(
            ["customer,category,amount", "a,x,5", "a,y,6", "a Total,,11", "b,y,6", "b Total,,6", "Grand Total,,17"],
            17,
            id="subtotals by customer",
        ),
        pytest.param(
            ["date,category,amount", "2024-01-01,x,5", "2024-01-02,x,6", ",x Total,11"], 11, id="a subtotal by category"
        ),
        pytest.param(
            [
                ",Date,Qty,Product,Amount",
                "Amy,,,,",
                ",2024-01-25,1,a,10",
                ",2024-01-26,1,a,10",
                "Total for Amy,,,,$20.00",
            ],
            20,
            id="customers as headings",
        ),
        pytest.param(["customer,qty,amount", "a,1,5", "b,2,12", ",3,17"], 17, id="a total with no label"),
        pytest.param(
            ["日期,客户,商品,金额", "2024-03-01,甲,x,7", "2024-03-01,小计,,7", "2024-03-02,乙,x,4", ",合　计,,11"],
            11,
            id="totals in Chinese",
        ),
        pytest.param(
            ["order,item,amount", "1,a,5", "1,b,6", "1,Total,11", "2,Total,3", "2,a,1", "2,Total,4"],
            15,
            id="an item called Total among totals",
        ),
        pytest.param(["customer,amount", "a,4", "b,6", "All,10", "Average,5"], 10, id="rows called All and Average"),
        pytest.param(
            ["order,date,item,amount", "1,2024-03-01,a,5", ",,Total Care Toothpaste,3", "2,2024-03-01,Colgate Total,5"],
            13,
            id="products with Total in their names",
        ),
        pytest.param(
            ["customer,date,amount", "a,2024-03-01,5", ",2024-03-01,5"],
            10,
            id="an anonymous sale equal to the one above",
        ),
        pytest.param(
            ["Order ID,Item,Qty,Item Total,Order Total", "1,x,2,20,30", "1,y,1,10,30"],
            30,
            id="the line's total beside the order's",
        ),
        pytest.param(
            ["订单号,商品,数量,单价,订单金额", "1,x,2,10,30", "1,y,1,10,30"],
            30,
            id="the order's total beside a price, in Chinese",
        ),
        pytest.param(["Order ID,Item,Order Total", "1,x,30", "1,y,30", "2,x,5"], 35, id="only the order's total"),
        pytest.param(["Customer,Date,Total Cost,Total Revenue", "a,2024-03-01,1,9"], 9, id="revenue beside cost"),
        pytest.param(
            ["date,customer,amount,price,total", "2024-03-01,a,2,10,20"], 20, id="an amount that counts units"
        ),
        pytest.param(["Invoice,Amount (tax),Amount (net)", "1,2,10"], 10, id="the net amount beside the tax"),
        pytest.param(["Invoice,Qty Shipped,Unit Price", "1,2,10"], 20, id="quantity shipped"),
        pytest.param(
            [
                "Name,Email,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price",
                "#1,a@b.c,25,2024-03-01,2,x,10",
                "#1,a@b.c,,2024-03-01,1,y,5",
            ],
            25,
            id="a web shop's line items",
        ),
        pytest.param(["客戶編號,訂單日期,金額", "1,2024-03-01,5"], 5, id="traditional Chinese"),
        pytest.param(
            ["客户：,全部,日期：,本月,商品：,全部", "客户,日期,金额", "甲,2024-03-01,5"],
            5,
            id="a report's filters above the header",
        ),
        pytest.param(
            ['"customer" "date" "amount"', '"1" 1e+05 2024-01-01 5', '"2" 7 2024-01-02 6'], 11, id="as R writes it"
        ),
        pytest.param(
            ["customer,date,amount,discount", "a,2024-01-01, $-   ,1", "b,2024-01-02,$6"], 6, id="an accountant's zero"
        ),
    ],
)
@pytest.mark.slow
def test_reports_and_shop_exports_give_the_true_total(rows, total):
    assert import_text("\n".join(rows)).about.totals["amount_total"] == total


def test_a_time_column_and_a_percentage_header_are_understood():
    dataset = import_text("Invoice,Date,Time,Amount,Discount (%)\n1,1/25/2019,1:08 PM,80,20")
    assert stored(dataset, "date", "discount") == [(datetime(2019, 1, 25, 13, 8), 0.2)]


@pytest.mark.parametrize(
    ("rows", "columns", "ids"),
    [
        pytest.param([",2022,2023", "A,5,6", "B,5,7"], ["2022", "2023"], ["A", "B"], id="years as headers"),
        pytest.param(["1,Member,5.5", "2,Normal,6"], ["column1", "column3"], ["1", "2"], id="no header"),
        pytest.param(["amount", "5,5", "6,25"], ["amount"], ["1", "2"], id="one column with decimal commas"),
    ],
)
def test_the_header_of_a_plain_table(rows, columns, ids):
    dataset = import_text("\n".join(rows))
    assert dataset.about.numeric_columns == columns
    assert stored(dataset, "id") == ids


def test_returns_anonymous_lines_and_a_brand_called_total_are_kept():
    rows = [
        "Customer ID,Order No,Order Date,Product,Qty,Unit Price",
        ",1,2024-03-01,Total,2,3",
        "a,2,2024-03-02 1:00 PM,Total Care,-1,4",
    ]
    dataset = import_text("\n".join(rows))
    assert stored(dataset, "customer", "amount") == [(None, 6), ("a", -4)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("", "no rows", id="empty"),
        pytest.param("Age,Score (1-100)\n", "no rows", id="only a header"),
        pytest.param("customer,date,amount\n,,\n", "no rows", id="only empty cells"),
        pytest.param(
            "customer,date,amount\n" + "a,2024-01-01,x\n" * 20 + "a,2024-01-01,1\n" * 80,
            "20 of 100 rows.*line 2",
            id="a fifth unreadable",
        ),
        pytest.param(
            'customer,date,amount\n"a,2024-01-01,1\nb,2024-01-01,2\n', "line 2 is never closed", id="an open quote"
        ),
        pytest.param(bytes(range(256)) * 40, "not a text|zero bytes", id="binary"),
        pytest.param("<html><table><tr><td>1", "HTML", id="a web page"),
        pytest.param(b"PAR1 and no more", "Parquet", id="Parquet cut short"),
        pytest.param(b"PK\x03\x04 and no more", "workbook", id="a workbook cut short"),
        pytest.param(b"\x1f\x8b and no more", "gzip", id="gzip cut short"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        import_text(content)
