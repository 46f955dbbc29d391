"""A feature table with more values than memory should hold. It stays in DuckDB, which hands it over in batches."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kmexp.base import sql
from kmexp.base.errors import StorageError
from kmexp.base.home import made_folder
from kmexp.datasets import limits, orders
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_rows import FeatureRows
from kmexp.datasets.feature_table import FeatureTable, Whole
from kmexp.datasets.large_scaling import fit_dense_scaling, fit_sparse_scaling
from kmexp.datasets.orders import RowOrder
from kmexp.datasets.scaling import Scaling, Theta
from kmexp.datasets.scope import Scope


@dataclass(frozen=True)
class LargeTable:
    dataset: Dataset
    scope: Scope
    definition: FeatureRows
    blank: FeatureTable  # its columns and notes, with no rows
    rows: int

    def reshuffled(self, seed: int, repeat: int) -> RowOrder:
        if self.definition.query.key:
            return orders.reshuffled_ids(seed, repeat)
        return orders.reshuffled_numbers("place", seed, repeat)

    def first_rows(self, order: RowOrder, size: int, width: int | None = None) -> FeatureTable:
        """With the first `width` columns. Fewer rows in the same order are the first of these."""
        if "number" in self.definition.extras and not self.definition.query.key:
            # Numbering every line in DuckDB would cost ten times as much as the draw.
            by_line = replace(self.definition, extras=self.definition.extras | {"number": "line"})
            table = self._first_rows(by_line, order, size, width)
            assert table.places is not None
            return replace(table, places=np.searchsorted(self._lines, table.places))
        return self._first_rows(self.definition, order, size, width)

    @cached_property
    def _lines(self) -> NDArray[np.int64]:
        """Every line's number in its file, sorted."""
        with self.scope.connect(self.dataset) as connection:
            lines = np.asarray(connection.sql("SELECT line FROM lines").fetchnumpy()["line"], np.int64)
        lines.sort()
        return lines

    def _first_rows(self, definition: FeatureRows, order: RowOrder, size: int, width: int | None) -> FeatureTable:
        blank = replace(self.blank, columns=self.blank.columns[:width], titles=self.blank.titles[:width])
        share = orders.ample_share(size, self.rows)
        with self._connect(definition, stored=order.span is None) as connection:
            while True:
                likely = f"(FROM complete WHERE {order.among_first(connection, share)})"
                table = definition.fetch(connection, blank, likely, f"{order.key} NULLS LAST, place", size)
                if len(table.values) == size or share >= 1:
                    return table
                share *= 2

    def sample(self) -> FeatureTable:
        """Always the same one."""
        size = min(self.rows, limits.sample_rows(len(self.blank.columns)))
        return self.first_rows(self.reshuffled(0, 0), size).as_sample_of(Whole(self.rows, self.batches))

    def batches(self) -> Iterator[FeatureTable]:
        definition = self.definition
        size = limits.batch_rows(len(self.blank.columns))
        with self._connect(definition, stored=False) as connection:
            source = "complete"
            position = "place"  # lines lie nearly in order, so a range of them is quick to find
            if definition.query.key:
                source = "ranked"
                position = "turn"
                ranking = f"SELECT *, row_number() OVER (ORDER BY {definition.sort_by_id}) AS turn FROM complete"
                connection.execute(f"CREATE TEMP TABLE ranked AS {ranking}")
            if definition.query.cells:
                connection.execute(f"CREATE TEMP TABLE cells AS {definition.query.cells}")
                definition = replace(definition, query=replace(definition.query, cells="FROM cells"))
            first, last = sql.one_row(connection, f"SELECT min({position}), max({position}) FROM {source}")
            for start in range(first, last + 1, size):
                stretch = f"(FROM {source} WHERE {position} >= {start} AND {position} < {start + size})"
                batch = definition.fetch(connection, self.blank, stretch, position, size)
                if len(batch.values):
                    yield batch

    def fit_scaling(self, name: str, theta: Theta) -> Scaling:
        """On every row."""
        name = self.blank.scaling_named(name)
        cells = self.definition.query.cells
        with self._connect(self.definition, stored=True) as connection:
            if cells:
                shape = self.rows, len(self.blank.columns)
                return fit_sparse_scaling(connection, cells, shape, name, self.blank.counts_baskets, theta)
            return fit_dense_scaling(connection, self.definition.features, self.rows, name)

    def count_classes(self) -> int | None:
        """None without true labels."""
        if "truth" not in self.definition.extras:
            return None
        with self._connect(self.definition, stored=False) as connection:
            return int(sql.one_row(connection, "SELECT count(DISTINCT truth) FROM complete WHERE truth >= 0")[0])

    @contextmanager
    def _connect(self, definition: FeatureRows, *, stored: bool) -> Iterator[sql.Connection]:
        with suppress(StorageError):  # it is needed only if DuckDB spills, and DuckDB does not make it
            made_folder("scratch")
        with self.scope.connect(self.dataset) as connection:
            definition.define(connection, stored=stored)
            yield connection
