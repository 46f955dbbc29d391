"""A staged column and the SQL that converts it."""

from dataclasses import dataclass

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.base.sql import literal
from kmexp.datasets.importing.cell_words import MISSING_WORDS

CURRENCY_CODES = (
    "USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|NZD|HKD|SGD|INR|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|CZK|RUB|KRW|"
    "kr\\.?|zł|Kč|Rs\\.?|Rp|руб\\.?|元|円|원"
)


@dataclass(frozen=True)
class Conversion:
    name: str  # of the column, as its owner knows it
    cell: str  # the staged column
    value: str  # SQL for the converted value, NULL where there is none
    problem: str | None  # what is wrong with a filled cell that has no value; None if there is no such cell
    needed: str = "true"  # SQL for the rows in which that matters
    too_large: str = ""  # SQL for a row in which it makes another value pass the limit
    causes: tuple[tuple[str, str], ...] = ()  # SQL tests of such a cell, each with a more exact problem


class NoSuchColumn(InputError):
    """An option names a column that the file does not have."""


def find_column(columns: list[str], name: str, option: str) -> str:
    found = [name] if name in columns else [one for one in columns if one.casefold() == name.strip().casefold()]
    if len(found) != 1:
        raise NoSuchColumn(
            f"{name!r} is not a column. The columns are: {', '.join(columns[:50])}. "
            "If the header is elsewhere, give its line, or 0 for none.",
            Option("header_row"),
            about=option,
        )
    return found[0]


def says_missing(cell: str) -> str:
    return is_one_of(cell, MISSING_WORDS)


def is_one_of(cell: str, words: tuple[str, ...]) -> str:
    return f"lower({cell}) IN ({', '.join(map(literal, words))})"


def matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def replaced(cell: str, pattern: str, replacement: str = "") -> str:
    return f"regexp_replace({cell}, {literal(pattern)}, {literal(replacement)}, 'g')"


def narrow_digits(cell: str) -> str:
    """Full-width digits and signs, odd minus signs and odd spaces as their ASCII forms."""
    wide = "０１２３４５６７８９．，（）－／：−–’\u00a0\u202f\u2009"
    narrow = "0123456789.,()-/:--'   "
    return f"translate({cell}, {literal(wide)}, {literal(narrow)})"


def count_filled(cells: list[str]) -> str:
    ones = [f"({cell} NOTNULL)::INT" for cell in cells]
    if len(cells) > 20:  # a long sum would nest too deeply
        return f"list_sum([{', '.join(ones)}])"
    return f"({' + '.join(ones) or 0})"
