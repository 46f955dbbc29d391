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
_BATCH_CELLS = 200_000
_GROUP_CELLS = 1_500_000


class TextSource(Protocol):
    formats: dict[str, str]

    def rows(self) -> Iterator[NumberedRow]: ...

    def batches(self, first_line: int, width: int) -> Iterator[pa.Table]: ...


def stage_text(source: TextSource, name: str, options: ImportOptions, target: Path) -> StagedTable:
    head = header.first_filled(source.rows())
    if not head:
        raise InputError(NO_ROWS)
    is_left_open = options.layout is None and not options.roles
    if options.layout == "baskets" or (is_left_open and baskets.looks_like_baskets(head)):
        return _stage_baskets(source, name, baskets.locate(head, options.header_row), target)
    heading, first_line = _locate_header(head, options.header_row)
    below = [(line, cells) for line, cells in head if line >= first_line]
    if not below:
        raise InputError(NO_ROWS)
    header_line, written = header.with_row_names(heading, below) if heading else (0, [])
    usual_width, _ = header.usual([header.extent(cells) for _, cells in below])
    width = header.extent(written) if heading else usual_width
    if usual_width <= len(written):
        width = max(width, usual_width)  # the last headers are there, but blank
    check_width(width)
    last_line = write(source.batches(first_line, width), target, width)
    return StagedTable(
        name,
        target,
        columns=header.column_names(written, width),
        header=written or None,
        lines=range(first_line, last_line + 1),
        formats=source.formats | {"header": f"line {header_line}" if heading else "none"},
    )


def _stage_baskets(source: TextSource, name: str, start: baskets.BasketLines, target: Path) -> StagedTable:
    def items() -> Iterator[NumberedRow]:
        for line, cells in source.rows():
            for cell in cells[start.first_cell :]:
                yield line, [cell]

    last_line = write(batches_of(items(), start.first_line, width=1), target, width=1)
    lines = range(start.first_line, last_line + 1)
    return StagedTable(name, target, ["item"], lines=lines, formats=source.formats, is_baskets=True)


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
        edges = np.frombuffer(offsets, np.int32, len(chunk) + 1)
        content = np.frombuffer(data or b"x", np.int8)
        first_bytes = content.take(edges[:-1], mode="clip")
        last_bytes = content.take(edges[1:] - 1, mode="clip")
        if min(first_bytes.min(), last_bytes.min()) <= ord(" "):
            return True  # a byte that is not ASCII is negative here
    return False


def _trimmed(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.binary_length(trimmed).cast(pa.bool_()), trimmed, pa.nulls(len(trimmed), pa.string()))


def write(batches: Iterable[pa.Table], path: Path, width: int) -> int:
    """Returns the last line. One group of rows is written while the next is read."""
    last_line = 0
    group: list[pa.Table] = []
    writing: Future[None] | None = None
    options = {"compression": "none", "write_statistics": False, "use_dictionary": _schema(width).names[1:]}
    with writing_to(path), pq.ParquetWriter(path, _schema(width), **options) as file, ThreadPoolExecutor(1) as thread:
        for batch in filter(len, batches):
            group.append(batch)
            last_line = batch["line"][-1].as_py()
            if sum(map(len, group)) * width >= _GROUP_CELLS:
                if writing:
                    writing.result()
                writing = thread.submit(file.write_table, pa.concat_tables(group))
                group = []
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
