"""Ids stay text: 007 is not 7, and long ids keep every digit."""

from kmexp.base import sql
from kmexp.datasets.importing.columns import Conversion, matches, says_missing

_ROUNDED = r"-?\d([.,]\d+)?[eE]\+[1-9]\d+"
_ROUND = r"\de\+0\d"  # how R writes 100000
_WRAPPED = '=".*"'


def convert_id(connection: sql.Connection, cell: str, name: str, notes: list[str]) -> Conversion:
    """In a column of whole numbers, 17850.0 is 17850 and NA is missing. Anywhere else both are ids as they stand."""
    rounded, whole = matches("text", _ROUNDED), matches("text", rf"-?\d+([.,]00?)?|{_ROUND}")
    others, wholes, decimals, padded, missing, damaged, wrapped = sql.one_row(
        connection,
        f"""SELECT count(*) FILTER (NOT {whole} AND NOT {says_missing("text")} AND NOT {rounded}),
                   count(*) FILTER ({whole}), count(*) FILTER ({whole} AND {matches("text", ".*[.,e].*")}),
                   count(*) FILTER ({matches("text", "0[0-9]+")}), min(text) FILTER ({says_missing("text")}),
                   count(*) FILTER ({rounded}), count(*) FILTER ({matches("text", _WRAPPED)})
            FROM (SELECT DISTINCT {cell} AS text FROM body)""",
    )
    cases = []
    if damaged:
        cases.append(f"WHEN {matches(cell, _ROUNDED)} THEN NULL")
    if wrapped:  # how exports tell a spreadsheet to keep leading zeros
        cases.append(f"WHEN {matches(cell, _WRAPPED)} THEN {cell}[3:-2]")
    if missing and wholes and not others and not padded:
        cases.append(f"WHEN {says_missing(cell)} THEN NULL")
        notes.append(f"{name} holds whole numbers, so {missing!r} in it is read as missing.")
    elif missing:
        notes.append(f"{missing!r} in {name} is kept as an id. If it means missing, empty those cells.")
    if decimals and not others:
        cases.append(f"WHEN {matches(cell, _ROUND)} THEN {cell}::DOUBLE::BIGINT::VARCHAR")
        cases.append(f"WHEN true THEN regexp_replace({cell}, '[.,]0+$', '')")
    value = f"CASE {' '.join(cases)} ELSE {cell} END" if cases else cell
    return Conversion(cell, value, "has lost digits to scientific notation; export the column as text")
