"""Choosing k from the elbow, the silhouette and stability under resampling."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.clustering.rows import Rows
from kmexp.clustering.splitting import has_valley
from kmexp.datasets.scaling import Floats
from kmexp.methods.clusterings import Clustering, Outcome, Slice
from kmexp.segments.recipe import Recipe

SAMPLE_ROWS, SAMPLE_VALUES = 5000, 600_000
RESAMPLES, RESAMPLED_SHARE = 5, 0.7
STABLE = 0.8  # adjusted Rand index
WEAK_SILHOUETTE = 0.25


@dataclass(frozen=True)
class Advice:
    table: pd.DataFrame  # k, scatter, silhouette, stability
    k: int
    clear: bool
    reason: str
    rows: int


def advise(points: Floats, recipe: Recipe, most: int = 10) -> Advice:
    rng = np.random.default_rng(recipe.seed)
    sample = Rows(points).sample(min(SAMPLE_ROWS, SAMPLE_VALUES // points.shape[1]), rng)
    resamples = [sample.sample(int(RESAMPLED_SHARE * sample.count), rng) for _ in range(RESAMPLES)]
    most = min(most, sample.count // 3, *(len(rows.first_distinct(most)) for rows in resamples if rows.count))
    if most < 2:
        raise InputError("There are too few distinct rows to compare values of k. Choose k yourself.", Option("k"))
    scored = Slice(sample.values, seed=recipe.seed)
    records, found = [], {}
    for k in range(1, most + 1):
        fitted = recipe.cluster(sample.values, k, restarts=3)
        found[k] = Clustering(np.ascontiguousarray(fitted.cluster_centers_), fitted.labels_)
        outcome = Outcome(scored, found[k])
        again = (recipe.cluster(rows.values, k, restarts=3).predict(sample.values) for rows in resamples)
        records.append(
            {
                "k": k,
                # Without the farthest 5%, since a few outliers would flatten the elbow.
                "scatter": np.sort(outcome.squared)[: int(np.ceil(0.95 * sample.count))].mean(),
                "silhouette": outcome.silhouette(),
                "stability": np.mean([adjusted_rand_score(fitted.labels_, labels) for labels in again])
                if k > 1
                else None,
            }
        )
    return _suggest(pd.DataFrame(records).astype({"silhouette": float, "stability": float}), found, sample)


def _suggest(table: pd.DataFrame, found: dict[int, Clustering], sample: Rows) -> Advice:
    by_k = table.set_index("k")
    stable = by_k[(by_k["stability"] >= STABLE) & by_k["silhouette"].notna()]
    if stable.empty:
        why = "no k gives the same segments when the rows are resampled"
    else:
        k = int(stable.index[int(stable["silhouette"].argmax())])
        silhouette, stability = by_k["silhouette"][k], by_k["stability"][k]
        if silhouette < WEAK_SILHOUETTE:
            why = f"the best silhouette of a stable k is only {silhouette:.2f}"
        elif _share_set_apart(sample.values, found[k]) < 0.5:
            why = "the segments run into each other with no gap between them"
        else:
            reason = (
                f"The suggested k = {k} has the highest silhouette ({silhouette:.2f}) of the values that are "
                f"stable under resampling (agreement {stability:.2f}), and gaps separate its segments."
            )
            edge = " It is the largest k tried, so try more." if k == by_k.index[-1] else ""
            return Advice(table, k, True, reason + edge, sample.count)
    scatter = by_k["scatter"]
    below_chord = (np.linspace(scatter.iloc[0], scatter.iloc[-1], len(scatter)) - scatter).iloc[1:]
    k = int(below_chord.idxmax())
    reason = (
        f"The data has no clear clusters: {why}. Segments can still be useful as slices of a continuum. "
        f"The suggested k = {k} is at the elbow, where further segments begin to add little."
    )
    return Advice(table, k, False, reason, sample.count)


def _share_set_apart(points: Floats, found: Clustering) -> float:
    """The share of rows whose segment has a valley between it and its nearest neighbour."""
    apart = cdist(found.centres, found.centres) + np.diag(np.full(len(found.centres), np.inf))
    share = 0.0
    for own, other in enumerate(apart.argmin(axis=1)):
        axis = found.centres[other] - found.centres[own]
        positions = (points[np.isin(found.labels, (own, other))] - found.centres[own]) @ axis
        share += has_valley(positions, 0.0, float(axis @ axis)) * (found.labels == own).mean()
    return share
