"""Staging one sheet of a workbook, or all those that share its headers."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.options import ALL_SHEETS, ImportOptions
from kmexp.datasets.importing.sources.cells import NO_ROWS, stage_text
from kmexp.datasets.importing.sources.staged_table import StagedTable
from kmexp.datasets.importing.sources.workbook import Workbook


def stage_sheets(
    workbook: Workbook, name: str, options: ImportOptions, targets: Iterator[Path], notes: list[Message]
) -> list[StagedTable]:
    if options.sheet == ALL_SHEETS and ALL_SHEETS not in workbook.names:
        return _stage_all(workbook, name, options, targets, notes)
    sheet = workbook.likeliest() if options.sheet is None else workbook.sheet(options.sheet)
    table = stage_text(sheet, name, options, next(targets))
    others = [other for other in workbook.names if other not in (sheet.name, *options.join)]
    if options.sheet is None and others:
        text = f"Only the sheet {sheet.name} was read. The others are: {', '.join(others)}."
        notes.append(Message(text, (Option("sheet"), Option("sheet", ALL_SHEETS))))
    return [table]


def _stage_all(
    workbook: Workbook, name: str, options: ImportOptions, targets: Iterator[Path], notes: list[Message]
) -> list[StagedTable]:
    """The visible sheets that have most of the headers of the likeliest one."""
    likeliest = workbook.likeliest()
    model = stage_text(likeliest, name, options, next(targets))
    tables = {}
    for sheet in workbook.visible:
        try:
            is_staged = sheet == likeliest.name
            table = model if is_staged else stage_text(workbook.sheet(sheet), name, options, next(targets))
        except InputError as error:
            if error.message.text != NO_ROWS:
                raise
            continue
        shared_headers = set(table.keys) & set(model.keys)
        if 2 * len(shared_headers) > len(model.columns):
            tables[sheet] = table
    others = [other for other in workbook.names if other not in (*tables, *options.join)]
    if others:
        text = f"These sheets are hidden or hold something else, and were not read: {', '.join(others)}."
        notes.append(Message(text))
    all_read = {"sheet": ", ".join(tables)}
    return [
        replace(table, name=f"{name}, sheet {sheet}", formats=table.formats | all_read)
        for sheet, table in tables.items()
    ]
