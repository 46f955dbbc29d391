"""The feature sets, each a query over a dataset's lines. Values are in original units; `scaling` does the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.sql import exact_sum
from kmexp.datasets import limits
from kmexp.datasets.catalogue import About

MIX_CATEGORIES = 12


@dataclass(frozen=True)
class Query:
    """One row per value of `key`, or per line when that is None, with one SQL expression for each column."""

    key: str | None
    columns: dict[str, str]
    notes: list[str] = field(default_factory=list)
    basis: str = ""  # what the columns count, where that depends on the dataset
    cells: str | None = None  # for a sparse table: a query for (id, position, value), which replaces the expressions
    lacking: dict[str, str] = field(default_factory=dict)  # column → the role that the dataset would need for it
    counts_baskets: bool = False  # the values are counts that become ratings by log(1 + count)
    source: str = "lines"  # what the expressions read


Builder = Callable[[sql.Connection, About, Sequence[str]], Query]


@dataclass(frozen=True)
class FeatureSet:
    row: str  # what one row is
    summary: str
    scaling: str
    build: Builder  # given no columns, it chooses them from the data
    needs: tuple[tuple[str, ...], ...] = ()  # of each group of roles, at least one
    needs_table: bool = False
    open_columns: bool = False  # the columns are categories or items, and one that never occurs is all zeros

    def missing(self, about: About) -> str | None:
        """What a dataset lacks for this feature set, in words."""
        if self.needs_table and about.layout != "table":
            return "a plain table of numbers"
        lacking = [" or ".join(group) for group in self.needs if not set(group) & set(about.fields)]
        return "a column for " + ", and one for ".join(lacking) if lacking else None


class _Feature(NamedTuple):
    role: str  # which the dataset must have for it, or "" if any will do
    value: str  # SQL


def _available(features: dict[str, _Feature], about: About, key: str | None) -> Query:
    """The features whose role the dataset has."""
    roles = {*about.fields, ""}
    if about.has_times:
        roles.add("time of day")
    present = {name: feature.value for name, feature in features.items() if feature.role in roles}
    lacking = {name: feature.role for name, feature in features.items() if feature.role not in roles}
    return Query(key, present, lacking=lacking)


def _total(value: str, where: str = "") -> str:
    return f"coalesce({exact_sum(value, where)}, 0)"


def _ratio(numerator: str, denominator: str) -> str:
    return f"coalesce({numerator} / nullif({denominator}, 0), 0)"


def _largest(connection: sql.Connection, role: str, size: str, limit: int, where: str = "true") -> list[str]:
    query = (
        f"SELECT {role} FROM lines WHERE {role} NOTNULL AND {where} "
        f"GROUP BY 1 ORDER BY {size} DESC NULLS LAST, 1 LIMIT {limit}"
    )
    return [name for (name,) in connection.execute(query).fetchall()]


def _basket_mix(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    notes = []
    group = "category"
    if "category" not in about.fields:
        group = "item"
        notes.append("The dataset has no category, so its largest items stand in.")
    if "amount" in about.fields:
        measure = "amount"
    elif "quantity" in about.fields:
        measure = "quantity"
        notes.append("The dataset has no amount, so units are counted instead.")
    else:
        measure = "1"
        notes.append("The dataset has no amount, so lines are counted instead.")
    names = columns or _largest(connection, group, exact_sum(measure), MIX_CATEGORIES)
    sums = {name: _total(measure, f"{group} = {sql.literal(name)}") for name in names}
    summed = "lines" if measure == "1" else measure
    return Query("basket", sums, notes, basis=f"{summed} per {group}")


def _basket_size(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    has_only_items = "item" in about.fields and "category" not in about.fields
    group = "item" if has_only_items else "category"
    variety = "distinct items" if has_only_items else "distinct categories"
    features = {
        "spend": _Feature("amount", _total("amount")),
        "lines": _Feature("", "count(*)"),
        variety: _Feature(group, f"count(DISTINCT {group})"),
        "discount": _Feature("discount", _total(_saved(about))),
    }
    return _available(features, about, "basket")


def _lines(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    share = "discount" if about.discount_is_rate else "abs(discount) / nullif(abs(amount) + abs(discount), 0)"
    features = {
        "quantity": _Feature("quantity", "quantity"),
        "amount": _Feature("amount", "amount"),
        "discount share": _Feature("discount", f"coalesce({share}, 0)"),
        "time of day": _Feature("time of day", "epoch(date::TIME) / 3600"),
    }
    return _available(features, about, None)


def _rfm(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    return _of_customers(about, ("recency", "frequency", "monetary"))


def _customer(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    names = ("recency", "frequency", "monetary", "tenure", "average basket", "discount share", "return share")
    return _of_customers(about, names)


def _of_customers(about: About, names: Sequence[str]) -> Query:
    """A return is a basket whose net amount is negative. It is no visit."""
    first_day = f"DATE '{about.totals.get('first_date')}'"
    last_day = f"DATE '{about.totals.get('last_date')}'"
    net = "amount" if "amount" in about.fields else "quantity"
    source = (
        "lines LEFT JOIN (SELECT customer, basket, true AS is_return FROM lines "
        f"WHERE basket IN (SELECT basket FROM lines WHERE {net} < 0) "
        f"GROUP BY customer, basket HAVING {exact_sum(net)} < 0) USING (customer, basket)"
    )
    is_visit = f"NOT coalesce(if(basket ISNULL, {net} < 0, is_return), false)"
    visits = f"count(DISTINCT basket) FILTER ({is_visit})"
    never_came = f"NOT bool_or({is_visit})"
    first_visit = f"(min(date) FILTER ({is_visit}))::DATE"
    last_visit = f"(max(date) FILTER ({is_visit}))::DATE"
    bought = _total("abs(amount)", "amount > 0")
    returned = _total("abs(amount)", "amount < 0")
    saved = _total(f"abs({_saved(about)})", "amount >= 0")
    features = {
        "recency": _Feature("date", f"{last_day} - if({never_came}, {first_day} - 1, {last_visit})"),
        "frequency": _Feature("basket", visits),
        "monetary": _Feature("amount", _total("amount")),
        "tenure": _Feature("date", f"if({never_came}, 0, {last_day} - {first_visit})"),
        "average basket": _Feature("basket", _ratio(exact_sum("amount", is_visit), visits)),
        "discount share": _Feature("discount", _ratio(saved, f"{bought} + {saved}")),
        "return share": _Feature("amount", _ratio(returned, f"greatest({bought}, {returned})")),
    }
    meanings = {
        "recency": f"Recency is the number of days from a customer's last visit to {about.totals.get('last_date')}.",
        "frequency": "Frequency is the number of visits. A basket with a negative total is a return, not a visit.",
        "monetary": "Monetary is net spend: the sum of all amounts, with returns subtracted. It can be negative.",
        "tenure": "Tenure is the number of days since the first visit in the period.",
        "average basket": "Average basket is the spend per visit.",
        "discount share": "Discount share is the part of the full price that was saved.",
        "return share": "Return share is the amount returned over the amount bought, up to 1.",
    }
    query = _available({name: features[name] for name in names}, about, "customer")
    return replace(query, notes=[meanings[name] for name in query.columns], source=source)


def _saved(about: About) -> str:
    return "amount * discount / nullif(1 - discount, 0)" if about.discount_is_rate else "discount"


def _pool(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    item = pool_item(about)
    counts = pool_lines(about)
    notes = []
    if not columns:
        (customers,) = sql.one_row(connection, "SELECT count(DISTINCT customer) FROM lines")
        most = max(1, min(limits.POOL_ITEMS, limits.FEATURE_CELLS // max(customers, 1)))
        columns = _largest(connection, item, "count(DISTINCT customer)", most, counts)
        (known,) = sql.one_row(connection, f"SELECT count(DISTINCT {item}) FROM lines WHERE {counts}")
        if known > len(columns):
            notes.append(f"The pool keeps the {len(columns):,} most common of {known:,} items.")
    is_rated = "rating" in about.fields
    if is_rated:
        value = f"{exact_sum('rating')} / count(rating)"
        basis = f"rating per {item}"
        notes.append("Each value is a customer's mean rating.")
    else:
        value = "count(DISTINCT coalesce(basket, 'line ' || line))"
        basis = f"baskets per {item}"
        notes.append("Each value counts baskets with the item; returns do not count.")
    names = ", ".join(map(sql.literal, columns))
    pooled = f"unnest([{names}]::VARCHAR[]) WITH ORDINALITY AS pooled(name, position)"
    cells = (
        f"SELECT customer AS id, position - 1 AS position, {value} AS value "
        f"FROM lines JOIN {pooled} ON name = {item} WHERE {counts} GROUP BY ALL"
    )
    return Query("customer", dict.fromkeys(columns, ""), notes, basis, cells, counts_baskets=not is_rated)


def pool_lines(about: About) -> str:
    """SQL for the lines that count in the pool: ratings, or else purchases that are not returns."""
    if "rating" in about.fields:
        return "customer NOTNULL AND rating <> 0"
    return "customer NOTNULL AND NOT coalesce(quantity < 0 OR amount < 0, false)"


def pool_item(about: About) -> str:
    return "item" if "item" in about.fields else "category"


def _columns(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    offered = [name for name in about.numeric_columns if columns or name not in about.id_columns]
    stored = {name: f"v{about.numeric_columns.index(name)}" for name in offered}
    gappy = [] if columns or not stored else _too_gappy(connection, stored)
    notes = [f"Left out for being too often empty: {', '.join(gappy)}."] if gappy else []
    return Query(None, {name: value for name, value in stored.items() if name not in gappy}, notes)


def _too_gappy(connection: sql.Connection, stored: dict[str, str]) -> list[str]:
    """The emptiest columns, as few as leave half of the rows whole."""
    counts = ", ".join(f"count({column})" for column in stored.values())
    rows, *filled = sql.one_row(connection, f"SELECT count(*), {counts} FROM lines")
    gappy = [name for count, name in sorted(zip(filled, stored, strict=True), reverse=True) if count < rows]
    if not gappy:
        return []
    cases = " ".join(f"WHEN {stored[name]} ISNULL THEN {place}" for place, name in enumerate(gappy))
    first_gap = f"CASE {cases} ELSE {len(gappy)} END"
    (kept,) = sql.one_row(connection, f"SELECT -quantile_disc(-({first_gap}), 0.5) FROM lines")
    if len(gappy) == len(stored):
        kept = max(kept, 1)  # some column must be left
    return gappy[kept:]


FEATURE_SETS = {
    "basket-mix": FeatureSet(
        row="basket",
        summary=f"spend in each of the {MIX_CATEGORIES} largest categories",
        scaling="log",
        build=_basket_mix,
        needs=(
            ("basket",),
            ("category", "item"),
        ),
        open_columns=True,
    ),
    "rfm": FeatureSet(
        row="customer",
        summary="days since the last visit, number of visits and net spend",
        scaling="log-standard",
        build=_rfm,
        needs=(
            ("customer",),
            ("date", "amount"),
        ),
    ),
    "customer": FeatureSet(
        row="customer",
        summary="rfm with tenure, average basket, discount share and return share",
        scaling="log-standard",
        build=_customer,
        needs=(
            ("customer",),
            ("date",),
            ("amount",),
        ),
    ),
    "basket-size": FeatureSet(
        row="basket",
        summary="spend, lines, distinct categories and discount",
        scaling="log-standard",
        build=_basket_size,
        needs=(("basket",),),
    ),
    "lines": FeatureSet(
        row="line",
        summary="quantity, amount, discount share and time of day",
        scaling="standard",
        build=_lines,
        needs=(("amount", "quantity"),),
    ),
    "pool": FeatureSet(
        row="customer",
        summary="the paper's recommendation pool, a rating for each item",
        scaling="none",
        build=_pool,
        needs=(
            ("customer",),
            ("item", "category"),
        ),
        open_columns=True,
    ),
    "columns": FeatureSet(
        row="row",
        summary="the numeric columns of a plain table",
        scaling="standard",
        build=_columns,
        needs_table=True,
    ),
}


def usable_feature_sets(about: About) -> list[str]:
    return [name for name, feature_set in FEATURE_SETS.items() if feature_set.missing(about) is None]


def default_feature_set(about: About, *preferred: str) -> str:
    usable = usable_feature_sets(about)
    if not usable:
        raise InputError(
            "No feature set can be built from this dataset. Import it with a basket, customer or amount column."
        )
    return next(name for name in (*preferred, *usable) if name in usable)
