"""Ways to rank items for customers. Each sees only the history that it is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Flags, Floats

POPULARITY = "popularity"
_BLOCK = 2048  # customers at a time, since a number for each customer and item can take gigabytes

Scores = Callable[[slice], Floats]  # for these customers: customer × item


@dataclass(frozen=True)
class History:
    """Who bought which items of the pool, and in which segment they are."""

    customers: list[str]
    items: list[str]
    bought: Flags  # customer × item
    ever_bought: Flags  # also before the period, and outside its filters
    labels: NDArray[np.int64]  # −1 for a customer who is in no segment
    shares: Floats  # segment × item, as from `segment_means`: how many of its customers bought it
    ratings: Floats  # the same for the pool, with θ in place of what was not bought


def segment_means(values: Flags | Floats, labels: NDArray[np.int64], k: int) -> Floats:
    """Segment × item. A last row, the mean of everyone, serves the customers who are in no segment."""
    inside = np.vstack([labels == np.arange(k)[:, None], np.ones(len(labels), bool)])
    inside[~inside.any(axis=1)] = True
    sums = sum(inside[:, block].astype(float) @ values[block] for block in _blocks(len(values)))
    means: Floats = sums / inside.sum(axis=1, keepdims=True)
    return means


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


@dataclass(frozen=True)
class Ranker:
    summary: str
    learn: Callable[[History], Scores]


def _popularity(history: History) -> Scores:
    return lambda _: history.shares[-1:]


def _segment_share(history: History) -> Scores:
    return lambda customers: history.shares[history.labels[customers]]


def _centres(history: History) -> Scores:
    return lambda customers: history.ratings[history.labels[customers]]


def _related_items(history: History) -> Scores:
    """A ridge regression of each item on all the others (Steck 2019, "Embarrassingly shallow autoencoders")."""
    together = np.zeros((len(history.items), len(history.items)))
    for block in _blocks(len(history.bought)):
        bought = history.bought[block].astype(np.float32)  # whose sums are exact at this size
        together += bought.T @ bought
    # The penalty grows with the number of buyers of an average item, so that it means the same on any dataset.
    penalty = 4 * together.diagonal().mean() + 1
    inverse = np.linalg.inv(together + penalty * np.eye(len(together)))
    weights = -inverse / inverse.diagonal()
    np.fill_diagonal(weights, 0)
    return lambda customers: history.bought[customers].astype(float) @ weights


RANKERS = {
    POPULARITY: Ranker("what most customers buy", _popularity),
    "segment share": Ranker("what most of the customer's segment buys", _segment_share),
    "segment centre": Ranker("the segment's mean θ-filled rating, as in the paper", _centres),
    "related items": Ranker("what is bought together with the customer's items", _related_items),
}


def top_unbought(history: History, ranker: str, count: int) -> NDArray[np.int64]:
    """Each customer's best items among those not yet bought, padded with −1."""
    scores = RANKERS[ranker].learn(history)
    count = min(count, len(history.items))
    top = np.empty((len(history.bought), count), np.int64)
    for block in _blocks(len(top)):
        left = np.where(history.ever_bought[block], -np.inf, scores(block))
        rows = np.arange(len(left))
        for rank in range(count):  # far quicker than sorting every item, and ties go to the first
            best = left.argmax(axis=1)
            top[block, rank] = np.where(left[rows, best] > -np.inf, best, -1)
            left[rows, best] = -np.inf
    return top
