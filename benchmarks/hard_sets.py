"""Generated sets on which a clustering is easy to see and hard to find. Each gives rows and their true centres."""

from collections.abc import Callable

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.datasets.generated import Blobs

Generator = np.random.Generator
Set = tuple[Floats, Floats]


def _centres(rng: Generator, k: int, width: int) -> Floats:
    rows, truth = Blobs(k, width, 2000 * k, rng.uniform(7, 14)).draw(rng)
    return np.array([rows[truth == one].mean(axis=0) for one in range(k)])


def separated(rng: Generator, width: int = 0, most: int = 12) -> Set:
    true = _centres(rng, int(rng.integers(3, most + 1)), width or int(rng.integers(2, 11)))
    rows = true.repeat(rng.integers(100, 400, len(true)), axis=0)
    return rows + rng.normal(size=rows.shape), true


def _with_noise(rng: Generator, found: Set, share: float, widths: float) -> Set:
    """`share` of all rows, in a box so many times as wide as the data."""
    rows, true = found
    noise = rng.uniform(-0.5, 0.5, (round(len(rows) * share / (1 - share)), rows.shape[1]))
    middle = (rows.min(axis=0) + rows.max(axis=0)) / 2
    return np.vstack([rows, middle + noise * widths * np.ptp(rows, axis=0)]), true


def small_group(rng: Generator) -> Set:
    direction = rng.normal(size=rng.integers(2, 11))
    true = np.outer([0, rng.uniform(10, 14)], direction / np.linalg.norm(direction))
    rows = true.repeat([5000, int(rng.integers(50, 151))], axis=0)
    return rows + rng.normal(size=rows.shape), true


def wide_beside_tight(rng: Generator) -> Set:
    """Most rows are in the first cluster. The one or two others are 10 to 100 times as wide."""
    others = int(rng.integers(1, 3))
    spread = 10 ** rng.uniform(1, 2)
    true = spread * _centres(rng, 1 + others, int(rng.integers(2, 11)))
    sizes = [4000, *rng.integers(100, 500, others)]
    rows = true.repeat(sizes, axis=0)
    spreads = np.repeat([1.0, *[spread] * others], sizes)
    return rows + spreads[:, None] * rng.normal(size=rows.shape), true


def uneven_sizes(rng: Generator) -> Set:
    true = _centres(rng, int(rng.integers(3, 11)), int(rng.integers(2, 11)))
    sizes = [60, 3000, *np.exp(rng.uniform(np.log(60), np.log(3000), len(true) - 2)).astype(int)]
    rows = true.repeat(sizes, axis=0)
    return _with_noise(rng, (rows + rng.normal(size=rows.shape), true), 0.05, 10)


def far_clumps(rng: Generator) -> Set:
    rows, true = separated(rng)
    clumps = rng.normal(scale=300, size=(3, rows.shape[1])).repeat(rng.integers(10, 50, 3), axis=0)
    return np.vstack([rows, clumps + rng.normal(size=clumps.shape)]), true


def sentinel(rng: Generator) -> Set:
    rows, true = separated(rng)
    copies = rows[rng.choice(len(rows), min(70, len(rows) // 30))]
    copies[:, slice(None) if rng.random() < 0.5 else 0] = 9999
    return np.vstack([rows, copies]), true


def heavy_tails(rng: Generator) -> Set:
    true = _centres(rng, int(rng.integers(3, 13)), int(rng.integers(2, 11)))
    rows = true.repeat(300, axis=0)
    return rows + rng.normal(size=rows.shape) / np.sqrt(rng.chisquare(2, (len(rows), 1)) / 2), true


HARD_SETS: dict[str, Callable[[Generator], Set]] = {
    "a group of 1 to 3%": small_group,
    "25% noise": lambda rng: _with_noise(rng, separated(rng), 0.25, 4),
    "40% noise": lambda rng: _with_noise(rng, separated(rng), 0.4, 4),
    "sizes from 60 to 3,000": uneven_sizes,
    "far clumps of errors": far_clumps,
    "a sentinel of 9999": sentinel,
    "heavy tails": heavy_tails,
    "near noise": lambda rng: _with_noise(rng, separated(rng), 0.15, 1.2),
    "100 columns": lambda rng: separated(rng, 100),
    "wide clusters beside a tight one": wide_beside_tight,
}
