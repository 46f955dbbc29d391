import pickle

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kmexp import ExpKMeans, KMeans, RobustKMeans

X = np.random.default_rng(0).normal(size=(2000, 3))
EXCUSED = {"check_sample_weight_equivalence_on_dense_data": "random starts; scikit-learn's KMeans is excused too"}


# Some checks have only four distinct rows, and a k above that is an error here.
@parametrize_with_checks([KMeans(3), ExpKMeans(3), RobustKMeans(3)], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learn_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KMeans(0), "n_clusters"),
        (KMeans(2.5), "n_clusters"),
        (RobustKMeans(2001), "2000 distinct rows"),
        (KMeans(init="best"), "Unknown init 'best'"),
        (KMeans(algorithm="ball"), "Unknown algorithm"),
        (KMeans(2, init=[[0, 0, 0]]), "shape"),
        (KMeans(1, init=[[0, np.nan, 0]]), "NaN"),
        (KMeans(tol=np.nan), "tol"),
        (KMeans(max_iter=0), "max_iter"),
        (ExpKMeans(beta=0), "beta"),
        (ExpKMeans(beta=np.inf), "beta"),
        (ExpKMeans(beta="median"), "Unknown beta"),
    ],
    ids=str,
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)


def test_duplicates_do_not_count_towards_k():
    with pytest.raises(ValueError, match="2 distinct rows"):
        KMeans(3).fit([[0.0], [-0.0], [1], [1]])


def test_restarts_keep_the_best_run():
    once, often = (
        [KMeans(12, init="random", n_init=n, random_state=s).fit(X).inertia_ for s in range(5)] for n in (1, 8)
    )
    assert all(best <= first for best, first in zip(often, once, strict=True))
    assert sum(often) < sum(once)


def test_growth_counts_the_iterations_of_every_stage():
    assert KMeans(7, init="grow", max_iter=1, random_state=0).fit(X).n_iter_ == 4  # with 4, 5, 6 and 7 centres


def test_bounds_save_distance_evaluations():
    brute, elkan, auto = (KMeans(8, init=X[:8], algorithm=name).fit(X) for name in ("brute", "elkan", "auto"))
    assert brute.n_distances_ == pytest.approx(len(X) * 8 * (brute.n_iter_ + 1), rel=0.01)
    assert max(elkan.n_distances_, auto.n_distances_) < brute.n_distances_ / 2


def test_a_pickled_pipeline_predicts_the_same():
    pipeline = make_pipeline(StandardScaler(), RobustKMeans(4, random_state=0))
    labels = pipeline.fit_predict(X)
    assert (pickle.loads(pickle.dumps(pipeline)).predict(X) == labels).all()
