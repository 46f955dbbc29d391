"""Text with one basket per line, and a cell for each item."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kmexp.datasets.importing.rules import Rule, first_verdict
from kmexp.datasets.importing.sources.header import NumberedRow, extent, filled, looks_like_value, usual
from kmexp.datasets.importing.vocabulary import header_says, meaning, roles_named

_ENOUGH_ROWS = 10
_ENOUGH_NUMBERED_ROWS = 5
_ROW_ID = re.compile(r"\D{0,8}\d+")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class BasketLines:
    first_line: int
    first_cell: int  # 1 where each line starts with a number that is no item


def _counts_up(rows: Rows) -> bool:
    if len(rows) < _ENOUGH_NUMBERED_ROWS or not all(row[0].strip().isdecimal() for row in rows):
        return False
    return all(int(later[0]) == int(earlier[0]) + 1 for earlier, later in pairwise(rows))


def _has_ids_before_words(rows: Rows) -> bool:
    ids = {row[0] for row in rows if _ROW_ID.fullmatch(row[0].strip())}
    items = [cell for row in rows for cell in row[1:] if cell.strip()]
    return len(ids) == len(rows) > 1 and sum(bool(_ROW_ID.fullmatch(item)) for item in items) < len(items) / 2


def _counts_its_items(rows: Rows) -> bool:
    return len(rows) > 1 and all(row[0].strip() == str(filled(row[1:])) for row in rows)


# The cell in which the items start. Otherwise it is the first.
FIRST_CELL_RULES: list[Rule[Rows, int]] = [
    Rule("a running number first", _counts_up, 1),
    Rule("an id first, and then words", _has_ids_before_words, 1),
    Rule("the number of items first", _counts_its_items, 1),
]


def locate(head: Sequence[NumberedRow], header_row: int | None) -> BasketLines:
    line, cells = head[0]
    first_line = line + _is_header(cells) if header_row is None else header_row + 1
    rows = [cells for line, cells in head if line >= first_line]
    return BasketLines(first_line, first_verdict(FIRST_CELL_RULES, rows, otherwise=0))


def _is_header(cells: Sequence[str]) -> bool:
    """Such as "Item 1, Item 2", perhaps after the header of an id, or the 0, 1, 2 that pandas writes."""
    names = [cell.strip() for cell in cells if cell.strip()]
    if not cells[0].strip() and names == [str(number) for number in range(len(names))]:
        return True
    return all(map(_names_items, names[1:] if len(names) > 2 else names))


def _names_items(cell: str) -> bool:
    word = re.sub(r"\d+", "", cell)
    return header_says(word, "items") and not meaning(word).unknown


def looks_like_baskets(head: Sequence[NumberedRow]) -> bool:
    """Rows of words, of many different lengths, with no header that names roles."""
    start = locate(head, None)
    rows = [cells[start.first_cell :] for line, cells in head if line >= start.first_line]
    if not rows or len(head) < (_ENOUGH_NUMBERED_ROWS if start.first_cell else _ENOUGH_ROWS):
        return False
    items = [cell for row in rows for cell in row if cell.strip()]
    return (
        usual([extent(row) for row in rows])[1] < 0.6
        and sum(map(looks_like_value, items)) < len(items) / 10
        and all(roles_named(row) < 2 for row in rows[:40])
        and (not start.first_cell or _words_change_places(rows))
    )


def _words_change_places(rows: Rows) -> bool:
    """In a numbered table with gaps, each word keeps to its column."""
    places = defaultdict(set)
    for row in rows:
        for place, cell in enumerate(row):
            places[cell.strip()].add(place)
    return any(len(seen) > 1 for word, seen in places.items() if word)
