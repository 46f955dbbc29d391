"""The scores of a clustering, against independent references."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics

from kmexp import ExpKMeans
from kmexp.methods.clusterings import Clustering, Outcome, Slice, centroid_index


def test_scores_match_scikit_learn():
    X = np.random.default_rng(0).lognormal(size=(900, 5))
    X[0] = 50
    model = ExpKMeans(6, init=X[:6]).fit(X)
    outcome = Outcome(Slice(X), Clustering(model.cluster_centers_, model.labels_))
    assert outcome.sizes.min() == 1
    assert outcome.silhouette() == pytest.approx(metrics.silhouette_score(X, model.labels_))
    assert outcome.davies_bouldin() == pytest.approx(metrics.davies_bouldin_score(X, model.labels_))
    assert outcome.calinski_harabasz() == pytest.approx(metrics.calinski_harabasz_score(X, model.labels_))
    assert outcome.exp_objective() == pytest.approx(model.objective_)


@pytest.mark.parametrize(
    ("found", "orphans"),
    [
        pytest.param([21, 1, 9], 0, id="one centre near each"),
        pytest.param([-1, 1, 14], 1, id="two centres share a cluster"),
        pytest.param([0, 10, 900], 1, id="a centre far from all"),
    ],
)
def test_centroid_index(found, orphans):
    true = np.array([[0.0], [10], [20]])
    assert centroid_index(np.array(found)[:, None], true) == orphans


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(0, 3)), min_size=4, max_size=30))
def test_accuracy_is_that_of_the_best_of_all_matchings(rows):
    truth, labels = np.array(rows).T
    known = truth >= 0
    assume(known.any())
    values = np.arange(len(rows), dtype=float)[:, None]
    outcome = Outcome(Slice(values, truth), Clustering(np.zeros((4, 1)), labels.astype(np.int32)))
    best = max(np.mean(np.take(classes, labels[known]) == truth[known]) for classes in permutations(range(4)))
    assert outcome.accuracy() == pytest.approx(best)
