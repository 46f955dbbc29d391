"""Looking for clear clusters: the finest robust clustering whose clusters are really apart.

Two clusters are apart if the density of rows has a valley between their two humps; see `clustering.valleys`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.clustering.splitting import members_of
from kmexp.clustering.valleys import CERTAIN, DEEP, Valleys, valleys_between
from kmexp.segments.sample_fits import RowSample, SampleFit
from kmexp.segments.steps import rests_on_a_step

ALWAYS_TRIED = 10  # every k up to this
GROWTH = 1.3  # the factor from one larger k to the next
NEARLY_EMPTY = 0.25  # the rows in a valley, as a share of those in a hump
GOOD_SILHOUETTE = 0.45
DIFFUSE = 3.0  # times as wide as the tight clusters
DOMINANT = 0.75  # the share of the rows in one cluster


@dataclass(frozen=True)
class CandidateFit:
    """A fit at one k, with the tests of whether its clusters are real."""

    fit: SampleFit

    @cached_property
    def valleys(self) -> Valleys:
        points = self.fit.sample.jittered
        return valleys_between(points, self.fit.centres, self.fit.model.predict(points))

    @property
    def apart(self) -> int:
        """How many clusters are apart from their neighbours."""
        return int(self.valleys.apart.sum()) if self.fit.k > 1 else 0

    @cached_property
    def is_clustered(self) -> bool:
        fit = self.fit
        if fit.k == 1 or not fit.shares.all() or not self._has_valleys() or self._in_noise():
            return False
        return not rests_on_a_step(fit.sample.rows.values, fit.sample.jittered, fit.centres, fit.labels)

    def _has_valleys(self) -> bool:
        """Whether the valleys, taken together, show clusters. Each may be too small to prove its own."""
        humps, middles = self.valleys.totals()
        # Slices of a cube have shallow valleys too. Real clusters in many columns have low silhouettes, but deep ones.
        if middles <= NEARLY_EMPTY * humps and self.apart == self.fit.k:
            return True
        if self.fit.shares.max() > DOMINANT:  # it has a good silhouette whatever lies beside it
            return False
        certain = humps - middles > CERTAIN * np.sqrt(humps + middles)
        return bool(certain and middles <= DEEP * humps and self.fit.silhouette >= GOOD_SILHOUETTE)

    def _in_noise(self) -> bool:
        """Whether a cluster is far wider than the tight ones, reaches its neighbour, and has no empty land around."""
        fit = self.fit
        members = members_of(fit.labels, fit.k)
        widths = np.sqrt([np.quantile(fit.outcome.squared[rows], 0.25) for rows in members])
        is_wide = widths > DIFFUSE * np.quantile(widths[fit.labels], 0.25)
        nearest = self.valleys.neighbours[:, 0]
        distances: Floats = np.linalg.norm(fit.centres - fit.centres[nearest], axis=1)
        reaches_neighbour = DIFFUSE * widths > distances
        has_filled_valley = (self.valleys.lows > NEARLY_EMPTY / 2 * self.valleys.humps).any(axis=1)
        return bool((is_wide & reaches_neighbour & has_filled_valley).any())


def search(sample: RowSample, max_k: int) -> dict[int, CandidateFit]:
    """Every small k, then ever larger steps, and then every k around the promising ones."""
    candidates: dict[int, CandidateFit] = {}
    untried = _coarse_grid(max_k)
    while untried:
        for k in untried:
            candidates[k] = CandidateFit(sample.fit("robust", k))
        nearby: set[int] = set()
        for k in _promising(candidates):
            nearby.update(range(max(1, k - 2), min(max_k, k + 2) + 1))
        untried = nearby - set(candidates)
    return candidates


def _coarse_grid(max_k: int) -> set[int]:
    grid = {1}
    k = 1
    while k < max_k:
        k = k + 1 if k < ALWAYS_TRIED else round(k * GROWTH)
        grid.add(min(k, max_k))
    return grid


def _promising(candidates: dict[int, CandidateFit]) -> list[int]:
    """The best k so far, larger ones that are nearly as good, and the one at which most clusters are apart."""
    best = clear_k(candidates) or 1
    nearly_best = candidates[best].fit.silhouette - 0.02
    promising = [best]
    for k, candidate in candidates.items():
        if k > best and candidate.is_clustered and candidate.fit.silhouette > nearly_best:
            promising.append(k)
    peak = max(candidates, key=lambda k: (candidates[k].apart, -k))
    apart = candidates[peak].apart
    if 2 * apart >= peak:
        # A centre too many cuts one cluster in two, and so leaves two that are not apart.
        promising += [peak, (peak + apart) // 2]
    return promising


def clear_k(candidates: dict[int, CandidateFit]) -> int | None:
    """The finest k whose clusters are all apart, unless a finer one has a better silhouette or many more apart."""
    clustered = [k for k in candidates if candidates[k].is_clustered]
    finest = max((k for k in clustered if candidates[k].apart == k), default=0)
    contenders = [k for k in clustered if k > finest]
    if finest and all(candidates[k].apart <= finest + 1 for k in contenders):
        contenders.append(finest)
    return max(contenders, key=lambda k: candidates[k].fit.silhouette, default=None)
