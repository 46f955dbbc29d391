"""Rules: a few thresholds in original units with which a segment can be rebuilt in a CRM or a warehouse."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kmexp.base.arrays import Floats, Indices, Labels
from kmexp.base.messages import joined
from kmexp.datasets.kinds import ColumnKind
from kmexp.segments.columns import SegmentColumn, columns_of
from kmexp.segments.rules.conditions import Variable
from kmexp.segments.rules.tree import TRAINING_SHARE, Leaf, best_leaves
from kmexp.segments.segmenting import Segmented

_MOST_TRAINING_ROWS = 20_000  # the rows that the tree is grown on
_MOST_VARIABLES = 60
_MOST_VALUES = 30  # of one category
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
    held_out_agreement: float  # on the rows that the tree did not learn from; NaN if there are none
    recall: Floats  # of each segment's held-out rows, the share that its rule finds
    precision: Floats  # of the held-out rows that its rule finds, the share that belong to it

    @property
    def in_words(self) -> list[str]:
        return [_in_words(leaves) for leaves in self.leaves]

    @property
    def summary(self) -> str:
        of_all = f"{self.agreement:.0%} of all {self.row}s"
        if np.isnan(self.held_out_agreement):
            return f"The rules give the same segment for {of_all}."
        return (
            f"The rules give the same segment for {self.held_out_agreement:.0%} of the {self.row}s that were held back "
            f"to test them, and for {of_all}."
        )

    def table(self, names: list[str]) -> pd.DataFrame:
        identity = {"segment": range(1, len(names) + 1), "segment_name": names}
        shares = {"share_found": self.recall, "share_right": self.precision}
        overall = {"agreement": self.held_out_agreement, "agreement_on_all_rows": self.agreement}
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
    alternatives = []
    for leaf in leaves:
        conditions = [condition.in_words() for condition in leaf.conditions]
        alternatives.append(joined(conditions) or "every row")
    return "; or ".join(alternatives)


def find_rules(segmented: Segmented) -> Rules:
    labels = segmented.labels
    k = len(segmented.model.names)
    training = _training_rows(labels)
    leaves = _learn_leaves(segmented, training)

    by_rule = _apply(leaves, segmented)
    held_out = np.ones(len(labels), bool)
    held_out[training] = False
    hits = np.bincount(labels[held_out & (by_rule == labels)], minlength=k)
    with np.errstate(invalid="ignore"):  # a share of no rows is NaN
        recall = hits / np.bincount(labels[held_out], minlength=k)
        precision = hits / np.bincount(by_rule[held_out], minlength=k)
        held_out_agreement = hits.sum() / held_out.sum()
    agreeing = sum(np.count_nonzero(_apply(leaves, batch) == batch.labels) for batch in segmented.batches())

    by_segment: list[list[Leaf]] = [[] for _ in range(k)]
    for leaf in sorted(leaves, key=lambda leaf: -leaf.rows):
        by_segment[leaf.segment].append(leaf)
    return Rules(
        row=segmented.noun,
        leaves=by_segment,
        agreement=float(agreeing / segmented.table.all_rows),
        held_out_agreement=float(held_out_agreement),
        recall=recall,
        precision=precision,
    )


def _learn_leaves(segmented: Segmented, training: Indices) -> list[Leaf]:
    labels = segmented.labels
    variables = _most_distinctive(_variables(segmented), training, labels[training])
    if len(training) < 4 or not variables:
        largest = int(np.bincount(labels).argmax())
        return [Leaf(largest, conditions=(), rows=len(labels))]
    numbers = np.array([variable.numbers(training) for variable in variables]).T
    return best_leaves(variables, numbers, labels[training])


def _training_rows(labels: Labels) -> Indices:
    """A stratified sample: the same share of every segment, in a fixed random order."""
    order = np.random.default_rng(0).permutation(len(labels))
    shuffled = labels[order]
    share = min(TRAINING_SHARE, _MOST_TRAINING_ROWS / len(labels))
    quotas = share * np.bincount(labels)
    place_in_segment = pd.Series(shuffled).groupby(shuffled).cumcount().to_numpy()
    return order[place_in_segment < quotas[shuffled]]


def _variables(segmented: Segmented) -> list[Variable]:
    """From the columns that define the segments. One that only goes along with them would not last."""
    wordings = _CUSTOMER_WORDINGS if segmented.model.features in ("rfm", "customer") else {}
    variables = []
    for column in columns_of(segmented):
        if not column.defines:
            continue
        if column.kind in (ColumnKind.FLAG, ColumnKind.CATEGORY):
            values = column.values.value_counts().index[:_MOST_VALUES].tolist()
            variables += [Variable(column, value, is_integer=True) for value in values]
        else:
            variables.append(_measure(column, wordings.get(column.name, Variable.wording)))
    return variables


def _measure(column: SegmentColumn, wording: str) -> Variable:
    known = column.values.dropna().to_numpy()
    fill = float(np.median(known)) if 0 < len(known) < len(column.values) else None
    is_integer = bool((known == known.round()).all())
    return Variable(column, fill=fill, is_integer=is_integer, least=known.min(initial=np.inf), wording=wording)


def _most_distinctive(variables: list[Variable], rows: Indices, labels: Labels) -> list[Variable]:
    """Of very many variables, those whose ranks differ most between the segments."""

    def variance_between_segments(variable: Variable) -> float:
        ranks = pd.Series(variable.numbers(rows)).rank()
        return float(ranks.groupby(labels).transform("mean").var())

    if len(variables) <= _MOST_VARIABLES:
        return variables
    return sorted(variables, key=variance_between_segments, reverse=True)[:_MOST_VARIABLES]


def _apply(leaves: list[Leaf], segmented: Segmented) -> Indices:
    """To these rows, which need not be those that the leaves were grown on."""
    rows = len(segmented.labels)
    columns = {column.name: column for column in columns_of(segmented) if column.defines}
    segments = np.zeros(rows, np.int64)
    for leaf in leaves:
        meets = np.arange(rows)
        for condition in leaf.conditions:
            variable = replace(condition.variable, column=columns[condition.variable.column.name])
            meets = meets[condition.holds(variable.numbers(meets))]
        segments[meets] = leaf.segment
    return segments
