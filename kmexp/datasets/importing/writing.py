"""Writing the table `lines` from converted cells. A row with a cell that cannot be read is rejected."""

from collections.abc import Mapping, Sequence

from kmexp.base import sql
from kmexp.datasets.importing import rejecting
from kmexp.datasets.importing.columns import Conversion
from kmexp.datasets.importing.plan import ImportPlan


def write_lines(
    connection: sql.Connection,
    plan: ImportPlan,
    source: str,
    conversions: Mapping[str, Conversion],
    values: Mapping[str, str],
    kept: Sequence[str],
) -> None:
    """`values` are the columns to store, as SQL over the converted ones. `kept` are stored as the text k0, k1, …"""
    converted = select({name: conversion.value for name, conversion in conversions.items()})
    texts = {f"k{place}": plan.cell_of(column) for place, column in enumerate(kept)}
    stored = select({**values, **texts})
    reason = rejecting.unreadable_reason(conversions)
    rows = f"(SELECT *, {reason} AS reason FROM (SELECT body.*, {converted} FROM {source}))"
    (written,) = sql.one_row(connection, f"CREATE TABLE lines AS SELECT line, {stored} FROM {rows} WHERE reason ISNULL")
    if sql.one_row(connection, "SELECT count(*) FROM body")[0] > written:
        connection.execute(
            f"INSERT INTO rejected SELECT line, reason, {rejecting.row_text(plan)} FROM {rows} WHERE reason NOTNULL"
        )


def select(values: Mapping[str, str]) -> str:
    return ", ".join(f"{value} AS {name}" for name, value in values.items())
