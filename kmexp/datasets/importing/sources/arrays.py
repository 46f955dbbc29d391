"""Bare numbers: NumPy's .npy files, and text as `numpy.loadtxt` reads it. Every row and column is data."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from kmexp.base.errors import InputError, writing_to
from kmexp.datasets.importing.sources.cells import NO_ROWS, check_width
from kmexp.datasets.importing.sources.delimited import DelimitedText
from kmexp.datasets.importing.sources.header import column_names
from kmexp.datasets.importing.sources.parquet import stage_parquet
from kmexp.datasets.importing.sources.staged_table import StagedTable

BATCH_CELLS = 1_000_000


class _NotBareNumbers(Exception):
    pass


def load_array(path: Path) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(
            "The .npy file is damaged, or holds Python objects, which are never loaded because that can run code. "
            "Save it again as plain numbers or text, with astype(float) or astype(str)."
        ) from error
    return array


def stage_npy(path: Path, name: str, target: Path) -> StagedTable:
    array = load_array(path)
    if array.dtype.kind not in "biuf":
        raise InputError(f"The array must hold real numbers, but its type is {array.dtype}.")
    if array.ndim not in (1, 2):
        raise InputError(f"The array must have one or two dimensions, but its shape is {array.shape}.")
    if not array.size:
        raise InputError("The array is empty.")
    rows = array.reshape(len(array), -1)
    step = 1 + BATCH_CELLS // rows.shape[1]
    tables = (_table_of(rows[start : start + step]) for start in range(0, len(rows), step))
    return stage_declared(tables, name, target)


def stage_bare_numbers(text: DelimitedText, name: str, target: Path, allow_tabs: bool) -> StagedTable | None:
    """None if the file holds anything but equally long rows of numbers, and comments."""
    try:
        numbers = stage_declared(_number_tables(text, allow_tabs), name, target)
    except _NotBareNumbers:
        return None
    return replace(numbers, formats={"separator": "spaces", "header": "none"})


def stage_declared(tables: Iterator[pa.Table], name: str, target: Path) -> StagedTable:
    first = next(tables, None)
    if first is None:
        raise InputError(NO_ROWS)
    with writing_to(target), pq.ParquetWriter(target, first.schema, compression="none") as file:
        for table in chain([first], tables):
            file.write_table(table)
    return replace(stage_parquet(target, name), is_declared=True)


def _number_tables(text: DelimitedText, allow_tabs: bool) -> Iterator[pa.Table]:
    widths = set()
    for block in text.blocks():
        lines = _without_comments(block.split("\n"))
        if not lines:
            continue
        try:
            rows = np.loadtxt(lines, ndmin=2)
        except ValueError as error:
            raise _NotBareNumbers from error
        widths.add(rows.shape[1])
        if len(widths) > 1 or ("\t" in block and not allow_tabs):
            raise _NotBareNumbers
        yield _table_of(rows)


def _without_comments(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if line.partition("#")[0].strip()]


def _table_of(rows: NDArray[Any]) -> pa.Table:
    check_width(rows.shape[1])
    columns = np.ascontiguousarray(rows.T, dtype=np.float64)
    return pa.table([pa.array(column, mask=np.isnan(column)) for column in columns], column_names([], len(columns)))
