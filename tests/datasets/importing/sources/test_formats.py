"""The forms that a file can come in: dialects of text, workbooks and Parquet."""

import csv
import gzip
import io
import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from kmexp.base.errors import InputError
from kmexp.datasets import library, limits, overview
from tests.helpers import HOSTILE, SHARED, import_text, shop_csv, shop_lines, stored

LINES = st.lists(
    st.tuples(
        st.sampled_from(["007", "7", "Müller", "José Díaz", "O'Neil, Pat", "a;b|c", "98765432109876543210", *HOSTILE]),
        st.dates(date(2000, 1, 1), date(2035, 1, 1)),
        st.integers(-(10**9), 10**9),
    ),
    max_size=12,
)


@settings(max_examples=30)
@given(
    lines=LINES,
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ",")]),
    money=st.sampled_from(["{}", "${}", "{} €"]),
    brackets=st.booleans(),
    dates=st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str.upper, str.title]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titled=st.booleans(),
    packed=st.booleans(),
)
@pytest.mark.slow
def test_any_dialect_reads_back_the_same_values(
    lines, separator, marks, money, brackets, dates, encoding, ending, case, quoting, titled, packed
):
    lines = [*lines, ("Zoë", date(2024, 3, 25), 150)]  # one date that shows which comes first
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([["Sales report"], []] * titled + [list(map(case, ["customer id", "order date", "amount"]))])
    for customer, day, cents in lines:
        amount = money.format(f"{abs(Decimal(cents)) / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]}))
        if cents < 0:
            amount = f"({amount})" if brackets else f"-{amount}"
        writer.writerow([customer, day.strftime(dates), amount])
    content = text.getvalue().encode(encoding)
    found = stored(import_text(gzip.compress(content) if packed else content), "customer", "date::DATE", "amount")
    assert found == [(customer, day, cents / 100) for customer, day, cents in lines]


def test_chinese_headers_in_gbk():
    dataset = import_text("会员卡号,订单号,成交时间,商品名称,销量,单价\n张三,1,2017/1/3 9:56,苹果,0.5,8".encode("gbk"))
    assert stored(dataset, "customer", "basket", "item", "amount") == [("张三", "1", "苹果", 4)]


@pytest.mark.parametrize("rows", [3, 400])
@pytest.mark.parametrize(
    ("encoding", "names", "money"),
    [
        pytest.param("cp1252", ["Ann", "Bob"], "£{}", id="pounds"),
        pytest.param("cp1252", ["Ann", "Bob"], "{} €", id="euros"),
        pytest.param("cp1252", ["Jürgen", "Bob"], "€{}", id="euros and an umlaut"),
        pytest.param("cp1252", ["Zoë", "O’Neil"], "£{}", id="pounds and a curly apostrophe"),
        pytest.param("cp1251", ["Ольга", "Сергей"], "{} €", id="Russian"),
        pytest.param("cp932", ["渡辺", "さくら"], "￥{}", id="Japanese"),
    ],
)
@pytest.mark.slow
def test_a_currency_sign_on_every_row_does_not_decide_the_encoding(encoding, names, money, rows):
    lines = [(names[row % 2], row + 0.25) for row in range(rows)]
    text = "customer,amount\n" + "".join(f"{name},{money.format(amount)}\n" for name, amount in lines)
    assert stored(import_text(text.encode(encoding), layout="transactions"), "customer", "amount") == lines


@pytest.mark.slow
def test_the_encoding_is_found_from_an_accent_deep_in_the_file():
    content = "customer,amount\n" + "abcdefghij,1\n" * 200_000 + "Müller,2\n"
    assert stored(import_text(content.encode("cp1252")), "customer")[-1] == "Müller"


def test_roles_prefer_the_more_specific_header():
    headers = [
        "Row ID",
        "Ship Date",
        "ORDER DATE",
        "Customer Name",
        "customer_id",
        "Sub-Category",
        "Category",
        "Sales (€)",
    ]
    rows = [",".join(headers), "1,2024-03-15,2024-03-14,Ann,7,Tea,Drinks,5"]
    assert import_text("\n".join(rows)).about.roles == {
        "customer": "customer_id",
        "date": "ORDER DATE",
        "category": "Category",
        "amount": "Sales (€)",
    }


def test_a_file_with_no_header_takes_roles_by_position():
    roles = {"customer": "column1", "date": "column2", "amount": "COLUMN3"}
    dataset = import_text(" 0001  19970101  29.33\r\n 0001  19970101   1.00\r\n 0002  19970118  9.50\r\n", roles=roles)
    assert dataset.about.totals["baskets"] == 2
    assert stored(dataset, "customer") == ["0001", "0001", "0002"]
    with pytest.raises(InputError, match=r"amount: 'Sum' is not.*column1"):
        import_text("1,2\n3,4", roles={"amount": "Sum"})


def test_one_basket_per_line():
    dataset = import_text('milk,"eggs, large",,\n\nbread\nmilk, tea', layout="baskets")
    assert stored(dataset, "basket", "item") == [
        ("1", "milk"),
        ("1", "eggs, large"),
        ("3", "bread"),
        ("4", "milk"),
        ("4", "tea"),
    ]


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t"])
def test_a_plain_table_offers_neither_ids_nor_text(separator):
    rows = [",CustomerID,Store No,Sex,Age,Income (k$)", "0,007,3,F,30,1.5", "1,008,4,M,,2"]
    dataset = import_text("\n".join(rows).replace(",", separator))
    assert [name for name in dataset.about.numeric_columns if name not in dataset.about.id_columns] == [
        "Age",
        "Income (k$)",
    ]
    assert stored(dataset, "id") == ["007", "008"]


def test_a_workbook_with_a_choice_of_sheet():
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Cover page"])
    sales, other = workbook.create_sheet("Sales"), workbook.create_sheet("Old")
    rows = [
        ["Customer", "Date", "Amount"],
        [17850.0, datetime(2024, 2, 1, 9, 30), 1.234],
        ["007", date(2024, 3, 4), "2"],
        ["Total", None, 3.234],
    ]
    for line, row in enumerate(rows, start=3):
        for position, value in enumerate(row, start=2):
            sales.cell(line, position, value)
    for row in (["Customer", "Amount"], ["a", 9]):
        other.append(row)
    workbook.save(content)
    dataset = import_text(content.getvalue())
    assert stored(dataset, "customer", "date", "amount") == [
        ("17850", datetime(2024, 2, 1, 9, 30), 1.234),
        ("007", datetime(2024, 3, 4), 2),
    ]
    assert overview.rejected_rows(dataset)["line"].tolist() == [6]
    assert stored(import_text(content.getvalue(), sheet="Old"), "amount") == [9]
    with pytest.raises(InputError, match="Sales, Old"):
        import_text(content.getvalue(), sheet="New")


def test_merged_ids_belong_to_each_of_their_rows():
    content = io.BytesIO()
    table = pd.DataFrame({"customer": ["a", "a", "b"], "item": ["x", "y", "x"], "amount": [1, 2, 4]})
    table.set_index(["customer", "item"]).to_excel(content, startrow=2, startcol=1, engine="openpyxl")
    assert stored(import_text(content.getvalue()), "customer", "amount") == [("a", 1), ("a", 2), ("b", 4)]


def test_an_old_xls_workbook():
    workbook, content = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("Sales")
    for position, (header, value) in enumerate({"Customer": 17850, "Date": date(2024, 2, 1), "Amount": 1.5}.items()):
        sheet.write(0, position, header)
        sheet.write(1, position, value, xlwt.easyxf(num_format_str="DD/MM/YYYY" if header == "Date" else "General"))
    workbook.save(content)
    assert stored(import_text(content.getvalue()), "customer", "date", "amount") == [
        ("17850", datetime(2024, 2, 1), 1.5)
    ]


def test_parquet_with_a_name_that_looks_like_a_pattern(tmp_path):
    table = pd.DataFrame(
        {'a"b': [17850.0, None], "when": pd.to_datetime(["2024-03-01 10:00"] * 2, utc=True), "Amount": [1.234, -2]}
    )
    table.to_parquet(tmp_path / "it's [1]*.parquet")
    table.iloc[:1].to_parquet(tmp_path / "it's 1x.parquet")
    dataset = library.import_files(
        [tmp_path / "it's [1]*.parquet"], "p", library.ImportOptions({"customer": 'a"b', "date": "when"})
    )
    assert stored(dataset, "customer", "date", "amount") == [
        ("17850", datetime(2024, 3, 1, 10), 1.234),
        (None, datetime(2024, 3, 1, 10), -2),
    ]


def test_too_many_columns_are_refused():
    with pytest.raises(InputError, match="1,000 columns"):
        import_text(",".join(f"x{i}" for i in range(1001)) + "\n" + ",".join("1" * 1001))


def test_too_long_a_line_is_refused():
    with pytest.raises(InputError, match="line is longer"):
        import_text(gzip.compress(b"a" * 3 * limits.LINE_CHARACTERS))


def test_a_file_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_000_000)
    with pytest.raises(InputError, match="limit of"):
        import_text(gzip.compress(b"customer,amount\n" + b"a,1\n" * 300_000))


