"""Claims about what baskets hold, and about what customers buy or rate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from kmexp.segments.columns import SegmentColumn
from kmexp.segments.wording.claims import NEARLY_ALL, Claim, Counts, Partition, Slot, Topic, percent
from kmexp.segments.wording.headers import ColumnLabel

PAIRED = 3  # of a segment's most unusual items, any two may be named as "this or that"


@dataclass(frozen=True)
class ItemCounts:
    columns: list[SegmentColumn]
    labels: list[ColumnLabel]
    groups: Partition
    counts: Counts  # item × segment: the rows that have it
    variety: Counts  # for each row, how many of the items it has

    def figures(self, item: int, segment: int) -> str:
        counts, sizes = self.counts[item], self.groups.sizes
        share, overall = percent(counts[segment] / sizes[segment]), percent(counts.sum() / sizes.sum())
        return f"{self.labels[item].full} ({share}{'' if share == overall else f' against {overall}'})"

    def commonest(self, segment: int) -> list[str]:
        held = self.counts[:, segment]
        return [self.figures(int(item), segment) for item in np.argsort(-held, kind="stable")[:2] if held[item]]


def holdings(columns: list[SegmentColumn], labels: list[ColumnLabel], groups: Partition) -> ItemCounts:
    counts, variety = [], np.zeros(len(groups.labels), np.int64)
    for column in columns:
        held = column.values.to_numpy() > 0
        counts.append(groups.count(held))
        variety += held
    return ItemCounts(columns, labels, groups, np.array(counts), variety)


def item_claims(held: ItemCounts) -> Iterator[Claim]:
    for item, (column, label) in enumerate(zip(held.columns, held.labels, strict=True)):
        claim = partial(
            Claim,
            label.short,
            topic=Topic.ITEM,
            columns=frozenset([column.name]),
            figures=partial(held.figures, item),
            defines=True,
        )
        yield claim(slot=Slot.TRAIT, counts=held.counts[item], weight=1.2)
        yield claim(slot=Slot.LACK, counts=held.groups.sizes - held.counts[item], weight=0.2, need=NEARLY_ALL)
    yield from _pairs(held)


def _pairs(held: ItemCounts) -> Iterator[Claim]:
    """Among many items, a segment may have no single one that most of its rows hold."""
    leads = held.groups.shares(held.counts) - held.counts.sum(axis=1, keepdims=True) / len(held.variety)
    pairs = {
        pair
        for lead in leads.T
        for pair in combinations(sorted(i for i in np.argsort(-lead, kind="stable")[:PAIRED] if lead[i] > 0.1), 2)
    }
    for one, other in sorted(pairs):
        either = (held.columns[one].values.to_numpy() > 0) | (held.columns[other].values.to_numpy() > 0)
        yield Claim(
            f"{held.labels[one].short} or {held.labels[other].short}",
            Slot.TRAIT,
            Topic.ITEM,
            frozenset([held.columns[one].name, held.columns[other].name]),
            held.groups.count(either),
            lambda segment: "",  # each item gives its own
            defines=True,
            weight=0.6,
        )
