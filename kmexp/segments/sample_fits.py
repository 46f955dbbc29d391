"""Fits on a sample of the rows, which are quick to compare, and can then be carried on to all rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from sklearn.metrics import adjusted_rand_score

from kmexp.base.arrays import Floats, Labels
from kmexp.clustering.estimators import ExpKMeans, KMeans, RobustKMeans
from kmexp.clustering.rows import Rows
from kmexp.methods.clusterings import Clustering, Outcome, Slice
from kmexp.segments.steps import unstepped

SAMPLE_ROWS, SAMPLE_VALUES, ROWS_PER_CLUSTER = 6000, 600_000, 100
RESAMPLES, RESAMPLED_SHARE = 3, 0.7
RESTARTS, RESAMPLE_RESTARTS = 20, 5
MOST_ITERATIONS = 2000  # the borders between slices of many rows creep for hundreds of cheap iterations

Method = Literal["robust", "standard"]


class RowSample:
    def __init__(self, points: Floats, seed: int, k: int = 1) -> None:
        """`k` is a number of clusters that the sample must be able to hold."""
        everything, rng = Rows(points), np.random.default_rng(seed)
        rows = everything.sample(max(min(SAMPLE_ROWS, SAMPLE_VALUES // everything.width), ROWS_PER_CLUSTER * k), rng)
        if len(rows.first_distinct(k)) < k:
            rows = Rows(np.vstack([rows.values, points[everything.first_distinct(k)]]))
        self.rows, self.seed = rows, seed % 2**32
        self.scored = Slice(rows.values, seed=self.seed)
        self.spread = unstepped(rows.values, np.random.default_rng(self.seed))
        self._fits: dict[tuple[Method, int], SampleFit] = {}

    def fit(self, algorithm: Method, k: int) -> "SampleFit":
        if (algorithm, k) not in self._fits:
            self._fits[algorithm, k] = SampleFit(self, algorithm, _fitted(algorithm, self.rows, k, self.seed, RESTARTS))
        return self._fits[algorithm, k]


@dataclass(frozen=True)
class SampleFit:
    sample: RowSample
    algorithm: Method
    model: KMeans | RobustKMeans

    @property
    def k(self) -> int:
        return self.model.n_clusters

    @property
    def centres(self) -> Floats:
        return np.asarray(self.model.cluster_centers_, np.float64)

    @property
    def labels(self) -> Labels:
        return self.model.labels_

    @property
    def shares(self) -> Floats:
        return np.bincount(self.labels, minlength=self.k) / len(self.labels)

    @cached_property
    def outcome(self) -> Outcome:
        return Outcome(self.sample.scored, Clustering(self.centres, self.labels))

    @cached_property
    def scatter(self) -> float:
        """The mean squared distance without the farthest 5%, since a few outliers would flatten the elbow."""
        return float(np.sort(self.outcome.squared)[: int(np.ceil(0.95 * len(self.labels)))].mean())

    @cached_property
    def silhouette(self) -> float:
        inside = ~self.model.outliers_ if isinstance(self.model, RobustKMeans) else None
        silhouette = self.outcome.silhouette(inside)
        return np.nan if silhouette is None else silhouette

    @cached_property
    def stability(self) -> float:
        """The mean adjusted Rand index with fits on random subsets."""
        rows, seed = self.sample.rows, self.sample.seed
        rng, size = np.random.default_rng(seed), int(RESAMPLED_SHARE * rows.count)
        subsets = [rows.sample(size, rng) for _ in range(RESAMPLES)]
        if self.k == 1 or any(len(subset.first_distinct(self.k)) < self.k for subset in subsets):
            return np.nan
        again = (_fitted(self.algorithm, subset, self.k, seed, RESAMPLE_RESTARTS) for subset in subsets)
        return float(np.mean([adjusted_rand_score(self.labels, model.predict(rows.values)) for model in again]))

    @property
    def start(self) -> "SampleCentres":
        return SampleCentres(self.algorithm, self.centres, self.model.beta_ if self.algorithm == "robust" else None)


@dataclass(frozen=True)
class SampleCentres:
    """Where a fit on the sample ended."""

    algorithm: Method
    centres: Floats
    beta: float | None  # of robust's loss

    def carry_on(self, points: Floats) -> KMeans:
        """Converge on all rows with the same loss, as robust does after its own search."""
        k = len(self.centres)
        model = KMeans(k, self.centres) if self.beta is None else ExpKMeans(k, self.centres, beta=self.beta)
        model.set_params(max_iter=MOST_ITERATIONS).fit_centres(points)
        return model


def _fitted(algorithm: Method, rows: Rows, k: int, seed: int, restarts: int) -> KMeans | RobustKMeans:
    model = RobustKMeans(k, seed) if algorithm == "robust" else KMeans(k, n_init=restarts, tol=1e-3, random_state=seed)
    return model.fit(rows.values)
