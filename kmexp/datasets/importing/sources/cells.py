"""Staging rows of text: trimmed cells with NULL for empty ones, each row's line and width, and any surplus cells."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from kmexp.base.errors import InputError, writing_to
from kmexp.datasets import limits
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.sources import baskets, header
from kmexp.datasets.importing.sources.header import NumberedRow
from kmexp.datasets.importing.sources.staged_table import StagedTable

NO_ROWS = "The file has no rows of data. Check that the export finished and that this is the right file or sheet."
_BATCH_CELLS, _GROUP_CELLS = 200_000, 1_500_000


class TextSource(Protocol):
    formats: dict[str, str]

    def rows(self) -> Iterator[NumberedRow]: ...

    def batches(self, first_line: int, width: int) -> Iterator[pa.Table]: ...


def stage_text(source: TextSource, name: str, options: ImportOptions, path: Path) -> StagedTable:
    head = list(islice((row for row in source.rows() if header.filled(row[1])), header.HEAD_ROWS))
    if not head:
        raise InputError(NO_ROWS)
    is_left_open = options.layout is None and not options.roles
    if options.layout == "baskets" or (is_left_open and baskets.looks_like_baskets(head)):
        start = baskets.locate(head, options.header_row)
        items = ((line, [cell]) for line, cells in source.rows() for cell in cells[start.first_cell :])
        lines = range(start.first_line, write(batches_of(items, start.first_line, 1), path, 1) + 1)
        return StagedTable(name, path, ["item"], lines=lines, formats=source.formats, is_baskets=True)
    heading, first_line = _locate_header(head, options.header_row)
    heading = heading and header.with_row_names(heading, [row for row in head if row[0] >= first_line])
    widths = [header.extent(cells) for line, cells in head if line >= first_line]
    if not widths:
        raise InputError(NO_ROWS)
    written, usual_width = heading[1] if heading else [], header.usual(widths)[0]
    width = header.extent(written) if heading else usual_width
    if usual_width <= len(written):
        width = max(width, usual_width)  # the last headers are there, but blank
    check_width(width)
    lines = range(first_line, write(source.batches(first_line, width), path, width) + 1)
    titles = [" ".join(cells) for line, cells in head if heading and line < heading[0]]
    formats = source.formats | {"header": f"line {heading[0]}" if heading else "none"}
    return StagedTable(name, path, header.column_names(written, width), None, written or None, titles, lines, formats)


def check_width(columns: int) -> None:
    if columns > limits.COLUMNS:
        raise InputError(f"The file has more than the limit of {limits.COLUMNS:,} columns. Leave some out.")


def _schema(width: int) -> pa.Schema:
    cells = {f"c{position}": pa.string() for position in range(width)}
    return pa.schema({"line": pa.int64(), "width": pa.int64(), "surplus": pa.string()} | cells)


def batches_of(rows: Iterable[NumberedRow], first_line: int, width: int) -> Iterator[pa.Table]:
    """Blank rows are left out."""
    wanted = (row for row in rows if row[0] >= first_line and "".join(row[1]).strip())
    while batch := list(islice(wanted, 1 + _BATCH_CELLS // width)):
        padded = (cells if len(cells) == width else [*cells, *[""] * width][:width] for _, cells in batch)
        surplus = [" | ".join(filter(None, map(str.strip, cells[width:]))) for _, cells in batch]
        columns = [_trimmed(strings(column)) for column in (surplus, *zip(*padded, strict=True))]
        shape = [_integers([line for line, _ in batch]), _integers([len(cells) for _, cells in batch])]
        yield pa.table([*shape, *columns], schema=_schema(width))


def strings(texts: Sequence[str]) -> pa.Array:
    """From buffers, because `pa.array` and `pa.scalar` load pandas, which takes as long as reading 500,000 lines."""
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def _integers(values: ArrayLike) -> pa.Array:
    numbers = np.asarray(values, np.int64)
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(numbers)])


def regular_batch(cells: pa.Table, first_line: int) -> pa.Table:
    """From consecutive lines that all have the table's width, and whose empty cells are already NULL."""
    rows, width = cells.shape
    columns = [_trimmed(column) if _may_be_padded(column) else column for column in cells.columns]
    shape = [pa.arange(first_line, first_line + rows), _integers(np.full(rows, width))]
    table = pa.table([*shape, pa.nulls(rows, pa.string()), *columns], schema=_schema(width))
    if all(column.null_count for column in columns):
        filled = pc.is_valid(columns[0])
        for column in columns[1:]:
            filled = pc.or_(filled, pc.is_valid(column))
        return table.filter(filled)
    return table


def _may_be_padded(cells: pa.ChunkedArray) -> bool:
    """By the first and last byte of each cell, which is many times quicker than trimming them."""
    for chunk in cells.chunks:
        _, offsets, data = chunk.buffers()
        ends, content = np.frombuffer(offsets, np.int32, len(chunk) + 1), np.frombuffer(data or b"x", np.int8)
        if min(content.take(ends[:-1], mode="clip").min(), content.take(ends[1:] - 1, mode="clip").min()) <= ord(" "):
            return True  # a byte that is not ASCII is negative here
    return False


def _trimmed(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.binary_length(trimmed).cast(pa.bool_()), trimmed, pa.nulls(len(trimmed), pa.string()))


def write(batches: Iterable[pa.Table], path: Path, width: int) -> int:
    """Returns the last line. One group of rows is written while the next is read."""
    last_line, group = 0, list[pa.Table]()
    writing: Future[None] | None = None
    options = {"compression": "none", "write_statistics": False, "use_dictionary": _schema(width).names[1:]}
    with writing_to(path), pq.ParquetWriter(path, _schema(width), **options) as file, ThreadPoolExecutor(1) as thread:
        for batch in filter(len, batches):
            group.append(batch)
            last_line = batch["line"][-1].as_py()
            if sum(map(len, group)) * width >= _GROUP_CELLS:
                if writing:
                    writing.result()
                writing, group = thread.submit(file.write_table, pa.concat_tables(group)), []
        if writing:
            writing.result()
        if group:
            file.write_table(pa.concat_tables(group))
    return last_line


def _locate_header(head: list[NumberedRow], line: int | None) -> tuple[NumberedRow | None, int]:
    if line is None:
        return header.find_header(head)
    found = next((row for row in head if row[0] == line), None)
    if found is None and line != 0:
        raise InputError(
            f"{line} is not a filled line near the top of the file. Use 0 for no header.", about="header_row"
        )
    return found, line + 1
