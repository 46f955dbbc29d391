"""Ids stay text: 007 is not 7, and long ids keep every digit."""

from typing import NamedTuple

from kmexp.base import sql
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.cell_words import FAILED_LOOKUPS, SPREADSHEET_ERRORS
from kmexp.datasets.importing.columns import Conversion, is_one_of, matches, says_missing
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.sources.formulas import UNCALCULATED

_ROUNDED = r"-?\d([.,]\d+)?[eE]\+[1-9]\d+"
_ROUND = r"\de\+0\d"  # how R writes 100000
_WHOLE = rf"-?\d+([.,]00?)?|{_ROUND}"
_WRAPPED = '=".*"'  # how exports keep leading zeros
_EMAIL = r"[^@\s]+@[^@\s]+\.\pL{2,}"
_ERRORS = (*SPREADSHEET_ERRORS, UNCALCULATED.lower())
_NO_ID = (*FAILED_LOOKUPS, "?")
_HARD_SPACE = "\u00a0"


class _Spellings(NamedTuple):
    """Whether a column has any id that is written in each of these ways."""

    whole: bool
    decimal: bool  # a whole number such as 17850.0
    padded: bool  # with leading zeros
    other: bool  # neither a whole number, nor missing, nor damaged
    damaged: bool
    wrapped: bool
    spaced: bool
    unknown: bool
    capitalised: bool  # and perhaps an e-mail address
    missing_word: str | None  # one such as NA, which could also be an id


def convert_id(connection: sql.Connection, plan: ImportPlan, name: str, notes: list[Message]) -> Conversion:
    """In a column of whole numbers, 17850.0 is 17850 and NA is missing. Anywhere else both are ids as they stand."""
    cell = plan.cell_of(name)
    has = _spellings(connection, cell)
    cases = _repairs(cell, has)
    word = has.missing_word
    if word and has.whole and not has.other and not has.padded:
        cases.append(f"WHEN {says_missing(cell)} THEN NULL")
        notes.append(Message(f"{name} holds whole numbers, so {word!r} in it is read as missing."))
    elif word:
        text = f"{word!r} in {name} is kept as an id, unless you mark it as missing."
        notes.append(Message(text, (Option("missing", word),)))
    if has.decimal and not has.other:
        cases.append(f"WHEN {matches(cell, _ROUND)} THEN {cell}::DOUBLE::BIGINT::VARCHAR")
        cases.append(f"WHEN true THEN regexp_replace({cell}, '[.,]0+$', '')")
    as_written = f"replace({cell}, '{_HARD_SPACE}', ' ')" if has.spaced else cell
    value = f"CASE {' '.join(cases)} ELSE {as_written} END" if cases else as_written
    problem = "has lost digits to scientific notation; export the column as text"
    return Conversion(name, cell, value, problem if has.damaged else None)


def _spellings(connection: sql.Connection, cell: str) -> _Spellings:
    # Plain whole numbers all count alike, so one stands for them, and the tests run on few values.
    plain = f"TRY_CAST({cell} AS BIGINT)::VARCHAR = {cell}"
    found = sql.one_row(
        connection,
        f"""SELECT bool_or(whole), bool_or(whole AND {matches("text", ".*[.,e].*")}),
                   bool_or({matches("text", "0[0-9]+")}), bool_or(NOT (whole OR missing OR damaged)),
                   bool_or(damaged), bool_or({matches("text", _WRAPPED)}), bool_or(contains(text, '{_HARD_SPACE}')),
                   bool_or(no_id), bool_or(contains(text, '@') AND text <> lower(text)),
                   min(text) FILTER (missing AND NOT no_id)
            FROM (SELECT text, {matches("text", _WHOLE)} AS whole, {says_missing("text")} AS missing,
                         {_is_damaged("text")} AS damaged, {is_one_of("text", _NO_ID)} AS no_id
                  FROM (SELECT DISTINCT if({plain}, '1', {cell}) AS text FROM body))""",
    )
    return _Spellings(*found)


def _repairs(cell: str, has: _Spellings) -> list[str]:
    cases = []
    if has.unknown:
        cases.append(f"WHEN {is_one_of(cell, _NO_ID)} THEN NULL")
    if has.damaged:
        cases.append(f"WHEN {_is_damaged(cell)} THEN NULL")
    if has.wrapped:
        cases.append(f"WHEN {matches(cell, _WRAPPED)} THEN {cell}[3:-2]")
    if has.capitalised:
        cases.append(f"WHEN {matches(cell, _EMAIL)} THEN lower({cell})")
    return cases


def _is_damaged(cell: str) -> str:
    return f"({matches(cell, _ROUNDED)} OR {is_one_of(cell, _ERRORS)})"
