"""One file, sheet or table, as a Parquet file of its cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kmexp.base import sql


@dataclass(frozen=True)
class StagedTable:
    name: str
    path: Path
    columns: list[str]
    types: list[str] | None = None  # DuckDB's, where the source has them. Otherwise the cells are staged text.
    header: list[str] | None = None  # as it was written
    lines: range = range(1, 1)  # from the first line of data to the last
    formats: dict[str, str] = field(default_factory=dict)
    is_baskets: bool = False  # then each row is one item, and `line` its basket
    is_declared: bool = False  # the format says that every row is data, and which columns are numbers
    label: str | None = None  # the column that the format marks as the class

    @property
    def keys(self) -> list[str]:
        """Its headers, as they are compared with those of another table."""
        return [" ".join(column.casefold().split()) for column in self.columns]

    def is_number(self, position: int) -> bool:
        kind = self.types[position] if self.types else ""
        return bool(re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)", kind))

    def select(self, positions: Iterable[int], offset: int, numbers: set[int]) -> str:
        """`line`, `width`, `surplus` and the text `c0`, `c1`, … of these columns; with `n0`, … for typed numbers."""
        cells = []
        for place, position in enumerate(positions):
            cells.append(f"{self._as_text(position)} AS c{place}")
            if place in numbers:
                exact = self.types and self.types[position] != "FLOAT"  # a single's 0.1 is 0.1 only by way of text
                cells.append(f"s{position}{'' if exact else '::VARCHAR'}::DOUBLE AS n{place}")
        names = ", ".join(f"s{position}" for position in range(len(self.columns)))
        if self.types is None:
            source = f"{reader_of(self.path)} AS source(line, width, surplus, {names})"
            return f"SELECT line + {offset} AS line, width, surplus, {', '.join(cells)} FROM {source}"
        shape = f"line + {offset} AS line, {len(self.columns)} AS width, NULL::VARCHAR AS surplus"
        return (
            f"SELECT {shape}, {', '.join(cells)} FROM {reader_of(self.path)} WITH ORDINALITY AS source({names}, line)"
        )

    def _as_text(self, position: int) -> str:
        cell = f"s{position}"
        if self.types is None:
            return cell
        kind = self.types[position]
        if kind == "BLOB":
            return f"nullif(coalesce(try(decode({cell})), lower(hex({cell}))), '')"
        if kind.startswith("DECIMAL"):
            return rf"regexp_replace({cell}::VARCHAR, '\.0+$', '')"
        return f"nullif(trim({cell}), '')" if kind == "VARCHAR" else f"{cell}::VARCHAR"


def reader_of(path: Path) -> str:
    pattern = re.sub(r"[*?\[]", r"[\g<0>]", str(path.absolute()))  # DuckDB reads a file name as a pattern
    return f"read_parquet({sql.literal(pattern)}, hive_partitioning = false)"
