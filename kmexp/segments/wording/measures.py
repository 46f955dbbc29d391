"""Claims about a measure or a date."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.segments.columns import SegmentColumn
from kmexp.segments.wording.claims import MOST, Claim, Counts, Marks, Partition, Slot, Topic, percent
from kmexp.segments.wording.distributions import Distribution
from kmexp.segments.wording.headers import WORDS, ColumnLabel
from kmexp.segments.wording.scales import DAYS_AGO, Level, Scale, Word

LEAST_RATIO = 0.05  # of the overall median, by which a segment's must differ to matter
LEAST_REACH = 0.2  # of the spread: in a bell curve, a quarter of a standard deviation
DWARFED, GOOD_SHARE = 0.2, 0.2  # of the largest difference of any segment, and of the overall median
RANGE_WEIGHT = 0.1  # figures are the last resort of a name
MONEY_WEIGHT, COARSE_WEIGHT = 1.15, 0.6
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
    typical: Floats
    overall: float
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
        else:
            ends = [f"{end * 100:.10g}%" if self.scale.style == "percent" else f"{end:.10g}" for end in (least, most)]
        return " to ".join(dict.fromkeys(ends))

    def figures(self, words: str, segment: int) -> str:
        value, overall = self.shown(self.typical[segment]), self.shown(self.overall)
        own = "1 day ago" if (value, self.scale.unit) == ("1", DAYS_AGO) else self.scale.unit.format(value)
        unit = f", in {self.label.unit}" if self.label.unit and not self.label.unit[0].isdigit() else ""
        return f"{words.format(self.subject)} ({own} against {overall}{self.versus}{unit})"

    @property
    def subject(self) -> str:
        return self.scale.subject or self.label.full

    @property
    def short_subject(self) -> str:
        return self.scale.subject or self.label.short

    def leans(self, side: int, spread: Distribution) -> Marks:
        """The segments whose median lies to that side by enough to matter."""
        least = self.scale.least_difference or max(LEAST_RATIO * abs(self.overall), spread.is_whole)
        difference = side * (self.typical - self.overall)
        apart: Marks = (difference > 0) & (difference >= max(least, LEAST_REACH * spread.reach))
        return apart & ~self._is_dwarfed(spread)

    def _is_dwarfed(self, spread: Distribution) -> Marks:
        """Beside a segment that lies far off, the others are all alike, unless their amounts differ by a good share."""
        difference = np.abs(self.typical - self.overall)
        is_slight: Marks = difference < DWARFED * np.nanmax(difference)
        is_an_amount = spread.whole[len(spread.whole) // 10] >= 0  # a few can be negative, as returns are
        return is_slight & (difference < GOOD_SHARE * self.overall) if is_an_amount else is_slight


def measure_claims(measure: MeasureSummary, spread: Distribution, groups: Partition) -> Iterator[Claim]:
    if not len(spread.whole) or spread.whole[0] == spread.whole[-1]:
        return
    weight = MONEY_WEIGHT if set(measure.label.words) & set(WORDS["money"]) else 1
    if spread.is_whole and spread.whole[-1] - spread.whole[0] <= 2:  # it splits rows cleanly, but says little
        weight = COARSE_WEIGHT
    words = [replace(word, weight=word.weight * weight) for word in measure.scale.words]
    for word in words:
        yield _claim(word, measure, spread, groups)
    yield from _of_the_majority(words, measure, spread, groups)
    if measure.column.defines:
        yield from _ranges(measure, spread, groups)


def _of_the_majority(
    words: list[Word], measure: MeasureSummary, spread: Distribution, groups: Partition
) -> Iterator[Claim]:
    """A segment with most of the rows holds the median itself, so it is set against the other rows."""
    largest = int(groups.sizes.argmax())
    if not len(spread.whole) / 2 < len(spread.parts[largest]) < len(spread.whole):
        return
    others = spread.against_the_others(largest)
    measure = replace(measure, overall=others.median, versus=" for the others")
    for word in words:
        if word.level in (Level.LOW, Level.HIGH):
            claim = _claim(word, measure, others, groups)
            yield replace(claim, allowed=claim.allowed & (np.arange(groups.k) == largest))


def _claim(word: Word, measure: MeasureSummary, spread: Distribution, groups: Partition) -> Claim:
    least, most = spread.bounds(word.level)
    counts = spread.count(max(least, word.least), min(most, word.most))
    allowed = groups.shares(counts) >= MOST
    allowed &= groups.shares(spread.count(word.least, word.most)) >= word.need
    said = word.said or word.text
    figures = partial(measure.figures, said)
    if word.level is Level.ANY or word.least == word.most:
        figures = partial(_in_shares, said.format(measure.subject), "", counts, groups)
    elif word.level in (Level.LOW, Level.HIGH) and spread.median in (least, most):
        # Most rows share the lowest or the highest value, so the medians are equal and only shares differ.
        figures = partial(_in_shares, said.format(measure.subject), measure.shown(spread.median), counts, groups)
    elif word.level is Level.MIDDLE:  # and not merely short of the extremes
        for side in (Level.LOW, Level.HIGH):
            allowed &= groups.shares(spread.count(*spread.bounds(side))) < 0.75
    elif word.level in _SIDES:
        allowed &= measure.leans(_SIDES[word.level], spread)

    return Claim(
        word.text.format(measure.short_subject),
        word.slot,
        Topic.MEASURE,
        frozenset([measure.column.name]),
        counts,
        figures,
        measure.column.defines,
        word.weight,
        is_news=word.level is not Level.MIDDLE,
        allowed=allowed,
    )


def _in_shares(words: str, value: str, counts: Counts, groups: Partition, segment: int) -> str:
    """For a word with a fixed meaning, where a median would say nothing more."""
    share, overall = counts[segment] / groups.sizes[segment], counts.sum() / len(groups.labels)
    return f"{words} ({value and f'{value} for '}{percent(share)} of them against {percent(overall)})"


def _ranges(measure: MeasureSummary, spread: Distribution, groups: Partition) -> Iterator[Claim]:
    """For each segment, the span of its middle four fifths, such as "income 40 to 55"."""
    for segment, part in enumerate(spread.parts):
        if not len(part):
            continue
        least, most = _rounded_outwards(float(part[len(part) // 10]), float(part[-1 - len(part) // 10]))
        yield Claim(
            f"{measure.short_subject} {measure.span(least, most)}",
            Slot.TRAIT,
            Topic.MEASURE,
            frozenset([measure.column.name]),
            spread.count(least, most),
            partial(measure.figures, "{}"),
            defines=True,
            weight=RANGE_WEIGHT,
            is_news=False,
            allowed=np.arange(groups.k) == segment,
        )


def _rounded_outwards(least: float, most: float) -> tuple[float, float]:
    if least == most:
        return least, most
    places = 1 - math.floor(math.log10(most - least))
    return math.floor(least * 10**places) / 10**places, math.ceil(most * 10**places) / 10**places
