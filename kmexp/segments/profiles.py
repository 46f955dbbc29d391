"""Segments as an analyst reads them: in original units, as tables and sentences."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from kmexp.base.frames import with_leading_columns
from kmexp.base.messages import counted
from kmexp.clustering.splitting import members_of
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.scaling import Floats, signed_log
from kmexp.methods.clusterings import Clustering, Outcome, Slice
from kmexp.segments.segmenting import Segmented

NOTABLE = 0.3  # standard deviations from the overall value
MOST_TEXT_VALUES = 200  # a column with more holds names or remarks
LEANING = 0.15  # by which a value's share in a segment passes its share overall


@dataclass(frozen=True)
class Profiles:
    statistic: str  # how a typical value is taken
    sizes: np.typing.NDArray[np.int64]
    sales_shares: Floats | None
    outliers: np.typing.NDArray[np.int64]
    typical: Floats  # segment × column
    overall: Floats
    contrasts: Floats  # segment × column: standard deviations from the overall value
    sentences: list[str]
    commonest: dict[str, list[str]]  # for each text column: each segment's commonest value, with its share


def profile(segmented: Segmented) -> Profiles:
    table, labels, k = segmented.table, segmented.labels, len(segmented.model.centres)
    # Most baskets hold nothing from most categories, so there every median would be 0.
    statistic = "mean" if FEATURE_SETS[table.name].open_columns else "median"
    middle = getattr(np, statistic)
    members, sizes = members_of(labels, k), np.bincount(labels, minlength=k)
    typical, contrasts = np.full((k, len(table.columns)), np.nan), np.zeros((k, len(table.columns)))
    overall = np.empty(len(table.columns))
    compress: Callable[[Any], Any] = signed_log if segmented.model.scaling.log else np.positive
    for position, stored in enumerate(table.values.T):
        column = stored.astype(float)
        filled = ~np.isnan(column)
        typical[:, position] = [
            middle(column[rows][filled[rows]]) if filled[rows].any() else np.nan for rows in members
        ]
        column = column[filled] if filled.any() else np.zeros(1)
        overall[position] = middle(column)
        if np.ptp(column):
            apart = compress(typical[:, position]) - compress(overall[position])
            contrasts[:, position] = np.nan_to_num(apart) / compress(column).std()
    total = 0 if table.sales is None else table.sales.sum()
    shares = np.bincount(labels, table.sales, k) / total if total else None
    commonest, leanings = _text_columns(segmented)
    sentences = [
        f"{counted(sizes[i], segmented.row)} ({_percent(sizes[i] / len(labels))})"
        + ("" if shares is None else f" with {_percent(shares[i])} of sales")
        + (f": {_traits(table.titles, contrasts[i], typical[i], overall, table.name)}" if sizes[i] else "")
        + f"{leanings[i]}."
        for i in range(k)
    ]
    outliers = np.bincount(labels[segmented.outliers], minlength=k)
    return Profiles(statistic, sizes, shares, outliers, typical, overall, contrasts, sentences, commonest)


def _text_columns(segmented: Segmented) -> tuple[dict[str, list[str]], list[str]]:
    """Each segment's commonest values, and the end of its sentence, which names those that are unusually common."""
    k = len(segmented.model.centres)
    commonest, leanings = {}, [""] * k
    for name, column in segmented.table.texts.items():
        codes, values = pd.factorize(column.to_pandas().fillna("(empty)"), sort=True)
        if not 1 < len(values) <= min(MOST_TEXT_VALUES, len(codes) / 2):
            continue
        counts = np.bincount(segmented.labels * len(values) + codes, minlength=k * len(values)).reshape(k, -1)
        shares, overall = counts / counts.sum(axis=1, keepdims=True).clip(1), counts.sum(axis=0) / len(codes)
        tops = list(enumerate(shares.argmax(axis=1)))
        commonest[name] = [f"{values[top]} ({shares[i, top]:.0%})" if counts[i].any() else "" for i, top in tops]
        for i, top in tops:
            if shares[i, top] > max(0.5, overall[top] + LEANING):
                leanings[i] += f"; {name} is {values[top]} for {shares[i, top]:.0%}"
    return commonest, leanings


def _traits(columns: list[str], contrasts: Floats, typical: Floats, overall: Floats, features: str) -> str:
    traits: list[str] = []
    for i in np.argsort(-np.abs(contrasts), kind="stable")[:3]:
        if abs(contrasts[i]) >= NOTABLE:
            if features in ("rfm", "customer") and columns[i] == "recency":  # "low recency" reads as its opposite
                trait, unit = "not seen lately" if contrasts[i] > 0 else "seen lately", " days"
            else:
                trait, unit = f"{'high' if contrasts[i] > 0 else 'low'} {columns[i]}", ""
            reference = short_number(overall[i]) + ("" if traits else " overall")
            traits.append(f"{trait} ({short_number(typical[i])}{unit} against {reference})")
    return " and ".join(filter(None, [", ".join(traits[:-1]), *traits[-1:]])) or "close to typical in every column"


def _percent(share: float) -> str:
    return "under 1%" if -0.005 <= share < 0.01 and share else f"{share:.0%}"


def short_number(value: float) -> str:
    if np.isnan(value):
        return ""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 1 else f"{value:.2g}"


def _identity(segmented: Segmented) -> dict[str, object]:
    return {"segment": np.arange(len(segmented.model.names)) + 1, "segment_name": segmented.model.names}


def profiles_table(segmented: Segmented, profiles: Profiles) -> pd.DataFrame:
    leading = _identity(segmented) | {"size": profiles.sizes, "share": profiles.sizes / profiles.sizes.sum()}
    if profiles.sales_shares is not None:
        leading["share_of_sales"] = profiles.sales_shares
    leading |= {"outliers": profiles.outliers, "description": profiles.sentences}
    leading |= {f"commonest {name}": values for name, values in profiles.commonest.items()}
    return with_leading_columns(
        leading, profiles.typical, [f"{profiles.statistic} {name}" for name in segmented.table.columns]
    )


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
