"""Reading delimited text, plain or gzipped, one row at a time."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets import limits
from kmexp.datasets.importing.header import HEAD_ROWS, Row, filled, looks_like_value, roles_named, usual
from kmexp.datasets.importing.options import SEPARATORS, ImportOptions

ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
BROKEN_QUOTES = "\ufdd0"  # a non-character: the first cell of a row whose quotes could not be parsed

_BLOCK = 1 << 20


class DelimitedText:
    def __init__(self, path: Path, options: ImportOptions) -> None:
        self._path = path
        with path.open("rb") as file:
            self._gzipped = file.read(2) == b"\x1f\x8b"
        self._encoding = _checked_encoding(options.encoding) if options.encoding else self._detect_encoding()
        head = list(islice(self._lines(), 5 * HEAD_ROWS))
        if re.match(r"""\s*(<[?!]?\w|\[?\s*\{\s*")""", "".join(head[:3])):
            raise InputError(
                "The file is HTML, XML or JSON, whatever its name says. Save it as CSV or as an Excel workbook."
            )
        chosen = options.separator or _detect_separator(head, options.layout == "baskets")
        self._separator = SEPARATORS.get(chosen, chosen)
        self.formats = {"encoding": self._encoding, "separator": chosen}

    def rows(self) -> Iterator[Row]:
        return _split(self._lines(), self._separator)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with gzip.open(self._path) if self._gzipped else self._path.open("rb") as file:
                yield cast(IO[bytes], file)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError("The gzip file is damaged or cut short. Pack it again.") from error

    def _detect_encoding(self) -> str:
        # Plain ASCII fits every encoding, so the sample is the first stretch of the file that is not.
        with self._open() as file:
            blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
            sample = next((block for block in islice(blocks, limits.UNPACKED_BYTES // _BLOCK) if _telling(block)), b"")
        if b"\0" in sample:
            sample = sample[:65536]  # whole two-byte units, which a cut at a newline byte does not leave
        # Rows of numbers and signs do not read like prose, so no encoding is ruled out for looking untidy, and
        # valid UTF-8, which does not come about by chance, ranks first.
        fitting = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=10.0)
        best = next((match for match in fitting if match.encoding == "utf_8"), fitting.best())
        if best is None:
            raise InputError(
                "This is not a text, Parquet or Excel file. If it is text, name its encoding.", Option("encoding")
            )
        return best.encoding

    def _lines(self) -> Iterator[str]:
        encoding = "utf_8_sig" if self._encoding == "utf_8" else self._encoding
        read = 0
        with self._open() as file, io.TextIOWrapper(file, encoding) as text:
            try:
                for block in iter(partial(_read_lines, text), ""):
                    if (read := read + len(block)) > limits.UNPACKED_BYTES:
                        raise InputError(too_large())
                    if "\0" in block:
                        raise InputError(
                            "The file holds zero bytes, so it is damaged, or is not text, or is in another encoding.",
                            Option("encoding"),
                        )
                    yield from io.StringIO(block if read > len(block) else block.removeprefix("\ufeff"))
            except UnicodeError as error:
                raise InputError(
                    f"The file is not {self._encoding} text throughout. Name its encoding.", Option("encoding")
                ) from error


def too_large() -> str:
    return f"The file holds more than the limit of {limits.UNPACKED_BYTES / 1e9:g} GB. Import a part of it."


def _telling(block: bytes) -> bool:
    return not block.isascii() or b"\0" in block or b"\n" not in block.replace(b"\r", b"\n")


def _read_lines(text: IO[str]) -> str:
    block, rest = text.read(limits.LINE_CHARACTERS // 4), text.readline(limits.LINE_CHARACTERS)
    if len(rest) == limits.LINE_CHARACTERS:
        raise InputError(f"A line is longer than the limit of {limits.LINE_CHARACTERS:,} characters. Is this a table?")
    return block + rest


def _checked_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise InputError(f"Unknown encoding {name!r}. Common ones are: {', '.join(ENCODINGS)}.") from error
    return codecs.lookup(name).name.replace("-", "_")


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    last = ""

    def remembered() -> Iterator[str]:
        nonlocal last
        for line in lines:
            last = line
            yield line.strip() + "\n" if separator == " " else line

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        start = reader.line_num + 1
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            if reader.line_num > start:
                raise InputError(
                    f'A quote (") on line {start} is never closed, and swallows later lines. Close or remove it.'
                ) from error
            yield start, [BROKEN_QUOTES + last.rstrip("\n")]
        else:
            return


def _detect_separator(head: list[str], baskets: bool) -> str:
    """The separator under which the first rows make most sense: known headers, then even rows, then clean values."""
    lines = [line for line in head if line.strip()]
    marks = [name for name in SEPARATORS if name != "spaces"]
    commonest = max(marks, key=lambda name: sum(SEPARATORS[name] in line for line in lines))
    if not any(SEPARATORS[commonest] in line for line in lines):
        commonest = "spaces" if lines and all(map(looks_like_value, lines[-1].split())) else "comma"
    if baskets or not lines:
        return commonest
    if (
        roles_named(lines[:1])
        and "," not in lines[0]
        and all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in lines[1:])
    ):
        return "semicolon"  # one column, with decimal commas

    def sense(name: str) -> tuple[int, bool, int, float]:
        # Not strict: a cut through a quoted cell at the end of the sample does no harm here.
        reader = csv.reader((line.strip(" \n") for line in lines), delimiter=SEPARATORS[name], skipinitialspace=True)
        try:
            rows = [cells for cells in reader if filled(cells)] or [[]]
        except csv.Error:
            return 0, False, 0, 0.0
        width, share = usual([len(cells) for cells in rows])
        if width == 1 and not any(roles_named(cells) > 1 for cells in rows[:40]):
            return 0, False, 0, 0.0
        middle = rows[len(rows) // 2]
        if name == "spaces" and (len(rows) < 2 or any(cell != cell.strip(",;|") for cell in middle)):
            return 0, False, 0, 0.0  # these spaces are inside one line's words, or only pad another separator
        even = width > 1 and share >= 0.5
        roles = max(roles_named(cells) for cells in rows[:40]) if even or name != "spaces" else 0
        return roles if roles > 1 else 0, even, sum(map(looks_like_value, middle)), share

    senses = {name: sense(name) for name in SEPARATORS}
    best = max(senses, key=senses.__getitem__)
    return best if senses[best][0] or (senses[best][1] and (best != "spaces" or senses[best][2])) else commonest
