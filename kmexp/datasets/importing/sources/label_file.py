"""A file of true labels, one for each row of the data: text, gzipped text or .npy."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from kmexp.base.errors import InputError
from kmexp.datasets.importing.cell_words import MISSING_WORDS
from kmexp.datasets.importing.options import SEPARATORS, ImportOptions
from kmexp.datasets.importing.sources.arrays import load_array
from kmexp.datasets.importing.sources.delimited import DelimitedText
from kmexp.datasets.importing.vocabulary import SURE, score

NOISE_WORD = "noise"
_NUMBER = re.compile(r"[-+−]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_ONE_COLUMN = "It must hold one label for each row, and nothing else."


@dataclass(frozen=True)
class LabelFile:
    """Its readings differ in length, so the number of rows tells which is meant. An empty label is not known."""

    readings: list[list[str]]
    header: str | None = None


def npy_labels(path: Path) -> LabelFile:
    array = load_array(path)
    if array.dtype.kind not in "biufUS":
        raise InputError(f"Labels must be numbers or text, but their type is {array.dtype}.")
    if array.ndim not in (1, 2) or array.size not in array.shape:
        raise InputError(f"The array of labels has the shape {array.shape}. {_ONE_COLUMN}")
    values = array.ravel().tolist()
    texts = [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]
    return LabelFile([_tidied([text.strip() for text in texts])])


def text_labels(path: Path) -> LabelFile:
    cells = _cells(DelimitedText(path, ImportOptions()))
    header = cells[0] if cells and _is_header(cells[0], set(cells[1:])) else None
    cells = cells if header is None else cells[1:]
    readings = [cells]
    if header is None and cells and _may_be_header(cells[0], set(cells[1:])):
        readings.append(cells[1:])
    if "" in cells:  # a blank line is a row with no label, or only a blank line
        readings = [[cell for cell in reading if cell] for reading in readings] + readings
    return LabelFile([_tidied(reading) for reading in readings], header)


def _cells(text: DelimitedText) -> list[str]:
    content = "".join(text.blocks()).replace("\N{NO-BREAK SPACE}", " ")
    lines = [line.strip() for line in content.strip().split("\n") if not line.startswith("# ")]
    if len(lines) == 1:
        return re.split(r"[\s,;]+", lines[0])
    if any(len(line.split()) > 1 and all(map(_NUMBER.fullmatch, line.split())) for line in set(lines)):
        raise InputError(f"It has several numbers on a line. {_ONE_COLUMN}")
    name = text.formats["separator"]
    separator = "," if name == "spaces" else SEPARATORS[name]  # a label may be several words
    rows = [next(csv.reader([line], delimiter=separator)) or [""] for line in lines]
    if rows and len(rows[0]) == 2 and not rows[0][0]:  # pandas and R write row numbers under a blank header
        return [row[-1].strip() for row in rows[1:]]
    if any(any(row[1:]) for row in rows):
        raise InputError(f"It has several columns. {_ONE_COLUMN}")
    return [row[0].strip() for row in rows]


def _is_header(first: str, others: set[str]) -> bool:
    if not _may_be_header(first, others):
        return False
    return _are_numbers(others) or (first.isalpha() and score(first, "label") >= SURE)


def _may_be_header(first: str, others: set[str]) -> bool:
    return first not in others and not _are_numbers({first, *others})


def _are_numbers(labels: set[str]) -> bool:
    return all(_NUMBER.fullmatch(label) or label.lower() in ("", NOISE_WORD, *MISSING_WORDS) for label in labels)


def _tidied(labels: list[str]) -> list[str]:
    """Among numbers, 1.0 and 1.000e+00 are 1, and NA is a gap. Among words, only ? is."""
    distinct = set(labels)
    tidy = {label: _as_number(label) for label in distinct} if _are_numbers(distinct) else {"?": ""}
    return [tidy.get(label, label) for label in labels]


def _as_number(label: str) -> str:
    if label.lower() in MISSING_WORDS:
        return ""
    if not _NUMBER.fullmatch(label) or label.lstrip("-").isdecimal():
        return label
    return repr(float(label.replace("−", "-")) + 0.0).removesuffix(".0")
