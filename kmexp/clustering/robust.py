"""Robust k-means: the bounded loss with a scale taken from the fit, and swaps to leave local optima.

docs/method.md gives the reasons for each step.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from kmexp.base.arrays import Floats, Labels
from kmexp.clustering.beta import auto_beta
from kmexp.clustering.distances import distances_to_own_centre
from kmexp.clustering.loop import Iteration, Run, Settings, run_loop
from kmexp.clustering.losses import BoundedLoss
from kmexp.clustering.medians import median
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.nearest import nearest_centres
from kmexp.clustering.seeding import new_centres
from kmexp.clustering.splitting import members_of, principal_splits, two_humps
from kmexp.clustering.starts import plus_plus_start
from kmexp.clustering.valleys import Valleys, valleys_between

SAMPLE_ROWS = 6000
SAMPLE_ROWS_PER_CLUSTER = 100
SCALE_QUANTILE = 0.75  # so up to a quarter of the rows can be outliers
REACH = 20.0  # 1/β, in squared distances of that quantile of rows from their centres
MOST_COPIES = 0.1  # the share of the rows that copies of one row count for, at most, in a quantile
LEAST_SUPPORT = 0.02  # of the average cluster's weight
CANDIDATES = 32  # rows that are tried as the new centre of a swap
DENSE_CANDIDATES = 16  # as each centre of the second search
GROUP_CANDIDATES = 256  # as the centre of a separate group
DENSE_QUANTILE = 0.3  # where the scale begins in the second search
FINER = 3.0  # how much finer that scale must be for the second search to be tried
FAR = 2.0  # squared distances of the scale's quantile, beyond which a separate group is looked for
SMALLEST_GROUP = 10  # rows
COARSER = 8.0  # the step in 1/β between the scales at which a wide cluster is looked for
MOST_SCALES = 8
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
        if self.weak.sum() != other.weak.sum():
            return bool(self.weak.sum() < other.weak.sum())
        return self.run.objective < other.run.objective * (1 - 1e-4)


class _SwapSearch:
    def __init__(self, rows: Rows, k: int, rng: np.random.Generator, in_noise: bool = False) -> None:
        # Support is counted in rows, so the average row weighs 1.
        self.rows = Rows(rows.values, rows.weights / rows.weights.mean()) if rows.weights.size else rows
        self.k, self.rng, self.in_noise = k, rng, in_noise
        self.iterations, self.distance_count = 0, 0.0
        self.accepted: list[Iteration] = []
        per_cluster = rows.count / k
        self.least_support = max(min(3, per_cluster / 3), LEAST_SUPPORT * per_cluster)

    def search(self) -> _State:
        loss = BoundedLoss(auto_beta(self.rows))
        best = self._settled(plus_plus_start(self.rows, self.k, loss, self.rng), loss)
        if self.k == 1 or self.rows.first_distinct(self.k + 1).size == self.k:
            return best
        best = self._improved(best)
        best = self._in_dense_rows(best) or best
        for _ in self._affordable(self.k):
            moved = self._free_a_centre(best, [best.loss])
            if moved is None:
                break
            best = self._rescaled(moved)
        return self._with_wide_clusters(best)

    def _with_wide_clusters(self, best: _State) -> _State:
        """Most rows set the scale, so a smaller cluster that is far wider than theirs would pass for noise."""
        losses = _coarser_losses(best)
        for _ in self._affordable(self.k):
            moved = self._free_a_centre(best, losses)
            if moved is None:
                break
            best = moved  # at the coarser scale, which keeps the wide cluster within reach
            self.accepted.append(Iteration(best.run.centres, best.run.objective, np.nan))
        return best

    def _in_dense_rows(self, first: _State) -> _State | None:
        """A second search, from a fine scale upwards, if it does better. Much noise sets the scale of the first."""
        rows = self.rows
        second = _SwapSearch(rows, self.k, self.rng, in_noise=True)
        probes = rows.points(self.rng.choice(rows.count, min(probe_count(self.k), rows.count // 4 + 1)))
        to_probes = distances_to_own_centre(rows.values, probes, nearest_centres(rows, probes))
        loss = second._loss_for(to_probes)
        self.distance_count += rows.count * len(probes)
        if loss.beta < FINER * first.loss.beta:
            return None
        out_of_reach = np.full(rows.count, 50 / loss.beta)  # as if there were no centre yet
        start = new_centres(rows, out_of_reach, loss, self.k, DENSE_CANDIDATES, self.rng)
        found = second._improved(second._settled(start, loss))
        self.iterations += second.iterations
        self.distance_count += second.distance_count + rows.count * self.k * DENSE_CANDIDATES
        if found.weak.any():
            return None
        needed_apart = max(self._valleys(first).apart.sum(), self.k / 2)
        if self._valleys(found).apart.sum() < needed_apart:
            return None
        self.accepted = second.accepted
        self.in_noise = True
        return found

    def _settled(self, start: Floats, loss: BoundedLoss) -> _State:
        self.accepted.append(Iteration(start, np.nan, np.nan))
        return self._rescaled(self._fit(start, loss, _ROUGH))

    def _valleys(self, state: _State) -> Valleys:
        return valleys_between(self.rows.values, state.run.centres, state.run.labels)

    def _improved(self, best: _State) -> _State:
        failures = 0
        for _ in self._affordable(4 * (self.k + PATIENCE)):
            trial = self._swap(best, failures)
            if trial.beats(best):
                best, failures = self._rescaled(trial), 0
            else:
                failures += 1
            if failures == PATIENCE:
                break
        for _ in self._affordable(self.k):
            promoted = self._promote(best)
            if promoted is None:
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

    def _loss_for(self, squared: Floats) -> BoundedLoss:
        """In noise, the quantile is of the rows within reach, which grows from the nearest rows until it settles."""
        if not self.in_noise:
            return BoundedLoss(1 / (REACH * _typical_square(self.rows, squared, SCALE_QUANTILE)))
        typical, before = _typical_square(self.rows, squared, DENSE_QUANTILE), 0.0
        while typical > 1.05 * before:
            near = np.flatnonzero(squared <= REACH / 2 * typical)
            before = typical
            typical = _typical_square(self.rows.take(near), squared[near], SCALE_QUANTILE)
        return BoundedLoss(1 / (REACH * max(typical, before)))

    def _rescaled(self, state: _State) -> _State:
        state = self._fit(state.run.centres, self._loss_for(state.squared), _SETTLED)
        self.accepted.append(Iteration(state.run.centres, state.run.objective, np.nan))
        return state

    def _swap(self, state: _State, attempt: int) -> _State:
        """Add a centre, let all settle, drop the least useful one, and let them settle again."""
        centres = self._with_new_centre(state) if attempt % 2 else self._with_split(state, attempt // 2)
        grown = self._fit(centres, state.loss, _ROUGH)
        kept = np.delete(grown.run.centres, self._least_useful(grown), axis=0)
        return self._fit(kept, state.loss, _SETTLED)

    def _with_new_centre(self, state: _State) -> Floats:
        """Finds a cluster that has no centre near it."""
        self.distance_count += CANDIDATES * self.rows.count
        added = new_centres(self.rows, state.squared, state.loss, 1, CANDIDATES, self.rng)
        return np.vstack([state.run.centres, added])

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
        centres = state.run.centres
        steps, _ = self._splits(state)
        lightest = int(state.support.argmin())
        heaviest_half = state.support[lightest]
        divided, halves = None, centres[:0]
        for cluster, members in enumerate(members_of(state.run.labels, self.k)):
            length = np.linalg.norm(steps[cluster])
            if state.support[cluster] > 2 * heaviest_half and length:
                axis = steps[cluster] / length
                positions = (self.rows.values[members] - centres[cluster]) @ axis
                low, high, lighter_half = two_humps(positions, state.pulls[members])
                if lighter_half > heaviest_half:
                    heaviest_half = lighter_half
                    divided = cluster
                    halves = centres[cluster] + np.outer([low, high], axis)
        if divided is None:
            return None
        kept = np.delete(centres, [lightest, divided], axis=0)
        trial = self._fit(np.vstack([kept, halves]), state.loss, _SETTLED)
        return trial if trial.support.min() > state.support[lightest] else None

    def _free_a_centre(self, state: _State, losses: list[BoundedLoss]) -> _State | None:
        """Move a centre that only cuts a hump in two to a separate group, however little that gains.

        The group is looked for at the scale of each loss in turn.
        """
        spare = np.flatnonzero(self._valleys(state).joined.any(axis=1))
        if not spare.size:
            return None
        kept = np.delete(state.run.centres, spare[state.support[spare].argmin()], axis=0)
        for loss in losses:
            far = np.flatnonzero(state.squared * loss.beta > FAR / REACH)
            if len(far) < SMALLEST_GROUP:
                break
            group = new_centres(self.rows.take(far), state.squared[far], loss, 1, GROUP_CANDIDATES, self.rng)
            coarser = BoundedLoss(min(loss.beta, state.loss.beta))
            trial = self._fit(np.vstack([kept, group]), coarser, _SETTLED)
            after = self._valleys(trial)
            is_group = after.apart[-1] and trial.support[-1] >= SMALLEST_GROUP
            if is_group and after.joined.any(axis=1).sum() < len(spare):
                return trial
        return None

    def _least_useful(self, state: _State) -> int:
        centres = state.run.centres
        self.distance_count += self.rows.count * len(centres)
        runners_up = np.empty(self.rows.count, np.int32)
        nearest_centres(self.rows, centres, runners_up)
        without = distances_to_own_centre(self.rows.values, centres, runners_up)
        rise = state.loss.of(without) - state.loss.of(state.squared)
        cost_of_dropping = np.bincount(state.run.labels, self.rows.weigh(rise), len(centres))
        return int(np.lexsort((cost_of_dropping, ~state.weak))[0])  # a weak centre goes first


def _coarser_losses(state: _State) -> list[BoundedLoss]:
    """At ever coarser scales, for as long as enough rows for a group lie out of reach."""
    losses: list[BoundedLoss] = []
    beta = state.loss.beta
    while len(losses) < MOST_SCALES and (state.squared * beta > 1).sum() >= SMALLEST_GROUP:
        beta /= COARSER
        losses.append(BoundedLoss(beta))
    return losses


def probe_count(k: int) -> int:
    """How many random rows are taken to find the scale of the dense ones."""
    return 4 * k + 16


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
    typical = float(values[np.searchsorted(cumulative, quantile * cumulative[-1])])
    return max(typical, 1e-12 * rows.spread**2)
