"""Reading one sheet of an Excel workbook as rows of text."""

import datetime
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from kmexp.base.errors import InputError, check_choice
from kmexp.datasets import limits
from kmexp.datasets.importing.header import Row, roles_named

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
        visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        try:
            names = visible or workbook.sheet_names if name is None else [name]
            self._sheet = _likeliest(workbook.get_sheet_by_name(one, load_merged_cells=True) for one in names)
        except CalamineError as error:
            raise InputError(_UNREADABLE) from error
        self.formats = {"sheet": self._sheet.name}
        self.other_sheets = [other for other in workbook.sheet_names if other != self._sheet.name and name is None]

    def rows(self) -> Iterator[Row]:
        return _rows(self._sheet)


def _likeliest(sheets: Iterable[CalamineSheet]) -> CalamineSheet:
    """The first sheet with the header of a sales table, or else the largest."""
    largest = None
    for sheet in sheets:
        if sheet.height > 1 and any(roles_named(cells) > 1 for _, cells in islice(_rows(sheet), 40)):
            return sheet
        if largest is None or sheet.height * sheet.width > largest.height * largest.width:
            largest = sheet
    if largest is None:
        raise InputError(_UNREADABLE)
    return largest


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    """Text or a date that is merged down over several rows belongs to each of them. A number counts once."""
    if not sheet.height or not sheet.start:
        return
    merges, carried = defaultdict(list), dict[int, tuple[int, Any]]()
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        merges[top].append((left - sheet.start[1], bottom))
    for row, cells in enumerate(sheet.iter_rows()):
        for column, (bottom, value) in carried.items():
            cells[column] = value if row <= bottom else cells[column]
        for column, bottom in merges.get(row, ()):
            if 0 <= column < len(cells) and not isinstance(cells[column], float | int):
                carried[column] = bottom, cells[column]
        yield row + 1, [_as_text(cell) for cell in cells]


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
