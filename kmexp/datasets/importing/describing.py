"""What a finished import holds: its totals, and notes on whatever its owner should look at twice."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kmexp.base import sql
from kmexp.base.messages import Message, Option
from kmexp.datasets.catalogue import About
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.staging import Staged
from kmexp.datasets.importing.vocabulary import ROLES

TOTALS = ("rows", "customers", "baskets", "amount_total", "first_date", "last_date", "rejected_rows")


def describe(connection: sql.Connection, plan: ImportPlan, written: About) -> About:
    """`written` holds what the layout's writer knows."""
    totals: dict[str, Any] = dict.fromkeys(TOTALS)
    (totals["rows"],) = sql.one_row(connection, "SELECT count(*) FROM lines")
    (totals["rejected_rows"],) = sql.one_row(connection, "SELECT count(*) FROM rejected")
    formats = _formats(plan.staged) | written.formats
    about = replace(written, totals=totals, roles=written.roles or plan.roles, formats=formats)
    notes = [*plan.notes, *written.notes]
    if plan.layout == "table":
        if "customer" in plan.roles:
            (totals["customers"],) = sql.one_row(connection, "SELECT count(DISTINCT id) FROM lines")
        return replace(about, notes=notes)
    totals["amount_total"], totals["first_date"], totals["last_date"], has_times = sql.one_row(
        connection,
        f"""SELECT round({sql.exact_sum("amount")}, 6), min(date)::DATE::VARCHAR, max(date)::DATE::VARCHAR,
                   min(date::TIME) < max(date::TIME) FROM lines""",
    )
    filled = _filled_lines(connection)
    for role in ("customer", "date", "amount"):
        if role in filled and filled[role] < totals["rows"]:
            notes.append(Message(f"Lines kept with no {role}: {totals['rows'] - filled[role]:,}."))
    notes += _count_ids(connection, about, list(filled), totals)
    return replace(about, notes=notes, fields=list(filled), has_times=bool(has_times))


def _formats(staged: Staged) -> dict[str, str]:
    """Such as the separator. Where the files differ in one, its first few values."""
    found = defaultdict[str, list[str]](list)
    for table in staged.tables:
        for name, value in table.formats.items():
            if value not in found[name]:
                found[name].append(value)
    return {name: "; ".join(values[:4]) for name, values in found.items()}


def _filled_lines(connection: sql.Connection) -> dict[str, int]:
    """For each role that has a value on some line, on how many."""
    selected = ", ".join(f"count({role})" for role in ROLES)
    counts = sql.one_row(connection, f"SELECT {selected} FROM lines")
    return {role: count for role, count in zip(ROLES, counts, strict=True) if count}


def _count_ids(
    connection: sql.Connection, about: About, fields: list[str], totals: dict[str, Any]
) -> Iterator[Message]:
    """Fills in the numbers of customers and baskets, and notes what looks wrong about them on the way."""
    for role in ("customer", "category"):
        if role not in fields:
            continue
        count, one, other = sql.one_row(
            connection,
            f"""SELECT sum(n), min(one) FILTER (n > 1), arg_min(other, one) FILTER (n > 1)
                FROM (SELECT count(*) AS n, min({role}) AS one, max({role}) AS other
                      FROM (SELECT DISTINCT {role} FROM lines WHERE {role} NOTNULL) GROUP BY lower({role}))""",
        )
        if role == "customer":
            totals["customers"] = count
        if one:
            yield Message(f"Letter case counts in a {role}, so {one!r} and {other!r} are two different ones.")
    if "basket" in fields:
        mixed = "min(hash(customer)) FILTER (customer NOTNULL) <> max(hash(customer)) FILTER (customer NOTNULL)"
        totals["baskets"], count = sql.one_row(
            connection,
            f"""SELECT count(*), count(*) FILTER (odd) FROM (
                    SELECT {mixed} OR min(date)::DATE + 1 < max(date)::DATE AS odd
                    FROM lines WHERE basket NOTNULL GROUP BY basket)""",
        )
        if count and "basket" in about.roles:
            yield Message(
                f"Values of {about.roles['basket']} that span several customers or days: {count:,}. Each counts as one "
                "basket. If its numbers are reused, leave the basket role empty.",
                (Option("basket", ""),),
            )
