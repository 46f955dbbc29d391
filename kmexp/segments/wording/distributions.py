"""How a column's values lie in each segment."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.segments.wording.claims import Counts, Partition
from kmexp.segments.wording.scales import Level


@dataclass(frozen=True)
class Distribution:
    """Known values in order, so that a test on rows is two binary searches. A row with a gap passes no test."""

    values: Floats  # of the rows that set the levels
    by_segment: list[Floats]

    def against_the_others(self, segment: int) -> "Distribution":
        """With the levels set by the rows of the other segments."""
        others = self.by_segment[:segment] + self.by_segment[segment + 1 :]
        return Distribution(np.sort(np.concatenate(others)), self.by_segment)

    @cached_property
    def is_integer(self) -> bool:
        return bool((self.values == self.values.round()).all())

    @cached_property
    def median(self) -> float:
        return _median(self.values)

    @cached_property
    def medians(self) -> Floats:
        return np.array([_median(values) for values in self.by_segment])

    @cached_property
    def spread(self) -> float:
        """From the median to the nearer of the outer tenths, so that a long tail does not count."""
        tenth = len(self.values) // 10
        return float(min(self.median - self.values[tenth], self.values[-1 - tenth] - self.median))

    def ranks(self) -> Floats:
        """The mean rank of each segment's rows among all rows, from −1 to 1."""
        ranks = np.zeros(len(self.by_segment))
        for segment, values in enumerate(self.by_segment):
            sample = values[:: 1 + len(values) // 1000]
            if len(sample):
                twice_the_ranks = self.values.searchsorted(sample) + self.values.searchsorted(sample, "right")
                ranks[segment] = twice_the_ranks.mean() / len(self.values) - 1
        return ranks

    def count(self, least: float, most: float) -> Counts:
        """Each segment's rows from `least` to `most`."""
        counts = [values.searchsorted(most, "right") - values.searchsorted(least) for values in self.by_segment]
        return np.array(counts).clip(0)

    def bounds(self, level: Level) -> tuple[float, float]:
        """Rows at the median are neither low nor high, unless no row is lower, or none higher."""
        values = self.values
        fifth = len(values) // 5
        low, high = values[fifth], values[-1 - fifth]
        return {
            Level.VERY_LOW: (-math.inf, _just_under(low)),
            Level.LOW: (-math.inf, max(_just_under(self.median), values[0])),
            Level.MIDDLE: (max(low, _just_over(values[0])), high),
            Level.UPPER: (values[len(values) * 2 // 5], math.inf),
            Level.HIGH: (min(_just_over(self.median), values[-1]), math.inf),
            Level.VERY_HIGH: (_just_over(high), math.inf),
            Level.ANY: (-math.inf, math.inf),
        }[level]


def distribution_of(values: Floats, partition: Partition) -> Distribution:
    return Distribution(_known(values), [_known(values[rows]) for rows in partition.members])


def _known(values: Floats) -> Floats:
    ordered = np.sort(values)
    return ordered[: ordered.searchsorted(np.nan)]


def _median(ordered: Floats) -> float:
    count = len(ordered)
    if not count:
        return math.nan
    return float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2


def _just_under(number: float) -> float:
    return math.nextafter(number, -math.inf)


def _just_over(number: float) -> float:
    return math.nextafter(number, math.inf)
