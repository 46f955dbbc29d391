"""Reading delimited text, plain or gzipped.

Arrow reads each block in which every line is one well-formed row. Python's reader takes the other blocks, because it
can say which line is at fault, and why.
"""

import csv
import gzip
import io
import re
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets import limits
from kmexp.datasets.importing.options import SEPARATORS, ImportOptions
from kmexp.datasets.importing.sources import encoding
from kmexp.datasets.importing.sources.cells import batches_of, regular_batch, strings
from kmexp.datasets.importing.sources.header import HEAD_ROWS, NumberedRow
from kmexp.datasets.importing.sources.separator import detect_separator

BROKEN_QUOTES = "\ufdd0"  # a non-character: the first cell of a row whose quotes could not be parsed
_FIRST_BLOCK = 1 << 15
_BLOCK = 1 << 21
_VALUES_SHOWN = 4


class DelimitedText:
    def __init__(self, path: Path, options: ImportOptions) -> None:
        self._path = path
        with path.open("rb") as file:
            self._gzipped = file.read(2) == b"\x1f\x8b"
        with self._open() as file:
            first_line = file.readline(_FIRST_BLOCK)
            file.seek(0)
            blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
            telling = encoding.telling_values(islice(blocks, 1 + limits.UNPACKED_BYTES // _BLOCK))
        name = options.encoding or encoding.detected(first_line, telling)
        if name is None:
            raise InputError(
                "This is not a text file, workbook or database. If it is text, name its encoding.", Option("encoding")
            )
        self._encoding = encoding.checked(name)
        head = list(islice((line for block in self.blocks() for line in io.StringIO(block)), 5 * HEAD_ROWS))
        if re.match(r"""\s*(<[?!]?\w|\[?\s*\{\s*"|MIME-Version:)""", "".join(head[:3])):
            raise InputError(
                "The file is HTML, XML or JSON, whatever its name says. Save it as CSV or as an Excel workbook."
            )
        chosen = options.separator or detect_separator(head, options.layout == "baskets")
        self._separator = SEPARATORS.get(chosen, chosen)
        self.formats = {"encoding": self._encoding + self._examples(telling, head), "separator": chosen}

    def rows(self) -> Iterator[NumberedRow]:
        reader = _RowReader(self.blocks(), self._separator)
        for block in reader.blocks:
            yield from reader.rows_of(block)

    def batches(self, first_line: int, width: int) -> Iterator[pa.Table]:
        reader = _RowReader(self.blocks(), self._separator)
        for block in reader.blocks:
            cells = self._regular(block, width) if reader.line >= first_line else None
            if cells is None:
                yield from batches_of(reader.rows_of(block), first_line, width)
            else:
                yield regular_batch(cells, reader.line)
                reader.line += len(cells)

    def _regular(self, block: str, width: int) -> pa.Table | None:
        if self._separator == " " or not self._separator.isascii():
            return None
        if '"' in block:
            mark = f"\\x{ord(self._separator):02x}"
            cell = rf'(?:"(?:[^"\n]|"")*"|[^" {mark}\n][^{mark}\n]*|[^"{mark}\n]*)'
            if not pc.match_substring_regex(strings([block]), rf"\A(?:{cell}[{mark}\n])*{cell}\z")[0].as_py():
                return None
        names = [f"c{position}" for position in range(width)]
        content = block.encode()
        try:
            return pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _examples(self, telling: list[bytes], head: list[str]) -> str:
        """Any detector can err, and only its owner can tell whether a file's words come out right."""
        if self._encoding.startswith(("utf-16", "utf-32")):  # whose bytes cannot be cut at a separator
            cells = re.split(r"[,;\t\n]", "".join(head))
        else:
            cells = [value.decode(self._encoding, "replace") for value in telling]
        shown = dict.fromkeys(cell.strip('\ufeff" ')[:30] for cell in cells)
        examples = [f"“{cell}”" for cell in shown if not cell.isascii()][:_VALUES_SHOWN]
        return f", as in {', '.join(examples)}" if examples else ""

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with gzip.open(self._path) if self._gzipped else self._path.open("rb") as file:
                yield cast(IO[bytes], file)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError("The gzip file is damaged or cut short. Pack it again.") from error

    def blocks(self) -> Iterator[str]:
        """Whole lines. The first block is small, since it holds the header and goes to the slower reader."""
        read = 0
        with self._open() as file, io.TextIOWrapper(file, self._encoding) as text:
            try:
                while block := _read_lines(text, _BLOCK if read else _FIRST_BLOCK):
                    if "\0" in block:
                        raise InputError(
                            "The file holds zero bytes, so it is damaged, or is not text, or is in another encoding.",
                            Option("encoding"),
                        )
                    yield block if read else block.removeprefix("\ufeff")
                    read += len(block)
                    if read > limits.UNPACKED_BYTES:
                        raise too_large()
            except UnicodeError as error:
                raise InputError(
                    f"The file is not {self._encoding} text throughout. Name its encoding.", Option("encoding")
                ) from error


def too_large() -> InputError:
    return InputError(f"The file holds more than the limit of {limits.UNPACKED_BYTES / 1e9:g} GB. Import a part of it.")


def _read_lines(text: IO[str], size: int) -> str:
    block, rest = text.read(size), text.readline(limits.LINE_CHARACTERS)
    if len(rest) == limits.LINE_CHARACTERS:
        raise InputError(f"A line is longer than the limit of {limits.LINE_CHARACTERS:,} characters. Is this a table?")
    return block + rest


class _RowReader:
    def __init__(self, blocks: Iterator[str], separator: str) -> None:
        self.blocks = blocks
        self.line = 1  # the next line to be read
        self._separator = separator
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS + _BLOCK))

    def rows_of(self, block: str) -> Iterator[NumberedRow]:
        """The rows of a block, and of the following ones for as long as a quoted cell runs on into them."""
        lines = deque(io.StringIO(block))

        def next_line() -> str:
            if not lines:
                lines.extend(io.StringIO(next(self.blocks, "")))
            line = lines.popleft() if lines else ""
            self.line += bool(line)
            return line.strip() + "\n" if self._separator == " " and line else line

        reader = csv.reader(iter(next_line, ""), delimiter=self._separator, skipinitialspace=True, strict=True)
        while lines:
            start = self.line
            text = lines[0]
            try:
                yield start, next(reader)
            except csv.Error as error:
                if self.line > start + 1:
                    raise InputError(
                        f'A quote (") on line {start} is never closed, and swallows later lines. Close or remove it.'
                    ) from error
                yield start, [BROKEN_QUOTES + text.rstrip("\n")]
