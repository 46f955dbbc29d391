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
    """How many rows of each segment have each value of a flag or a category."""

    column: SegmentColumn
    label: ColumnLabel
    values: list[str]  # the last one stands for a gap
    counts: Counts  # value × segment

    def title(self, value: int) -> str:
        header = self.label.full
        return f"{header[:1].upper()}{header[1:]}: {self.answer(value) or self.values[value]}"

    def answer(self, value: int) -> str:
        """Yes or no, however it is written, or nothing for any other value."""
        text = self.values[value].casefold()
        spelt = {other.casefold() for other in self.values[:-1]}
        if text not in ("yes", "no") and not spelt <= {*WORDS["yes"], *WORDS["no"]}:
            return ""
        return next((answer for answer in ("yes", "no") if text in WORDS[answer]), "")

    def values_behind(self, claims: list[Claim]) -> list[int]:
        """The values that these claims quote. Of two, one says it all."""
        claimed = [claim.counts for claim in claims if self.column.name in claim.columns]
        quoted = set()
        for value, counts in enumerate(self.counts):
            if any(np.array_equal(counts, one) for one in claimed):
                quoted.add(self.quoted(value))
        has_two_values = np.count_nonzero(self.counts.any(axis=1)) == 2
        return sorted(quoted)[:1] if has_two_values else sorted(quoted)

    def quoted(self, value: int) -> int:
        """Of yes and no, people quote the share of yes."""
        answers = [self.answer(other) for other in range(len(self.values) - 1)]
        is_gap = value == len(answers)
        if sorted(answers) == ["no", "yes"] and not is_gap:
            return answers.index("yes")
        return value


def cross_table(column: SegmentColumn, label: ColumnLabel, partition: Partition) -> CrossTable | None:
    known = column.values.cat.categories
    if len(known) > min(MOST_VALUES, max(2, len(partition.labels) / 2)):
        return None
    values = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in known] + [EMPTY]
    codes = column.values.cat.codes.to_numpy().astype(np.int64) % len(values)  # a gap's −1 becomes the last value
    counts = np.bincount(codes * partition.k + partition.labels, minlength=len(values) * partition.k)
    return CrossTable(column, label, values, counts.reshape(len(values), partition.k))


def category_claims(crosstab: CrossTable, partition: Partition) -> Iterator[Claim]:
    column = crosstab.column
    for value, counts in enumerate(crosstab.counts):
        if not counts.any():
            continue
        claim = partial(
            Claim,
            topic=Topic.CATEGORY,
            columns=frozenset([column.name]),
            figures=partial(_figures, crosstab, crosstab.quoted(value), partition.sizes),
            defines=column.defines,
            slot=Slot.TRAIT,
        )
        words = _words(crosstab, value)
        if crosstab.answer(value) == "no" or words.casefold().startswith("no "):
            yield claim(words, counts=counts, required_share=NEARLY_ALL, weight=0.9)
        else:
            yield claim(words, counts=counts, weight=0.5 if crosstab.values[value] == EMPTY else 1)


def _words(crosstab: CrossTable, value: int) -> str:
    subject = crosstab.label.short
    text = one_line(crosstab.values[value])
    if text == EMPTY:
        return f"unknown {subject}"
    if answer := crosstab.answer(value):
        return _yes_or_no(subject, answer)
    if len(text) < 3 or not text[0].isalpha() or not text.isascii():
        return f"{subject} {text}"
    is_place = crosstab.label.words[-1] in WORDS["places"]
    if text[1:].islower() and not is_place:
        text = text.lower()
    stands_alone = text.casefold().startswith("no ") or subject.casefold() in text.casefold()
    return text if stands_alone else f"{text} {subject}"


def _yes_or_no(subject: str, answer: str) -> str:
    """The header "is student" gives "student" or "not student", and "has card" gives "card" or "no card"."""
    verb, _, rest = subject.partition(" ")
    negation = "no"
    if verb in ("is", "has") and rest:
        subject = rest
        negation = "not" if verb == "is" else "no"
    return subject if answer == "yes" else f"{negation} {subject}"


def _figures(crosstab: CrossTable, value: int, sizes: Counts, segment: int) -> str:
    counts = crosstab.counts[value]
    share = percent(counts[segment] / sizes[segment])
    overall = percent(counts.sum() / sizes.sum())
    title = crosstab.title(value)
    if title[-1].isdigit():  # or two numbers would run together
        title += " for"
    return f"{title} {share}, against {overall}"
