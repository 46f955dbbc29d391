"""Building a feature table in DuckDB, in one fixed order, so that its first n rows are a nested slice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kmexp.base import sql
from kmexp.base.errors import InputError, check_choice
from kmexp.base.messages import counted
from kmexp.datasets import limits, orders
from kmexp.datasets.catalogue import About, Dataset
from kmexp.datasets.feature_rows import FeatureRows
from kmexp.datasets.feature_sets import FEATURE_SETS, FeatureSet, Query, usable_feature_sets
from kmexp.datasets.feature_table import FeatureTable
from kmexp.datasets.large_table import LargeTable
from kmexp.datasets.overview import item_descriptions
from kmexp.datasets.scope import EVERYTHING, Scope


def build_features(
    dataset: Dataset, name: str, *, columns: Sequence[str] = (), identified: bool = False, scope: Scope = EVERYTHING
) -> FeatureTable:
    """The feature table, sorted by id. Of one that is past the limit, it is a sample, which leads to the rest."""
    table = open_features(dataset, name, columns=columns, identified=identified, scope=scope)
    return table.sample() if isinstance(table, LargeTable) else table


def open_features(
    dataset: Dataset,
    name: str,
    *,
    columns: Sequence[str] = (),
    order: str | None = None,
    seed: int = 0,
    identified: bool = False,
    numbered: bool = False,
    scope: Scope = EVERYTHING,
) -> FeatureTable | LargeTable:
    """The feature table, sorted by id unless an `order` is given. One that is past the limit stays in DuckDB.

    `identified` adds each row's id, sales and text columns, and the descriptions of items. `numbered` adds its place.
    """
    check_buildable(dataset, name, order)
    about = dataset.about
    feature_set = FEATURE_SETS[name]
    if period := scope.period(dataset):
        ends = {"first_date": str(period.first), "last_date": str(period.last)}
        about = replace(about, totals=about.totals | ends)
    with scope.connect(dataset) as connection:
        query = _pick(feature_set.build(connection, about, columns), columns, dataset, name)
        definition = _definition(about, feature_set, query, identified, numbered)
        definition = replace(definition, timed=order == "time")
        definition.define(connection)
        rows, incomplete = definition.count(connection)
        if not rows or not query.columns:
            raise InputError(f"No {feature_set.row} of {dataset.name!r} has all the values that {name} needs.")
        notes = [*query.notes, *_lacking(query), *_left_out(connection, query, feature_set.row, incomplete)]
        blank = _blank(dataset, name, definition, notes)
        if rows > limits.slice_rows(len(query.columns)):
            return LargeTable(dataset, scope, definition, blank, rows)
        sort = f"{orders.fixed(order, seed).key} NULLS LAST, place" if order else definition.sort_by_id
        return definition.fetch(connection, blank, "complete", sort, rows)


def feature_shape(dataset: Dataset, name: str, columns: Sequence[str] = ()) -> tuple[int, list[str]]:
    """The number of rows and the column names, without fetching any values."""
    check_buildable(dataset, name)
    with dataset.connect() as connection:
        query = _pick(FEATURE_SETS[name].build(connection, dataset.about, columns), columns, dataset, name)
        definition = _definition(dataset.about, FEATURE_SETS[name], query, identified=False, numbered=False)
        definition.define(connection, stored=False)
        return definition.count(connection)[0], list(query.columns)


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
    if not wanted:
        return query
    return replace(query, columns={column: query.columns[column] for column in wanted})


def _lacking(query: Query) -> list[str]:
    return [f"The dataset has no {role}, so {column} is left out." for column, role in query.lacking.items()]


def _definition(about: About, feature_set: FeatureSet, query: Query, identified: bool, numbered: bool) -> FeatureRows:
    kept = about.kept_columns if identified and feature_set.needs_table else []
    texts = {name: f"k{place}" for place, name in enumerate(kept)}
    extras = {"truth": "truth"} if about.has_truth else {}
    if identified and "amount" in about.fields:
        extras["sales"] = f"coalesce({sql.exact_sum('amount') if query.key else 'amount'}, 0)"
    if numbered:
        own_order = f"TRY_CAST({query.key} AS HUGEINT) NULLS LAST, {query.key}" if query.key else "line"
        extras["number"] = f"row_number() OVER (ORDER BY {own_order}) - 1"
    extras |= {stored: stored for stored in texts.values()}
    own_id = "id" if about.layout == "table" else "line"
    return FeatureRows(query, query.key or own_id, extras, texts, identified)


def _blank(dataset: Dataset, name: str, definition: FeatureRows, notes: list[str]) -> FeatureTable:
    about = dataset.about
    feature_set = FEATURE_SETS[name]
    query = definition.query
    described = definition.identified and query.basis.endswith(" item") and "description" in about.fields
    descriptions = item_descriptions(dataset) if described else {}
    return FeatureTable(
        name=name,
        columns=list(query.columns),
        values=np.empty((0, len(query.columns))),
        notes=notes,
        default_scaling="none" if about.is_generated else feature_set.scaling,
        basis=query.basis,
        counts_baskets=query.counts_baskets,
        titles=[descriptions.get(column, column).strip() or column for column in query.columns],
        id_name=(about.key_column or "id") if feature_set.needs_table else feature_set.row,
    )


def _left_out(connection: sql.Connection, query: Query, row: str, incomplete: int) -> list[str]:
    notes = [f"Left out for a missing value: {counted(incomplete, row)}."] if incomplete else []
    if not query.key:
        return notes
    (keyless,) = sql.one_row(connection, f"SELECT count(*) FROM lines WHERE {query.key} ISNULL")
    if keyless:
        notes.append(f"Left out for having no {query.key}: {counted(keyless, 'line')}.")
    return notes
