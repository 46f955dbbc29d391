"""The estimators against the worked example, scikit-learn and plain NumPy."""

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal

from kmexp import ExpKMeans, KMeans
from kmexp.clustering.exponential import decay

ROWS = np.array([[0.0], [1], [2], [10], [11], [12], [30]])
START = [[0], [10]]


def reference(X, centres, beta, iterations):
    for _ in range(iterations):
        squared = ((X[:, None] - centres) ** 2).sum(axis=2)
        labels, nearest = squared.argmin(axis=1), squared.min(axis=1)
        members = [labels == cluster for cluster in range(len(centres))]
        centres = np.array(
            [np.average(X[m], axis=0, weights=np.exp(-beta * (nearest[m] - nearest[m].min()))) for m in members]
        )
    squared = ((X[:, None] - centres) ** 2).sum(axis=2)
    return centres, squared.argmin(axis=1), squared.min(axis=1)


@pytest.mark.parametrize(
    ("model", "centres", "objective"),
    [
        (KMeans(2, init=START), [1, 15.75], 274.75),
        (ExpKMeans(2, init=START, beta=0.05, max_iter=1), [0.9345589, 10.9345589], 1.1962437),
        (ExpKMeans(2, init=START, beta=0.05, tol=0), [1.0, 11.0000001], 1.1950823),
    ],
    ids=["standard", "one bounded step", "bounded to the end"],
)
def test_worked_example(model, centres, objective):
    model.fit(ROWS)
    assert_allclose(model.cluster_centers_.ravel(), centres, rtol=0, atol=1e-7)
    assert model.objective_ == pytest.approx(objective, abs=1e-7)
    assert model.converged_ == (model.max_iter > 1)


@pytest.mark.parametrize(("width", "k"), [(1, 3), (2, 8), (4, 9), (7, 20), (12, 70), (65, 5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_standard_gives_scikit_learns_result(width, k, weighted):
    rng = np.random.default_rng(width)
    X, weights = rng.lognormal(size=(5000, width)), rng.uniform(0.1, 3, 5000) if weighted else None
    ours = KMeans(k, init=X[:k], tol=0).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(k, init=X[:k], n_init=1, tol=0).fit(X, sample_weight=weights)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=0, atol=1e-9)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-11)


@pytest.mark.parametrize("width", [1, 3, 4, 13])
@pytest.mark.parametrize("beta", [1e-9, 0.3, 5.0])
def test_improved_matches_numpy(width, beta):
    X = np.random.default_rng(width).standard_t(3, (3000, width))
    model = ExpKMeans(6, init=X[:6], beta=beta, tol=0, max_iter=12).fit(X)
    centres, labels, squared = reference(X, X[:6], beta, 12)
    assert_allclose(model.cluster_centers_, centres, rtol=0, atol=1e-10)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.weights_, np.exp(-beta * squared), atol=1e-9)
    assert model.objective_ == pytest.approx(-np.expm1(-beta * squared).sum(), rel=1e-10)
    assert model.inertia_ == pytest.approx(squared.sum(), rel=1e-10)


@pytest.mark.parametrize("search", ["auto", "plain"])
def test_a_cluster_whose_weights_all_underflow_gets_the_right_centre(search):
    X, start = np.array([[0.0], [0.5], [1000], [1000.001]]), np.array([[0.0], [900]])
    model = ExpKMeans(2, init=start, beta=1.0, max_iter=1, algorithm=search).fit(X)
    assert_allclose(model.cluster_centers_, reference(X, start, 1.0, 1)[0], rtol=1e-12)


def test_the_vector_exponential_is_accurate():
    t = np.concatenate([[0], np.geomspace(1e-300, 599, 5000), np.linspace(0, 40, 5000)])
    weights, losses = np.empty_like(t), np.empty_like(t)
    decay(t, len(t), weights, losses)
    assert_allclose(weights, np.exp(-t), rtol=1e-15)
    assert_allclose(losses, -np.expm1(-t), rtol=1e-15)


@pytest.mark.parametrize("rows", [50, 40_001])
def test_beta_rules(rows):
    X = np.random.default_rng(0).lognormal(size=(rows, 3))
    X[: rows * 2 // 3] = 1
    squared = ((X - np.median(X, axis=0)) ** 2).sum(axis=1)
    assert ExpKMeans(2).fit(X).beta_ == pytest.approx(1 / np.median(squared[squared > 0]))
    assert ExpKMeans(2, beta="variance").fit(X).beta_ == pytest.approx(1 / X.var(axis=0).sum())


def test_a_wild_row_that_passes_through_a_cluster_leaves_no_error_behind():
    X = np.vstack([np.random.default_rng(0).normal(size=(500, 2)), [[1e13, 1e13], [1.9e13, 1.9e13]]])
    model = KMeans(2, init=[[0, 0], [2.1e13, 2.1e13]], tol=0).fit(X)
    assert_allclose(model.cluster_centers_[0], X[:500].mean(axis=0), rtol=0, atol=1e-12)


def test_an_empty_cluster_is_reseeded_as_scikit_learn_does_it():
    X, start = np.random.default_rng(0).normal(size=(300, 2)), np.array([[0.0, 0], [1, 1], [99, 99]])
    theirs = sklearn.cluster.KMeans(3, init=start, n_init=1, tol=0).fit(X)
    assert_allclose(KMeans(3, init=start, tol=0).fit(X).cluster_centers_, theirs.cluster_centers_, atol=1e-9)
