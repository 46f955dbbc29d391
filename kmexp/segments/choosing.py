"""Choosing k: the finest clustering whose clusters are really apart, or the elbow if there is none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.clustering.compiling import Labels
from kmexp.clustering.estimators import RobustKMeans
from kmexp.clustering.rows import Rows
from kmexp.clustering.splitting import members_of
from kmexp.clustering.valleys import CERTAIN, DEEP, Valleys, valleys_between
from kmexp.datasets.scaling import Floats
from kmexp.methods.clusterings import Clustering, Outcome, Slice
from kmexp.segments.recipe import MOST_SUGGESTED

SAMPLE_ROWS, SAMPLE_VALUES = 6000, 600_000
ALWAYS_TRIED, STEP = 10, 1.3  # beyond the first, k grows by this factor until something shows
RESAMPLES, RESAMPLED_SHARE = 3, 0.7
BARE = 0.25  # the rows in a valley, as a share of those in a hump
GOOD_SILHOUETTE = 0.45
DIFFUSE = 3.0  # times as wide as the tight clusters
LOPSIDED = 0.9  # the share of the rows in one cluster


@dataclass(frozen=True)
class Advice:
    table: pd.DataFrame  # k, scatter, silhouette, stability, and how many of its clusters are apart
    k: int
    clear: bool
    reason: str
    rows: int
    most: int  # the largest k that was looked at


@dataclass(frozen=True)
class _Trial:
    centres: Floats
    labels: Labels
    widths: Floats  # of each cluster's core
    scatter: float
    silhouette: float
    valleys: Valleys | None  # None for one cluster

    @property
    def apart(self) -> int:
        return 0 if self.valleys is None else int(self.valleys.apart.sum())

    @property
    def is_clustered(self) -> bool:
        """Whether the valleys, taken together, show clusters. Each may be too small to prove its own."""
        if self.valleys is None:
            return False
        if self._in_noise(self.valleys):
            return False
        humps, middles = self.valleys.totals()
        # Slices of a cube have shallow valleys too. Real clusters in many columns have low silhouettes, but deep ones.
        if middles <= BARE * humps and self.apart == len(self.centres):
            return True
        certain = humps - middles > CERTAIN * np.sqrt(humps + middles)
        return bool(certain and middles <= DEEP * humps and self.silhouette >= GOOD_SILHOUETTE)

    def _in_noise(self, valleys: Valleys) -> bool:
        """Whether a cluster is far wider than the tight ones, reaches its neighbour, and has no empty land around."""
        wide = self.widths > DIFFUSE * np.quantile(self.widths[self.labels], 0.25)
        reaching = DIFFUSE * self.widths > np.linalg.norm(self.centres - self.centres[valleys.neighbours[:, 0]], axis=1)
        return bool((wide & reaching & (valleys.lows > BARE / 2 * valleys.humps).any(axis=1)).any())


class _Trials(dict[int, _Trial]):
    """The values of k that have been tried."""

    def __init__(self, sample: Rows, seed: int) -> None:
        self._rows, self._seed, self._scored = sample.values, seed, Slice(sample.values, seed=seed)
        self._unstepped = _unstepped(sample.values, np.random.default_rng(seed))

    def fit(self, k: int) -> None:
        model = RobustKMeans(k, self._seed).fit(self._rows)
        centres, labels = model.cluster_centers_, model.labels_
        outcome, inside = Outcome(self._scored, Clustering(centres, labels)), ~model.outliers_
        silhouette = outcome.silhouette(inside)
        # Without the farthest 5%, since a few outliers would flatten the elbow.
        scatter = np.sort(outcome.squared)[: int(np.ceil(0.95 * len(labels)))].mean()
        widths = np.sqrt([np.quantile(outcome.squared[rows], 0.25) for rows in members_of(labels, k)])
        valleys = valleys_between(self._unstepped, centres, model.predict(self._unstepped)) if k > 1 else None
        self[k] = _Trial(centres, labels, widths, scatter, np.nan if silhouette is None else silhouette, valleys)


def advise(points: Floats, seed: int = 0, most: int = MOST_SUGGESTED) -> Advice:
    rng, seed = np.random.default_rng(seed), seed % 2**32
    sample = Rows(points).sample(min(SAMPLE_ROWS, SAMPLE_VALUES // points.shape[1]), rng)
    resamples = [sample.sample(int(RESAMPLED_SHARE * sample.count), rng) for _ in range(RESAMPLES)]
    most = min(most, sample.count // 3, len(sample.first_distinct(most)))
    if most < 2:
        raise InputError("There are too few distinct rows to compare values of k. Choose k yourself.", Option("k"))
    trials = _Trials(sample, seed)
    _search(trials, most)
    clear = _clear_k(trials)
    k = clear or _elbow(trials)
    shown = [one for one in sorted(trials) if one <= ALWAYS_TRIED or (clear and one <= k + 2 and k + 2 > ALWAYS_TRIED)]
    table = pd.DataFrame(
        {
            "k": one,
            "scatter": trials[one].scatter,
            "silhouette": trials[one].silhouette,
            "stability": _stability(trials[one], sample, resamples, seed),
            "apart": trials[one].apart,
        }
        for one in shown
    )
    reason = _why_clear(trials, k, most) if clear else _why_unclear(k, most)
    return Advice(table, k, bool(clear), reason, sample.count, most)


def _search(trials: _Trials, most: int) -> None:
    """Every small k, then ever larger steps, and then every k around the place where most clusters are apart."""
    untried = {1}
    while (k := max(untried)) < most:
        untried.add(min(most, k + 1 if k < ALWAYS_TRIED else round(k * STEP)))
    while untried:
        for k in untried:
            trials.fit(k)
        peak = max(trials, key=lambda k: (trials[k].apart, -k))
        # A centre too many cuts one cluster in two, and so leaves two that are not apart.
        best = _clear_k(trials) or 1
        near_best = trials[best].silhouette - 0.02
        guesses = [
            best,
            *(k for k, one in trials.items() if k > best and one.is_clustered and one.silhouette > near_best),
        ]
        if 2 * trials[peak].apart >= peak:
            guesses += [peak, (peak + trials[peak].apart) // 2]
        untried = {k for guess in guesses for k in range(max(1, guess - 2), min(most, guess + 2) + 1)} - set(trials)


def _clear_k(trials: _Trials) -> int | None:
    """The finest k whose clusters are all apart, unless a finer one has a better silhouette or many more apart."""
    candidates = [k for k in trials if trials[k].is_clustered]
    finest = max((k for k in candidates if trials[k].apart == k), default=0)
    finer = [k for k in candidates if k > finest]
    if finest and all(trials[k].apart <= finest + 1 for k in finer):
        finer.append(finest)
    return max(finer, key=lambda k: trials[k].silhouette, default=None)


def _elbow(trials: _Trials) -> int:
    scatter = np.array([trials[k].scatter for k in sorted(trials) if k <= ALWAYS_TRIED])
    return 2 + int((np.linspace(scatter[0], scatter[-1], len(scatter)) - scatter)[1:].argmax())


def _stability(trial: _Trial, sample: Rows, resamples: list[Rows], seed: int) -> float:
    k = len(trial.centres)
    if k == 1 or any(len(rows.first_distinct(k)) < k for rows in resamples):
        return np.nan
    again = (RobustKMeans(k, seed).fit(rows.values).predict(sample.values) for rows in resamples)
    return float(np.mean([adjusted_rand_score(trial.labels, labels) for labels in again]))


def _why_clear(trials: _Trials, k: int, most: int) -> str:
    reason = (
        f"The suggested k = {k} is the largest whose segments are really apart, with few rows in the gaps between them."
    )
    if k == most:
        reason += " It is also the largest k tried, so there may be more."
    if (share := np.bincount(trials[k].labels).max() / len(trials[k].labels)) >= LOPSIDED:
        reason += f" One segment holds {share:.0%} of the rows. A larger k cuts it into slices, if those are of use."
    return reason


def _why_unclear(k: int, most: int) -> str:
    return (
        f"The data has no clear clusters: up to k = {most}, segments run into each other with no gap between them. "
        f"They can still be useful as slices of a continuum. The suggested k = {k} is at the elbow, where further "
        "segments begin to add little."
    )


def _unstepped(points: Floats, rng: np.random.Generator) -> Floats:
    """Each value spread over the step to its neighbours, since the gap between one visit and two is no valley."""
    spread = points.copy()
    for column in spread.T:
        values, places = np.unique(column, return_inverse=True)
        if len(values) > 3:
            steps = np.diff(values)
            below, above = np.append(steps[0], steps), np.append(steps, steps[-1])
            narrower = np.minimum(np.append(steps[1], steps), np.append(steps, steps[-2]))
            low, high = (np.minimum(side / 2, narrower)[places] for side in (below, above))
            column += rng.uniform(-low, high)
    return spread
