"""Reading headers with the words in words.toml."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from kmexp.datasets.importing.cell_words import WORDS

ID_ROLES = ("customer", "basket", "item", "category", "description")
NUMBER_ROLES = ("quantity", "price", "amount", "discount", "rating")
ROLES = ("customer", "basket", "date", "item", "category", "description", *NUMBER_ROLES)
ALL_ROLES = (*ROLES, "label")

SURE = 3.0  # the score from which a header counts without help from its values
CERTAIN = 8.0  # a header so plain that values which do not fit are faults to report, and no reason to look elsewhere
_UNKNOWN_WORD = 2.5  # what each word that we do not know takes off a score
# Only these stay what they are beside an unknown word: "Web Order ID" is an order's id, but "Customer Age" no customer.
_HEAD_WORDS = {"id", "date", "amount", "quantity", "price", "unitprice", "email"}
_LONGEST_HEADER = 80


def _tokens(text: str) -> list[str]:
    """Words in lower case with no accents. Scripts that have no spaces give a token for each character."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text.replace("#", " no ").replace("%", " pct "))
    bare = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not "\u0300" <= c <= "\u036f")
    return re.findall(r"[\u2e80-\ud7ff]|[^\W_\u2e80-\ud7ff]+", unicodedata.normalize("NFC", bare))


def _spellings(words: str) -> set[str]:
    return {"".join(_tokens(word)) for word in words.split()}


_IDEAS = {word: idea for idea, words in WORDS["ideas"].items() for word in _spellings(words)}
_HEADERS = {kind: _spellings(words) for kind, words in WORDS["headers"].items()}
_JOINERS = WORDS["spelling"]["joiners"].split()
MONTHS: list[str] = WORDS["spelling"]["months"].split()
_PATTERNS = {
    role: [(frozenset(ideas.split()), score) for ideas, score in patterns.items() if ideas != "also"]
    for role, patterns in WORDS["roles"].items()
}


@dataclass(frozen=True)
class Meaning:
    ideas: frozenset[str]  # such as "order" and "id" for Bestellnummer
    unknown: int  # how many of its words we do not know


@lru_cache(maxsize=8192)
def meaning(header: str) -> Meaning:
    if len(header) > _LONGEST_HEADER:
        return Meaning(frozenset(), 1)
    brackets = r"\(.*?\)|\[.*?\]|（.*?）"
    ideas, unknown = _read(_tokens(re.sub(brackets, " ", header)))
    for aside in re.findall(brackets, header):  # mostly units, which say nothing
        inside, strange = _read(_tokens(aside))
        if telling := inside & {"net", "gross", "money", "percent"}:
            ideas |= telling
        elif not strange:
            ideas |= inside & {"other"}
    return Meaning(frozenset(ideas - {"filler"}), unknown)


class _Reading(NamedTuple):
    """One way to cut the start of a header into words. Of two, the smaller is the better."""

    unknown: int = 0  # tokens
    words: int = 0
    ideas: tuple[str, ...] = ()


def _read(tokens: list[str]) -> tuple[set[str], int]:
    """The ideas in the best reading, and its number of unknown tokens. One token may be several words."""
    text = "".join(tokens)
    edges = [0, *accumulate(map(len, tokens))]
    best = {0: _Reading()}  # of the text up to each position
    for start in range(len(text)):
        if start in best:
            for end, reading in _continuations(best[start], text, start, edges):
                best[end] = min(reading, best.get(end, reading))
    whole = best[len(text)]
    return set(whole.ideas), whole.unknown


def _continuations(so_far: _Reading, text: str, start: int, edges: list[int]) -> Iterator[tuple[int, _Reading]]:
    """Each reading that is one word longer, with the position at which it ends. `edges` are those of the tokens."""
    unknown, words, ideas = so_far
    token_end = next(edge for edge in edges if edge > start)
    if start in edges:
        yield token_end, _Reading(unknown + 1, words, ideas)
    for end in range(start + 1, len(text) + 1):
        piece = text[start:end]
        idea = _IDEAS.get(piece)
        is_whole = start in edges and end in edges
        is_in_compound = len(piece) > 1 and idea != "filler" and end <= token_end
        if idea and (is_whole or is_in_compound):
            yield end, _Reading(unknown, words + 1, (*ideas, idea))
        elif piece in _JOINERS and start not in edges and end not in edges:
            yield end, _Reading(unknown, words + 1, ideas)


def score(header: str, role: str) -> float:
    """How surely a header names a role, from 0 to 10."""
    said = meaning(header)
    extras = set(WORDS["roles"][role]["also"])
    if said.unknown and not said.ideas & _HEAD_WORDS:
        return 0.0
    fitting = [sureness for ideas, sureness in _PATTERNS[role] if ideas <= said.ideas <= ideas | extras]
    return max(0.0, max(fitting, default=0.0) - _UNKNOWN_WORD * said.unknown)


def roles_named(cells: Sequence[str]) -> int:
    """How many roles a row would give as a header. A cell such as "Customer:" labels a report's filter instead."""
    if len(cells) > 200:
        return 0
    return len({_likeliest_role(cell) for cell in cells if cell.strip()[-1:] not in ":："} - {None})


@lru_cache(maxsize=8192)
def _likeliest_role(header: str) -> str | None:
    if not meaning(header).ideas or (meaning(header).unknown and re.search(r"\d", header)):
        return None
    role = max(ROLES, key=lambda role: score(header, role))
    return role if score(header, role) >= SURE else None


def names_an_id(header: str) -> bool:
    words = _tokens(header)
    said = meaning(header)
    if "".join(words).rstrip("0123456789") in _HEADERS["id"]:
        return True
    ends_in_id = any(_IDEAS.get("".join(words[-count:])) == "id" for count in (1, 2)) and words[-1] != "n"
    return ends_in_id or ("id" in said.ideas and len(said.ideas) > 1 and not said.unknown)


def header_says(header: str, kind: str, *, at_end: bool = False) -> bool:
    """Whether a header has one of a kind of words, or its plural."""
    words = [word for word in _tokens(re.sub(r"\(.*?\)", " ", header)) if not word.isdigit()]
    if at_end:  # where a plural, such as "stores", is a count
        return any("".join(words[-count:]) in _HEADERS[kind] for count in (1, 2, 3, 4))
    return any({word, word.removesuffix("s")} & _HEADERS[kind] for word in words)
