"""Reading a Parquet file, whose columns already have names and types."""

import re
from pathlib import Path

import duckdb

from kmexp.base import sql
from kmexp.base.errors import InputError

_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)")


class ParquetFile:
    def __init__(self, path: Path) -> None:
        # DuckDB reads a file name as a pattern.
        pattern = re.sub(r"[*?\[]", r"[\g<0>]", str(path.absolute()))
        self._reader = f"read_parquet({sql.literal(pattern)}, hive_partitioning = false)"
        try:
            with sql.connect() as connection:
                described = connection.execute(f"DESCRIBE FROM {self._reader}").fetchall()
        except duckdb.Error as error:
            raise InputError("The Parquet file is damaged or cut short. Export it again.") from error
        self.columns: list[str] = [column[0] for column in described]
        self._types: list[str] = [column[1] for column in described]
        self.formats: dict[str, str] = {}
        self.numeric = {position for position, kind in enumerate(self._types) if _NUMBER.fullmatch(kind)}

    def stage(self, connection: sql.Connection) -> None:
        """A view in the shape that `staging` gives to text."""
        connection.execute("SET TimeZone = 'UTC'")
        cells = (
            f"nullif(trim(c{i}), '') AS c{i}" if kind == "VARCHAR" else f"c{i}::VARCHAR AS c{i}"
            for i, kind in enumerate(self._types)
        )
        names = ", ".join(f"c{i}" for i in range(len(self.columns)))
        connection.execute(
            f"CREATE TEMP VIEW raw AS SELECT line, {len(self.columns)} AS width, NULL::VARCHAR AS surplus, "
            f"{', '.join(cells)} FROM {self._reader} WITH ORDINALITY AS source({names}, line)"
        )
