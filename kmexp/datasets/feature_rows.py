"""The rows of a feature table inside DuckDB, and fetching them from there."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from kmexp.base import sql
from kmexp.datasets.feature_sets import Query
from kmexp.datasets.feature_table import FeatureTable

_READ_ROWS, _READ_CELLS = 32_768, 262_144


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
        query, columns = self.query, {"id": self.id, "place": self.query.key or "line"}
        if self.timed:
            columns["first_seen"] = "min(date)" if query.key else "date"
        columns |= self.extras
        columns |= {
            name: f"({value})::DOUBLE" for name, value in zip(self.features, query.columns.values(), strict=False)
        }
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
        dense, extras = self.features[: len(blank.columns)], [*self.extras, *(["id"] if self.identified else [])]
        sorted_rows = connection.sql(f"SELECT {', '.join([*dense, *extras]) or 1} FROM {source} ORDER BY {sort}")
        reader = sorted_rows.to_arrow_reader(_READ_ROWS)
        filled, beside = 0, [reader.schema.empty_table().select(extras)]
        for batch in reader:
            taken = batch.slice(0, most - filled)
            for position in range(len(dense)):
                values[filled : filled + len(taken), position] = taken.column(position).to_numpy()
            filled += len(taken)
            beside.append(pa.Table.from_batches([taken.select(extras)]))
        if self.query.cells:
            ranked = f"SELECT id, row_number() OVER (ORDER BY {sort}) - 1 AS rank FROM {source}"
            cells = connection.sql(
                f"SELECT rank, position, value FROM ({self.query.cells}) JOIN ({ranked}) USING (id) "
                f"WHERE rank < {most} AND position < {len(blank.columns)}"
            )
            for rank, position, value in (batch.columns for batch in cells.to_arrow_reader(_READ_CELLS)):
                values[rank.to_numpy(), position.to_numpy()] = value.to_numpy()
        return self._with_extras(replace(blank, values=values[:filled]), pa.concat_tables(beside))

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
