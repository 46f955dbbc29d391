"""The feature sets, each a query over a dataset's lines. Values are in original units; `scaling` does the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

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


def _available(columns: dict[str, tuple[str, str]], about: About, key: str | None, notes: Sequence[str] = ()) -> Query:
    """The columns whose role the dataset has. `columns` maps a name to (role, SQL)."""
    has = {*about.fields, "", *(["time of day"] if about.has_times else [])}
    present = {name: value for name, (role, value) in columns.items() if role in has}
    lacking = {name: role for name, (role, _) in columns.items() if role not in has}
    return Query(key, present, list(notes), lacking=lacking)


def _largest(connection: sql.Connection, role: str, size: str, limit: int, where: str = "true") -> list[str]:
    query = (
        f"SELECT {role} FROM lines WHERE {role} NOTNULL AND {where} "
        f"GROUP BY 1 ORDER BY {size} DESC NULLS LAST, 1 LIMIT {limit}"
    )
    return [name for (name,) in connection.execute(query).fetchall()]


def _basket_mix(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    group = "category" if "category" in about.fields else "item"
    measure = next((role for role in ("amount", "quantity") if role in about.fields), "1")
    notes = [] if group == "category" else ["The dataset has no category, so its largest items stand in."]
    if measure != "amount":
        notes.append(
            f"The dataset has no amount, so {'units' if measure == 'quantity' else 'lines'} are counted instead."
        )
    names = columns or _largest(connection, group, exact_sum(measure), MIX_CATEGORIES)
    sums = {name: f"coalesce({exact_sum(measure, f'{group} = {sql.literal(name)}')}, 0)" for name in names}
    return Query("basket", sums, notes, f"{'lines' if measure == '1' else measure} per {group}")


def _basket_size(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    group, plural = (
        ("item", "items") if "category" not in about.fields and "item" in about.fields else ("category", "categories")
    )
    sizes = {
        "spend": ("amount", f"coalesce({exact_sum('amount')}, 0)"),
        "lines": ("", "count(*)"),
        f"distinct {plural}": (group, f"count(DISTINCT {group})"),
        "discount": ("discount", f"coalesce({exact_sum(_saved(about))}, 0)"),
    }
    return _available(sizes, about, "basket")


def _lines(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    share = "discount" if about.discount_is_rate else "abs(discount) / nullif(abs(amount) + abs(discount), 0)"
    values = {
        "quantity": ("quantity", "quantity"),
        "amount": ("amount", "amount"),
        "discount share": ("discount", f"coalesce({share}, 0)"),
        "time of day": ("time of day", "epoch(date::TIME) / 3600"),
    }
    return _available(values, about, None)


def _rfm(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    return _of_customers(about, ("recency", "frequency", "monetary"))


def _customer(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    names = ("recency", "frequency", "monetary", "tenure", "average basket", "discount share", "return share")
    return _of_customers(about, names)


def _of_customers(about: About, names: Sequence[str]) -> Query:
    """A return is a basket whose net amount is negative. It is no visit."""
    first, last = (f"DATE '{about.totals.get(end)}'" for end in ("first_date", "last_date"))
    net = "amount" if "amount" in about.fields else "quantity"
    source = (
        "lines LEFT JOIN (SELECT customer, basket, true AS is_return FROM lines "
        f"WHERE basket IN (SELECT basket FROM lines WHERE {net} < 0) "
        f"GROUP BY customer, basket HAVING {exact_sum(net)} < 0) USING (customer, basket)"
    )
    visit = f"NOT coalesce(if(basket ISNULL, {net} < 0, is_return), false)"
    visits, never = f"count(DISTINCT basket) FILTER ({visit})", f"NOT bool_or({visit})"
    bought, returned = (f"coalesce({exact_sum('abs(amount)', f'amount {sign} 0')}, 0)" for sign in "><")
    saved = f"coalesce({exact_sum(f'abs({_saved(about)})', 'amount >= 0')}, 0)"
    values = {
        "recency": ("date", f"{last} - if({never}, {first} - 1, (max(date) FILTER ({visit}))::DATE)"),
        "frequency": ("basket", visits),
        "monetary": ("amount", f"coalesce({exact_sum('amount')}, 0)"),
        "tenure": ("date", f"if({never}, 0, {last} - (min(date) FILTER ({visit}))::DATE)"),
        "average basket": ("basket", f"coalesce({exact_sum('amount', visit)} / nullif({visits}, 0), 0)"),
        "discount share": ("discount", f"coalesce({saved} / nullif({bought} + {saved}, 0), 0)"),
        "return share": ("amount", f"coalesce({returned} / nullif(greatest({bought}, {returned}), 0), 0)"),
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
    query = _available({name: values[name] for name in names}, about, "customer")
    return replace(query, notes=[meanings[name] for name in query.columns], source=source)


def _saved(about: About) -> str:
    return "amount * discount / nullif(1 - discount, 0)" if about.discount_is_rate else "discount"


def _pool(connection: sql.Connection, about: About, columns: Sequence[str]) -> Query:
    item = pool_item(about)
    rated = "rating" in about.fields
    counted = pool_lines(about)
    notes = []
    if not columns:
        (customers,) = sql.one_row(connection, "SELECT count(DISTINCT customer) FROM lines")
        most = max(1, min(limits.POOL_ITEMS, limits.FEATURE_CELLS // max(customers, 1)))
        columns = _largest(connection, item, "count(DISTINCT customer)", most, counted)
        (known,) = sql.one_row(connection, f"SELECT count(DISTINCT {item}) FROM lines WHERE {counted}")
        if known > len(columns):
            notes.append(f"The pool keeps the {len(columns):,} most common of {known:,} items.")
    visits = "coalesce(basket, 'line ' || line)"
    value = f"{exact_sum('rating')} / count(rating)" if rated else f"count(DISTINCT {visits})"
    notes.append(
        "Each value is a customer's mean rating."
        if rated
        else "Each value counts baskets with the item; returns do not count."
    )
    listed = f"unnest([{', '.join(map(sql.literal, columns))}]::VARCHAR[]) WITH ORDINALITY AS listed(name, position)"
    cells = (
        "SELECT customer AS id, position - 1 AS position, "
        f"{value} AS value FROM lines JOIN {listed} ON name = {item} WHERE {counted} GROUP BY ALL"
    )
    return Query(
        "customer",
        dict.fromkeys(columns, ""),
        notes,
        f"{'rating' if rated else 'baskets'} per {item}",
        cells,
        counts_baskets=not rated,
    )


def pool_lines(about: About) -> str:
    """SQL for the lines that count in the pool: ratings, or else purchases that are not returns."""
    return "customer NOTNULL AND " + (
        "rating <> 0" if "rating" in about.fields else "NOT coalesce(quantity < 0 OR amount < 0, false)"
    )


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
    return gappy[max(kept, len(gappy) == len(stored)) :]


FEATURE_SETS = {
    "basket-mix": FeatureSet(
        "basket",
        f"spend in each of the {MIX_CATEGORIES} largest categories",
        "log",
        _basket_mix,
        needs=(("basket",), ("category", "item")),
        open_columns=True,
    ),
    "rfm": FeatureSet(
        "customer",
        "days since the last visit, number of visits and net spend",
        "log-standard",
        _rfm,
        needs=(("customer",), ("date", "amount")),
    ),
    "customer": FeatureSet(
        "customer",
        "rfm with tenure, average basket, discount share and return share",
        "log-standard",
        _customer,
        needs=(("customer",), ("date",), ("amount",)),
    ),
    "basket-size": FeatureSet(
        "basket", "spend, lines, distinct categories and discount", "log-standard", _basket_size, needs=(("basket",),)
    ),
    "lines": FeatureSet(
        "line", "quantity, amount, discount share and time of day", "standard", _lines, needs=(("amount", "quantity"),)
    ),
    "pool": FeatureSet(
        "customer",
        "the paper's recommendation pool, a rating for each item",
        "none",
        _pool,
        needs=(("customer",), ("item", "category")),
        open_columns=True,
    ),
    "columns": FeatureSet("row", "the numeric columns of a plain table", "standard", _columns, needs_table=True),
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
