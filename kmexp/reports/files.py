"""Tables as CSV, Excel and Parquet. Text stays text, and numbers stay numbers."""

import io
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from kmexp.base.errors import InputError, StorageError

TABLE_KINDS = ("csv", "xlsx", "parquet")
EXCEL_ROWS = 1_048_575
_EXCEL_CHARACTERS = 32_767
_CUT = "… (too long for a cell; the CSV file has it whole)"
_CELL_STYLES = {
    "text": {},
    "header": {"bold": True},
    "day": {"num_format": "yyyy-mm-dd"},
    "time": {"num_format": "yyyy-mm-dd hh:mm"},
}

# What a spreadsheet would run as a formula. A plain negative number is harmless, and ids can look like one.
_FORMULA = re.compile(r"^(?!-\d+(?:\.\d+)?$)(?=\s*[=+\-@]|[\t\r])")


def table_bytes(tables: Mapping[str, pd.DataFrame], kind: str) -> bytes:
    """A workbook gets a sheet for each table. The other kinds hold only the first."""
    first = next(iter(tables.values()))
    if kind == "xlsx":
        return _workbook(tables)
    return first.to_parquet(index=False) if kind == "parquet" else _csv(first)


def file_name(name: str, suffix: str) -> str:
    return (re.sub(r"[\W_]+", "-", name).strip("-")[:60] or "kmexp") + suffix


def _defused(value: Any) -> Any:
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def _csv(table: pd.DataFrame) -> bytes:
    texts = table.select_dtypes(include=["object", "string"]).columns
    safe = table.copy(deep=False)
    for name in texts:
        safe[name] = table[name].map(_defused)
    text: str = safe.rename(columns=_defused).to_csv(index=False, lineterminator="\r\n")
    # Excel takes a file with no byte-order mark for a local code page.
    return text.encode("utf-8-sig")


def _workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    rows = max(map(len, tables.values()))
    if rows > EXCEL_ROWS:
        raise InputError(
            f"The table has {rows:,} rows, and an Excel sheet holds {EXCEL_ROWS:,}. Choose CSV or Parquet."
        )
    buffer = io.BytesIO()
    with _new_workbook(buffer) as workbook:
        styles = {name: workbook.add_format(style) for name, style in _CELL_STYLES.items()}
        for title, table in tables.items():
            sheet = workbook.add_worksheet(title)
            _write_header(sheet, table, styles["header"])
            _write_rows(sheet, table, styles)
    return buffer.getvalue()


def _write_header(sheet: Any, table: pd.DataFrame, style: Any) -> None:
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(table.columns):
        holds_dates = table[name].dtype.kind == "M"
        width = max(16 if holds_dates else 11, len(name) + 2)
        sheet.set_column(column, column, min(40, width))
        _write_text(sheet, 0, column, name, style)


def _write_rows(sheet: Any, table: pd.DataFrame, styles: Mapping[str, Any]) -> None:
    """Each cell by its type: the general `write` turns some strings into formulas and links."""
    for row, values in enumerate(table.astype(object).itertuples(index=False), start=1):
        for column, value in enumerate(values):
            if isinstance(value, str):
                _write_text(sheet, row, column, value, styles["text"])
            elif isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif isinstance(value, pd.Timestamp):
                style = styles["day"] if value == value.normalize() else styles["time"]
                sheet.write_datetime(row, column, value.tz_localize(None), style)
            elif not pd.isna(value) and math.isfinite(value):
                sheet.write_number(row, column, value)


@contextmanager
def _new_workbook(buffer: io.BytesIO) -> Iterator[Any]:
    """Its rows pass through temporary files, which keeps memory flat."""
    try:
        with xlsxwriter.Workbook(buffer, {"constant_memory": True, "use_zip64": True}) as workbook:
            yield workbook
    except (OSError, FileCreateError) as error:
        raise StorageError(f"Cannot write the workbook's temporary files: {error}. Make room on the disk.") from error


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > _EXCEL_CHARACTERS:  # XlsxWriter would cut it in silence
        text = text[: _EXCEL_CHARACTERS - len(_CUT)] + _CUT
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own rich-text markup and write it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)
