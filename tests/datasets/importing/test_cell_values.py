"""Cells that are not what they seem: placeholders, errors, and text in an encoding that must be worked out."""

import random
from itertools import product

import pytest

from kmexp.datasets import overview
from kmexp.datasets.importing.rough_numbers import rough_number, stray_marks
from tests.datasets.importing.made_columns import text_of
from tests.helpers import import_text, stored


def sales(**columns):
    count = len(next(iter(columns.values())))
    columns = {"order": range(count), "date": ["2024-03-14"] * count, "total": [5] * count} | columns
    return "\n".join(";".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)])


def test_a_failed_look_up_is_no_customer():
    text = sales(customer=["Ann", "#N/A", "#NV", "#N/D", "#Н/Д", "#1042", "Na"])
    assert stored(import_text(text), "customer") == ["Ann", None, None, None, None, "#1042", "Na"]


def test_letter_case_counts_except_in_e_mail_addresses():
    text = sales(customer=["Ann@Example.com", "ann@example.com", "aB1", "Ab1", "Tea@Home"])
    assert stored(import_text(text), "customer") == ["ann@example.com", "ann@example.com", "aB1", "Ab1", "Tea@Home"]


@pytest.mark.parametrize(
    ("real", "placeholders"),
    [
        pytest.param(
            "2024-03-14",
            ["1970-01-01", "1900-01-01 00:00:00", "0001-01-01T00:00:00", "9999-12-31", "0000-00-00"],
            id="ISO",
        ),
        pytest.param("14.03.2024", ["01.01.1970", "01.01.0001", "31.12.9999", "30.12.1899", "00.01.1900"], id="German"),
        pytest.param("3/14/24 10:00", ["1/1/70 0:00", "12/31/69 19:00"], id="American with short years"),
        pytest.param("1710410400", ["0"], id="Unix time"),
    ],
)
@pytest.mark.slow
def test_a_placeholder_among_recent_dates_is_no_date(real, placeholders):
    found = stored(import_text(sales(date=[real, *placeholders])), "date::DATE::VARCHAR")
    assert found == ["2024-03-14", *[None] * len(placeholders)]


def test_the_first_of_january_1970_is_a_date_among_its_neighbours():
    days = ["1969-11-20", "1970-01-01", "1970-02-03"]
    assert stored(import_text(sales(date=days)), "date::DATE::VARCHAR") == days


def test_a_rejected_row_says_what_is_wrong_with_it():
    bad = {
        "#DIV/0!": "is a spreadsheet's error; mend the formula that gives it",
        "#WERT!": "is a spreadsheet's error; mend the formula that gives it",
        "free": "is not a number",
        "1e30": "is too large: a number can have at most 18 digits before its decimal mark",
        "2,5": "has a decimal comma, but the column is read with a decimal point",
    }
    dataset = import_text(sales(total=["1.5"] * 9 + list(bad)))
    assert list(overview.rejected_rows(dataset)["reason"]) == [f'total "{cell}" {why}' for cell, why in bad.items()]


NAMES = {
    "Polish": ("cp1250", ["Łukasz Wiśniewski", "Małgorzata Dąbrowska", "Paweł Zając"]),
    "Polish from Unix": ("iso8859-2", ["Łukasz Wiśniewski", "Małgorzata Dąbrowska", "Paweł Zając"]),
    "Czech": ("cp1250", ["Jiří Dvořák", "Tomáš Černý", "Věra Růžičková"]),
    "Turkish": ("cp1254", ["Işıl Şahin", "Çağrı Öztürk", "İbrahim Doğan"]),
    "Greek": ("cp1253", ["Γιώργος Παπαδόπουλος", "Ελένη Νικολάου"]),
    "Western": ("cp1252", ["Café Noir", "Müller GmbH"]),
    "Mac Roman": ("mac_roman", ["René Lefèvre", "Jürgen Müller", "François Côté", "José Muñoz"]),
}


@pytest.mark.parametrize(("encoding", "names"), NAMES.values(), ids=NAMES)
@pytest.mark.slow
def test_names_keep_their_letters(encoding, names):
    assert stored(import_text(sales(customer=names).encode(encoding)), "customer") == names


def test_the_user_can_name_the_encoding():
    assert stored(import_text(sales(customer=["Ő"]).encode("cp852"), encoding="cp852"), "customer") == ["Ő"]


@pytest.mark.parametrize("read_as", [None, "cp437", "cp1250", "cp874", "cp862"])
@pytest.mark.parametrize(
    "cells",
    [["£1,200.00", "-£3.00"], ["1200 €", "-3 €"], ["1\u00a0200,00\u00a0€", "-3,00\u00a0€"]],
    ids=["pounds", "euros", "hard spaces"],
)
@pytest.mark.slow
def test_a_sign_that_is_read_wrongly_still_totals(cells, read_as):
    assert stored(import_text(sales(total=cells).encode("cp1252"), encoding=read_as), "amount") == [1200, -3]


@pytest.mark.parametrize(
    ("values", "is_money"),
    [(["Ł1.50", "Ç2.50"], True), (["1.5万", "2.5万"], True), (["Ж12", "Ж13"], False), (["1", "2", "3к"], True)],
    ids=["two marks", "ten thousands", "ids", "on few values"],
)
def test_other_marks_are_not_passed_over(values, is_money):
    assert stray_marks(values, is_money) == ""


MARKS = {  # for thousands, and for decimals
    "point": ("", "."),
    "comma and point": (",", "."),
    "apostrophe and point": ("'", "."),
    "comma": ("", ","),
    "point and comma": (".", ","),
    "space and comma": (" ", ","),
    "narrow space and comma": ("\u202f", ","),
}
MONEY = ["{}", "${}", "{} €", "R$ {}", "{} zł", "CHF {}", "{}元", "Rs. {}", "{} kr."]
SIGNS = ["{}", "-{}", "({})", "{}-", "−{}"]


@pytest.mark.parametrize(("thousands", "decimal"), MARKS.values(), ids=MARKS)
@pytest.mark.slow
def test_the_rough_and_the_exact_grammar_agree(thousands, decimal):
    """On a table with a column for each currency, and in it numbers of every size with every sign."""
    rng = random.Random(0)
    amounts = [0, *(rng.randrange(10**digits) / 100 for digits in range(1, 12))]
    marks = str.maketrans({",": thousands, ".": decimal})
    spelt = [f"{amount:,.2f}".translate(marks) for amount in amounts]
    columns = {
        f"x{place}": [sign.format(money.format(number)) for sign, number in product(SIGNS, spelt)]
        for place, money in enumerate(MONEY)
    }
    dataset = import_text(text_of(columns, separator=";"), layout="table")
    exact = stored(dataset, *(f"v{place}" for place in range(len(MONEY))))
    assert exact == [tuple(map(rough_number, row)) for row in zip(*columns.values(), strict=True)]
