import numpy as np
import pytest

from benchmarks.recovery import generated_cases, hard_cases, labelled_cases
from kmexp import RobustKMeans
from kmexp.methods.clusterings import centroid_index


def recovered(cases):
    return [
        centroid_index(RobustKMeans(len(true), random_state=seed).fit(X).cluster_centers_, true) == 0
        for _, X, true, seed in cases
    ]


@pytest.mark.slow
def test_recovers_generated_clusters():
    assert np.mean(recovered(generated_cases(seeds=5))) >= 0.9


@pytest.mark.slow
def test_recovers_each_kind_of_hard_set():
    runs = np.reshape(recovered(hard_cases(range(500, 510))), (-1, 10))
    assert runs.mean() >= 0.95
    assert runs.mean(axis=1).min() >= 0.8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(5))
def test_mostly_zero_rows_raise_no_warning(seed):
    X = np.log1p(np.vstack([np.diag([40.0, 25, 25]).repeat([3, 1, 2], axis=0), np.zeros((40, 3))]))
    assert len(set(RobustKMeans(3, random_state=seed).fit(X).labels_)) == 3


def test_recovers_the_labelled_benchmarks(shared):
    runs = recovered(labelled_cases(shared / "labelled", ["s1", "s3", "a1", "a3", "unbalance"], seeds=10))
    assert len(runs) == 100
    assert sum(runs) >= 95


def test_marks_far_rows_and_gives_them_no_weight():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (300, 2)), rng.normal(20, 3, (100, 2)), rng.uniform(100, 900, (15, 2))])
    model = RobustKMeans(2, random_state=0).fit(X)
    assert np.flatnonzero(model.outliers_).tolist() == list(range(400, 415))
    assert model.weights_[400:].max() < 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_a_far_clump_of_mistyped_rows_does_not_take_a_centre_from_larger_clusters(seed):
    rng = np.random.default_rng(seed)
    true = 20 + 5 * np.eye(20)[:4]
    X = true.repeat(300, axis=0) + rng.normal(size=(1200, 20))
    model = RobustKMeans(4, random_state=seed).fit(np.vstack([X, X[::20] / 10]))
    assert centroid_index(model.cluster_centers_, true) == 0


def test_a_mass_of_identical_rows_does_not_make_everything_else_an_outlier():
    rng = np.random.default_rng(0)
    X = np.vstack([np.zeros((4000, 2)), rng.normal(2, 1, (500, 2)), rng.normal(12, 1, (500, 2))])
    assert RobustKMeans(2, random_state=0).fit(X).outliers_.mean() < 0.02


@pytest.mark.parametrize("spread", [10, 30, 1000])
def test_a_wide_cluster_beside_a_dominant_tight_one_is_no_noise(spread):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (2700, 3)), rng.normal(6 * spread, spread, (300, 3))])
    model = RobustKMeans(2, random_state=0).fit(X)
    assert (model.labels_ == model.labels_[0]).tolist() == [True] * 2700 + [False] * 300
    assert model.outliers_[2700:].mean() < 0.02


def test_noise_all_around_gets_no_centre_even_if_one_is_spare():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (2700, 3)), rng.uniform(-200, 200, (300, 3))])
    assert np.abs(RobustKMeans(2, random_state=0).fit(X).cluster_centers_).max() < 2
