"""Claims about a measure or a date."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import numpy as np

from kmexp.base.arrays import Flags, Floats
from kmexp.segments.columns import SegmentColumn
from kmexp.segments.wording.claims import MOST, Claim, Counts, Partition, Slot, Topic, percent
from kmexp.segments.wording.distributions import Distribution
from kmexp.segments.wording.headers import WORDS, ColumnLabel
from kmexp.segments.wording.scales import DAYS_AGO, Level, Scale, Word

LEAST_RATIO = 0.05  # of the overall median, by which a segment's must differ to matter
LEAST_SPREAD = 0.2  # of the spread: in a bell curve, a quarter of a standard deviation
DWARFED = 0.2  # of the largest difference of any segment
GOOD_SHARE = 0.2  # of the overall median
RANGE_WEIGHT = 0.1  # figures are the last resort of a name
MONEY_WEIGHT = 1.15
COARSE_WEIGHT = 0.6  # of a column with at most three whole values
_SIDES = {Level.VERY_LOW: -1, Level.LOW: -1, Level.UPPER: 1, Level.HIGH: 1, Level.VERY_HIGH: 1}


def short_number(value: float) -> str:
    if np.isnan(value):
        return ""
    if abs(value) >= 99.95:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 1 else f"{value:.2g}"


@dataclass(frozen=True)
class MeasureSummary:
    """All that is kept of a column once its claims have been tested."""

    column: SegmentColumn
    label: ColumnLabel
    scale: Scale
    typical: Floats  # the median of each segment
    overall: float  # the median that they are set against
    ranks: Floats  # the mean place of a segment's rows among all rows, from −1 to 1
    versus: str = ""  # whose median `overall` is, if not that of all rows

    def shown(self, value: float) -> str:
        if np.isnan(value):
            return ""
        if self.column.last_day:
            day = self.column.last_day - timedelta(round(value))
            return f"{day.day} {day:%b %Y}"
        if self.scale.style == "percent":
            return percent(value)
        return f"{value:.0f}" if self.scale.style == "year" else short_number(value)

    def span(self, least: float, most: float) -> str:
        if last_day := self.column.last_day:
            ends = [f"{last_day - timedelta(days):%b %Y}" for days in (most, least)]
        elif self.scale.style == "percent":
            ends = [f"{end * 100:.10g}%" for end in (least, most)]
        else:
            ends = [f"{end:.10g}" for end in (least, most)]
        return " to ".join(dict.fromkeys(ends))

    def figures(self, words: str, segment: int) -> str:
        value = self.shown(self.typical[segment])
        own = self.scale.unit.format(value)
        if self.scale.unit == DAYS_AGO and value == "1":
            own = "1 day ago"
        unit = f", in {self.label.unit}" if self.label.unit and not self.label.unit[0].isdigit() else ""
        return f"{words.format(self.subject)} ({own} against {self.shown(self.overall)}{self.versus}{unit})"

    @property
    def subject(self) -> str:
        return self.scale.subject or self.label.full

    @property
    def short_subject(self) -> str:
        return self.scale.subject or self.label.short

    def differs(self, side: int, distribution: Distribution) -> Flags:
        """The segments whose median lies to that side by enough to matter."""
        smallest_step = 1 if distribution.is_integer else 0
        least = self.scale.least_difference or max(LEAST_RATIO * abs(self.overall), smallest_step)
        difference = side * (self.typical - self.overall)
        apart: Flags = (difference > 0) & (difference >= max(least, LEAST_SPREAD * distribution.spread))
        return apart & ~self._is_dwarfed(distribution)

    def _is_dwarfed(self, distribution: Distribution) -> Flags:
        """Beside a segment that lies far off, the others are all alike, unless their amounts differ by a good share."""
        difference = np.abs(self.typical - self.overall)
        is_slight: Flags = difference < DWARFED * np.nanmax(difference)
        is_an_amount = distribution.values[len(distribution.values) // 10] >= 0  # a few can be negative, as returns are
        return is_slight & (difference < GOOD_SHARE * self.overall) if is_an_amount else is_slight


def measure_claims(measure: MeasureSummary, distribution: Distribution, partition: Partition) -> Iterator[Claim]:
    if not len(distribution.values) or distribution.values[0] == distribution.values[-1]:
        return
    weight = MONEY_WEIGHT if set(measure.label.words) & set(WORDS["money"]) else 1
    if (
        distribution.is_integer and distribution.values[-1] - distribution.values[0] <= 2
    ):  # it splits rows cleanly, but says little
        weight = COARSE_WEIGHT
    words = [replace(word, weight=word.weight * weight) for word in measure.scale.words]
    for word in words:
        yield _claim(word, measure, distribution, partition)
    yield from _of_the_majority(words, measure, distribution, partition)
    if measure.column.defines:
        yield from _ranges(measure, distribution, partition)


def _of_the_majority(
    words: list[Word], measure: MeasureSummary, distribution: Distribution, partition: Partition
) -> Iterator[Claim]:
    """A segment with most of the rows holds the median itself, so it is set against the other rows."""
    largest = int(partition.sizes.argmax())
    if not len(distribution.values) / 2 < len(distribution.by_segment[largest]) < len(distribution.values):
        return
    others = distribution.against_the_others(largest)
    measure = replace(measure, overall=others.median, versus=" for the others")
    for word in words:
        if word.level in (Level.LOW, Level.HIGH):
            claim = _claim(word, measure, others, partition)
            yield replace(claim, allowed=claim.allowed & (np.arange(partition.k) == largest))


def _claim(word: Word, measure: MeasureSummary, distribution: Distribution, partition: Partition) -> Claim:
    least, most = distribution.bounds(word.level)
    counts = distribution.count(max(least, word.least), min(most, word.most))
    allowed = partition.shares(counts) >= MOST
    allowed &= partition.shares(distribution.count(word.least, word.most)) >= word.required_share
    in_sentence = word.in_sentence or word.text
    figures = partial(measure.figures, in_sentence)
    in_shares = partial(_in_shares, in_sentence.format(measure.subject), counts, partition)
    if word.level is Level.ANY or word.least == word.most:
        figures = partial(in_shares, "")
    elif word.level in (Level.LOW, Level.HIGH) and distribution.median in (least, most):
        # Most rows share the lowest or the highest value, so the medians are equal and only shares differ.
        figures = partial(in_shares, measure.shown(distribution.median))
    elif word.level is Level.MIDDLE:  # and not merely short of the extremes
        for side in (Level.LOW, Level.HIGH):
            on_that_side = distribution.count(*distribution.bounds(side))
            allowed &= partition.shares(on_that_side) < 0.75
    elif word.level in _SIDES:
        allowed &= measure.differs(_SIDES[word.level], distribution)

    return Claim(
        words=word.text.format(measure.short_subject),
        slot=word.slot,
        topic=Topic.MEASURE,
        columns=frozenset([measure.column.name]),
        counts=counts,
        figures=figures,
        defines=measure.column.defines,
        weight=word.weight,
        is_notable=word.level is not Level.MIDDLE,
        allowed=allowed,
    )


def _in_shares(words: str, counts: Counts, partition: Partition, value: str, segment: int) -> str:
    """For a word with a fixed meaning, where a median would say nothing more."""
    share = percent(counts[segment] / partition.sizes[segment])
    overall = percent(counts.sum() / len(partition.labels))
    if value:
        share = f"{value} for {share}"
    return f"{words} ({share} of them against {overall})"


def _ranges(measure: MeasureSummary, distribution: Distribution, partition: Partition) -> Iterator[Claim]:
    """For each segment, the span of its middle four fifths, such as "income 40 to 55"."""
    for segment, values in enumerate(distribution.by_segment):
        if not len(values):
            continue
        tenth = len(values) // 10
        least, most = _rounded_outwards(float(values[tenth]), float(values[-1 - tenth]))
        yield Claim(
            f"{measure.short_subject} {measure.span(least, most)}",
            Slot.TRAIT,
            Topic.MEASURE,
            frozenset([measure.column.name]),
            distribution.count(least, most),
            partial(measure.figures, "{}"),
            defines=True,
            weight=RANGE_WEIGHT,
            is_notable=False,
            allowed=np.arange(partition.k) == segment,
        )


def _rounded_outwards(least: float, most: float) -> tuple[float, float]:
    if least == most:
        return least, most
    places = 1 - math.floor(math.log10(most - least))
    return math.floor(least * 10**places) / 10**places, math.ceil(most * 10**places) / 10**places
