import csv
import io

import openpyxl
import pandas as pd
import pytest

from kmexp.base.errors import InputError
from kmexp.reports.files import EXCEL_ROWS, file_name, table_bytes
from tests.helpers import HOSTILE

TEXTS = [*HOSTILE, "+x", "-x", " =x", "{=1}", "<r>&</r>", "https://example.com", "007", "-12", "Müller"]
TABLE = pd.DataFrame({"=name": TEXTS, "number": -1.5, "count": pd.array([None, *range(12)], "Int64"), "mark": True})


def test_csv_defuses_formulas_and_nothing_else():
    header, *rows = csv.reader(io.StringIO(table_bytes({"t": TABLE}, "csv").decode("utf-8-sig")))
    assert header[0] == "'=name"
    assert [row[0] for row in rows] == ["'" * (text in ("=1+1", "@c", "+x", "-x", " =x")) + text for text in TEXTS]
    assert rows[1][1:] == ["-1.5", "0", "True"]


def test_excel_keeps_every_type():
    header, *rows = openpyxl.load_workbook(io.BytesIO(table_bytes({"t": TABLE}, "xlsx")))["t"].rows
    texts = [row[0] for row in (header, *rows)]
    assert [cell.value for cell in texts] == ["=name", *TEXTS]
    assert {cell.data_type for cell in texts} == {"s"}
    assert {cell.hyperlink for cell in texts} == {None}
    assert [[cell.value for cell in row[1:]] for row in rows[:2]] == [[-1.5, None, True], [-1.5, 0, True]]


def test_parquet_is_exact():
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(table_bytes({"t": TABLE}, "parquet"))), TABLE)


def test_a_table_too_long_for_excel_is_refused_and_not_cut():
    with pytest.raises(InputError, match="CSV or Parquet"):
        table_bytes({"t": pd.DataFrame({"x": range(EXCEL_ROWS + 1)})}, "xlsx")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        pytest.param("../../a b", "a-b.csv", id="a path"),
        pytest.param("=", "kmexp.csv", id="no letters"),
        pytest.param("销售", "销售.csv", id="another script"),
    ],
)
def test_file_names_hold_no_paths(name, expected):
    assert file_name(name, ".csv") == expected
