"""Who went where between the period before and this one, under one segmentation."""

from dataclasses import dataclass, replace
from datetime import timedelta

import pandas as pd

from kmexp.base.errors import InputError
from kmexp.base.frames import with_leading_columns
from kmexp.base.messages import Option, counted
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.scope import Period
from kmexp.segments.applying import LEAST_COVERED, apply_in_scope
from kmexp.segments.segmenting import Segmented

NEW, LAPSED = "(new)", "(lapsed)"
ABSENT = -1  # the label of a customer with no line in a period. As an index, it picks NEW or LAPSED after the names.


@dataclass(frozen=True)
class Movement:
    before: Period
    now: Period
    counts: pd.DataFrame  # before, now and customers, with labels from 0 and ABSENT

    def table(self, names: list[str]) -> pd.DataFrame:
        before, now = self.counts["before"], self.counts["now"]
        return pd.DataFrame(
            {
                "from": [[*names, NEW][label] for label in before],
                "to": [[*names, LAPSED][label] for label in now],
                "customers": self.counts["customers"],
                "from_segment": (before + 1).astype("Int64").mask(before == ABSENT),
                "to_segment": (now + 1).astype("Int64").mask(now == ABSENT),
            }
        )

    def grid(self, names: list[str]) -> pd.DataFrame:
        """A row for where customers were, and a column for where they are."""
        labels = [*range(len(names)), ABSENT]
        counts = self.counts.pivot_table("customers", "before", "now", "sum", 0)
        cells = counts.reindex(index=labels, columns=labels, fill_value=0).to_numpy()
        return with_leading_columns({"From ↓ to →": [*names, NEW]}, cells, [*names, LAPSED])

    def in_words(self) -> str:
        before, now = self.counts["before"], self.counts["now"]
        customers = self.counts["customers"]
        new = customers[before == ABSENT].sum()
        lapsed = customers[now == ABSENT].sum()
        stayed = customers[before == now].sum()
        total = int(customers.sum())
        return (
            f"Of {counted(total, 'customer')} in either period, {stayed:,} kept their segment, "
            f"{total - stayed - new - lapsed:,} moved, {new:,} are new and {lapsed:,} lapsed."
        )

    def definitions(self) -> str:
        return (
            f"The period before is {self.before}. New customers have no line in it, "
            f"and lapsed ones have none from {self.now}."
        )


def movement(dataset: Dataset, segmented: Segmented) -> Movement:
    scope = segmented.scope
    now = scope.period(dataset)
    if segmented.row != "customer":
        raise InputError("Movement needs segments of customers. Choose the feature set rfm, customer or pool.")
    if now is None or not scope.has_length:
        raise InputError(
            "Movement compares a period with the one before, so it needs a length in months.", Option("months")
        )
    earlier = replace(scope, as_of=now.first - timedelta(1))
    before = earlier.period(dataset)
    covered = earlier.covered(dataset)
    assert before
    assert covered
    if covered.days < LEAST_COVERED * before.days:
        raise InputError(
            f"Movement needs the period before, {before}, and {dataset.name!r} covers only "
            f"{counted(covered.days, 'day')} of it. Choose fewer months, or a later last day."
        )
    labels_before = apply_in_scope(segmented.model, dataset, earlier).by_id()
    labels = pd.DataFrame({"before": labels_before, "now": segmented.by_id()})
    counts = labels.groupby(["before", "now"], dropna=False).size().rename("customers").reset_index()
    return Movement(before, now, counts.fillna(ABSENT).astype(int))
