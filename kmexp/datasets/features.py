"""Building a feature table in DuckDB, in one fixed order, so that its first n rows are a nested slice."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kmexp.base import sql
from kmexp.base.errors import InputError, check_choice
from kmexp.base.messages import counted
from kmexp.datasets import limits
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import FEATURE_SETS, Query, usable_feature_sets
from kmexp.datasets.overview import item_descriptions
from kmexp.datasets.scaling import Floats, Scaling, Theta, fit_scaling
from kmexp.datasets.scope import EVERYTHING, Scope
from kmexp.datasets.table_columns import TableColumn


@dataclass(frozen=True)
class FeatureTable:
    name: str
    columns: list[str]
    values: Floats  # in original units
    notes: list[str]
    default_scaling: str
    basis: str
    counts_baskets: bool
    titles: list[str]  # of the columns, as people know them
    id_name: str
    texts: dict[str, pa.ChunkedArray]  # a plain table's text columns
    truth: NDArray[np.int64] | None = None
    ids: pa.ChunkedArray | None = None
    sales: Floats | None = None
    places: NDArray[np.int64] | None = None  # in the dataset's own order, from 0
    file_columns: list[TableColumn] = field(default_factory=list)  # of a plain table that was read by kinds

    def fit_scaling(self, name: str, theta: Theta) -> Scaling:
        name = self.default_scaling if name == "default" else name
        return fit_scaling(self.values, name, log=self.counts_baskets, theta=theta if self.name == "pool" else None)


def build_features(
    dataset: Dataset,
    name: str,
    *,
    columns: Sequence[str] = (),
    order: str | None = None,
    seed: int = 0,
    identified: bool = False,
    numbered: bool = False,
    scope: Scope = EVERYTHING,
) -> FeatureTable:
    """The feature table, sorted by id unless an `order` is given.

    `identified` adds each row's id, sales and text columns, and the descriptions of items. `numbered` adds its place.
    """
    check_buildable(dataset, name, order)
    about, feature_set = dataset.about, FEATURE_SETS[name]
    if period := scope.period(dataset):
        about = replace(about, totals=about.totals | {"first_date": str(period.first), "last_date": str(period.last)})
    kept = about.kept_columns if identified and feature_set.needs_table else []
    texts = {name: f"k{place}" for place, name in enumerate(kept)}
    with scope.connect(dataset) as connection:
        query = _pick(feature_set.build(connection, about, columns), columns, dataset, name)
        extras = {"truth": "truth"} if about.has_truth else {}
        if identified and "amount" in about.fields:
            extras["sales"] = f"coalesce({sql.exact_sum('amount') if query.key else 'amount'}, 0)"
        if numbered:
            own_order = f"TRY_CAST({query.key} AS HUGEINT) NULLS LAST, {query.key}" if query.key else "line"
            extras["number"] = f"row_number() OVER (ORDER BY {own_order}) - 1"
        extras |= {stored: stored for stored in texts.values()}
        rows, incomplete = _build_rows(connection, query, extras, about.layout == "table", order == "time")
        if not rows or not query.columns:
            raise InputError(f"No {feature_set.row} of {dataset.name!r} has all the values that {name} needs.")
        if rows * len(query.columns) > limits.FEATURE_CELLS:
            raise InputError(
                f"{name} would have {rows:,} rows of {len(query.columns):,} columns, above the limit of "
                f"{limits.FEATURE_CELLS:,} values. Choose fewer columns or another feature set."
            )
        # MD5 is the same in every version of DuckDB, which hash() and seeded samples are not.
        keys = {"shuffle": f"md5_number_lower('{int(seed)}:' || id), ", "time": "first_seen NULLS LAST, ", None: ""}[
            order
        ]
        sort = keys + ("TRY_CAST(id AS HUGEINT) NULLS LAST, id" if query.key and not order else "place")
        values, beside = _fetch(connection, query, rows, sort, [*extras, *(["id"] if identified else [])])
        notes = [*query.notes, *_lacking(query), *_left_out(connection, query, feature_set.row, incomplete)]
    described = identified and query.basis.endswith(" item") and "description" in about.fields
    descriptions = item_descriptions(dataset) if described else {}
    return FeatureTable(
        name,
        list(query.columns),
        values,
        notes,
        "none" if about.is_generated else feature_set.scaling,
        query.basis,
        query.counts_baskets,
        titles=[descriptions.get(column, column).strip() or column for column in query.columns],
        id_name=(about.key_column or "id") if feature_set.needs_table else feature_set.row,
        texts={name: beside[stored] for name, stored in texts.items()},
        truth=beside["truth"].to_numpy() if "truth" in extras else None,
        ids=beside["id"] if identified else None,
        sales=beside["sales"].to_numpy() if "sales" in extras else None,
        places=beside["number"].to_numpy() if numbered else None,
    )


def feature_shape(dataset: Dataset, name: str, columns: Sequence[str] = ()) -> tuple[int, list[str]]:
    """The number of rows and the column names, without fetching any values."""
    check_buildable(dataset, name)
    with dataset.connect() as connection:
        query = _pick(FEATURE_SETS[name].build(connection, dataset.about, columns), columns, dataset, name)
        return _build_rows(connection, query, {}, dataset.about.layout == "table", False)[0], list(query.columns)


def check_buildable(dataset: Dataset, name: str, order: str | None = None) -> None:
    check_choice("feature set", name, FEATURE_SETS)
    if missing := FEATURE_SETS[name].missing(dataset.about):
        usable = ", ".join(usable_feature_sets(dataset.about)) or "none"
        raise InputError(
            f"{name} needs {missing}, which {dataset.name!r} lacks. Feature sets that it can use: {usable}."
        )
    if order == "time" and "date" not in dataset.about.fields:
        raise InputError(
            f"{dataset.name!r} has no date column, so its rows cannot be taken oldest first.", about="order"
        )


def _pick(query: Query, wanted: Sequence[str], dataset: Dataset, name: str) -> Query:
    if absent := [column for column in wanted if column not in query.columns]:
        causes = "".join(f" {note}" for note in _lacking(query))
        raise InputError(
            f"{name} of {dataset.name!r} lacks the columns {', '.join(map(repr, absent))}. "
            f"It has: {', '.join(list(query.columns)[:50])}.{causes}",
            about="columns",
        )
    return replace(query, columns={column: query.columns[column] for column in wanted}) if wanted else query


def _lacking(query: Query) -> list[str]:
    return [f"The dataset has no {role}, so {column} is left out." for column, role in query.lacking.items()]


def _build_rows(
    connection: sql.Connection, query: Query, extras: dict[str, str], is_table: bool, timed: bool
) -> tuple[int, int]:
    """Define `complete`, the rows with every value. Returns their number and that of the others."""
    features = {} if query.cells else {f"f{i}": f"({value})::DOUBLE" for i, value in enumerate(query.columns.values())}
    identity = {"id": query.key or ("id" if is_table else "line"), "place": query.key or "line"}
    if timed:
        identity["first_seen"] = "min(date)" if query.key else "date"
    selected = ", ".join(f'{value} AS "{name}"' for name, value in (identity | extras | features).items())
    if query.key:
        connection.execute(
            f"CREATE TEMP TABLE built AS SELECT {selected} FROM {query.source} "
            f"WHERE {query.key} NOTNULL GROUP BY {query.key}"
        )
    else:
        connection.execute(f"CREATE TEMP VIEW built AS SELECT {selected} FROM lines")
    whole = " AND ".join(f"{name} NOTNULL" for name in features) or "true"
    connection.execute(f"CREATE TEMP VIEW complete AS FROM built WHERE {whole}")
    complete, total = sql.one_row(connection, f"SELECT count(*) FILTER ({whole}), count(*) FROM built")
    return complete, total - complete


def _fetch(
    connection: sql.Connection, query: Query, rows: int, sort: str, extras: list[str]
) -> tuple[Floats, pa.Table]:
    values = np.zeros((rows, len(query.columns)))
    dense = [] if query.cells else [f"f{i}" for i in range(values.shape[1])]
    reader = connection.sql(
        f"SELECT {', '.join([*dense, *extras]) or 1} FROM complete ORDER BY {sort}"
    ).to_arrow_reader(32768)
    start, beside = 0, []
    for batch in reader:
        for position in range(len(dense)):
            values[start : start + len(batch), position] = batch.column(position).to_numpy()
        start += len(batch)
        beside.append(batch.select(extras))
    if query.cells:
        ranked = f"SELECT id, row_number() OVER (ORDER BY {sort}) - 1 AS rank FROM complete"
        cells = connection.sql(f"SELECT rank, position, value FROM ({query.cells}) JOIN ({ranked}) USING (id)")
        for rank, position, value in (batch.columns for batch in cells.to_arrow_reader(262144)):
            values[rank.to_numpy(), position.to_numpy()] = value.to_numpy()
    return values, pa.Table.from_batches(beside)


def _left_out(connection: sql.Connection, query: Query, row: str, incomplete: int) -> list[str]:
    notes = [f"Left out for a missing value: {counted(incomplete, row)}."] if incomplete else []
    if query.key and (keyless := sql.one_row(connection, f"SELECT count(*) FROM lines WHERE {query.key} ISNULL")[0]):
        notes.append(f"Left out for having no {query.key}: {counted(keyless, 'line')}.")
    return notes


def rows_until_distinct(values: Floats, k: int) -> int:
    """The length of the shortest slice with k distinct rows."""
    if k > len(values):
        raise InputError(f"k = {k:,} is more than the {len(values):,} rows of the data. Choose a smaller k.")
    seen: set[bytes] = set()
    for start in range(0, len(values), 4096):
        for offset, row in enumerate(values[start : start + 4096] + 0.0):  # adding 0 turns −0 into 0
            seen.add(row.tobytes())
            if len(seen) == k:
                return start + offset + 1
    raise InputError(f"k = {k:,} is more than the {len(seen):,} distinct rows of the data. Choose a smaller k.")
