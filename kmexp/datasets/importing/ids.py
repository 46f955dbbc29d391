"""Ids stay text: 007 is not 7, and long ids keep every digit."""

from kmexp.base import sql
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.cell_words import FAILED_LOOKUPS, SPREADSHEET_ERRORS
from kmexp.datasets.importing.columns import Conversion, is_one_of, matches, says_missing
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.sources.formulas import UNCALCULATED

_ROUNDED = r"-?\d([.,]\d+)?[eE]\+[1-9]\d+"
_ROUND = r"\de\+0\d"  # how R writes 100000
_WRAPPED = '=".*"'
_EMAIL = r"[^@\s]+@[^@\s]+\.\pL{2,}"
_ERRORS = (*SPREADSHEET_ERRORS, UNCALCULATED.lower())
_NO_ID = (*FAILED_LOOKUPS, "?")
_HARD_SPACE = "\u00a0"


def convert_id(connection: sql.Connection, plan: ImportPlan, name: str, notes: list[Message]) -> Conversion:
    """In a column of whole numbers, 17850.0 is 17850 and NA is missing. Anywhere else both are ids as they stand."""
    cell = plan.cell_of(name)
    damaged, whole = _is_damaged("text"), matches("text", rf"-?\d+([.,]00?)?|{_ROUND}")
    kinds = {
        "other": f"NOT {whole} AND NOT {says_missing('text')} AND NOT {damaged}",
        "whole": whole,
        "decimal": f"{whole} AND {matches('text', '.*[.,e].*')}",
        "padded": matches("text", "0[0-9]+"),
        "damaged": damaged,
        "wrapped": matches("text", _WRAPPED),
        "spaced": f"contains(text, '{_HARD_SPACE}')",
        "unknown": is_one_of("text", _NO_ID),
        "capitalised": "contains(text, '@') AND text <> lower(text)",
    }
    # Plain whole numbers all count alike, so one stands for them, and the tests run on few values.
    plain = f"TRY_CAST({cell} AS BIGINT)::VARCHAR = {cell}"
    missing, *counts = sql.one_row(
        connection,
        f"""SELECT min(text) FILTER ({says_missing("text")} AND NOT {kinds["unknown"]}),
                   {", ".join(f"count(*) FILTER ({test})" for test in kinds.values())}
            FROM (SELECT DISTINCT if({plain}, '1', {cell}) AS text FROM body)""",
    )
    has = dict(zip(kinds, counts, strict=True))
    repairs = {
        "unknown": f"WHEN {is_one_of(cell, _NO_ID)} THEN NULL",
        "damaged": f"WHEN {_is_damaged(cell)} THEN NULL",
        "wrapped": f"WHEN {matches(cell, _WRAPPED)} THEN {cell}[3:-2]",  # how exports keep leading zeros
        "capitalised": f"WHEN {matches(cell, _EMAIL)} THEN lower({cell})",
    }
    cases = [repair for kind, repair in repairs.items() if has[kind]]
    if missing and has["whole"] and not has["other"] and not has["padded"]:
        cases.append(f"WHEN {says_missing(cell)} THEN NULL")
        notes.append(Message(f"{name} holds whole numbers, so {missing!r} in it is read as missing."))
    elif missing:
        notes.append(
            Message(
                f"{missing!r} in {name} is kept as an id, unless you mark it as missing.", (Option("missing", missing),)
            )
        )
    if has["decimal"] and not has["other"]:
        cases.append(f"WHEN {matches(cell, _ROUND)} THEN {cell}::DOUBLE::BIGINT::VARCHAR")
        cases.append(f"WHEN true THEN regexp_replace({cell}, '[.,]0+$', '')")
    as_written = f"replace({cell}, '{_HARD_SPACE}', ' ')" if has["spaced"] else cell
    value = f"CASE {' '.join(cases)} ELSE {as_written} END" if cases else as_written
    problem = "has lost digits to scientific notation; export the column as text"
    return Conversion(name, cell, value, problem if has["damaged"] else None)


def _is_damaged(cell: str) -> str:
    return f"({matches(cell, _ROUNDED)} OR {is_one_of(cell, _ERRORS)})"
