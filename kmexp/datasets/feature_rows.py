"""The rows of a feature table inside DuckDB, and fetching them from there."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from kmexp.base import sql
from kmexp.base.arrays import Floats
from kmexp.datasets.feature_sets import Query
from kmexp.datasets.feature_table import FeatureTable

_READ_ROWS = 32_768
_READ_CELLS = 262_144


@dataclass(frozen=True)
class FeatureRows:
    query: Query
    id: str  # SQL, as are the values of `extras`
    extras: dict[str, str]  # what comes with each row: truth, sales, number and the stored text columns
    texts: dict[str, str]  # a text column's name → the stored one
    identified: bool = False
    timed: bool = False

    @property
    def features(self) -> list[str]:
        """The stored names of the columns. A sparse table has cells in their place."""
        return [] if self.query.cells else [f"f{place}" for place in range(len(self.query.columns))]

    @property
    def is_complete(self) -> str:
        return " AND ".join(f"{name} NOTNULL" for name in self.features) or "true"

    @property
    def sort_by_id(self) -> str:
        return "TRY_CAST(id AS HUGEINT) NULLS LAST, id" if self.query.key else "place"

    def define(self, connection: sql.Connection, *, stored: bool = True) -> None:
        """Define `built`, and `complete`, its rows with every value. Groups are `stored` for more than one reading."""
        query = self.query
        columns = {"id": self.id, "place": query.key or "line"}
        if self.timed:
            columns["first_seen"] = "min(date)" if query.key else "date"
        columns |= self.extras
        for name, value in zip(self.features, query.columns.values(), strict=False):
            columns[name] = f"({value})::DOUBLE"
        selected = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
        if query.key:
            connection.execute(
                f"CREATE TEMP {'TABLE' if stored else 'VIEW'} built AS SELECT {selected} FROM {query.source} "
                f"WHERE {query.key} NOTNULL GROUP BY {query.key}"
            )
        else:
            connection.execute(f"CREATE TEMP VIEW built AS SELECT {selected} FROM lines")
        connection.execute(f"CREATE TEMP VIEW complete AS FROM built WHERE {self.is_complete}")

    def count(self, connection: sql.Connection) -> tuple[int, int]:
        """The complete rows, and the others."""
        complete, total = sql.one_row(connection, f"SELECT count(*) FILTER ({self.is_complete}), count(*) FROM built")
        return complete, total - complete

    def fetch(self, connection: sql.Connection, blank: FeatureTable, source: str, sort: str, most: int) -> FeatureTable:
        """`blank` filled with the first rows of `source`, which is `complete` or a part of it."""
        values = np.zeros((most, len(blank.columns)))
        dense = self.features[: len(blank.columns)]
        extras = [*self.extras, "id"] if self.identified else list(self.extras)
        selected = ", ".join(dense + extras) or "1"
        reader = connection.sql(f"SELECT {selected} FROM {source} ORDER BY {sort}").to_arrow_reader(_READ_ROWS)
        filled = 0
        beside = [reader.schema.empty_table().select(extras)]
        for batch in reader:
            taken = batch.slice(0, most - filled)
            for position in range(len(dense)):
                values[filled : filled + len(taken), position] = taken.column(position).to_numpy()
            filled += len(taken)
            beside.append(pa.Table.from_batches([taken.select(extras)]))
        if self.query.cells:
            self._fill_sparse(connection, values, source, sort)
        return self._with_extras(replace(blank, values=values[:filled]), pa.concat_tables(beside))

    def _fill_sparse(self, connection: sql.Connection, values: Floats, source: str, sort: str) -> None:
        rows, width = values.shape
        ranked = f"SELECT id, row_number() OVER (ORDER BY {sort}) - 1 AS rank FROM {source}"
        cells = connection.sql(
            f"SELECT rank, position, value FROM ({self.query.cells}) JOIN ({ranked}) USING (id) "
            f"WHERE rank < {rows} AND position < {width}"
        )
        for batch in cells.to_arrow_reader(_READ_CELLS):
            rank, position, value = (column.to_numpy() for column in batch.columns)
            values[rank, position] = value

    def _with_extras(self, table: FeatureTable, beside: pa.Table) -> FeatureTable:
        numbers = {name: beside[name].to_numpy() for name in ("truth", "sales", "number") if name in self.extras}
        return replace(
            table,
            texts={name: beside[stored] for name, stored in self.texts.items()},
            ids=beside["id"] if self.identified else None,
            truth=numbers.get("truth"),
            sales=numbers.get("sales"),
            places=numbers.get("number"),
        )
