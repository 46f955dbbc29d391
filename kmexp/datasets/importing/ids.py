"""Ids stay text: 007 is not 7, and long ids keep every digit."""

from kmexp.base import sql
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.columns import Conversion, matches, says_missing
from kmexp.datasets.importing.plan import Plan

_ROUNDED = r"-?\d([.,]\d+)?[eE]\+[1-9]\d+"
_ROUND = r"\de\+0\d"  # how R writes 100000
_WRAPPED = '=".*"'
_FAULT = r"#(DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|CALC!|UNCALCULATED)"
_HARD_SPACE = "\u00a0"


def convert_id(connection: sql.Connection, plan: Plan, name: str, notes: list[Message]) -> Conversion:
    """In a column of whole numbers, 17850.0 is 17850 and NA is missing. Anywhere else both are ids as they stand."""
    cell = plan.cell_of(name)
    damaged, whole = matches("text", f"{_ROUNDED}|{_FAULT}"), matches("text", rf"-?\d+([.,]00?)?|{_ROUND}")
    kinds = {
        "other": f"NOT {whole} AND NOT {says_missing('text')} AND NOT {damaged}",
        "whole": whole,
        "decimal": f"{whole} AND {matches('text', '.*[.,e].*')}",
        "padded": matches("text", "0[0-9]+"),
        "damaged": damaged,
        "wrapped": matches("text", _WRAPPED),
        "spaced": f"contains(text, '{_HARD_SPACE}')",
        "unknown": "text = '?'",
    }
    # Plain whole numbers all count alike, so one stands for them, and the tests run on few values.
    plain = f"TRY_CAST({cell} AS BIGINT)::VARCHAR = {cell}"
    missing, *counts = sql.one_row(
        connection,
        f"""SELECT min(text) FILTER ({says_missing("text")} AND text <> '?'),
                   {", ".join(f"count(*) FILTER ({test})" for test in kinds.values())}
            FROM (SELECT DISTINCT if({plain}, '1', {cell}) AS text FROM body)""",
    )
    has = dict(zip(kinds, counts, strict=True))
    cases = [f"WHEN {cell} = '?' THEN NULL"] if has["unknown"] else []
    if has["damaged"]:
        cases.append(f"WHEN {matches(cell, f'{_ROUNDED}|{_FAULT}')} THEN NULL")
    if has["wrapped"]:  # how exports tell a spreadsheet to keep leading zeros
        cases.append(f"WHEN {matches(cell, _WRAPPED)} THEN {cell}[3:-2]")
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
    problem = "is a spreadsheet's error, or has lost digits to scientific notation; export the column as text"
    return Conversion(name, cell, value, problem if has["damaged"] else None)
