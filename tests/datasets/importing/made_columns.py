"""Columns of 24 sales lines, in 12 orders of two lines by 5 customers, from which tests make files."""

import csv
import io
from datetime import date, timedelta

from openpyxl import Workbook

ROWS = range(24)


def each(value_of):
    return [value_of(row) for row in ROWS]


DAYS = each(lambda row: date(2024, 3, 13) + timedelta(row // 2))
DAILY = each(lambda row: date(2024, 3, 13) + timedelta(row))
TWO_DAYS = each(lambda row: date(2024, 3, 13 + row // 12))
COMPACT_DAYS = [f"{day:%Y%m%d}" for day in DAYS]
SERIAL_DAYS = each(lambda row: 45_364 + 3 * (row // 2))
ORDERS = each(lambda row: f"A{row // 2}")
CODES = each(lambda row: f"C{row // 2 % 5}")
NAMES = each(lambda row: ["Roy", "Ito", "Lund", "Diaz", "Kim"][row // 2 % 5])
NUMBERS = each(lambda row: [7, 19, 23, 140, 58][row // 2 % 5])
ITEMS = each(lambda row: ["tea", "jam", "oil", "rye", "egg", "ham", "fig"][row % 7])
LINES = each(lambda row: 1 + row % 2)
COUNTER = each(lambda row: row + 1)
COUNTS = each(lambda row: 2 + row % 3)
PRICES = each(lambda row: 10.25 + row % 7)
TOTALS = each(lambda row: COUNTS[row] * PRICES[row])
MONEY = each(lambda row: 20.5 + 17 * row % 31)
WHOLE_MONEY = each(lambda row: 20 + 17 * row % 131)
FEES = each(lambda row: round(0.3 + 0.03 * MONEY[row], 2))
NETS = each(lambda row: round(MONEY[row] - FEES[row], 2))


def text_of(columns, header=True, separator=","):
    file = io.StringIO()
    rows = list(zip(*columns.values(), strict=True))
    csv.writer(file, delimiter=separator).writerows([list(columns), *rows] if header else rows)
    return file.getvalue()


def workbook_of(**sheets):
    book, file = Workbook(write_only=True), io.BytesIO()
    for name, columns in sheets.items():
        sheet = book.create_sheet(name)
        for row in [list(columns), *zip(*columns.values(), strict=True)]:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def baskets_of(first_cell, items=("tea", "jam", "oil", "rye", "egg")):
    """24 baskets of 60 items in all."""
    baskets = each(lambda row: (items * 2)[row % 5 :][: 1 + row % 4])
    return "".join(",".join([str(first_cell(row, basket)), *basket]) + "\n" for row, basket in enumerate(baskets))
