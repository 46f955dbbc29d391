"""Segments as an analyst reads them: in original units, as tables and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from kmexp.base.arrays import Floats
from kmexp.base.frames import with_leading_columns
from kmexp.base.messages import counted
from kmexp.methods.clusterings import Clustering, Outcome, Slice
from kmexp.segments.columns import SegmentColumn
from kmexp.segments.naming import propose
from kmexp.segments.segmenting import Segmented
from kmexp.segments.wording.categories import CrossTable
from kmexp.segments.wording.claims import ClaimScores, Counts, Partition, percent, score_claims
from kmexp.segments.wording.facts import Facts, gather_facts
from kmexp.segments.wording.headers import ColumnLabel
from kmexp.segments.wording.measures import MeasureSummary, short_number
from kmexp.segments.wording.sentences import traits_in_words


@dataclass(frozen=True)
class Trait:
    """A measure, an item or one value of a category, across the segments."""

    title: str
    texts: list[str]  # for each segment, and then for all rows
    contrasts: Floats  # for each segment, from −1 (below all other rows) to 1 (above them all)
    defines: bool
    is_share: bool = False


@dataclass(frozen=True)
class Profiles:
    statistic: str  # how a typical value is taken
    sizes: Counts
    sales: Floats
    sales_shares: Floats | None
    outliers: Counts
    typical: pd.DataFrame  # segment × measure, date or item
    traits: list[Trait]
    sentences: list[str]
    commonest: dict[str, list[str]]  # for each flag and category: each segment's commonest value, with its share


class _Totals(NamedTuple):
    """Of each segment. These are never taken from a sample."""

    sizes: Counts
    outliers: Counts
    sales: Floats
    sales_shares: Floats | None  # None where there are no sales


def profile(segmented: Segmented) -> Profiles:
    facts = gather_facts(segmented)
    partition = facts.partition
    scores = score_claims(facts.claims, partition)
    totals = _totals(segmented)
    if items := facts.items:
        statistic = "mean"  # most baskets hold nothing from most categories, so every median would be 0
        means = {column.name: _means(column, partition) for column in items.columns}
        typical = {name: values[:-1] for name, values in means.items()}
        traits = list(map(_item_trait, items.columns, items.labels, means.values()))
    else:
        statistic = "median"
        typical = {_heading(measure.column): measure.typical for measure in facts.measures}
        traits = [*map(_measure_trait, facts.measures), *_category_traits(facts, scores)]
    return Profiles(
        statistic=statistic,
        sizes=totals.sizes,
        sales=totals.sales,
        sales_shares=totals.sales_shares,
        outliers=totals.outliers,
        typical=pd.DataFrame(typical),
        traits=traits,
        sentences=_sentences(facts, scores, totals, segmented.noun),
        commonest={crosstab.column.name: _commonest(crosstab, partition) for crosstab in facts.cross_tables},
    )


def _sentences(facts: Facts, scores: ClaimScores, totals: _Totals, noun: str) -> list[str]:
    sentences = []
    for segment, name in enumerate(propose(facts, scores, noun)):
        size = totals.sizes[segment]
        sentence = f"{counted(size, noun)} ({percent(size / totals.sizes.sum())})"
        if totals.sales_shares is not None:
            sentence += f" with {percent(totals.sales_shares[segment])} of sales"
        if facts.partition.k > 1 and facts.partition.sizes[segment]:
            sentence += traits_in_words(facts, scores, name.claims, segment)
        else:
            sentence += "."
        sentences.append(sentence)
    return sentences


def _totals(segmented: Segmented) -> _Totals:
    k = len(segmented.model.names)
    sizes = np.zeros(k, np.int64)
    outliers = np.zeros(k, np.int64)
    sales = np.zeros(k)
    all_sales = 0.0
    for batch in segmented.batches():
        sizes += np.bincount(batch.labels, minlength=k)
        outliers += np.bincount(batch.labels[batch.outliers], minlength=k)
        if batch.table.sales is not None:
            sales += np.bincount(batch.labels, batch.table.sales, k)
            all_sales += batch.table.sales.sum()
    return _Totals(sizes, outliers, sales, sales / all_sales if all_sales else None)


def _means(column: SegmentColumn, partition: Partition) -> Floats:
    """For each segment, and then for all rows."""
    sums = np.bincount(partition.labels, column.values.to_numpy(), partition.k)
    means = np.where(partition.sizes, sums / partition.sizes.clip(1), np.nan)
    return np.append(means, sums.sum() / len(partition.labels))


def _heading(column: SegmentColumn) -> str:
    return f"days since {column.name}" if column.last_day else column.name


def _item_trait(column: SegmentColumn, label: ColumnLabel, means: Floats) -> Trait:
    deviation = float(column.values.to_numpy().std()) or 1
    z_scores = np.nan_to_num(means[:-1] - means[-1]) / deviation
    return Trait(label.full, list(map(short_number, means)), (z_scores / 2).clip(-1, 1), defines=True)


def _measure_trait(measure: MeasureSummary) -> Trait:
    title = measure.subject + (f" ({measure.label.unit})" if measure.label.unit else "")
    texts = [measure.shown(value) for value in (*measure.typical, measure.overall)]
    later_is_higher = -1 if measure.column.last_day else 1
    return Trait(title, texts, later_is_higher * measure.ranks, measure.column.defines)


def _category_traits(facts: Facts, scores: ClaimScores) -> Iterator[Trait]:
    """The values that are unusually common in some segment, less those that only repeat another's figures."""
    partition = facts.partition
    seen = set()
    distinctive = [claim for claim, strengths in zip(scores.claims, scores.strengths, strict=True) if strengths.any()]
    for crosstab in facts.cross_tables:
        for value in crosstab.values_behind(distinctive):
            counts = crosstab.counts[value]
            if counts.tobytes() in seen:
                continue
            seen.add(counts.tobytes())
            shares = partition.shares(counts)
            overall = counts.sum() / len(partition.labels)
            texts = [percent(share) for share in (*shares, overall)]
            contrasts = np.where(partition.sizes, 2 * (shares - overall), 0).clip(-1, 1)
            yield Trait(crosstab.title(value), texts, contrasts, crosstab.column.defines, is_share=True)


