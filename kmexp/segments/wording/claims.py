"""A claim is a few words with a test on rows. This decides which claims each segment may make."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from kmexp.base.arrays import Floats, Labels
from kmexp.clustering.splitting import members_of

MOST, NEARLY_ALL = 2 / 3, 0.95  # of a segment's rows
LEAD = 0.15  # by which a claim's share of a segment must pass its share of the other rows
LEAD_OVERALL = 0.05  # and of all rows, which is the figure that a sentence quotes
CHANCE = 0.05  # that anything at all is said of columns that have nothing to do with the segments
DESCRIBING = 0.55  # the weight of a claim about a column that did not define the segments

Counts = NDArray[np.int64]
Marks = NDArray[np.bool_]


class Slot(IntEnum):
    """Where words stand in a name: "[lapsed] [big spenders] with [high income] without [meat]"."""

    ADJECTIVE = 0
    NOUN = 1
    TRAIT = 2
    LACK = 3
    WHOLE = 4  # says it all, and stands alone


class Topic(IntEnum):
    """The part of a sentence that gives a claim's figures."""

    MEASURE = 0
    CATEGORY = 1
    ITEM = 2


@dataclass(frozen=True)
class Partition:
    labels: Labels
    k: int

    @cached_property
    def sizes(self) -> Counts:
        return np.bincount(self.labels, minlength=self.k)

    @cached_property
    def members(self) -> list[NDArray[np.intp]]:
        return members_of(self.labels, self.k)

    def count(self, passing: Marks) -> Counts:
        return np.bincount(self.labels[passing], minlength=self.k)

    def shares(self, counts: Counts) -> Floats:
        shares: Floats = counts / self.sizes.clip(1)
        return shares


@dataclass(frozen=True, eq=False)
class Claim:
    words: str
    slot: Slot
    topic: Topic
    columns: frozenset[str]  # a name says one thing about each
    counts: Counts  # of the rows that pass the test, in each segment
    figures: Callable[[int], str]  # a segment's evidence, for its sentence
    defines: bool
    weight: float = 1  # how much it tells a reader
    need: float = MOST
    is_news: bool = True  # if not, as with "medium", a sentence gives it only to back a name
    allowed: Marks | bool = True  # the segments where the difference is large enough to matter


@dataclass(frozen=True)
class ClaimScores:
    """Each array has a row for each claim and a column for each segment."""

    claims: list[Claim]
    shares: Floats  # of the segment's rows that pass
    strengths: Floats  # 0 unless the claim tells the segment from the others
    true: Marks

    def telling(self, segment: int) -> list[int]:
        """The strongest first."""
        strengths = self.strengths[:, segment]
        return [int(i) for i in np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]]


def judge(claims: list[Claim], groups: Partition) -> ClaimScores:
    sizes, rows = groups.sizes, len(groups.labels)
    counts = np.array([claim.counts for claim in claims], int).reshape(-1, groups.k)
    allowed = np.array([np.broadcast_to(claim.allowed, groups.k) for claim in claims], bool).reshape(-1, groups.k)
    defines = np.array([claim.defines for claim in claims], bool)[:, None]
    weights = np.array([claim.weight for claim in claims])[:, None] * np.where(defines, 1, DESCRIBING)
    needs = np.array([claim.need for claim in claims])[:, None]

    totals = counts.sum(axis=1, keepdims=True)
    shares, overall = groups.shares(counts), totals / rows
    lead = shares - (totals - counts) / (rows - sizes).clip(1)
    # Segments are cut along the columns that define them, so only a difference in another column can be luck.
    luck = bdtrc(counts - 1, sizes, overall) * np.count_nonzero(~defines) * groups.k
    tells = allowed & (lead >= LEAD) & (shares - overall >= np.where(defines, 0, LEAD_OVERALL))
    tells &= defines | (luck < CHANCE)
    return ClaimScores(claims, shares, np.where(tells, lead * weights, 0), shares >= needs)


def percent(share: float) -> str:
    """Never rounded to none or all."""
    if 0.995 <= share < 1:
        return "over 99%"
    return "under 1%" if -0.005 <= share < 0.01 and share else f"{share:.0%}"
