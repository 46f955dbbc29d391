"""Every claim that the columns of a segmentation allow, tested on its rows."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.kinds import ColumnKind
from kmexp.segments.columns import SegmentColumn, columns_of
from kmexp.segments.segmenting import Segmented
from kmexp.segments.wording import scales
from kmexp.segments.wording.categories import CrossTable, category_claims, tally
from kmexp.segments.wording.claims import NEARLY_ALL, Claim, Partition, Slot
from kmexp.segments.wording.distributions import distribution_of
from kmexp.segments.wording.headers import ColumnLabel, header_labels, item_labels
from kmexp.segments.wording.items import ItemCounts, holdings, item_claims
from kmexp.segments.wording.measures import MeasureSummary, measure_claims
from kmexp.segments.wording.scales import Level, Scale, Word


@dataclass
class Facts:
    groups: Partition
    noun: str = ""  # for the rows in a name, where they are known to be customers or baskets
    link: str = "with"  # between that noun and a trait
    claims: list[Claim] = field(default_factory=list)
    measures: list[MeasureSummary] = field(default_factory=list)
    tallies: list[CrossTable] = field(default_factory=list)
    held: ItemCounts | None = None

    def add_measure(self, column: SegmentColumn, label: ColumnLabel, scale: Scale | None = None) -> None:
        spread = distribution_of(column.values.to_numpy(float, na_value=np.nan), self.groups)
        lowest, highest = spread.whole[[0, -1]] if len(spread.whole) else (0, 0)
        scale = scale or scales.scale_of_header(label, lowest, highest, spread.is_whole)
        self.measures.append(MeasureSummary(column, label, scale, spread.medians, spread.median, spread.ranks()))
        self.claims += measure_claims(self.measures[-1], spread, self.groups)

    def add_category(self, column: SegmentColumn, label: ColumnLabel) -> None:
        if tallied := tally(column, label, self.groups):
            self.tallies.append(tallied)
            self.claims += category_claims(tallied, self.groups)


def gather(segmented: Segmented) -> Facts:
    groups, columns = Partition(segmented.labels, len(segmented.model.centres)), columns_of(segmented)
    feature_set = FEATURE_SETS[segmented.model.features]
    if feature_set.open_columns:
        return _of_items(segmented, columns, groups)
    facts = Facts(groups, "" if feature_set.needs_table else f"{segmented.row}s")
    for column, label in zip(columns, header_labels([column.title for column in columns]), strict=True):
        if column.kind in (ColumnKind.FLAG, ColumnKind.CATEGORY):
            facts.add_category(column, label)
        elif column.last_day:
            behind = (max(other.last_day for other in columns if other.last_day) - column.last_day).days
            facts.add_measure(column, label, scales.scale_of_date(label, behind))
        elif feature_set.needs_table:
            facts.add_measure(column, label)
        else:
            facts.add_measure(column, label, scales.scale_of_sales(column.title, not segmented.scope.has_length))
    return facts


def _of_items(segmented: Segmented, columns: list[SegmentColumn], groups: Partition) -> Facts:
    table, of_baskets = segmented.table, segmented.row == "basket"
    counted, _, item = table.basis.partition(" per ")
    rated = counted == "rating"
    labels = item_labels([column.title for column in columns], [column.name for column in columns], item)
    held = holdings(columns, labels, groups)
    facts = Facts(groups, "baskets" if of_baskets else "raters" if rated else "buyers", held=held)
    facts.link = "with" if of_baskets else "of"
    facts.claims += item_claims(held)

    # Where most rows have an item, what matters is how much of it.
    much = ("highly rated {}", "poorly rated {}") if rated else ("much {}", "little {}")
    amounts = Scale((Word(much[0], Level.HIGH, weight=0.9), Word(much[1], Level.LOW, weight=0.6)))
    for column, label, counts in zip(columns, labels, held.counts, strict=True):
        if counts.sum() > len(groups.labels) / 2:
            values = column.values.where(column.values > 0)
            facts.add_measure(replace(column, values=values), label, amounts)

    top = f"top {'categories' if item == 'category' else 'items'}"
    variety = SegmentColumn(f"\0{top}", top, ColumnKind.MEASURE, pd.Series(held.variety), defines=True)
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
            Word("{}", Level.ANY, Slot.LACK, least=0, most=0, need=NEARLY_ALL, said="none of the {}"),
            Word(few, Level.LOW, weight=0.5),
            Word(many, Level.HIGH, weight=0.5, least=scales.MANY),
        )
    )
