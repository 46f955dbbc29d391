"""Segments as an analyst reads them: in original units, as tables and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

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
from kmexp.segments.wording.claims import ClaimScores, Counts, Partition, judge, percent
from kmexp.segments.wording.facts import Facts, gather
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


def profile(segmented: Segmented) -> Profiles:
    facts = gather(segmented)
    groups, judged = facts.groups, judge(facts.claims, facts.groups)
    sizes, outliers, sales, all_sales = _totals(segmented)
    shares = sales / all_sales if all_sales else None
    sentences = [
        f"{counted(size, segmented.noun)} ({percent(size / sizes.sum())})"
        + ("" if shares is None else f" with {percent(shares[i])} of sales")
        + (traits_in_words(facts, judged, name.claims, i) if groups.sizes[i] and groups.k > 1 else ".")
        for i, (size, name) in enumerate(zip(sizes, propose(facts, judged, segmented.noun), strict=True))
    ]
    if held := facts.held:  # most baskets hold nothing from most categories, so every median would be 0
        means = {column.name: _means(column, groups) for column in held.columns}
        statistic, typical = "mean", {name: values[:-1] for name, values in means.items()}
        traits = list(map(_item_trait, held.columns, held.labels, means.values()))
    else:
        statistic, typical = "median", {_heading(measure.column): measure.typical for measure in facts.measures}
        traits = [*map(_measure_trait, facts.measures), *_category_traits(facts, judged)]
    commonest = {tally.column.name: _commonest(tally, groups) for tally in facts.tallies}
    return Profiles(statistic, sizes, sales, shares, outliers, pd.DataFrame(typical), traits, sentences, commonest)


def _totals(segmented: Segmented) -> tuple[Counts, Counts, Floats, float]:
    """Each segment's rows, outliers and sales, and the sales of all. These are never taken from a sample."""
    k = len(segmented.model.names)
    sizes, outliers, sales, all_sales = np.zeros(k, np.int64), np.zeros(k, np.int64), np.zeros(k), 0.0
    for batch in segmented.batches():
        sizes += np.bincount(batch.labels, minlength=k)
        outliers += np.bincount(batch.labels[batch.outliers], minlength=k)
        if batch.table.sales is not None:
            sales += np.bincount(batch.labels, batch.table.sales, k)
            all_sales += batch.table.sales.sum()
    return sizes, outliers, sales, all_sales


def _means(column: SegmentColumn, groups: Partition) -> Floats:
    """For each segment, and then for all rows."""
    sums = np.bincount(groups.labels, column.values.to_numpy(), groups.k)
    return np.append(np.where(groups.sizes, sums / groups.sizes.clip(1), np.nan), sums.sum() / len(groups.labels))


def _heading(column: SegmentColumn) -> str:
    return f"days since {column.name}" if column.last_day else column.name


def _item_trait(column: SegmentColumn, label: ColumnLabel, means: Floats) -> Trait:
    apart = np.nan_to_num(means[:-1] - means[-1]) / (float(column.values.to_numpy().std()) or 1)
    return Trait(label.full, list(map(short_number, means)), (apart / 2).clip(-1, 1), defines=True)


def _measure_trait(measure: MeasureSummary) -> Trait:
    title = measure.subject + (f" ({measure.label.unit})" if measure.label.unit else "")
    texts = [measure.shown(value) for value in (*measure.typical, measure.overall)]
    later_is_higher = -1 if measure.column.last_day else 1
    return Trait(title, texts, later_is_higher * measure.ranks, measure.column.defines)


def _category_traits(facts: Facts, judged: ClaimScores) -> Iterator[Trait]:
    """The values that are unusually common in some segment, less those that only repeat another's figures."""
    groups, seen = facts.groups, set()
    telling = [claim for claim, strengths in zip(judged.claims, judged.strengths, strict=True) if strengths.any()]
    for tally in facts.tallies:
        for value in tally.values_behind(telling):
            counts = tally.counts[value]
            if counts.tobytes() in seen:
                continue
            seen.add(counts.tobytes())
            shares, overall = groups.shares(counts), counts.sum() / len(groups.labels)
            texts = [percent(share) for share in (*shares, overall)]
            contrasts = np.where(groups.sizes, 2 * (shares - overall), 0).clip(-1, 1)
            yield Trait(tally.title(value), texts, contrasts, tally.column.defines, is_share=True)


def _commonest(tally: CrossTable, groups: Partition) -> list[str]:
    return [
        f"{tally.values[counts.argmax()]} ({counts.max() / size:.0%})" if size else ""
        for counts, size in zip(tally.counts.T, groups.sizes, strict=True)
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
    values = Outcome(scored, Clustering(np.array(segmented.model.centres), segmented.labels)).silhouettes()
    return None if values is None else pd.DataFrame({"label": segmented.labels[scored.sample], "silhouette": values})


def overlap(ours: Segmented, theirs: Segmented) -> tuple[np.typing.NDArray[np.int64], float]:
    """How many rows each pair of segments shares, and the adjusted Rand index of the two."""
    shape = len(ours.model.centres), len(theirs.model.centres)
    counts = np.bincount(ours.labels * shape[1] + theirs.labels, minlength=shape[0] * shape[1]).reshape(shape)
    return counts, float(adjusted_rand_score(ours.labels, theirs.labels))