EXPECTED = json.loads((SHARED / "expected.json").read_text()) if SHARED.is_dir() else {"(absent)": None}


@pytest.mark.parametrize("name", EXPECTED)
def test_real_files_give_their_known_totals_and_go_on_to_a_comparison(shared, kmexp, name):
    expected = {"rejected_rows": 0} | EXPECTED[name]
    status, output, errors = kmexp("import", shared / name, "--name", "x", "--json", *expected.pop("options", []))
    if "refused" in expected:
        assert status == 2
        assert expected["refused"] in errors
        return
    assert {key: json.loads(output)[key] for key in expected} == pytest.approx(expected, abs=0.005)
    if name.startswith("retail"):
        status, output, _ = kmexp("run", "--dataset", "x", "--repeats", 2)
        assert status == 0
        assert "Compared with standard" in output


@pytest.mark.slow
def test_a_generated_file_gives_its_known_totals_and_goes_on_to_a_comparison(kmexp, tmp_path):
    lines = shop_lines(customers=30)
    (tmp_path / "x.csv").write_text(shop_csv(lines))
    totals = json.loads(kmexp("import", tmp_path / "x.csv", "--json")[1])
    assert totals["rows"] == len(lines)
    assert totals["customers"] == 30
    assert totals["amount_total"] == pytest.approx(sum(amount for *_, amount in lines))
    status, output, _ = kmexp("run", "--dataset", "x", "--repeats", 2)
    assert status == 0
    assert "Compared with standard" in output


@pytest.mark.parametrize("header", ["Margin %", "Annual income"])
def test_a_single_column_keeps_a_header_with_a_space(header):
    assert import_text(f"{header}\n1.5\n2.5\n4\n").about.numeric_columns == [header]
