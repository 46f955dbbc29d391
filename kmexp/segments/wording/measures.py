"""Claims about a measure or a date."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial

import numpy as np

from kmexp.datasets.scaling import Floats
from kmexp.segments.columns import Column
from kmexp.segments.wording.claims import MOST, Claim, Counts, Groups, Marks, Slot, Topic, percent
from kmexp.segments.wording.headers import Label
from kmexp.segments.wording.scales import Level, Scale, Word

LEAST_RATIO = 0.05  # of the overall median, by which a segment's must differ to matter
RANGE_WEIGHT = 0.1  # figures are the last resort of a name


def short_number(value: float) -> str:
    if np.isnan(value):
        return ""
    if abs(value) >= 99.95:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 1 else f"{value:.2g}"


class Spread:
    """A column's known values, sorted within each segment. A row with a gap passes no test."""

    def __init__(self, values: Floats, groups: Groups) -> None:
        self.whole = self._sorted(values)
        self.parts = [self._sorted(values[rows]) for rows in groups.members]

    @staticmethod
    def _sorted(values: Floats) -> Floats:
        ordered = np.sort(values)
        return ordered[: ordered.searchsorted(np.nan)]

    @staticmethod
    def _median(ordered: Floats) -> float:
        return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2 if len(ordered) else math.nan

    @cached_property
    def median(self) -> float:
        return self._median(self.whole)

    @cached_property
    def medians(self) -> Floats:
        return np.array([self._median(part) for part in self.parts])

    def ranks(self) -> Floats:
        ranks = np.zeros(len(self.parts))
        for segment, part in enumerate(self.parts):
            if len(even := part[:: 1 + len(part) // 1000]):
                places = self.whole.searchsorted(even) + self.whole.searchsorted(even, "right")
                ranks[segment] = places.mean() / len(self.whole) - 1
        return ranks

    def count(self, least: float, most: float) -> Counts:
        return np.array([part.searchsorted(most, "right") - part.searchsorted(least) for part in self.parts]).clip(0)

    def bounds(self, level: Level) -> tuple[float, float]:
        """Rows at the median are neither low nor high, unless no row is lower, or none higher."""
        low, high = self.whole[len(self.whole) // 5], self.whole[-1 - len(self.whole) // 5]
        below = max(np.nextafter(self.median, -math.inf), self.whole[0])
        above = min(np.nextafter(self.median, math.inf), self.whole[-1])
        return {
            Level.VERY_LOW: (-math.inf, np.nextafter(low, -math.inf)),
            Level.LOW: (-math.inf, below),
            Level.MIDDLE: (max(low, np.nextafter(self.whole[0], math.inf)), high),
            Level.HIGH: (above, math.inf),
            Level.VERY_HIGH: (np.nextafter(high, math.inf), math.inf),
            Level.ANY: (-math.inf, math.inf),
        }[level]


@dataclass(frozen=True)
class Measure:
    """All that is kept of a column once its claims have been tested."""

    column: Column
    label: Label
    scale: Scale
    typical: Floats
    overall: float
    ranks: Floats  # the mean place of a segment's rows among all rows, from −1 to 1

    def shown(self, value: float) -> str:
        if np.isnan(value):
            return ""
        if self.column.last_day:
            day = self.column.last_day - timedelta(round(value))
            return f"{day.day} {day:%b %Y}"
        if self.scale.style == "percent":
            return percent(value)
        return f"{value:.0f}" if self.scale.style == "year" else short_number(value)

    def figures(self, words: str, segment: int) -> str:
        value, overall, subject = self.shown(self.typical[segment]), self.shown(self.overall), self.subject
        own = (self.scale.unit or "{value}").format(subject, value=value).replace("1 days", "1 day", value == "1")
        unit = f", in {self.label.unit}" if self.label.unit and not self.label.unit[0].isdigit() else ""
        return words.format(subject) + f" ({own}{'' if value == overall else f' against {overall}'}{unit})"

    @property
    def subject(self) -> str:
        return self.scale.subject or self.label.full

    @property
    def short_subject(self) -> str:
        return self.scale.subject or self.label.short

    def differs(self) -> Marks:
        least = self.scale.least_difference or LEAST_RATIO * abs(self.overall)
        apart: Marks = np.abs(self.typical - self.overall) >= least
        return apart


def measure_claims(measure: Measure, spread: Spread, groups: Groups) -> Iterator[Claim]:
    if not len(spread.whole) or spread.whole[0] == spread.whole[-1]:
        return
    for word in measure.scale.words:
        yield _claim(word, measure, spread, groups)
    if measure.column.defines and measure.column.last_day is None:
        yield from _ranges(measure, spread, groups)


def _claim(word: Word, measure: Measure, spread: Spread, groups: Groups) -> Claim:
    least, most = spread.bounds(word.level)
    counts = spread.count(max(least, word.least), min(most, word.most))
    allowed = groups.shares(counts) >= MOST
    allowed &= groups.shares(spread.count(word.least, word.most)) >= word.need
    if word.level is Level.MIDDLE:  # and not merely short of the extremes
        for side in (Level.LOW, Level.HIGH):
            allowed &= groups.shares(spread.count(*spread.bounds(side))) < 0.75
    elif word.least != word.most and word.level is not Level.ANY:
        # Where most rows have the lowest value, a segment that has little else is low with the same median.
        allowed &= measure.differs() | (measure.overall in (least, most))
    words, figures = word.text.format(measure.short_subject), partial(measure.figures, word.said or word.text)
    columns, defines = frozenset([measure.column.name]), measure.column.defines
    return Claim(words, word.slot, Topic.MEASURE, columns, counts, figures, defines, word.weight, allowed=allowed)


def _ranges(measure: Measure, spread: Spread, groups: Groups) -> Iterator[Claim]:
    """For each segment, the span of its middle four fifths, such as "income 40 to 55"."""
    for segment, part in enumerate(spread.parts):
        if not len(part):
            continue
        least, most = _rounded_outwards(float(part[len(part) // 10]), float(part[-1 - len(part) // 10]))
        ends = [f"{end * 100:.10g}%" if measure.scale.style == "percent" else f"{end:.10g}" for end in (least, most)]
        yield Claim(
            f"{measure.short_subject} {' to '.join(dict.fromkeys(ends))}",
            Slot.TRAIT,
            Topic.MEASURE,
            frozenset([measure.column.name]),
            spread.count(least, most),
            partial(measure.figures, "{}"),
            defines=True,
            weight=RANGE_WEIGHT,
            allowed=np.arange(groups.k) == segment,
        )


def _rounded_outwards(least: float, most: float) -> tuple[float, float]:
    if least == most:
        return least, most
    places = 1 - math.floor(math.log10(most - least))
    return math.floor(least * 10**places) / 10**places, math.ceil(most * 10**places) / 10**places
