"""The algorithms that an experiment can compare. A new one needs only an entry in ALGORITHMS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import kmexp

STARTS = {
    "random": "k distinct rows, as in the paper",
    "k-means++": "rows that lie far apart",
    "hierarchical": "a Ward clustering of a sample",
    "grow": "the paper's growth from ⌈k/2⌉ centres",
}
SEARCHES = {
    "auto": "the fastest",
    "brute": "every row against every centre",
    "kdtree": "a k-d tree over the centres",
    "elkan": "triangle-inequality bounds",
}


@dataclass(frozen=True)
class Request:
    """What one fit asks of an algorithm. It uses the parts that apply to it."""

    k: int
    seed: int
    init: Any = "k-means++"  # a name, or the shared starting centres
    restarts: int = 1
    search: str = "auto"
    tol: float = 1e-4
    max_iter: int = 300
    beta: float | str = "auto"
    tol_unit: Callable[[], float] = lambda: 1.0  # the data's spread² over its mean variance


@dataclass(frozen=True)
class Algorithm:
    summary: str
    colour: str  # from the colour-blind-safe palette of Okabe and Ito, visible on light and dark
    colour_name: str
    symbol: str
    build: Callable[[Request], Any]
    parameters: tuple[str, ...] = ()  # the swept parameters that change its fit
    can_grow: bool = True


def _standard(r: Request) -> Any:
    return kmexp.KMeans(r.k, r.init, r.restarts, r.max_iter, r.tol, r.search, r.seed)


def _improved(r: Request) -> Any:
    return kmexp.ExpKMeans(r.k, r.init, r.restarts, r.max_iter, r.tol, r.search, r.seed, r.beta)


def _robust(r: Request) -> Any:
    return kmexp.RobustKMeans(r.k, r.seed)


def _sklearn(r: Request) -> Any:
    from sklearn.cluster import KMeans

    # It stops when Σ shift² ≤ tol × mean variance. This is the loosest such rule that implies ours.
    tol = min(r.tol, 1e100) ** 2 * r.k * r.tol_unit()
    return KMeans(r.k, init=r.init, n_init=r.restarts, max_iter=r.max_iter, tol=tol, random_state=r.seed)


_LOOP = ("init", "search", "tol", "max_iter")
ALGORITHMS = {
    "standard": Algorithm("k-means with the squared distance", "#2b8ccd", "blue", "circle", _standard, _LOOP),
    "improved": Algorithm(
        "the paper's bounded distance", "#e69f00", "orange", "diamond", _improved, (*_LOOP, "beta_multiple")
    ),
    "robust": Algorithm(
        "the bounded distance with its own scale, start and swaps", "#009e73", "green", "square", _robust
    ),
    "sklearn": Algorithm(
        "scikit-learn's KMeans", "#cc79a7", "pink", "x", _sklearn, ("init", "tol", "max_iter"), can_grow=False
    ),
}