def _commonest(crosstab: CrossTable, partition: Partition) -> list[str]:
    return [
        f"{crosstab.values[counts.argmax()]} ({counts.max() / size:.0%})" if size else ""
        for counts, size in zip(crosstab.counts.T, partition.sizes, strict=True)
    ]


def profiles_table(segmented: Segmented, profiles: Profiles) -> pd.DataFrame:
    names = segmented.model.names
    leading: dict[str, object] = {"segment": np.arange(len(names)) + 1, "segment_name": names}
    leading |= {"size": profiles.sizes, "share": profiles.sizes / profiles.sizes.sum()}
    if profiles.sales_shares is not None:
        leading["share_of_sales"] = profiles.sales_shares
    leading |= {"outliers": profiles.outliers, "description": profiles.sentences}
    leading |= {f"commonest {name}": values for name, values in profiles.commonest.items()}
    headers = [f"{profiles.statistic} {name}" for name in profiles.typical]
    return with_leading_columns(leading, profiles.typical.to_numpy(float), headers)


def silhouettes(segmented: Segmented) -> pd.DataFrame | None:
    """`label` and `silhouette` for a seeded sample of the rows."""
    scored = Slice(segmented.points)
    clustering = Clustering(np.array(segmented.model.centres), segmented.labels)
    values = Outcome(scored, clustering).silhouettes()
    if values is None:
        return None
    return pd.DataFrame({"label": segmented.labels[scored.sample], "silhouette": values})


def overlap(ours: Segmented, theirs: Segmented) -> tuple[Counts, float]:
    """How many rows each pair of segments shares, and the adjusted Rand index of the two."""
    counts = np.zeros((len(ours.model.centres), len(theirs.model.centres)), np.int64)
    np.add.at(counts, (ours.labels, theirs.labels), 1)
    return counts, float(adjusted_rand_score(ours.labels, theirs.labels))
