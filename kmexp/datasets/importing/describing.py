"""What a finished import holds: its totals, and notes on whatever its owner should look at twice."""

from collections.abc import Iterator
from typing import Any

from kmexp.base import sql
from kmexp.base.messages import Message, Option
from kmexp.datasets.catalogue import About
from kmexp.datasets.importing.plan import Plan
from kmexp.datasets.importing.roles import ROLES, candidates, find_currency
from kmexp.datasets.importing.workbook import Sheet

TOTALS = ("rows", "customers", "baskets", "amount_total", "first_date", "last_date", "rejected_rows")


def describe(connection: sql.Connection, plan: Plan, findings: dict[str, Any]) -> About:
    notes = [Message(note) for note in findings.pop("notes", [])]
    if isinstance(plan.source, Sheet) and plan.source.other_sheets:
        others = ", ".join(plan.source.other_sheets)
        read = plan.source.formats["sheet"]
        notes.append(Message(f"Only the sheet {read} was read. The others are: {others}.", (Option("sheet"),)))
    formats = plan.source.formats | findings.pop("formats", {})
    if plan.columns and plan.source.formats:
        formats["header"] = f"line {plan.header[0]}" if plan.header else "none"
    totals: dict[str, Any] = dict.fromkeys(TOTALS)
    (totals["rows"],) = sql.one_row(connection, "SELECT count(*) FROM lines")
    (totals["rejected_rows"],) = sql.one_row(connection, "SELECT count(*) FROM rejected")
    if plan.layout != "table":
        findings |= _describe_lines(connection, totals, notes)
        notes += _doubts(connection, plan, findings["fields"])
    elif "customer" in plan.roles:
        (totals["customers"],) = sql.one_row(connection, "SELECT count(DISTINCT id) FROM lines")
    return About(plan.layout, totals, plan.roles, formats=formats, notes=notes, **findings)


def _describe_lines(connection: sql.Connection, totals: dict[str, Any], notes: list[Message]) -> dict[str, Any]:
    counts = sql.one_row(connection, f"SELECT {', '.join(f'count({role})' for role in ROLES)} FROM lines")
    for role in ("customer", "basket"):
        totals[f"{role}s"] = sql.one_row(connection, f"SELECT count(DISTINCT {role}) FROM lines")[0] or None
    totals["amount_total"], totals["first_date"], totals["last_date"], has_times, is_rate = sql.one_row(
        connection,
        f"""SELECT round({sql.exact_sum("amount")}, 6), min(date)::DATE::VARCHAR, max(date)::DATE::VARCHAR,
                   min(date::TIME) < max(date::TIME), min(discount) >= 0 AND max(discount) > 0 AND max(discount) <= 1
            FROM lines""",
    )
    if is_rate:
        notes.append(Message("Discounts are taken as rates, not as money."))
    filled = {role: count for role, count in zip(ROLES, counts, strict=True) if count}
    gaps = {role: totals["rows"] - filled.get(role, totals["rows"]) for role in ("customer", "date", "amount")}
    notes += [Message(f"Lines kept with no {role}: {count:,}.") for role, count in gaps.items() if count]
    return {"fields": list(filled), "has_times": bool(has_times), "discount_is_rate": bool(is_rate)}


def _doubts(connection: sql.Connection, plan: Plan, fields: list[str]) -> Iterator[Message]:
    for role in (role for role in ("customer", "category") if role in fields):
        spellings = f"SELECT min({role}), max({role}) FROM (SELECT DISTINCT {role} FROM lines) GROUP BY lower({role})"
        for one, other in connection.execute(f"{spellings} HAVING count(*) > 1 ORDER BY 1 LIMIT 1").fetchall():
            yield Message(f"Letter case counts in a {role}, so {one!r} and {other!r} are two different ones.")
    if "amount" in plan.roles and (rivals := candidates("amount", plan.roleless_columns)):
        yield Message(
            f"The amount is {plan.roles['amount']}. It could also be: {', '.join(rivals)}.", (Option("amount"),)
        )
    if currency := find_currency(plan.roleless_columns):
        cell = plan.cell_of(currency)
        lowest, highest = sql.one_row(connection, f"SELECT min(upper({cell})), max(upper({cell})) FROM body")
        if lowest != highest:
            yield Message(
                f"{currency} holds both {lowest} and {highest}, and amounts are added up without converting them."
            )
    if "basket" in plan.roles:
        mixed = "min(customer) <> max(customer) OR min(date)::DATE + 1 < max(date)::DATE"
        query = f"SELECT count(*) FROM (SELECT 1 FROM lines WHERE basket NOTNULL GROUP BY basket HAVING {mixed})"
        if count := sql.one_row(connection, query)[0]:
            yield Message(
                f"Values of {plan.roles['basket']} that span several customers or days: {count:,}. Each counts as one "
                "basket. If its numbers are reused, leave the basket role empty.",
                (Option("basket", ""),),
            )
