"""Fits on a sample of the rows, which are quick to compare, and can then be refined on all rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from sklearn.metrics import adjusted_rand_score

from kmexp.base.arrays import Floats, Labels
from kmexp.clustering.estimators import ExpKMeans, KMeans, RobustKMeans
from kmexp.clustering.rows import Rows
from kmexp.methods.clusterings import Clustering, Outcome, Slice
from kmexp.segments.steps import jitter

SAMPLE_ROWS = 6000
SAMPLE_VALUES = 600_000  # so a wide table gets fewer rows
ROWS_PER_CLUSTER = 100  # at least, whatever the two limits above say
RESTARTS = 20
RESAMPLES = 3  # the subsets on which stability is measured
RESAMPLED_SHARE = 0.7
RESAMPLE_RESTARTS = 5
MOST_ITERATIONS = 2000  # the borders between slices of many rows creep for hundreds of cheap iterations

AutoAlgorithm = Literal["robust", "standard"]


class RowSample:
    """The rows on which values of k are compared. It remembers each fit that was made on them."""

    def __init__(self, points: Floats, seed: int, k: int = 1) -> None:
        """`k` is a number of clusters that the sample must be able to hold."""
        everything = Rows(points)
        usual_size = min(SAMPLE_ROWS, SAMPLE_VALUES // everything.width)
        rows = everything.sample(max(usual_size, ROWS_PER_CLUSTER * k), np.random.default_rng(seed))
        if len(rows.first_distinct(k)) < k:
            rows = Rows(np.vstack([rows.values, points[everything.first_distinct(k)]]))
        self.rows = rows
        self.seed = seed % 2**32
        self.scored = Slice(rows.values, seed=self.seed)
        self.jittered = jitter(rows.values, np.random.default_rng(self.seed))
        self._fits: dict[tuple[AutoAlgorithm, int], SampleFit] = {}

    def fit(self, algorithm: AutoAlgorithm, k: int) -> "SampleFit":
        if (algorithm, k) not in self._fits:
            model = _fit(algorithm, self.rows, k, self.seed, RESTARTS)
            self._fits[algorithm, k] = SampleFit(self, algorithm, model)
        return self._fits[algorithm, k]


@dataclass(frozen=True)
class SampleFit:
    sample: RowSample
    algorithm: AutoAlgorithm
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
        kept = int(np.ceil(0.95 * len(self.labels)))
        return float(np.sort(self.outcome.squared)[:kept].mean())

    @cached_property
    def silhouette(self) -> float:
        inside = ~self.model.outliers_ if isinstance(self.model, RobustKMeans) else None
        silhouette = self.outcome.silhouette(inside)
        return np.nan if silhouette is None else silhouette

    @cached_property
    def stability(self) -> float:
        """The mean adjusted Rand index with fits on random subsets."""
        rows = self.sample.rows
        rng = np.random.default_rng(self.sample.seed)
        subsets = [rows.sample(int(RESAMPLED_SHARE * rows.count), rng) for _ in range(RESAMPLES)]
        if self.k == 1 or any(len(subset.first_distinct(self.k)) < self.k for subset in subsets):
            return np.nan
        agreements = []
        for subset in subsets:
            model = _fit(self.algorithm, subset, self.k, self.sample.seed, RESAMPLE_RESTARTS)
            agreements.append(adjusted_rand_score(self.labels, model.predict(rows.values)))
        return float(np.mean(agreements))

    @property
    def start(self) -> "SampleCentres":
        beta = self.model.beta_ if self.algorithm == "robust" else None
        return SampleCentres(self.algorithm, self.centres, beta)


@dataclass(frozen=True)
class SampleCentres:
    """Where a fit on the sample ended."""

    algorithm: AutoAlgorithm
    centres: Floats
    beta: float | None  # of robust's loss

    def refine(self, points: Floats) -> KMeans:
        """Converge on all rows with the same loss, as robust does after its own search."""
        k = len(self.centres)
        model = KMeans(k, self.centres) if self.beta is None else ExpKMeans(k, self.centres, beta=self.beta)
        model.set_params(max_iter=MOST_ITERATIONS).fit_centres(points)
        return model


def _fit(algorithm: AutoAlgorithm, rows: Rows, k: int, seed: int, restarts: int) -> KMeans | RobustKMeans:
    if algorithm == "robust":
        return RobustKMeans(k, seed).fit(rows.values)
    return KMeans(k, n_init=restarts, tol=1e-3, random_state=seed).fit(rows.values)
