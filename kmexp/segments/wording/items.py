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
    """Which items the rows of each segment have."""

    columns: list[SegmentColumn]
    labels: list[ColumnLabel]
    partition: Partition
    counts: Counts  # item × segment: the rows that have it
    variety: Counts  # for each row, how many of the items it has

    def figures(self, item: int, segment: int) -> str:
        counts = self.counts[item]
        sizes = self.partition.sizes
        share = percent(counts[segment] / sizes[segment])
        overall = percent(counts.sum() / sizes.sum())
        comparison = share if share == overall else f"{share} against {overall}"
        return f"{self.labels[item].full} ({comparison})"

    def commonest(self, segment: int) -> list[str]:
        counts = self.counts[:, segment]
        top_two = np.argsort(-counts, kind="stable")[:2]
        return [self.figures(int(item), segment) for item in top_two if counts[item]]


def count_items(columns: list[SegmentColumn], labels: list[ColumnLabel], partition: Partition) -> ItemCounts:
    counts = []
    variety = np.zeros(len(partition.labels), np.int64)
    for column in columns:
        has_item = column.values.to_numpy() > 0
        counts.append(partition.count(has_item))
        variety += has_item
    return ItemCounts(columns, labels, partition, np.array(counts), variety)


def item_claims(items: ItemCounts) -> Iterator[Claim]:
    for item, (column, label) in enumerate(zip(items.columns, items.labels, strict=True)):
        claim = partial(
            Claim,
            label.short,
            topic=Topic.ITEM,
            columns=frozenset([column.name]),
            figures=partial(items.figures, item),
            defines=True,
        )
        yield claim(slot=Slot.TRAIT, counts=items.counts[item], weight=1.2)
        yield claim(
            slot=Slot.LACK, counts=items.partition.sizes - items.counts[item], weight=0.2, required_share=NEARLY_ALL
        )
    yield from _pairs(items)


def _pairs(items: ItemCounts) -> Iterator[Claim]:
    """Among many items, a segment may have no single one that most of its rows hold."""
    share_of_all = items.counts.sum(axis=1, keepdims=True) / len(items.variety)
    leads = items.partition.shares(items.counts) - share_of_all
    pairs: set[tuple[int, int]] = set()
    for lead in leads.T:
        most_unusual = [item for item in np.argsort(-lead, kind="stable")[:PAIRED] if lead[item] > 0.1]
        pairs.update(combinations(sorted(most_unusual), 2))
    for one, other in sorted(pairs):
        either = (items.columns[one].values.to_numpy() > 0) | (items.columns[other].values.to_numpy() > 0)
        yield Claim(
            f"{items.labels[one].short} or {items.labels[other].short}",
            Slot.TRAIT,
            Topic.ITEM,
            frozenset([items.columns[one].name, items.columns[other].name]),
            items.partition.count(either),
            lambda segment: "",  # each item gives its own
            defines=True,
            weight=0.6,
        )
