"""Every claim that the columns of a segmentation allow, tested on its rows."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.kinds import ColumnKind
from kmexp.segments.columns import SegmentColumn, columns_of
from kmexp.segments.segmenting import Segmented
from kmexp.segments.wording import scales
from kmexp.segments.wording.categories import CrossTable, category_claims, cross_table
from kmexp.segments.wording.claims import NEARLY_ALL, Claim, Partition, Slot
from kmexp.segments.wording.distributions import distribution_of
from kmexp.segments.wording.headers import ColumnLabel, header_labels, item_labels
from kmexp.segments.wording.items import ItemCounts, count_items, item_claims
from kmexp.segments.wording.measures import MeasureSummary, measure_claims
from kmexp.segments.wording.scales import Level, Scale, Word


@dataclass
class Facts:
    """What names, sentences and profiles are made from."""

    partition: Partition
    noun: str = ""  # for the rows in a name, where they are known to be customers or baskets
    link: str = "with"  # between that noun and a trait
    claims: list[Claim] = field(default_factory=list)
    measures: list[MeasureSummary] = field(default_factory=list)
    cross_tables: list[CrossTable] = field(default_factory=list)
    items: ItemCounts | None = None

    def add_measure(self, column: SegmentColumn, label: ColumnLabel, scale: Scale | None = None) -> None:
        distribution = distribution_of(column.values.to_numpy(float, na_value=np.nan), self.partition)
        lowest, highest = distribution.values[[0, -1]] if len(distribution.values) else (0, 0)
        scale = scale or scales.scale_of_header(label, lowest, highest, distribution.is_integer)
        measure = MeasureSummary(
            column, label, scale, typical=distribution.medians, overall=distribution.median, ranks=distribution.ranks()
        )
        self.measures.append(measure)
        self.claims += measure_claims(measure, distribution, self.partition)

    def add_category(self, column: SegmentColumn, label: ColumnLabel) -> None:
        if crosstab := cross_table(column, label, self.partition):
            self.cross_tables.append(crosstab)
            self.claims += category_claims(crosstab, self.partition)


def gather_facts(segmented: Segmented) -> Facts:
    partition = Partition(segmented.labels, len(segmented.model.centres))
    columns = columns_of(segmented)
    feature_set = FEATURE_SETS[segmented.model.features]
    if feature_set.open_columns:
        return _of_items(segmented, columns, partition)
    facts = Facts(partition, "" if feature_set.needs_table else f"{segmented.row}s")
    for column, label in zip(columns, header_labels([column.title for column in columns]), strict=True):
        if column.kind in (ColumnKind.FLAG, ColumnKind.CATEGORY):
            facts.add_category(column, label)
        elif column.last_day:
            latest = max(other.last_day for other in columns if other.last_day)
            behind = (latest - column.last_day).days
            facts.add_measure(column, label, scales.scale_of_date(label, behind))
        elif feature_set.needs_table:
            facts.add_measure(column, label)
        else:
            scale = scales.scale_of_sales(column.title, from_the_start=not segmented.scope.has_length)
            facts.add_measure(column, label, scale)
    return facts


def _of_items(segmented: Segmented, columns: list[SegmentColumn], partition: Partition) -> Facts:
    table = segmented.table
    of_baskets = segmented.row == "basket"
    counted, _, item = table.basis.partition(" per ")
    rated = counted == "rating"
    labels = item_labels([column.title for column in columns], [column.name for column in columns], item)
    items = count_items(columns, labels, partition)
    if of_baskets:
        facts = Facts(partition, noun="baskets", link="with", items=items)
    else:
        facts = Facts(partition, noun="raters" if rated else "buyers", link="of", items=items)
    facts.claims += item_claims(items)

    # Where most rows have an item, what matters is how much of it.
    much, little = ("highly rated {}", "poorly rated {}") if rated else ("much {}", "little {}")
    amounts = Scale((Word(much, Level.HIGH, weight=0.9), Word(little, Level.LOW, weight=0.6)))
    for column, label, counts in zip(columns, labels, items.counts, strict=True):
        if counts.sum() > len(partition.labels) / 2:
            values = column.values.where(column.values > 0)
            facts.add_measure(replace(column, values=values), label, amounts)

    # The NUL in these two names keeps them apart from any item's.
    top = f"top {'categories' if item == 'category' else 'items'}"
    variety = SegmentColumn(f"\0{top}", top, ColumnKind.MEASURE, pd.Series(items.variety), defines=True)
    facts.add_measure(variety, ColumnLabel(top, top), _variety_scale(of_baskets))
    if table.sales is not None:
        sizes = ("small", "large") if of_baskets else ("light", "heavy")
        spend = SegmentColumn("\0spend", "spend", ColumnKind.MEASURE, pd.Series(table.sales), defines=True)
        facts.add_measure(spend, ColumnLabel("spend", "spend"), scales.size_scale(*sizes))
    return facts


def _variety_scale(of_baskets: bool) -> Scale:
    few, many = ("few {}", "many {}") if of_baskets else ("few different {}", "many different {}")
    return Scale(
        (
            Word("{}", Level.ANY, Slot.LACK, least=0, most=0, required_share=NEARLY_ALL, in_sentence="none of the {}"),
            Word(few, Level.LOW, weight=0.5),
            Word(many, Level.HIGH, weight=0.5, least=scales.MANY),
        )
    )
