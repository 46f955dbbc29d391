"""Finding the separator under which the first lines of a file make most sense."""

import csv
import re
from typing import NamedTuple

from kmexp.datasets.importing.options import SEPARATORS
from kmexp.datasets.importing.sources.header import filled, looks_like_value, usual
from kmexp.datasets.importing.vocabulary import roles_named


class _Sense(NamedTuple):
    """Compared in this order."""

    roles: int = 0  # that the best row names as a header
    even: bool = False  # most rows have the same number of cells
    values: int = 0  # numbers and dates in a typical row
    share: float = 0.0  # of the rows that have that number of cells


def detect_separator(head: list[str], baskets: bool) -> str:
    lines = [line for line in head if line.strip()]
    if baskets or not lines:
        return _commonest(lines)
    one_column = roles_named(lines[:1]) and "," not in lines[0]
    if one_column and all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in lines[1:]):
        return "semicolon"  # its commas are decimal marks
    senses = {name: _sense(lines, name) for name in SEPARATORS}
    best = max(senses, key=senses.__getitem__)
    if senses[best].roles:
        return best
    only_words = best == "spaces" and not senses[best].values
    return best if senses[best].even and not only_words else _commonest(lines)


def _commonest(lines: list[str]) -> str:
    counts = {name: sum(mark in line for line in lines) for name, mark in SEPARATORS.items() if name != "spaces"}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    values = lines[-1].split() if lines else []
    has_a_header_of_words = len(values) == 1 and len(lines[0].split()) > 1  # over a single column
    return "spaces" if values and all(map(looks_like_value, values)) and not has_a_header_of_words else "comma"


def _sense(lines: list[str], name: str) -> _Sense:
    # Not strict: a cut through a quoted cell at the end of the sample does no harm here.
    reader = csv.reader((line.strip(" \n") for line in lines), delimiter=SEPARATORS[name], skipinitialspace=True)
    try:
        rows = [cells for cells in reader if filled(cells)] or [[]]
    except csv.Error:
        return _Sense()
    width, share = usual([len(cells) for cells in rows])
    middle = rows[len(rows) // 2]
    even = width > 1 and share >= 0.5
    if name == "spaces" and (len(rows) < 2 or not even or any(cell != cell.strip(",;|") for cell in middle)):
        return _Sense()  # these spaces are inside one line's words, or only pad another separator
    roles = max((roles_named(cells) for cells in rows[:40] if len(cells) > 1), default=0)
    if width == 1 and roles < 2:
        return _Sense()
    return _Sense(roles if roles > 1 else 0, even, sum(map(looks_like_value, middle)), share)
