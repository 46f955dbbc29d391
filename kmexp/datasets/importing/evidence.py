"""What a sample of the rows shows about each column. It is read roughly, since it only weighs the roles."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from kmexp.base import sql
from kmexp.datasets.importing.cell_words import MISSING_WORDS
from kmexp.datasets.importing.rough_numbers import rough_number, stray_marks
from kmexp.datasets.importing.staging import Staged
from kmexp.datasets.importing.vocabulary import MONTHS, meaning

_SAMPLE_CELLS = 300_000
_SAMPLE_ROWS = 4000
_STRETCHES = 4
_MONTHS = "|".join(MONTHS)
_DAY = re.compile(
    rf"\d{{1,4}}[-/.年] ?\d\d?[-/.月] ?\d{{1,4}}|\d\d?[- ]?({_MONTHS})[a-z]*[- ,.]*\d{{2,4}}"
    rf"|({_MONTHS})[a-z.]* \d\d?\w*,? .*\d{{4}}",
    re.IGNORECASE,
)
_MOST_DISTINCT = 200
_OF_MONEY = {"amount", "total", "subtotal", "sales", "price", "unitprice", "gross", "net", "paid", "discount"}


@dataclass(frozen=True, eq=False)
class SampledColumn:
    """A column's header, and its cells in the sampled rows. An empty cell is None."""

    name: str
    cells: Sequence[str | None]

    @property
    def ideas(self) -> frozenset[str]:
        """What the words of its header mean, by the names in words.toml."""
        return meaning(self.name).ideas

    @cached_property
    def values(self) -> list[str]:
        return [cell for cell in self.cells if cell is not None and cell.lower() not in MISSING_WORDS]

    @property
    def fullness(self) -> float:
        return sum(cell is not None for cell in self.cells) / max(1, len(self.cells))

    @cached_property
    def distinct(self) -> int:
        return len(set(self.values))

    @property
    def repeats(self) -> bool:
        return self.distinct < len(self.values)

    @cached_property
    def stray_marks(self) -> str:
        is_money = bool(self.ideas & _OF_MONEY) and "id" not in self.ideas
        return stray_marks(self.values, is_money)

    @cached_property
    def numbers(self) -> list[float | None]:
        blanks = dict.fromkeys(map(ord, self.stray_marks), " ")
        read = {cell: rough_number(cell.translate(blanks)) for cell in set(self.values)}
        return [read.get(cell or "") for cell in self.cells]

    @cached_property
    def present_numbers(self) -> list[float]:
        return [number for number in self.numbers if number is not None]

    @property
    def number_share(self) -> float:
        return len(self.present_numbers) / max(1, len(self.values))

    @property
    def has_fractions(self) -> bool:
        return self.number_share > 0.9 and any(number % 1 for number in self.present_numbers)

    @cached_property
    def days(self) -> list[str | None]:
        """Each date without its time."""
        read = {cell: _without_time(cell) for cell in set(self.values)}
        return [read.get(cell or "") for cell in self.cells]

    @cached_property
    def date_share(self) -> float:
        """Of the values that can be nothing but a date."""
        some = self.values[:: 1 + len(self.values) // 40]
        return sum(map(_is_surely_a_date, some)) / max(1, len(some))

    @cached_property
    def groups(self) -> list[list[int]]:
        """The rows of each value that occurs more than once."""
        rows = defaultdict(list)
        for row, cell in enumerate(self.cells):
            if cell is not None:
                rows[cell].append(row)
        return [members for members in rows.values() if len(members) > 1]

    def share_with_one(self, cells: Sequence[object]) -> float:
        """The share of this column's repeated values that go with only one of these."""
        alike = [len({cells[row] for row in members} - {None}) <= 1 for members in self.groups]
        return sum(alike) / len(alike) if alike else 1.0

    def is_on_first_lines_of(self, basket: "SampledColumn") -> bool:
        """Whether, as some shops write an order's own fields, it is filled on a basket's first line and on no other."""
        on_first = any(self.cells[rows[0]] is not None for rows in basket.groups)
        later_rows = chain.from_iterable(rows[1:] for rows in basket.groups)
        return on_first and all(self.cells[row] is None for row in later_rows)


def _without_time(cell: str) -> str:
    found = _DAY.search(cell)
    return found[0] if found else cell


def _is_surely_a_date(cell: str) -> bool:
    is_grouped_number = re.fullmatch(r"\d{1,3}(\.\d{3})+", cell)
    return bool(_DAY.search(cell)) and not is_grouped_number and len(cell) < 40


def distinct_values(connection: sql.Connection, name: str, cell: str, table: str) -> SampledColumn:
    """A column's commonest values in the whole file, each once. The sample would miss the rare ones."""
    query = (
        f"SELECT {cell} FROM {table} WHERE {cell} NOTNULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_MOST_DISTINCT}"
    )
    return SampledColumn(name, [value for (value,) in connection.execute(query).fetchall()])


def sample_columns(connection: sql.Connection, staged: Staged, names: list[str]) -> list[SampledColumn]:
    """Stretches of consecutive rows from all over the file, so that baskets stay whole."""
    first = staged.first.lines.start
    total = sum(len(table.lines) for table in staged.tables)
    size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(names)) // _STRETCHES
    step = max(size, total // _STRETCHES + 1)
    cells = ", ".join(f"c{position}" for position in range(len(names)))
    rows = connection.execute(f"SELECT line, {cells} FROM raw WHERE (line - {first}) % {step} < {size}").fetchall()
    columns = list(zip(*sorted(rows), strict=True))[1:] or [()] * len(names)
    return [SampledColumn(name, cells) for name, cells in zip(names, columns, strict=True)]
