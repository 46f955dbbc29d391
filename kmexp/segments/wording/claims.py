"""A claim is a few words with a test on rows. This decides which claims each segment may make."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from kmexp.base.arrays import Flags, Floats, Labels
from kmexp.clustering.splitting import members_of

MOST, NEARLY_ALL = 2 / 3, 0.95  # shares of a segment's rows
LEAD = 0.15  # by which a claim's share of a segment must pass its share of the other rows
LEAD_OVERALL = 0.05  # and of all rows, which is the figure that a sentence quotes
CHANCE = 0.05  # that anything at all is said of columns that have nothing to do with the segments
DESCRIBING = 0.55  # the weight of a claim about a column that did not define the segments

Counts = NDArray[np.int64]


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
    """The segment of each row."""

    labels: Labels
    k: int

    @cached_property
    def sizes(self) -> Counts:
        return np.bincount(self.labels, minlength=self.k)

    @cached_property
    def members(self) -> list[NDArray[np.intp]]:
        return members_of(self.labels, self.k)

    def count(self, passing: Flags) -> Counts:
        return np.bincount(self.labels[passing], minlength=self.k)

    def shares(self, counts: Counts) -> Floats:
        shares: Floats = counts / self.sizes.clip(1)
        return shares


@dataclass(frozen=True, eq=False)
class Claim:
    """Words such as "high income", with the number of each segment's rows that they are true of."""

    words: str
    slot: Slot
    topic: Topic
    columns: frozenset[str]  # a name says one thing about each
    counts: Counts  # of the rows that pass the test, in each segment
    figures: Callable[[int], str]  # a segment's evidence, for its sentence
    defines: bool
    weight: float = 1  # how much it tells a reader
    required_share: float = MOST  # of a segment's rows, for the claim to be true of it
    is_notable: bool = True  # if not, as with "medium", a sentence gives it only to back a name
    allowed: Flags | bool = True  # the segments where the difference is large enough to matter


@dataclass(frozen=True)
class ClaimScores:
    """Each array has a row for each claim and a column for each segment."""

    claims: list[Claim]
    shares: Floats  # of the segment's rows that pass
    strengths: Floats  # 0 unless the claim tells the segment from the others
    true: Flags

    def distinctive(self, segment: int) -> list[int]:
        """The claims that tell a segment from the others, the strongest first."""
        strengths = self.strengths[:, segment]
        strongest_first = np.argsort(-strengths, kind="stable")
        return [int(index) for index in strongest_first[: np.count_nonzero(strengths)]]


def score_claims(claims: list[Claim], partition: Partition) -> ClaimScores:
    k, sizes = partition.k, partition.sizes
    rows = len(partition.labels)
    counts = np.array([claim.counts for claim in claims], int).reshape(-1, k)
    allowed = np.array([np.broadcast_to(claim.allowed, k) for claim in claims], bool).reshape(-1, k)
    defines = np.array([claim.defines for claim in claims], bool)[:, None]
    weights = np.array([claim.weight for claim in claims])[:, None] * np.where(defines, 1, DESCRIBING)
    required_shares = np.array([claim.required_share for claim in claims])[:, None]

    totals = counts.sum(axis=1, keepdims=True)
    shares = partition.shares(counts)
    share_of_all = totals / rows
    share_of_others = (totals - counts) / (rows - sizes).clip(1)
    lead = shares - share_of_others
    stands_out = (lead >= LEAD) & (shares - share_of_all >= np.where(defines, 0, LEAD_OVERALL))

    # Segments are cut along the columns that define them, so only a difference in another column can be chance.
    # That gets a binomial test, with Bonferroni's correction for the number of claims and segments.
    p_values = bdtrc(counts - 1, sizes, share_of_all) * np.count_nonzero(~defines) * k
    is_real = defines | (p_values < CHANCE)
    strengths = np.where(allowed & stands_out & is_real, lead * weights, 0)
    return ClaimScores(claims, shares, strengths, true=shares >= required_shares)


def percent(share: float) -> str:
    """Never rounded to none or all."""
    if 0.995 <= share < 1:
        return "over 99%"
    if share != 0 and -0.005 <= share < 0.01:
        return "under 1%"
    return f"{share:.0%}"
