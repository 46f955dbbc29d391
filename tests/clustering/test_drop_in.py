"""Code written for scikit-learn's KMeans, with scikit-learn as the reference."""

import tracemalloc

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal

from kmexp import ExpKMeans, KMeans

X = np.random.default_rng(0).lognormal(size=(500, 4))


def test_every_parameter_of_scikit_learn_is_accepted_at_its_default():
    theirs = sklearn.cluster.KMeans(5, init=X[:5], tol=0)
    ours = KMeans(**theirs.get_params()).fit(X)
    assert_array_equal(ours.labels_, theirs.fit(X).labels_)
    assert ours.score(X) == pytest.approx(theirs.score(X))


@pytest.mark.parametrize(
    "init", ["random", "k-means++", lambda rows, k, random_state: rows[:k]], ids=["random", "k-means++", "a function"]
)
def test_auto_makes_as_many_runs_as_scikit_learn(init, capsys):
    runs = []
    for build in (KMeans, sklearn.cluster.KMeans):
        build(3, init=init, verbose=1).fit(X)
        runs.append(capsys.readouterr().out.count("Initialization complete"))
    assert runs[0] == runs[1] > 0


def test_a_callable_start_gets_scikit_learns_random_state():
    def start(rows, k, random_state):
        return rows[random_state.permutation(len(rows))[:k]]

    ours, theirs = (build(4, init=start, random_state=3, tol=0).fit(X) for build in (KMeans, sklearn.cluster.KMeans))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def test_numpys_global_seed_makes_a_fit_repeatable():
    def first_centres(seed):
        np.random.seed(seed)
        return KMeans(6, max_iter=1).fit(X).cluster_centers_

    assert_array_equal(first_centres(1), first_centres(1))
    assert not np.array_equal(first_centres(1), first_centres(2))


def test_assigned_centres_may_have_any_layout():
    model = KMeans(3, random_state=0).fit(X)
    score = model.score(X)
    model.cluster_centers_ = np.asfortranarray(model.cluster_centers_)
    assert model.score(X) == score


@pytest.mark.parametrize("estimator", [KMeans, ExpKMeans])
def test_singles_need_less_memory_than_a_copy(estimator):
    singles = np.random.default_rng(0).random((20_000, 200), np.float32)
    expected = estimator(4, singles[:4], max_iter=2).fit(singles.astype(float)).cluster_centers_
    estimator(4, singles[:4], max_iter=2).fit(singles)
    tracemalloc.start()
    model = estimator(4, singles[:4], max_iter=2).fit(singles)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * singles.nbytes
    assert_allclose(model.cluster_centers_, expected, rtol=1e-6)
