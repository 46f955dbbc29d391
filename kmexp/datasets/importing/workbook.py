"""Reading one sheet of an Excel workbook as rows of text."""

import datetime
import zipfile
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from kmexp.datasets import limits
from kmexp.datasets.errors import InputError, check_choice
from kmexp.datasets.importing.header import Row

_UNREADABLE = (
    "The file is not a readable Excel workbook. Unpack it if it is a zip file, or save it again with no password."
)


def sheet_names(path: Path) -> list[str]:
    return _open(path).sheet_names


class Sheet:
    def __init__(self, path: Path, name: str | None) -> None:
        workbook = _open(path)
        if name is not None:
            check_choice("sheet", name, workbook.sheet_names)
        try:
            names = workbook.sheet_names if name is None else [name]
            sheets = (workbook.get_sheet_by_name(one, load_merged_cells=False) for one in names)
            # A cover page or a note is small, so the first sheet that could be a table is taken.
            self._sheet = next(sheets)
            while (self._sheet.height < 2 or self._sheet.width < 2) and (following := next(sheets, None)) is not None:
                self._sheet = following if following.height >= self._sheet.height else self._sheet
        except CalamineError as error:
            raise InputError(_UNREADABLE) from error
        self.formats = {"sheet": self._sheet.name}
        self.other_sheets = [other for other in workbook.sheet_names if other != self._sheet.name and name is None]

    def rows(self) -> Iterator[Row]:
        if self._sheet.height:
            for line, cells in enumerate(self._sheet.iter_rows(), start=1):
                yield line, [_as_text(cell) for cell in cells]


def _open(path: Path) -> CalamineWorkbook:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
                    limit = f"{limits.WORKBOOK_BYTES / 1e9:g} GB"
                    raise InputError(f"The workbook unpacks to more than the limit of {limit}. Save the sheet as CSV.")
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(_UNREADABLE) from error


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 2**53:
            return str(int(cell))
        text = repr(cell)
        return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 could be read as 1234
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
