"""Headers as plain words, in full for sentences and short for names."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

WORDS = tomllib.loads(files(__package__).joinpath("headers.toml").read_text("utf-8"))
LONGEST_LABEL = 30  # leaves room in a name for "very high" or "buyers of"

_UNIT = re.compile(r"[(\[（](.*?)[)\]）]")
# Where words meet in a header: snake_case, dotted.name, camelCase, item2, HTTPServer and HasCrCard.
_WORD_BOUNDARY = re.compile(
    r"_|(?<=[^\W\d])\.(?=\w)|(?<=[a-z]{2})(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Z][a-z])(?=[A-Z][a-z])"
)


@dataclass(frozen=True)
class ColumnLabel:
    full: str
    short: str
    unit: str = ""
    counts: bool = False  # the header says that it is a number of things

    @property
    def words(self) -> list[str]:
        return self.full.casefold().split()


def one_line(text: str) -> str:
    """Without commas too, since they part the names in a list."""
    return " ".join(re.sub(r"[,\x00-\x1f]", " ", text).split())


def header_labels(headers: Sequence[str]) -> list[ColumnLabel]:
    """Headers that would read alike keep their own spelling."""
    labels = [_plain(header) for header in headers]
    uses = Counter(label.full.casefold() for label in labels)
    labels = [
        label if uses[label.full.casefold()] == 1 else ColumnLabel(one_line(header), "")
        for label, header in zip(labels, headers, strict=True)
    ]
    return _with_short_forms(labels, [f"field {index + 1}" for index in range(len(labels))])


def item_labels(titles: Sequence[str], codes: Sequence[str], noun: str) -> list[ColumnLabel]:
    labels = [ColumnLabel(_item(one_line(title), noun), "") for title in titles]
    return _with_short_forms(labels, [f"{noun} {one_line(code)}" for code in codes])


def _item(title: str, noun: str) -> str:
    """A bare code gets its noun, so that item 23 is not read as a count."""
    if not re.search(r"[^\W\d]", title) or re.fullmatch(r"\d\S*", title):
        return f"{noun} {title}"
    is_code = re.fullmatch(r"\S*\d\S*|.{,3}", title)
    return title.lower() if title.isupper() and not is_code else title


def _plain(header: str) -> ColumnLabel:
    unit = _UNIT.search(header)
    spaced = _WORD_BOUNDARY.sub(" ", _UNIT.sub(" ", header))
    words = one_line(spaced).strip("?:").split()
    if not words:
        words = [one_line(header) or "value"]
    is_shouted = header.isupper() and len(header) > 4
    words = [word.lower() if is_shouted or (word.istitle() and len(word) > 1) else word for word in words]
    words = [WORDS["abbreviations"].get(word.lower(), word) for word in words]
    words, counts = _without_counter(words)
    if words[0] in ("amount", "date") and len(words) > 1 and words[1] not in (*WORDS["fillers"], "spent"):
        words = [*words[1:], words[0]]
    if len(words) > 2 and words[-1] == "date":
        words.pop()
    return ColumnLabel(" ".join(words), "", one_line(unit[1]) if unit else "", counts)


def _without_counter(words: list[str]) -> tuple[list[str], bool]:
    if len(words) > 2 and words[0] in (*WORDS["counters"], "no") and words[1] == "of":
        return words[2:], True
    if len(words) > 1 and words[0] in WORDS["counters"] and words[1].isalpha():
        return words[1:], True
    if len(words) > 1 and words[-1] in ("count", "cnt") and f"{words[-2]}s" in WORDS["counted"]:
        return [*words[:-2], f"{words[-2]}s"], True
    return words, False


def _with_short_forms(labels: list[ColumnLabel], stand_ins: list[str]) -> list[ColumnLabel]:
    """A short form must point at one column. Where none does, its stand-in is used."""
    uses = Counter(word for label in labels for word in set(label.words))
    shorts = [_shortened(label.full, uses) for label in labels]
    taken = Counter(short.casefold() for short in shorts)
    shortened = []
    for label, short, stand_in in zip(labels, shorts, stand_ins, strict=True):
        is_usable = taken[short.casefold()] == 1 and 0 < len(short) <= LONGEST_LABEL
        shortened.append(replace(label, short=short if is_usable else stand_in))
    return shortened


def _shortened(text: str, uses: Counter[str]) -> str:
    """Whole words go: first fillers, then those that most other headers have too, and the later before the earlier."""

    def dispensable(index: int) -> tuple[bool, bool, int, int]:
        word = words[index].casefold()
        return word not in WORDS["negations"], word in WORDS["fillers"], uses[word], index

    words = text.split()
    while len(" ".join(words)) > LONGEST_LABEL and len(words) > 1:
        del words[max(range(len(words)), key=dispensable)]
    return " ".join(words)
