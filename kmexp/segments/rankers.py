"""Ways to rank items for customers. Each sees only the history that it is given."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmexp.datasets.scaling import Floats

POPULARITY = "popularity"


@dataclass(frozen=True)
class History:
    customers: list[str]
    items: list[str]
    bought: NDArray[np.bool_]  # customer × item
    ratings: Floats  # the pool, with θ in place of what was not bought
    labels: NDArray[np.int64]  # −1 for a customer who is in no segment
    k: int

    def segment_means(self, values: NDArray[np.bool_] | Floats) -> Floats:
        """Segment × item. A last row, the mean of everyone, serves the customers who are in no segment."""
        groups = [values[self.labels == label] for label in range(self.k)]
        return np.array([(group if len(group) else values).mean(axis=0) for group in (*groups, values)])


@dataclass(frozen=True)
class Ranker:
    summary: str
    score: Callable[[History], Floats]


def _popularity(history: History) -> Floats:
    return np.broadcast_to(history.bought.mean(axis=0), history.bought.shape)


def _segment_share(history: History) -> Floats:
    return history.segment_means(history.bought)[history.labels]


def _centres(history: History) -> Floats:
    return history.segment_means(history.ratings)[history.labels]


def _related_items(history: History) -> Floats:
    """A ridge regression of each item on all the others (Steck 2019, "Embarrassingly shallow autoencoders")."""
    bought = history.bought.astype(float)
    together = bought.T @ bought
    # The penalty grows with the number of buyers of an average item, so that it means the same on any dataset.
    penalty = 4 * together.diagonal().mean() + 1
    inverse = np.linalg.inv(together + penalty * np.eye(len(together)))
    weights = -inverse / inverse.diagonal()
    np.fill_diagonal(weights, 0)
    scores: Floats = bought @ weights
    return scores


RANKERS = {
    POPULARITY: Ranker("what most customers buy", _popularity),
    "segment share": Ranker("what most of the customer's segment buys", _segment_share),
    "segment centre": Ranker("the segment's mean θ-filled rating, as in the paper", _centres),
    "related items": Ranker("what is bought together with the customer's items", _related_items),
}


def top_unbought(history: History, ranker: str, count: int) -> NDArray[np.int64]:
    """Each customer's best items among those not yet bought, padded with −1."""
    scores, top = RANKERS[ranker].score(history), []
    for start in range(0, len(scores), 4096):
        bought = history.bought[start : start + 4096]
        best = np.argsort(np.where(bought, np.inf, -scores[start : start + 4096]), axis=1, kind="stable")[:, :count]
        top.append(np.where(np.take_along_axis(bought, best, axis=1), -1, best))
    return np.vstack(top)
