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

    whole: Floats  # of the rows that set the levels
    parts: list[Floats]  # of each segment

    def against_the_others(self, segment: int) -> "Distribution":
        return Distribution(np.sort(np.concatenate(self.parts[:segment] + self.parts[segment + 1 :])), self.parts)

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.whole == self.whole.round()).all())

    @cached_property
    def median(self) -> float:
        return _median(self.whole)

    @cached_property
    def medians(self) -> Floats:
        return np.array([_median(part) for part in self.parts])

    @cached_property
    def reach(self) -> float:
        """From the median to the nearer of the outer tenths, so that a long tail does not count."""
        tenth = len(self.whole) // 10
        return float(min(self.median - self.whole[tenth], self.whole[-1 - tenth] - self.median))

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
            Level.UPPER: (self.whole[len(self.whole) * 2 // 5], math.inf),
            Level.HIGH: (above, math.inf),
            Level.VERY_HIGH: (np.nextafter(high, math.inf), math.inf),
            Level.ANY: (-math.inf, math.inf),
        }[level]


def distribution_of(values: Floats, groups: Partition) -> Distribution:
    return Distribution(_known(values), [_known(values[rows]) for rows in groups.members])


def _known(values: Floats) -> Floats:
    ordered = np.sort(values)
    return ordered[: ordered.searchsorted(np.nan)]


def _median(ordered: Floats) -> float:
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2 if len(ordered) else math.nan
