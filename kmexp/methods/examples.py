"""Small 2-D datasets, and recordings of an algorithm's steps on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from kmexp.base.messages import counted
from kmexp.datasets.scaling import Floats
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.methods.estimator import Request


@dataclass(frozen=True)
class Example:
    lesson: str
    k: int
    outliers: int
    draw: Callable[[np.random.Generator], Floats]


def _blobs(*blobs: tuple[float, float, float, int]) -> Callable[[np.random.Generator], Floats]:
    """Each blob is (x, y, variance, points)."""
    return lambda rng: np.vstack([rng.normal((x, y), variance**0.5, (count, 2)) for x, y, variance, count in blobs])


def _moons(rng: np.random.Generator) -> Floats:
    angles = rng.uniform(0, np.pi, 120)
    arc = np.column_stack([np.cos(angles), np.sin(angles)])
    return rng.normal(np.vstack([arc, [1, 0.5] - arc]), 0.06)


EXAMPLES = {
    "Two blobs": Example(
        "Round, even and far apart: the case that k-means is made for.",
        2,
        0,
        _blobs((1, 1, 0.1, 100), (5, 5, 0.1, 100)),
    ),
    "Blobs with outliers": Example(
        "Far points pull on a mean with their full weight. Under the bounded loss their weight fades to nothing.",
        3,
        20,
        _blobs((1, 1, 0.2, 80), (5, 5, 0.2, 80), (6, 0, 0.2, 80)),
    ),
    "Uneven sizes": Example(
        "A random start rarely lands in both small clusters. The loop then often cuts the large one in two and stays "
        "there, although one centre for each cluster has a lower objective.",
        3,
        0,
        _blobs((0, 0, 0.6, 300), (6, 2.5, 0.1, 25), (6, -2.5, 0.1, 25)),
    ),
    "Two moons": Example(
        "Borders between centres are straight lines, so no loss and no start can part these.", 2, 0, _moons
    ),
}


@dataclass(frozen=True)
class Replay:
    algorithm: str
    centres: Floats  # step × centre × coordinate
    beta: float
    summary: str

    def assignment(self, points: Floats, step: int) -> tuple[NDArray[np.int64], Floats]:
        """Each point's cluster and weight at a step."""
        squared = cdist(points, self.centres[step], "sqeuclidean")
        return squared.argmin(axis=1), np.exp(-self.beta * squared.min(axis=1))


def example_points(name: str, outliers: int) -> Floats:
    rng = np.random.default_rng(0)
    points = EXAMPLES[name].draw(rng)
    middle, width = points.mean(axis=0), np.ptp(points, axis=0).max()
    # All on one side, where their pulls add up instead of cancelling.
    angles, reaches = rng.uniform(0, np.pi / 2, outliers), rng.uniform(1, 2, (outliers, 1)) * width
    return np.vstack([points, middle + np.column_stack([np.cos(angles), np.sin(angles)]) * reaches])


def replay(points: Floats, algorithms: Sequence[str], k: int, beta_multiple: float, seed: int) -> list[Replay]:
    """Each algorithm's steps from one shared random start. `robust` makes its own start and scale."""
    from kmexp.clustering.rows import Rows

    start = points[np.random.default_rng(seed).choice(len(points), k, replace=False)]
    request = Request(Rows(points), k, seed, start, settings={"beta": beta_multiple})
    replays = []
    for algorithm in algorithms:
        model: Any = ALGORITHMS[algorithm].build(request).fit(points)
        steps = [step.centres for step in model.trace_]
        if not ALGORITHMS[algorithm].parameters:  # swaps renumber the centres, so trails follow the nearest match
            for i in range(1, len(steps)):
                steps[i] = steps[i][linear_sum_assignment(cdist(steps[i - 1], steps[i]))[1]]
        summary = counted(len(steps) - 1, "iteration" if ALGORITHMS[algorithm].parameters else "step") + (
            "" if model.converged_ else ", not converged"
        )
        replays.append(Replay(algorithm, np.array(steps), getattr(model, "beta_", 0.0), summary))
    return replays
