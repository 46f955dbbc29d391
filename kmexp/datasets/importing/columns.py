"""A staged column and the SQL that converts it."""

from dataclasses import dataclass

from kmexp.base.sql import literal

_MISSING_WORDS = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-", "--", "–", "—")


@dataclass(frozen=True)
class Conversion:
    cell: str  # the staged column
    value: str  # SQL for the converted value, NULL where there is none
    problem: str  # what is wrong with a filled cell that has no value


def says_missing(cell: str) -> str:
    return f"lower({cell}) IN ({', '.join(map(literal, _MISSING_WORDS))})"


def matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def replaced(cell: str, pattern: str, replacement: str = "") -> str:
    return f"regexp_replace({cell}, {literal(pattern)}, {literal(replacement)}, 'g')"


def narrow_digits(cell: str) -> str:
    """Full-width digits and signs, odd minus signs and odd spaces as their ASCII forms."""
    wide, narrow = "０１２３４５６７８９．，（）－／：−–’\u00a0\u202f\u2009", "0123456789.,()-/:--'   "
    return f"translate({cell}, {literal(wide)}, {literal(narrow)})"


def count_filled(cells: list[str]) -> str:
    return f"list_count([{', '.join(cells)}]::VARCHAR[])"
