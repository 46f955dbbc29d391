"""Like starts: by default, nobody is held to one random start while a rival seeds itself."""

import time

import numpy as np
import pandas as pd
import pytest
from sklearn import cluster, datasets

import kmexp
from kmexp.clustering.rows import Rows
from kmexp.clustering.starts import plus_plus_start
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running import queue, timing
from kmexp.experiments.storage import records
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.methods.estimator import Request
from tests.helpers import UNREPEATABLE, import_text


class Renamed:
    """scikit-learn's default k-means, which takes no start."""

    def __init__(self, n_clusters, random_state):
        self.n_clusters, self.random_state = n_clusters, random_state

    def fit(self, X):
        self.labels_ = cluster.KMeans(self.n_clusters, random_state=self.random_state).fit(X).labels_


class NeedsCentres:
    def __init__(self, n_clusters, init):
        self.n_clusters, self.init = n_clusters, init

    def fit(self, X):
        self.labels_ = kmexp.KMeans(self.n_clusters, self.init).fit(X).labels_


class NeedsCentresForNone(NeedsCentres):
    def __init__(self, n_clusters, init=None):
        super().__init__(n_clusters, init)


class SeedsItselfForNone(NeedsCentresForNone):
    def fit(self, X):
        self.labels_ = np.arange(len(X)) % (2 if self.init is None else self.n_clusters)


def run(algorithms, **more):
    return kmexp.run(dataset="blobs", algorithms=algorithms, sizes=300, repeats=3, **more)


@pytest.mark.parametrize(
    ("rival", "start"),
    [
        pytest.param("improved", "random", id="ours"),
        pytest.param("sklearn", "random", id="scikit-learn's"),
        pytest.param(NeedsCentres, "random", id="a class that takes centres"),
        pytest.param("robust", "own", id="robust"),
        pytest.param(Renamed, "own", id="a class without init"),
        pytest.param(cluster.KMeans(n_init=3), "own", id="chosen restarts"),
        pytest.param(cluster.KMeans(init="random"), "own", id="a chosen start"),
        pytest.param(cluster.KMeans(init=lambda X, k, random_state: X[:k]), "own", id="a function as the start"),
    ],
)
@pytest.mark.slow
def test_fits_record_the_start_that_auto_stood_for(rival, start):
    assert set(run(["standard", rival]).fits["init"].dropna()) == {start}


@pytest.mark.parametrize(
    ("rival", "asked", "same"),
    [("improved", "auto", "random"), ("improved", "auto, random", "random"), ("robust", "own, auto", "own")],
    ids=["alone", "beside the random that it stands for", "beside the own that it stands for"],
)
@pytest.mark.slow
def test_auto_gives_the_very_fits_of_the_start_that_it_stands_for(rival, asked, same):
    fits = run(["standard", rival], init=asked).fits.drop(columns=UNREPEATABLE)
    expected = run(["standard", rival], init=same).fits.drop(columns=UNREPEATABLE)
    pd.testing.assert_frame_equal(fits, expected)


@pytest.mark.slow
def test_a_stored_random_start_stays_when_resumed_or_rerun():
    result = run(["standard", "robust"], init="random", name="x")
    assert set(result.resume(add_repeats=1).fits["init"].dropna()) == {"random"}
    assert queue.spec_to_repeat(records.named("x")).values_of("init") == ("random",)


def test_auto_follows_the_algorithms_of_an_edited_copy():
    stored = run(["standard", "improved"]).spec
    assert parse_spec(stored | {"algorithms": "standard, robust"}).values_of("init") == ("own",)


@pytest.mark.parametrize(
    ("name", "estimator"),
    [
        ("standard", kmexp.KMeans),
        ("improved", kmexp.ExpKMeans),
        ("sklearn", cluster.KMeans),
        ("minibatch", cluster.MiniBatchKMeans),
    ],
)
def test_the_own_start_is_the_estimators_default(name, estimator):
    values = np.random.default_rng(0).random((300, 3))
    model = ALGORITHMS[name].build(Request(Rows(values), 8, seed=5, settings={"max_iter": 1})).fit(values)
    expected = estimator(8, max_iter=1, random_state=5).fit(values)
    assert model.cluster_centers_ == pytest.approx(expected.cluster_centers_)


@pytest.mark.parametrize(
    "rival",
    [NeedsCentres, NeedsCentres(8, None), NeedsCentresForNone],
    ids=["init is required", "an instance", "init defaults to None"],
)
@pytest.mark.slow
def test_a_class_that_cannot_seed_itself_starts_where_standard_does(rival):
    fits = run(["standard", rival, "robust"], k=12).fits
    standard, its, _ = (own["inertia"].tolist() for _, own in fits.groupby("algorithm", sort=False))
    assert its == pytest.approx(standard)


@pytest.mark.slow
def test_a_class_that_cannot_seed_itself_pays_for_its_start(monkeypatch):
    clock = time.perf_counter
    hours = []

    def start_that_takes_an_hour(*arguments):
        hours.append(3600)
        return plus_plus_start(*arguments)

    monkeypatch.setattr(timing, "plus_plus_start", start_that_takes_an_hour)
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + sum(hours))
    assert run([NeedsCentres], init="own").fits["runtime_s"].min() > 3600


@pytest.mark.slow
def test_a_class_that_seeds_itself_is_left_to_it():
    assert set(run([SeedsItselfForNone], init="own").fits["clusters_found"]) == {2}


@pytest.mark.slow
def test_a_renamed_k_means_is_ahead_only_if_standard_is_held_to_a_random_start():
    names = [f"made {seed}" for seed in range(12)]
    for seed, name in enumerate(names):
        values, truth = datasets.make_blobs(300, 4, centers=6 + seed % 5, random_state=seed)
        table = pd.DataFrame(values, columns=list("abcd")).assign(truth=truth)
        import_text(table.to_csv(index=False), name, roles={"label": "truth"})

    def lead(**start):
        result = kmexp.run(dataset=names, algorithms=["standard", Renamed], k="true", sizes="all", repeats=5, **start)
        means = result.fits.groupby("algorithm")["adjusted_rand"].mean()
        return means["Renamed"] - means["standard"]

    assert lead(init="random") > 0.1
    assert abs(lead()) < 0.03
