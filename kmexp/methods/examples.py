"""Small 2-D datasets, and recordings of an algorithm's steps on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from kmexp.base.arrays import Floats
from kmexp.datasets.challenges import Moons
from kmexp.datasets.generated import Labelled
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.methods.estimator import Request


@dataclass(frozen=True)
class Example:
    lesson: str  # of the data alone, so that it holds whatever is run on them
    groups: tuple[str, ...]
    outliers: int
    draw: Callable[[np.random.Generator], Labelled]


def _blobs(*blobs: tuple[float, float, float, int]) -> Callable[[np.random.Generator], Labelled]:
    """Each blob is (x, y, variance, points)."""

    def draw(rng: np.random.Generator) -> Labelled:
        parts = [rng.normal((x, y), variance**0.5, (count, 2)) for x, y, variance, count in blobs]
        return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])

    return draw


EXAMPLES = {
    "Two blobs": Example(
        "These two groups are round, even and far apart: the case that k-means is made for.",
        groups=("the lower group", "the upper group"),
        outliers=0,
        draw=_blobs((1, 1, 0.1, 100), (5, 5, 0.1, 100)),
    ),
    "Blobs with outliers": Example(
        "A far point pulls on a mean with its full weight. Under the bounded loss, it weighs less the farther it is "
        "from its centre.",
        groups=("the left group", "the upper group", "the lower right group"),
        outliers=20,
        draw=_blobs((1, 1, 0.2, 80), (5, 5, 0.2, 80), (6, 0, 0.2, 80)),
    ),
    "Uneven sizes": Example(
        "One group has 300 points and the other two have 25 each, so most random starting points lie in the large one.",
        groups=("the large group", "the upper small group", "the lower small group"),
        outliers=0,
        draw=_blobs((0, 0, 0.6, 300), (6, 2.5, 0.1, 25), (6, -2.5, 0.1, 25)),
    ),
    "Two moons": Example(
        "The border between two centres is a straight line, whatever the loss, and no straight line parts these moons.",
        groups=("the upper moon", "the lower moon"),
        outliers=0,
        draw=Moons(rows=240).draw,
    ),
}


@dataclass(frozen=True)
class Scene:
    """The points of an example, with its outliers."""

    points: Floats
    truth: NDArray[np.int64]  # each point's place in `groups`. Outliers have the place after the last.
    groups: tuple[str, ...]

    @property
    def is_outlier(self) -> NDArray[np.bool_]:
        return self.truth >= len(self.groups)

    @property
    def middles(self) -> Floats:
        return np.array([self.points[self.truth == group].mean(axis=0) for group in range(len(self.groups))])


@dataclass(frozen=True)
class Ending:
    """Where a fit stopped."""

    labels: NDArray[np.int32]
    objective: float


@dataclass(frozen=True)
class Replay:
    """One algorithm's steps on a scene."""

    algorithm: str
    centres: Floats  # step × centre × coordinate
    beta: float
    converged: bool
    swaps: int | None  # None for an algorithm that takes the shared start and only iterates
    ending: Ending
    ending_from_middles: Ending  # of the same loss, started with one centre in the middle of each group

    @property
    def steps(self) -> int:
        return len(self.centres) - 1

    def assignment(self, points: Floats, step: int) -> tuple[NDArray[np.int64], Floats]:
        """Each point's cluster and weight at a step."""
        squared = cdist(points, self.centres[step], "sqeuclidean")
        return squared.argmin(axis=1), np.exp(-self.beta * squared.min(axis=1))


def example_scene(name: str, outliers: int) -> Scene:
    example = EXAMPLES[name]
    rng = np.random.default_rng(0)
    points, truth = example.draw(rng)
    middle = points.mean(axis=0)
    width = np.ptp(points, axis=0).max()
    # All on one side, where their pulls add up instead of cancelling.
    angles = rng.uniform(0, np.pi / 2, outliers)
    reaches = rng.uniform(1, 2, (outliers, 1)) * width
    far = middle + np.column_stack([np.cos(angles), np.sin(angles)]) * reaches
    far_truth = np.full(outliers, len(example.groups))
    return Scene(np.vstack([points, far]), np.append(truth, far_truth), example.groups)


def replay(scene: Scene, algorithms: Sequence[str], k: int, beta_multiple: float, seed: int) -> list[Replay]:
    """Each algorithm's steps from one shared random start. `robust` makes its own start and scale."""
    from kmexp.clustering.rows import Rows

    start = scene.points[np.random.default_rng(seed).choice(len(scene.points), k, replace=False)]
    request = Request(Rows(scene.points), k, seed, start, settings={"beta": beta_multiple})
    return [_record(scene, algorithm, request) for algorithm in algorithms]


def _record(scene: Scene, algorithm: str, request: Request) -> Replay:
    from kmexp.clustering.loop import Settings, run_loop

    model: Any = ALGORITHMS[algorithm].build(request).fit(scene.points)
    centres = np.array([step.centres for step in model.trace_])
    swaps = None
    if algorithm == "robust":
        _renumber_along_trails(centres)
        # Its trace has no shift for the start, for the settling of that start, and for each swap.
        swaps = sum(bool(np.isnan(step.shift)) for step in model.trace_) - 2
    from_middles = run_loop(request.rows, scene.middles, model.loss_, Settings())
    return Replay(
        algorithm,
        centres,
        beta=getattr(model, "beta_", 0.0),
        converged=model.converged_,
        swaps=swaps,
        ending=Ending(model.labels_, model.objective_),
        ending_from_middles=Ending(from_middles.labels, from_middles.objective),
    )


def _renumber_along_trails(centres: Floats) -> None:
    """Swaps renumber the centres, so trails follow the nearest match."""
    for before, after in pairwise(centres):
        after[:] = after[linear_sum_assignment(cdist(before, after))[1]]
