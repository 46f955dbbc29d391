"""Rules: a few thresholds in original units with which a segment can be rebuilt in a CRM or a warehouse."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmexp.base.messages import joined
from kmexp.datasets.kinds import ColumnKind
from kmexp.segments.columns import SegmentColumn, columns_of
from kmexp.segments.rules.conditions import Variable
from kmexp.segments.rules.tree import SEEN_SHARE, Labels, Leaf, best_leaves
from kmexp.segments.segmenting import Segmented

_MOST_SEEN = 20_000  # the rows that the tree is grown on
_MOST_VARIABLES, _MOST_VALUES = 60, 30
_CUSTOMER_WORDINGS = {
    "recency": "last visit {range} days ago",
    "frequency": "{range} visits",
    "monetary": "spend {range}",
    "tenure": "first visit {range} days ago",
}


@dataclass(frozen=True)
class Rules:
    row: str  # what one row is
    leaves: list[list[Leaf]]  # of each segment, the largest first. A row meets the conditions of exactly one leaf.
    agreement: float  # with the segments, on all rows
    unseen_agreement: float  # on those that the tree did not see; NaN if there are none
    found: NDArray[np.float64]  # of each segment's unseen rows, the share that its rule finds
    right: NDArray[np.float64]  # of the unseen rows that its rule finds, the share that belong to it

    @property
    def in_words(self) -> list[str]:
        return [_in_words(leaves) for leaves in self.leaves]

    @property
    def summary(self) -> str:
        of_all = f"{self.agreement:.0%} of all {self.row}s"
        if np.isnan(self.unseen_agreement):
            return f"The rules give the same segment for {of_all}."
        return (
            f"The rules give the same segment for {self.unseen_agreement:.0%} of the {self.row}s that were held back "
            f"to test them, and for {of_all}."
        )

    def table(self, names: list[str]) -> pd.DataFrame:
        identity = {"segment": range(1, len(names) + 1), "segment_name": names}
        shares = {"share_found": self.found, "share_right": self.right}
        overall = {"agreement": self.unseen_agreement, "agreement_on_all_rows": self.agreement}
        return pd.DataFrame(identity | {"rule": self.in_words} | shares | overall)

    def sql(self, names: list[str]) -> str:
        lines = [f"-- {self.summary}", "SELECT *, CASE"]
        for number, (name, leaves) in enumerate(zip(names, self.leaves, strict=True), start=1):
            lines.append(f"    -- {number}: {' '.join(name.split())}")
            for leaf in leaves:
                test = " AND ".join(condition.in_sql() for condition in leaf.conditions) or "TRUE"
                lines.append(f"    WHEN {test} THEN {number}")
        return "\n".join([*lines, "END AS rule_segment FROM data", ""])


def _in_words(leaves: list[Leaf]) -> str:
    if not leaves:
        return "no simple rule tells this segment from the others"
    return "; or ".join(joined([one.in_words() for one in leaf.conditions]) or "every row" for leaf in leaves)


def find_rules(segmented: Segmented) -> Rules:
    labels, k = segmented.labels, len(segmented.model.names)
    seen = _rows_to_grow_on(labels)
    variables, numbers = _most_telling(_variables(segmented), seen, labels[seen])
    if len(seen) < 4 or not variables:
        leaves = [Leaf(int(np.bincount(labels).argmax()), (), len(labels))]
    else:
        leaves = best_leaves(variables, numbers, labels[seen])
    by_rule, unseen = _apply(leaves, segmented), np.ones(len(labels), bool)
    unseen[seen] = False
    hits = np.bincount(labels[unseen & (by_rule == labels)], minlength=k)
    with np.errstate(invalid="ignore"):
        found, right = (hits / np.bincount(given[unseen], minlength=k) for given in (labels, by_rule))
        unseen_agreement = hits.sum() / unseen.sum()
    by_size = sorted(leaves, key=lambda leaf: -leaf.rows)
    of_segments = [[leaf for leaf in by_size if leaf.segment == segment] for segment in range(k)]
    agreeing = sum(np.count_nonzero(_apply(leaves, batch) == batch.labels) for batch in segmented.batches())
    agreement = float(agreeing / segmented.table.all_rows)
    return Rules(segmented.noun, of_segments, agreement, float(unseen_agreement), found, right)


def _rows_to_grow_on(labels: Labels) -> NDArray[np.int64]:
    """The same share of every segment, in a fixed random order."""
    order = np.random.default_rng(0).permutation(len(labels))
    share = min(SEEN_SHARE, _MOST_SEEN / len(labels))
    places = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
    return order[places < share * np.bincount(labels)[labels[order]]]


def _variables(segmented: Segmented) -> list[Variable]:
    """From the columns that define the segments. One that only goes along with them would not last."""
    wordings = _CUSTOMER_WORDINGS if segmented.model.features in ("rfm", "customer") else {}
    variables = []
    for column in (column for column in columns_of(segmented) if column.defines):
        if column.kind in (ColumnKind.FLAG, ColumnKind.CATEGORY):
            values = column.values.value_counts().index[:_MOST_VALUES].tolist()
            variables += [Variable(column, value, is_whole=True) for value in values]
        else:
            variables.append(_measure(column, wordings.get(column.name, Variable.wording)))
    return variables


def _measure(column: SegmentColumn, wording: str) -> Variable:
    known = column.values.dropna().to_numpy()
    fill = float(np.median(known)) if 0 < len(known) < len(column.values) else None
    is_whole = bool((known == known.round()).all())
    return Variable(column, fill=fill, is_whole=is_whole, least=known.min(initial=np.inf), wording=wording)


def _most_telling(
    variables: list[Variable], rows: NDArray[np.int64], labels: Labels
) -> tuple[list[Variable], NDArray[np.float64]]:
    """Of very many variables, those whose ranks differ most between the segments, with their numbers."""

    def between_segments(variable: Variable) -> float:
        ranks = pd.Series(variable.numbers(rows)).rank()
        return float(ranks.groupby(labels).transform("mean").var())

    if len(variables) > _MOST_VARIABLES:
        variables = sorted(variables, key=between_segments, reverse=True)[:_MOST_VARIABLES]
    return variables, np.array([variable.numbers(rows) for variable in variables]).T


def _apply(leaves: list[Leaf], segmented: Segmented) -> NDArray[np.int64]:
    """To these rows, which need not be those that the leaves were grown on."""
    rows, columns = len(segmented.labels), {one.name: one for one in columns_of(segmented) if one.defines}
    segments = np.zeros(rows, np.int64)
    for leaf in leaves:
        meets = np.arange(rows)
        for condition in leaf.conditions:
            variable = replace(condition.variable, column=columns[condition.variable.column.name])
            meets = meets[condition.holds(variable.numbers(meets))]
        segments[meets] = leaf.segment
    return segments
