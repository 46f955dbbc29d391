"""Claims about a flag or a category."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kmexp.segments.columns import SegmentColumn
from kmexp.segments.wording.claims import NEARLY_ALL, Claim, Counts, Partition, Slot, Topic, percent
from kmexp.segments.wording.headers import WORDS, ColumnLabel, one_line

MOST_VALUES = 200  # a column with more holds names or remarks
EMPTY = "(empty)"


@dataclass(frozen=True)
class CrossTable:
    column: SegmentColumn
    label: ColumnLabel
    values: list[str]  # the last one stands for a gap
    counts: Counts  # value × segment

    def title(self, value: int) -> str:
        return f"{self.label.full[:1].upper()}{self.label.full[1:]}: {self.answer(value) or self.values[value]}"

    def answer(self, value: int) -> str:
        """Yes or no, however it is written, or nothing for any other value."""
        text = self.values[value].casefold()
        spelt = {other.casefold() for other in self.values[:-1]}
        if text not in ("yes", "no") and not spelt <= {*WORDS["yes"], *WORDS["no"]}:
            return ""
        return next((answer for answer in ("yes", "no") if text in WORDS[answer]), "")

    def values_behind(self, claims: list[Claim]) -> list[int]:
        """The values that these claims quote. Of two, one says it all."""
        own = [claim.counts for claim in claims if self.column.name in claim.columns]
        values = {self.quoted(i) for i, counts in enumerate(self.counts) if any((counts == one).all() for one in own)}
        return sorted(values)[: 1 if np.count_nonzero(self.counts.any(axis=1)) == 2 else None]

    def quoted(self, value: int) -> int:
        """Of yes and no, people quote the share of yes."""
        answers = [self.answer(other) for other in range(len(self.values) - 1)]
        return answers.index("yes") if sorted(answers) == ["no", "yes"] and value < len(answers) else value


def tally(column: SegmentColumn, label: ColumnLabel, groups: Partition) -> CrossTable | None:
    known = column.values.cat.categories
    if len(known) > min(MOST_VALUES, max(2, len(groups.labels) / 2)):
        return None
    values = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in known] + [EMPTY]
    codes = column.values.cat.codes.to_numpy().astype(np.int64) % len(values)
    counts = np.bincount(codes * groups.k + groups.labels, minlength=len(values) * groups.k)
    return CrossTable(column, label, values, counts.reshape(len(values), groups.k))


def category_claims(tallied: CrossTable, groups: Partition) -> Iterator[Claim]:
    column = tallied.column
    for value, counts in enumerate(tallied.counts):
        if not counts.any():
            continue
        claim = partial(
            Claim,
            topic=Topic.CATEGORY,
            columns=frozenset([column.name]),
            figures=partial(_figures, tallied, tallied.quoted(value), groups.sizes),
            defines=column.defines,
            slot=Slot.TRAIT,
        )
        words = _words(tallied, value)
        if tallied.answer(value) == "no" or words.casefold().startswith("no "):
            yield claim(words, counts=counts, need=NEARLY_ALL, weight=0.9)
        else:
            yield claim(words, counts=counts, weight=0.5 if tallied.values[value] == EMPTY else 1)


def _words(tallied: CrossTable, value: int) -> str:
    subject, text, answer = tallied.label.short, one_line(tallied.values[value]), tallied.answer(value)
    if text == EMPTY:
        return f"unknown {subject}"
    if answer:
        verb, _, rest = subject.partition(" ")
        if verb in ("is", "has") and rest:
            return rest if answer == "yes" else f"{'not' if verb == 'is' else 'no'} {rest}"
        return subject if answer == "yes" else f"no {subject}"
    if len(text) < 3 or not text[0].isalpha() or not text.isascii():
        return f"{subject} {text}"
    if text[1:].islower():
        text = text if tallied.label.words[-1] in WORDS["places"] else text.lower()
    is_clear = text.casefold().startswith("no ") or subject.casefold() in text.casefold()
    return text if is_clear else f"{text} {subject}"


def _figures(tallied: CrossTable, value: int, sizes: Counts, segment: int) -> str:
    counts = tallied.counts[value]
    share, overall = percent(counts[segment] / sizes[segment]), percent(counts.sum() / sizes.sum())
    title = tallied.title(value)
    return f"{title}{' for' if title[-1].isdigit() else ''} {share}, against {overall}"
