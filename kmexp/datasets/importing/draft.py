"""A finished import that is not yet in the catalogue. The preview shows it, and saving only renames it."""

import shutil
from pathlib import Path
from typing import Any

import duckdb

from kmexp.datasets import sql
from kmexp.datasets.catalogue import About, Dataset
from kmexp.datasets.errors import InputError
from kmexp.datasets.importing.layouts import WRITERS
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import Plan, make_plan
from kmexp.datasets.importing.rejecting import check_enough_read
from kmexp.datasets.importing.roles import ROLES
from kmexp.datasets.importing.staging import stage
from kmexp.datasets.importing.workbook import Sheet
from kmexp.datasets.places import clear_old_scratch, scratch_path

TOTALS = ("rows", "customers", "baskets", "amount_total", "first_date", "last_date", "rejected_rows")


def build_draft(path: Path, options: ImportOptions) -> Dataset:
    clear_old_scratch()
    plan = make_plan(path, options)
    folder, finished = scratch_path(), scratch_path(".duckdb")
    folder.mkdir()
    try:
        with sql.connect(folder / "draft.duckdb", write=True) as connection:
            stage(connection, plan, folder / "staged.duckdb")
            findings = WRITERS[plan.layout](connection, plan, options)
            check_enough_read(connection)
            about = _describe(connection, plan, findings)
            about.write(connection)
            connection.execute("CHECKPOINT data")
        (folder / "draft.duckdb").replace(finished)
    except (
        duckdb.IOException,
        duckdb.InvalidInputException,
        duckdb.OutOfMemoryException,
        duckdb.OutOfRangeException,
    ) as error:
        raise InputError(f"The file could not be imported: {str(error).splitlines()[0]}") from error
    finally:
        shutil.rmtree(folder)
    return Dataset(path.name, finished, about)


def _describe(connection: sql.Connection, plan: Plan, findings: dict[str, Any]) -> About:
    notes = findings.pop("notes", [])
    if isinstance(plan.source, Sheet) and plan.source.other_sheets:
        notes.append(f"Only one sheet was read. The others (--sheet) are: {', '.join(plan.source.other_sheets)}.")
    formats = plan.source.formats | findings.pop("formats", {})
    if plan.columns and plan.source.formats:
        formats["header"] = f"line {plan.header[0]}" if plan.header else "none"
    totals: dict[str, Any] = dict.fromkeys(TOTALS)
    totals["rows"], totals["rejected_rows"] = sql.one_row(
        connection, "SELECT count(*), (SELECT count(*) FROM rejected) FROM lines"
    )
    if plan.layout == "table":
        if "customer" in plan.roles:
            (totals["customers"],) = sql.one_row(connection, "SELECT count(DISTINCT id) FROM lines")
    else:
        findings |= _describe_lines(connection, totals, notes)
    return About(plan.layout, totals, plan.roles, formats=formats, notes=notes, **findings)


def _describe_lines(connection: sql.Connection, totals: dict[str, Any], notes: list[str]) -> dict[str, Any]:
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
        notes.append("Every discount lies between 0 and 1, so discounts are taken as rates, not as money.")
    filled = {role: count for role, count in zip(ROLES, counts, strict=True) if count}
    gaps = {role: totals["rows"] - filled.get(role, totals["rows"]) for role in ("customer", "date", "amount")}
    notes += [f"Lines kept with no {role}: {count:,}." for role, count in gaps.items() if count]
    for role in sorted(filled.keys() & {"customer", "category"}):
        spellings = f"SELECT min({role}), max({role}) FROM (SELECT DISTINCT {role} FROM lines) GROUP BY lower({role})"
        for one, other in connection.execute(f"{spellings} HAVING count(*) > 1 ORDER BY 1 LIMIT 1").fetchall():
            notes.append(f"Letter case counts in a {role}, so {one!r} and {other!r} are two different ones.")
    return {"fields": list(filled), "has_times": bool(has_times), "discount_is_rate": bool(is_rate)}
