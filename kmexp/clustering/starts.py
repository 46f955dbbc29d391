"""Starting centres, and the paper's growing start."""

from collections.abc import Callable

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from kmexp.base.arrays import Floats
from kmexp.clustering.distances import distances_to_own_centre
from kmexp.clustering.loop import Run, Settings, run_loop
from kmexp.clustering.losses import Loss
from kmexp.clustering.rows import Rows
from kmexp.clustering.seeding import distances_to, draw, new_centres

WARD_SAMPLE = 2000
GROWTH_CANDIDATES = 32


def random_start(rows: Rows, k: int, loss: Loss, rng: np.random.Generator) -> Floats:
    """k rows that all differ."""
    chances = rows.weights / rows.weights.sum() if rows.weights.size else None
    chosen = rows.first_distinct(k, rng.choice(rows.count, min(rows.count, 4 * k), replace=False, p=chances))
    if len(chosen) < k:
        chosen = rows.first_distinct(k, np.concatenate([chosen, rng.permutation(rows.count)]))
    return rows.points(chosen)


def plus_plus_start(rows: Rows, k: int, loss: Loss, rng: np.random.Generator) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007), sampling in proportion to the given loss."""
    row = draw(rows.weights, rng.random(1)) if rows.weights.size else np.array([rng.integers(rows.count)])
    first = rows.points(row)
    others = new_centres(rows, distances_to(rows, first), loss, k - 1, _trials(k), rng)
    return np.vstack([first, others])


def hierarchical_start(rows: Rows, k: int, loss: Loss, rng: np.random.Generator) -> Floats:
    """The means of a Ward clustering of a bounded sample."""
    sample = rows.sample(max(WARD_SAMPLE, 2 * k), rng)
    if len(sample.first_distinct(k)) < k:
        sample = Rows(np.vstack([sample.values, rows.values[rows.first_distinct(k)]]))
    if k == 1:
        groups = np.ones(sample.count, np.int32)
    else:
        merges = ward(sample.values)
        merges[:, 2] = np.arange(len(merges))  # cut by the order of merges, since equal heights would give too few
        groups = fcluster(merges, k, "maxclust")
    weights = sample.weigh(np.ones(sample.count))
    members = (groups == group for group in range(1, k + 1))
    return np.array([np.average(sample.values[inside], axis=0, weights=weights[inside]) for inside in members])


STARTS: dict[str, Callable[[Rows, int, Loss, np.random.Generator], Floats]] = {
    "random": random_start,
    "k-means++": plus_plus_start,
    "hierarchical": hierarchical_start,
}


def run_from(start: str, rows: Rows, k: int, loss: Loss, settings: Settings, rng: np.random.Generator) -> Run:
    """One whole run from a named start."""
    if start == "grow":
        return _grow(rows, k, loss, settings, rng)
    seeding_cost = (k - 1) * (_trials(k) + 1) * rows.count if start == "k-means++" else 0
    return run_loop(rows, STARTS[start](rows, k, loss, rng), loss, settings).after(0, seeding_cost)


def _trials(k: int) -> int:
    return 2 + int(np.log(k))


def _grow(rows: Rows, k: int, loss: Loss, settings: Settings, rng: np.random.Generator) -> Run:
    """Converge with ⌈k/2⌉ random centres, then add one centre and converge again, up to k. Every stage counts."""
    run = run_loop(rows, random_start(rows, -(-k // 2), loss, rng), loss, settings)
    while len(run.centres) < k:
        squared = distances_to_own_centre(rows.values, run.centres, run.labels)
        centres = np.vstack([run.centres, new_centres(rows, squared, loss, 1, GROWTH_CANDIDATES, rng)])
        spent = run.distance_count + (GROWTH_CANDIDATES + 1) * rows.count
        run = run_loop(rows, centres, loss, settings).after(run.iterations, spent)
    return run
