"""Reading the sheets of an Excel or OpenDocument workbook as rows of text."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from kmexp.base.errors import InputError, check_choice
from kmexp.datasets import limits
from kmexp.datasets.importing.sources import sheet_choice
from kmexp.datasets.importing.sources.cells import batches_of
from kmexp.datasets.importing.sources.formulas import UNCALCULATED, uncalculated_cells
from kmexp.datasets.importing.sources.header import NumberedRow, as_text, first_filled

_UNREADABLE = "The file is not a readable workbook. Unpack it if it is a zip file, or save it again with no password."


class Sheet:
    def __init__(self, sheet: CalamineSheet, path: Path) -> None:
        self._sheet = sheet
        self._path = path
        self.name = sheet.name
        self.formats = {"sheet": sheet.name}
        self.height = sheet.height

    def preview(self, longest: int) -> sheet_choice.Preview:
        head = first_filled(self.rows())
        return sheet_choice.Preview(head, self.height / longest, self.height * self._sheet.width)

    def batches(self, first_line: int, width: int) -> Iterator[pa.Table]:
        return batches_of(self.rows(), first_line, width)

    def rows(self) -> Iterator[NumberedRow]:
        """Text or a date that is merged down over several rows belongs to each of them. A number counts once."""
        if not self._sheet.height or not self._sheet.start:
            return
        margin = self._sheet.start[1]
        merges = defaultdict(list)  # top row → the column and bottom row of each
        carried: dict[int, tuple[int, Any]] = {}  # column → bottom row and value
        with suppress(MergedCellsNotSupported):
            for (top, left), (bottom, _) in self._sheet.merged_cell_ranges:
                merges[top].append((left - margin, bottom))
        rows: Iterator[Any] = self._sheet.iter_rows(preserve_errors=True)
        for row, cells in enumerate(rows):
            for column, (bottom, value) in carried.items():
                cells[column] = value if row <= bottom else cells[column]
            for column, bottom in merges.get(row, ()):
                if 0 <= column < len(cells) and not isinstance(cells[column], float | int):
                    carried[column] = bottom, cells[column]
            texts = [cell.value if isinstance(cell, CellError) else as_text(cell) for cell in cells]
            for column in self._uncalculated.get(row, ()):
                if 0 <= column - margin < len(texts):
                    texts[column - margin] = UNCALCULATED
            yield row + 1, texts

    @cached_property
    def _uncalculated(self) -> dict[int, list[int]]:
        return uncalculated_cells(self._path, self.name)


class Workbook:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._book = _open(path)
        self.names = self._book.sheet_names
        shown = [sheet.name for sheet in self._book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        self.visible = shown or self.names

    def sheet(self, name: str) -> Sheet:
        check_choice("sheet", name, self.names)
        try:
            with suppress(MergedCellsNotSupported):  # as in OpenDocument
                return Sheet(self._book.get_sheet_by_name(name, load_merged_cells=True), self._path)
            return Sheet(self._book.get_sheet_by_name(name, load_merged_cells=False), self._path)
        except CalamineError as error:
            raise InputError(_UNREADABLE) from error

    def likeliest(self) -> Sheet:
        sheets = [self.sheet(name) for name in self.visible]
        if not sheets:
            raise InputError(_UNREADABLE)
        longest = max(1, *(sheet.height for sheet in sheets))
        return sheets[sheet_choice.likeliest([sheet.preview(longest) for sheet in sheets])]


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
