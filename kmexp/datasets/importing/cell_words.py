"""Reading cells with the words in words.toml. A cell is matched whole, so "Not cancelled" is not "cancelled"."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

WORDS = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
_BETWEEN_CLAUSES = re.compile(r"\s[-–—]\s|[,;:/|()\[\]，：（）]")
_LONGEST_CELL = 100

MISSING_WORDS = tuple(WORDS["marks"]["missing"].split() + WORDS["marks"]["failed_lookup"].split())
FAILED_LOOKUPS = tuple(WORDS["marks"]["failed_lookup"].split())
SPREADSHEET_ERRORS = tuple(WORDS["marks"]["error"].split())


def cell_is(text: str, kind: str) -> bool:
    """Whether a cell is one of a kind of words, and nothing more."""
    return "".join(_words(text)) in _of_kind(kind)


def cell_means(text: str, kind: str) -> bool:
    """The same, but for words that add nothing and for any cause: "Order cancelled by buyer" means "cancelled"."""
    words = _words(text)
    causes = (place for place, word in enumerate(words) if place and word in _of_kind("cause"))
    readings = {"".join(words), "".join(words[: next(causes, None)])}
    return len(text) <= _LONGEST_CELL and any(map(_among_asides(kind).fullmatch, readings))


def clauses(text: str) -> list[str]:
    """A cell such as "Shipped - Returned to seller" has two."""
    return [clause for clause in _BETWEEN_CLAUSES.split(text) if clause.strip()] or [text]


def _words(text: str) -> list[str]:
    """In lower case, with no accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold().replace("ı", "i")
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", bare))


@cache
def _of_kind(kind: str) -> frozenset[str]:
    return frozenset("".join(_words(word)) for word in WORDS["cells"][kind].split())


@cache
def _among_asides(kind: str) -> re.Pattern[str]:
    asides = "|".join(sorted(_of_kind("aside")))
    return re.compile(f"(?:{asides}){{0,4}}(?:{'|'.join(sorted(_of_kind(kind)))})(?:{asides}){{0,4}}")
