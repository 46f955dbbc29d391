"""Scoring a clustering. Every algorithm is scored on the same clean rows, with the same sample and the same β."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from kmexp.base.arrays import Floats, Labels, Singles
from kmexp.clustering.beta import auto_beta
from kmexp.clustering.distances import distances_to_own_centre, sums_by_label
from kmexp.clustering.losses import BoundedLoss
from kmexp.clustering.losses.base import weighted_means
from kmexp.clustering.losses.squared import cluster_means
from kmexp.clustering.panels import all_distances
from kmexp.clustering.rows import Rows
from kmexp.methods.estimator import Estimator
from kmexp.methods.silhouette_sample import silhouette_sample


class Slice:
    """The clean rows, with what all their scores share."""

    def __init__(self, values: Floats, truth: NDArray[np.int64] | None = None, seed: int = 0) -> None:
        self.rows = Rows(values)
        self.truth = truth
        self.beta = auto_beta(self.rows)
        self.sample = silhouette_sample(len(values), seed)

    @cached_property
    def sample_distances(self) -> Singles:
        """In any unit, and as singles, which fit in the cache."""
        sample = self.rows.values[self.sample] - self.rows.median
        sample = (sample * (1e15 / (np.abs(sample).max() or 1))).astype(np.float32)
        return np.asarray(all_distances(sample, sample)[0], np.float32)

    @cached_property
    def true_centres(self) -> Floats:
        assert self.truth is not None
        classes = np.unique(self.truth[self.truth >= 0])
        return np.array([self.rows.values[self.truth == one].mean(axis=0) for one in classes])


@dataclass(frozen=True)
class Clustering:
    centres: Floats
    labels: Labels
    planted_labels: Labels | None = None  # of the outliers that were added to the slice
    has_noise: bool | None = None  # whether cluster 0 is the rows labelled −1; None for our own algorithms
    as_given: NDArray[np.int64] | None = None  # an outside algorithm's own labels, or numbers for them

    @property
    def real_centres(self) -> Floats:
        return self.centres[1:] if self.has_noise else self.centres


def outside_clustering(model: Estimator, found: object, rows: Rows, real_rows: int) -> Clustering:
    """Its own labels, whatever they are. Its centres are used if they fit those, and cluster means otherwise."""
    given = np.asarray(found)
    if given.shape != (rows.count,):
        raise ValueError(f"its labels have the shape {given.shape}, and there are {rows.count} rows")
    is_noise = given == -1
    has_noise = bool(is_noise.any())
    first_cluster = 1 if has_noise else 0
    names, positions = np.unique(given[~is_noise], return_inverse=True)
    labels = np.zeros(rows.count, np.int32)
    labels[~is_noise] = first_cluster + positions

    no_centres = np.zeros((first_cluster + len(names), rows.width))
    centres = weighted_means(rows.values, labels, np.ones(rows.count), no_centres)[0]
    own_centres = _own_centres(model, names, rows.width)
    if own_centres is not None:
        centres[first_cluster:] = own_centres

    as_given = given if given.dtype.kind in "iu" else labels - first_cluster
    return Clustering(
        centres,
        labels[:real_rows],
        planted_labels=labels[real_rows:],
        has_noise=has_noise,
        as_given=as_given[:real_rows].astype(np.int64),
    )


def _own_centres(model: Estimator, names: NDArray[Any], width: int) -> Floats | None:
    """The model's centre for each of its labels, if they are finite points and the labels are their numbers."""
    centres = np.asarray(getattr(model, "cluster_centers_", None))
    if centres.shape[1:] != (width,) or centres.dtype.kind not in "fiu" or not np.isfinite(centres).all():
        return None
    if names.dtype.kind not in "iu" or not set(names) <= set(range(len(centres))):
        return None
    return np.asarray(centres[names], np.float64)


