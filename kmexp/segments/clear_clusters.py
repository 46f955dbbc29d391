"""Looking for clear clusters: the finest robust clustering whose clusters are really apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.clustering.splitting import members_of
from kmexp.clustering.valleys import CERTAIN, DEEP, Valleys, valleys_between
from kmexp.segments.sample_fits import RowSample, SampleFit
from kmexp.segments.steps import rests_on_a_step

ALWAYS_TRIED, STEP = 10, 1.3  # beyond the first, k grows by this factor until something shows
BARE = 0.25  # the rows in a valley, as a share of those in a hump
GOOD_SILHOUETTE = 0.45
DIFFUSE = 3.0  # times as wide as the tight clusters
DOMINANT = 0.75  # the share of the rows in one cluster


@dataclass(frozen=True)
class CandidateFit:
    fit: SampleFit

    @cached_property
    def valleys(self) -> Valleys:
        return valleys_between(self.fit.sample.spread, self.fit.centres, self.fit.model.predict(self.fit.sample.spread))

    @property
    def apart(self) -> int:
        return int(self.valleys.apart.sum()) if self.fit.k > 1 else 0

    @cached_property
    def is_clustered(self) -> bool:
        fit = self.fit
        if fit.k == 1 or not fit.shares.all() or not self._has_valleys() or self._in_noise():
            return False
        return not rests_on_a_step(fit.sample.rows.values, fit.sample.spread, fit.centres, fit.labels)

    def _has_valleys(self) -> bool:
        """Whether the valleys, taken together, show clusters. Each may be too small to prove its own."""
        humps, middles = self.valleys.totals()
        # Slices of a cube have shallow valleys too. Real clusters in many columns have low silhouettes, but deep ones.
        if middles <= BARE * humps and self.apart == self.fit.k:
            return True
        if self.fit.shares.max() > DOMINANT:  # it has a good silhouette whatever lies beside it
            return False
        certain = humps - middles > CERTAIN * np.sqrt(humps + middles)
        return bool(certain and middles <= DEEP * humps and self.fit.silhouette >= GOOD_SILHOUETTE)

    def _in_noise(self) -> bool:
        """Whether a cluster is far wider than the tight ones, reaches its neighbour, and has no empty land around."""
        fit, valleys = self.fit, self.valleys
        widths = np.sqrt([np.quantile(fit.outcome.squared[rows], 0.25) for rows in members_of(fit.labels, fit.k)])
        wide = widths > DIFFUSE * np.quantile(widths[fit.labels], 0.25)
        distances: Floats = np.linalg.norm(fit.centres - fit.centres[valleys.neighbours[:, 0]], axis=1)
        reaching = DIFFUSE * widths > distances
        return bool((wide & reaching & (valleys.lows > BARE / 2 * valleys.humps).any(axis=1)).any())


def search(sample: RowSample, most: int) -> dict[int, CandidateFit]:
    """Every small k, then ever larger steps, and then every k around the place where most clusters are apart."""
    trials: dict[int, CandidateFit] = {}
    untried = {1}
    while (k := max(untried)) < most:
        untried.add(min(most, k + 1 if k < ALWAYS_TRIED else round(k * STEP)))
    while untried:
        for k in untried:
            trials[k] = CandidateFit(sample.fit("robust", k))
        peak = max(trials, key=lambda k: (trials[k].apart, -k))
        # A centre too many cuts one cluster in two, and so leaves two that are not apart.
        best = clear_k(trials) or 1
        near_best = trials[best].fit.silhouette - 0.02
        guesses = [
            best,
            *(k for k, one in trials.items() if k > best and one.is_clustered and one.fit.silhouette > near_best),
        ]
        if 2 * trials[peak].apart >= peak:
            guesses += [peak, (peak + trials[peak].apart) // 2]
        untried = {k for guess in guesses for k in range(max(1, guess - 2), min(most, guess + 2) + 1)} - set(trials)
    return trials


def clear_k(trials: dict[int, CandidateFit]) -> int | None:
    """The finest k whose clusters are all apart, unless a finer one has a better silhouette or many more apart."""
    candidates = [k for k in trials if trials[k].is_clustered]
    finest = max((k for k in candidates if trials[k].apart == k), default=0)
    finer = [k for k in candidates if k > finest]
    if finest and all(trials[k].apart <= finest + 1 for k in finer):
        finer.append(finest)
    return max(finer, key=lambda k: trials[k].fit.silhouette, default=None)
