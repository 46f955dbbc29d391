"""Which sheet of a workbook holds the sales. The one whose rules weigh most is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kmexp.datasets.importing.rules import Rule, total_weight
from kmexp.datasets.importing.sources.header import NumberedRow, find_header
from kmexp.datasets.importing.vocabulary import CERTAIN, SURE, roles_named, score

_SMALL_SHARE = 0.25


@dataclass(frozen=True)
class Preview:
    head: Sequence[NumberedRow]  # the first filled rows
    rows_share: float  # of the longest sheet's rows
    cells: int

    @cached_property
    def header(self) -> NumberedRow:
        return (find_header(self.head)[0] if self.head else None) or (0, [])

    def columns(self, role: str, least: float = SURE) -> list[list[str]]:
        """The values under each header that names the role."""
        header_line, names = self.header
        rows = [cells for line, cells in self.head if line > header_line]
        places = [place for place, name in enumerate(names) if score(name, role) >= least]
        return [[row[place] for row in rows if row[place]] for place in places]


def _names_two_roles(sheet: Preview) -> bool:
    return roles_named(sheet.header[1]) > 1


def _names_orders_or_their_dates(sheet: Preview) -> bool:
    return _names_two_roles(sheet) and bool(sheet.columns("basket") or sheet.columns("date", CERTAIN))


def _has_ids_that_come_back(sheet: Preview) -> bool:
    """A look-up sheet lists each customer or item once."""
    for role in ("customer", "item"):
        repeats = [len(set(values)) < 0.9 * len(values) for values in sheet.columns(role)]
        if repeats and all(repeats):
            return True
    return False


RULES: list[Rule[Preview, float]] = [
    Rule("a header that names two roles", _names_two_roles, 1.0),
    Rule("a header that names orders or their dates", _names_orders_or_their_dates, 3.0),
    Rule("customers or items that come back", _has_ids_that_come_back, 2.0),
    Rule("far fewer rows than another sheet", lambda sheet: sheet.rows_share < _SMALL_SHARE, -2.0),
    Rule("no rows under the first", lambda sheet: len(sheet.head) < 2, -10.0),
]


def likeliest(sheets: Sequence[Preview]) -> int:
    """Its position. Of equals, the first counts if they look like sales, and otherwise the largest."""
    weights = [total_weight(RULES, sheet) for sheet in sheets]
    best = [place for place, weight in enumerate(weights) if weight == max(weights)]
    return best[0] if max(weights) > 1 else max(best, key=lambda place: sheets[place].cells)
