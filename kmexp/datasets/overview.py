"""Small summaries of a dataset, aggregated in DuckDB."""

from datetime import date
from typing import TYPE_CHECKING

from kmexp.base import sql
from kmexp.base.messages import joined
from kmexp.datasets.catalogue import About, Dataset
from kmexp.datasets.feature_sets import pool_item, pool_lines
from kmexp.datasets.scope import Scope

if TYPE_CHECKING:
    import pandas as pd  # slow to load, and an import at the command line mostly needs none


def _shown_columns(about: About) -> dict[str, str]:
    """Stored column → the name that users know it by."""
    if about.layout == "table":
        return {f"v{i}": name for i, name in enumerate(about.numeric_columns)}
    return {role: role for role in about.fields}


def totals_in_words(about: About) -> dict[str, str]:
    """The totals that a user can check against their own books."""
    totals = about.totals
    counts = {name: f"{totals[name]:,}" for name in ("rows", "customers", "baskets") if totals.get(name) is not None}
    if totals.get("amount_total") is not None:
        counts["total amount"] = f"{totals['amount_total']:,.2f}"
    if totals.get("first_date"):
        counts |= {"first date": totals["first_date"], "last date": totals["last_date"]}
    return counts | {"rejected rows": f"{totals['rejected_rows']:,}"}


def roles_in_words(about: About) -> dict[str, str]:
    """Which column does what, which do nothing, and which main roles have none."""
    facts = {f"{role} column": name for role, name in about.roles.items()}
    if about.layout == "table":
        features = [name for name in about.numeric_columns if name not in about.id_columns]
        facts["feature columns"] = _some(features)
    unused = [name for name in (*about.id_columns, *about.kept_columns) if name != about.key_column]
    facts["unused columns"] = _some(unused) or "none"
    missing = [role for role in ("customer", "basket", "date", "item", "amount") if role not in about.fields]
    if about.layout == "transactions" and missing:
        facts["no column for"] = ", ".join(missing)
    return facts


def _some(names: list[str], most: int = 40) -> str:
    return ", ".join(names) if len(names) <= most else joined(names, most=most + 1)


def first_rows(dataset: Dataset, count: int = 50) -> "pd.DataFrame":
    shown = _shown_columns(dataset.about)
    if dataset.about.layout == "table":
        shown = {"id": "(id)"} | shown
    with dataset.connect() as connection:
        rows = connection.execute(f"SELECT {', '.join(shown)} FROM lines ORDER BY line, rowid LIMIT {count}").df()
    return rows.rename(columns=shown)


def rejected_rows(dataset: Dataset, limit: int | None = None) -> "pd.DataFrame":
    at_most = f"LIMIT {limit}" if limit else ""
    with dataset.connect() as connection:
        return connection.execute(f"FROM rejected ORDER BY ALL {at_most}").df()


def missing_values(dataset: Dataset) -> "pd.DataFrame":
    shown = _shown_columns(dataset.about)
    gaps = ", ".join(f"count(*) - count({name})" for name in shown)
    with dataset.connect() as connection:
        counts = sql.one_row(connection, f"SELECT {gaps} FROM lines")
    import pandas as pd

    table = pd.DataFrame({"column": list(shown.values()), "missing": counts})
    return table.assign(share=table["missing"] / dataset.about.totals["rows"])


def sales_over_time(dataset: Dataset) -> "tuple[pd.DataFrame, str, str]":
    """Totals per period, with what is summed and the period's length. The dataset must have dates."""
    totals = dataset.about.totals
    days = (date.fromisoformat(totals["last_date"]) - date.fromisoformat(totals["first_date"])).days
    if days <= 120:
        period = "day"
    elif days <= 1200:
        period = "week"
    else:
        period = "month"
    has_amounts = "amount" in dataset.about.fields
    measure = "Sales" if has_amounts else "Lines"
    total = "sum(amount)" if has_amounts else "count(*)"
    query = (
        f"SELECT date_trunc('{period}', date) AS period, "
        f"{total} AS total FROM lines WHERE date NOTNULL GROUP BY 1 ORDER BY 1"
    )
    with dataset.connect() as connection:
        return connection.execute(query).df(), measure, period


def purchases(dataset: Dataset, scope: Scope, customers: list[str], items: list[str]) -> "pd.DataFrame":
    """The distinct (customer, item) pairs that the pool would count, as places in these lists."""
    item = pool_item(dataset.about)
    query = f"""
        SELECT DISTINCT customers.place AS customer, items.place AS item
        FROM (SELECT customer, {item} AS item FROM lines WHERE {pool_lines(dataset.about)}) AS bought
        JOIN (SELECT unnest($1) AS name, unnest(range(len($1)))::INT AS place) AS customers
            ON customers.name = bought.customer
        JOIN (SELECT unnest($2) AS name, unnest(range(len($2)))::INT AS place) AS items ON items.name = bought.item
    """
    with scope.connect(dataset) as connection:
        return connection.execute(query, [customers, items]).df()


def item_descriptions(dataset: Dataset) -> dict[str, str]:
    """Each item's commonest description."""
    counted = (
        f"SELECT {pool_item(dataset.about)} AS item, description, "
        "count(*) AS n FROM lines WHERE description NOTNULL GROUP BY ALL"
    )
    commonest = f"SELECT item, first(description ORDER BY n DESC, description) FROM ({counted}) GROUP BY 1"
    with dataset.connect() as connection:
        return dict(connection.execute(commonest).fetchall())
