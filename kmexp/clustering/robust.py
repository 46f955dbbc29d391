"""Robust k-means: the bounded loss with a scale taken from the fit, and swaps to leave local optima.

docs/method.md gives the reasons for each step.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from kmexp.clustering.beta import auto_beta
from kmexp.clustering.compiling import Floats, Labels
from kmexp.clustering.distances import distances_to_own_centre
from kmexp.clustering.loop import Iteration, Run, Settings, run_loop
from kmexp.clustering.losses import BoundedLoss
from kmexp.clustering.rows import Rows, median
from kmexp.clustering.searches.nearest import nearest_centres
from kmexp.clustering.seeding import new_centres
from kmexp.clustering.splitting import members_of, principal_splits, two_humps
from kmexp.clustering.starts import plus_plus_start

SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 6000, 100
SCALE_QUANTILE = 0.75  # so up to a quarter of the rows can be outliers
REACH = 20.0  # 1/β, in squared distances of that quantile of rows from their centres
MOST_COPIES = 0.1  # the share of the rows that copies of one row count for, at most, in a quantile
LEAST_SUPPORT = 0.02  # of the average cluster's weight
CANDIDATES = 32
PATIENCE = 6  # failed swaps in a row before the search ends
MOST_WORK = 3e11  # distances × (columns + 4), after which no further move is tried. It takes thousands of centres.
OUTLIER_RADII = 4.0

_ROUGH = Settings(max_iter=6, tol=1e-3)
_SETTLED = Settings(max_iter=30, tol=1e-3)


@dataclass(frozen=True)
class _State:
    run: Run
    loss: BoundedLoss
    squared: Floats  # from each row to its centre
    pulls: Floats  # each row's weight in its centre
    support: Floats  # each centre's total of those weights
    weak: np.typing.NDArray[np.bool_]  # the centres that too few rows support

    def beats(self, other: "_State") -> bool:
        return (self.weak.sum(), self.run.objective) < (other.weak.sum(), other.run.objective * (1 - 1e-4))


class _SwapSearch:
    def __init__(self, rows: Rows, k: int, rng: np.random.Generator) -> None:
        # Support is counted in rows, so the average row weighs 1.
        self.rows = Rows(rows.values, rows.weights / rows.weights.mean()) if rows.weights.size else rows
        self.k, self.rng = k, rng
        self.iterations, self.distance_count = 0, 0.0
        self.accepted: list[Iteration] = []
        per_cluster = rows.count / k
        self.least_support = max(min(3, per_cluster / 3), LEAST_SUPPORT * per_cluster)

    def search(self) -> _State:
        loss = BoundedLoss(auto_beta(self.rows))
        start = plus_plus_start(self.rows, self.k, loss, self.rng)
        self.accepted.append(Iteration(start, np.nan, np.nan))
        best = self._rescaled(self._fit(start, loss, _ROUGH))
        if self.k == 1 or self.rows.first_distinct(self.k + 1).size == self.k:
            return best
        failures = 0
        for _ in self._affordable(4 * (self.k + PATIENCE)):
            trial = self._swap(best, failures)
            if trial.beats(best):
                best, failures = self._rescaled(trial), 0
            elif (failures := failures + 1) == PATIENCE:
                break
        for _ in self._affordable(self.k):
            if (promoted := self._promote(best)) is None:
                break
            best = self._rescaled(promoted)
        return best

    def _affordable(self, moves: int) -> Iterator[int]:
        return takewhile(lambda _: self.distance_count * (self.rows.width + 4) < MOST_WORK, range(moves))

    def _fit(self, centres: Floats, loss: BoundedLoss, settings: Settings) -> _State:
        run = run_loop(self.rows, centres, loss, settings)
        self.iterations += run.iterations
        self.distance_count += run.distance_count + self.rows.count
        squared = distances_to_own_centre(self.rows.values, run.centres, run.labels)
        pulls = self.rows.weigh(np.exp(-loss.beta * squared))
        support = np.bincount(run.labels, pulls, len(centres)).astype(float)
        return _State(run, loss, squared, pulls, support, support < self.least_support)

    def _rescaled(self, state: _State) -> _State:
        typical = _typical_square(self.rows, state.squared, SCALE_QUANTILE)
        state = self._fit(state.run.centres, BoundedLoss(1 / (REACH * typical)), _SETTLED)
        self.accepted.append(Iteration(state.run.centres, state.run.objective, np.nan))
        return state

    def _swap(self, state: _State, attempt: int) -> _State:
        """Add a centre, let all settle, drop the least useful one, and let them settle again."""
        centres = self._with_new_centre(state) if attempt % 2 else self._with_split(state, attempt // 2)
        grown = self._fit(centres, state.loss, _ROUGH)
        return self._fit(np.delete(grown.run.centres, self._least_useful(grown), axis=0), state.loss, _SETTLED)

    def _with_new_centre(self, state: _State) -> Floats:
        """Finds a cluster that has no centre near it."""
        self.distance_count += CANDIDATES * self.rows.count
        return np.vstack(
            [state.run.centres, new_centres(self.rows, state.squared, state.loss, 1, CANDIDATES, self.rng)]
        )

    def _with_split(self, state: _State, rank: int) -> Floats:
        """Parts two clusters that share a centre. In many columns no single row is a good enough guess for that."""
        centres = state.run.centres.copy()
        steps, gains = self._splits(state)
        cluster = np.argsort(-gains, kind="stable")[rank % self.k]
        added = centres[cluster] + steps[cluster]
        centres[cluster] -= steps[cluster]
        return np.vstack([centres, added])

    def _splits(self, state: _State) -> tuple[Floats, Floats]:
        directions = self.rng.standard_normal(state.run.centres.shape)
        return principal_splits(self.rows.values, state.pulls, state.run.labels, state.run.centres, directions)

    def _promote(self, state: _State) -> _State | None:
        """Move the centre of the lightest cluster to one that is plainly two, if both of those are heavier.

        The objective alone would spend a centre on a far clump of mistyped rows, and leave two near clusters joined.
        """
        centres, steps = state.run.centres, self._splits(state)[0]
        lightest = int(state.support.argmin())
        heaviest_half, pair = state.support[lightest], None
        for cluster, members in enumerate(members_of(state.run.labels, self.k)):
            if state.support[cluster] > 2 * heaviest_half and steps[cluster].any():
                axis = steps[cluster] / np.linalg.norm(steps[cluster])
                positions = (self.rows.values[members] - centres[cluster]) @ axis
                low, high, half = two_humps(positions, state.pulls[members])
                if half > heaviest_half:
                    heaviest_half, pair = half, (cluster, centres[cluster] + np.outer([low, high], axis))
        if pair is None:
            return None
        trial = self._fit(np.vstack([np.delete(centres, [lightest, pair[0]], axis=0), pair[1]]), state.loss, _SETTLED)
        return trial if trial.support.min() > state.support[lightest] else None

    def _least_useful(self, state: _State) -> int:
        centres = state.run.centres
        self.distance_count += self.rows.count * len(centres)
        runners_up = np.empty(self.rows.count, np.int32)
        nearest_centres(self.rows, centres, runners_up)
        without = distances_to_own_centre(self.rows.values, centres, runners_up)
        rise = state.loss.of(without) - state.loss.of(state.squared)
        return int(np.lexsort((np.bincount(state.run.labels, self.rows.weigh(rise), len(centres)), ~state.weak))[0])


def fit_robust(rows: Rows, k: int, rng: np.random.Generator) -> tuple[Run, BoundedLoss]:
    """Search on a bounded sample, then converge on all rows. The iterations and distances of every stage count."""
    sample = rows.sample(max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * k), rng)
    swaps = _SwapSearch(sample if sample.first_distinct(k).size == k else rows, k, rng)
    found = swaps.search()
    run = run_loop(rows, found.run.centres, found.loss, Settings())
    run = replace(run, trace=swaps.accepted + run.trace[1:])
    return run.after(swaps.iterations, swaps.distance_count), found.loss


def outlier_radii(rows: Rows, centres: Floats, labels: Labels) -> Floats:
    """How far from each centre a row is an outlier: a multiple of the median distance there, or overall if larger."""
    squared = distances_to_own_centre(rows.values, centres, labels)
    typical = np.full(len(centres), _typical_square(rows, squared, 0.5))
    for cluster, members in enumerate(members_of(labels, len(centres))):
        if members.size:
            own = median(squared[members], rows.weights[members] if rows.weights.size else rows.weights)
            typical[cluster] = max(typical[cluster], own)
    return OUTLIER_RADII * np.sqrt(typical)


def _typical_square(rows: Rows, squared: Floats, quantile: float) -> float:
    """A quantile of the squared distances. Copies of one row, such as empty baskets, cannot set it on their own."""
    if rows.weights.size:
        values, positions = np.unique(squared, return_inverse=True)
        weights = np.bincount(positions, rows.weights)
    else:
        values, weights = np.unique(squared, return_counts=True)
    cumulative = np.minimum(weights, MOST_COPIES * weights.sum()).cumsum()
    return max(float(values[np.searchsorted(cumulative, quantile * cumulative[-1])]), 1e-12 * rows.spread**2)
