"""Finding the header among the first rows of a file."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from kmexp.datasets.importing.cell_words import MISSING_WORDS
from kmexp.datasets.importing.rough_numbers import rough_number
from kmexp.datasets.importing.vocabulary import roles_named

NumberedRow = tuple[int, list[str]]  # a line number and its cells
HEAD_ROWS = 200

_DATE_OR_TIME = re.compile(r"\s*\d[\d.,:/T\s-]*")


def looks_like_value(cell: str) -> bool:
    """Whether a cell is a number or a date, roughly."""
    return rough_number(cell) is not None or bool(_DATE_OR_TIME.fullmatch(cell))


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    return max((position + 1 for position, cell in enumerate(cells) if cell.strip()), default=0)


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def first_filled(rows: Iterable[NumberedRow]) -> list[NumberedRow]:
    """The head of a file, by which its header and layout are judged."""
    return list(islice(((line, cells) for line, cells in rows if filled(cells)), HEAD_ROWS))


def usual(counts: Sequence[int]) -> tuple[int, float]:
    """The commonest count, the larger at a tie, and its share."""
    count, times = max(Counter(counts).items(), key=lambda pair: (pair[1], pair[0]))
    return count, times / len(counts)


def find_header(head: Sequence[NumberedRow]) -> tuple[NumberedRow | None, int]:
    """The header, if there is one, and the line on which the data starts. Rows above the header are titles."""
    line, cells = max(head[:40], key=lambda row: roles_named(row[1]))
    if roles_named(cells) >= 2 and not any(map(looks_like_value, cells)):
        return (line, cells), line + 1

    width, _ = usual([extent(cells) for _, cells in head])
    wide = ((line, cells) for line, cells in head if extent(cells) >= width and filled(cells) > width / 2)
    wide_line, wide_cells = next(wide, head[0])
    below = [cells for line, cells in head if line > wide_line and extent(cells) > width / 2]
    if _is_header(wide_cells, below):
        return (wide_line, wide_cells), wide_line + 1

    # The first row of data may be wider than the header, or have empty cells itself.
    line, cells = next((row for row in head if filled(row[1]) > 1), head[0])
    if line < wide_line and filled(cells) > width / 2 and not any(map(looks_like_value, cells)):
        return (line, cells), line + 1
    return None, line


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    values = list(filter(looks_like_value, cells))
    if not values:
        return True
    labelled = roles_named(cells) or not cells[0].strip()
    if labelled and all(re.fullmatch(r"(19|20)\d\d(-\d\d)?", value.strip()) for value in values):
        return True  # a column for each year or month
    if [cell for cell in cells if cell] == [str(number) for number in range(filled(cells))] and filled(cells) > 1:
        return True  # what pandas writes for unnamed columns
    # Other headers can look like values too, but then some word stands above a column of numbers.
    return any(_is_word(cell) and _holds_values(below, position) for position, cell in enumerate(cells))


def _is_word(cell: str) -> bool:
    text = cell.strip()
    return bool(text) and not looks_like_value(cell) and text.casefold() not in MISSING_WORDS


def _holds_values(rows: list[list[str]], position: int) -> bool:
    return bool(rows) and all(position < len(row) and looks_like_value(row[position]) for row in rows)


def with_row_names(heading: NumberedRow, below: Sequence[NumberedRow]) -> NumberedRow:
    """R leaves out the header of its first column, which numbers the rows."""
    line, names = heading
    for number, (_, cells) in enumerate(below, start=1):
        if len(cells) != len(names) + 1 or cells[0] != str(number) or not cells[-1]:
            return heading
    return line, ["", *names]


def column_names(header: Sequence[str], width: int) -> list[str]:
    """Unique names. A column with no header is named after its position."""
    names: dict[str, None] = {}
    for position in range(width):
        name = base = (header[position].strip() if position < len(header) else "") or f"column{position + 1}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base}_{copy}"
        names[name] = None
    return list(names)


def as_text(cell: object) -> str:
    """A typed cell, written so that it can be read in only one way."""
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 2**53:
            return str(int(cell))
        text = repr(cell)
        return text + "0" if re.fullmatch(r".*\.\d{3}", text) else text  # 1.234 could be read as 1234
    if isinstance(cell, bytes):
        text = cell.decode(errors="replace")
        return text if text.isprintable() and "\ufffd" not in text else cell.hex()
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return "" if cell is None else str(cell)