class Outcome:
    """One clustering of a slice, and its scores. A score is None where it does not apply.

    `on_clean_rows` is what the same algorithm found without the planted outliers.
    """

    def __init__(self, rows: Slice, found: Clustering, on_clean_rows: Clustering | None = None) -> None:
        self._slice = rows
        self.values = rows.rows.values  # the scaled rows, without planted outliers
        self.truth = rows.truth  # each row's true class, or −1; None if the dataset has no labels
        self.centres = found.centres
        self.labels = found.labels  # each row's place in `centres`
        self._on_clean_rows = on_clean_rows
        self._found = found
        self._planted = found.planted_labels
        self.sizes: NDArray[np.int64] = np.bincount(self.labels, minlength=len(self.centres))
        self._filled = self.sizes > 0
        self._comparable = 1 < self._filled.sum() < len(self.values)

    @cached_property
    def squared(self) -> Floats:
        """Each row's squared distance from its centre."""
        return distances_to_own_centre(self.values, self.centres, self.labels)

    @cached_property
    def _means(self) -> Floats:
        return cluster_means(self._slice.rows, self.centres, self.labels)

    @cached_property
    def _squared_to_means(self) -> Floats:
        return distances_to_own_centre(self.values, self._means, self.labels)

    def exp_objective(self) -> float:
        return float(BoundedLoss(self._slice.beta).of(self.squared).sum())

    def silhouettes(self, among: NDArray[np.bool_] | None = None) -> Floats | None:
        """The silhouette of each row of the sample, or of those among some rows, as if there were no others."""
        sample = self._slice.sample
        counted = np.ones(len(sample), bool) if among is None else among[sample]
        _, own, sizes = np.unique(self.labels[sample[counted]], return_inverse=True, return_counts=True)
        if not 1 < len(sizes) < len(own):
            return None
        labels = np.full(len(sample), -1)
        labels[counted] = own
        totals = sums_by_label(self._slice.sample_distances, labels, len(sizes)).T[counted]
        rows = np.arange(len(own))
        inside = totals[rows, own] / np.maximum(sizes[own] - 1, 1)
        totals[rows, own] = np.inf
        outside = (totals / sizes).min(axis=1)
        widest = np.maximum(inside, outside)
        values = np.zeros(len(own))
        np.divide(outside - inside, widest, out=values, where=(sizes[own] > 1) & (widest > 0))
        return values

    def silhouette(self, among: NDArray[np.bool_] | None = None) -> float | None:
        values = self.silhouettes(among)
        return None if values is None else float(values.mean())

    def davies_bouldin(self) -> float | None:
        if not self._comparable:
            return None
        totals = np.bincount(self.labels, np.sqrt(self._squared_to_means), len(self.sizes))
        widths = totals[self._filled] / self.sizes[self._filled]
        means = self._means[self._filled]
        apart = cdist(means, means)
        similarities = (widths[:, None] + widths) / np.where(apart > 0, apart, np.inf)
        return float(similarities.max(axis=1).mean())

    def calinski_harabasz(self) -> float | None:
        within = self._squared_to_means.sum()
        if not self._comparable or not within:
            return None
        k = self._filled.sum()
        rows = len(self.values)
        overall_mean = self.sizes @ self._means / rows
        between = self.sizes @ ((self._means - overall_mean) ** 2).sum(axis=1)
        return float(between * (rows - k) / (within * (k - 1)))

    def adjusted_rand(self) -> float | None:
        return self._against_truth(adjusted_rand_score)

    def nmi(self) -> float | None:
        return self._against_truth(normalized_mutual_info_score)

    def ami(self) -> float | None:
        return self._against_truth(adjusted_mutual_info_score)

    def accuracy(self) -> float | None:
        return self._against_truth(self._matched_share)

    def _matched_share(self, truth: NDArray[np.int64], labels: Labels) -> float:
        """Rows that were left in no cluster match no class."""
        clustered = labels > 0 if self._found.has_noise else np.ones(len(labels), bool)
        counts = contingency_matrix(truth[clustered], labels[clustered])
        return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels))

    def _against_truth(self, score: Callable[[NDArray[np.int64], Labels], float]) -> float | None:
        """Over the rows that have a true label."""
        truth = self.truth
        if truth is None:
            return None
        known = truth >= 0
        return float(score(truth[known], self.labels[known])) if known.any() else None

    def centroid_index(self) -> int | None:
        if self.truth is None or not len(self._slice.true_centres) or not len(self._found.real_centres):
            return None
        return centroid_index(self._found.real_centres, self._slice.true_centres)

    def clusters_found(self) -> int | None:
        return None if self._found.has_noise is None else len(self._found.real_centres)

    def noise_rows(self) -> int | None:
        if self._found.has_noise is None:
            return None
        return int(self.sizes[0]) if self._found.has_noise else 0

    def centre_shift(self) -> float | None:
        if self._on_clean_rows is None:
            return None
        apart = cdist(self._found.real_centres, self._on_clean_rows.real_centres)
        if not apart.size:
            return None
        return float(apart[linear_sum_assignment(apart)].mean() * np.sqrt(self._slice.beta))

    def wasted_centres(self) -> int | None:
        if self._on_clean_rows is None or self._planted is None:
            return None
        wasted = np.bincount(self._planted, minlength=len(self.sizes)) > self.sizes
        return int(wasted[1:].sum() if self._found.has_noise else wasted.sum())

    def label_agreement(self) -> float | None:
        if self._on_clean_rows is None:
            return None
        return float(adjusted_rand_score(self._on_clean_rows.labels, self.labels))


def centroid_index(found: Floats, true: Floats) -> int:
    """Map each set of centres to its nearest in the other, and count the orphans (Fränti, Rezaei and Zhao 2014)."""
    apart = cdist(found, true)
    true_orphans = len(true) - len(set(apart.argmin(axis=1)))
    found_orphans = len(found) - len(set(apart.argmin(axis=0)))
    return max(true_orphans, found_orphans)
