from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from kmexp import ExpKMeans
from kmexp.datasets.scaling import fit_scaling
from kmexp.experiments import results, store
from kmexp.experiments.algorithms import ALGORITHMS
from kmexp.experiments.outliers import OUTLIER_KINDS, plant
from kmexp.experiments.scoring import Clustering, Outcome, Slice, centroid_index


@pytest.fixture
def run(kmexp):
    def table(*arguments):
        assert kmexp("run", "--name", "x", "--dataset", "blobs", *arguments)[0] == 0
        return results.fits_table(store.named("x").id)

    return table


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


def test_centroid_index():
    true = np.array([[0.0], [10], [20]])
    assert [centroid_index(np.array(found)[:, None], true) for found in ([21, 1, 9], [-1, 1, 14], [0, 10, 900])] == [
        0,
        1,
        1,
    ]


def test_paired_fits_share_their_start(run):
    fits = run(
        "--algorithms",
        "standard,improved,sklearn",
        "--beta",
        "1e-12",
        "--tol",
        0,
        "--sizes",
        900,
        "--repeats",
        4,
        "--init",
        "random,k-means++,hierarchical",
    )
    inertia = fits.pivot(index=["init", "repeat"], columns="algorithm", values="inertia")
    assert inertia["improved"].tolist() == pytest.approx(inertia["standard"].tolist())
    assert inertia["sklearn"].tolist() == pytest.approx(inertia["standard"].tolist())
    assert inertia.loc["random", "standard"].round().nunique() > 1


def test_the_algorithms_take_turns_to_go_first(run, monkeypatch):
    order = []
    for name in ("standard", "improved"):

        def build(request, name=name, build=ALGORITHMS[name].build):
            order.extend([(request.seed, name)] * (request.k == 8))
            return build(request)

        monkeypatch.setitem(ALGORITHMS, name, replace(ALGORITHMS[name], build=build))
    run("--sizes", 100, "--repeats", 2)
    assert [name for _, name in dict.fromkeys(order)] == ["standard", "improved", "improved", "standard"]


def test_outlier_scores_compare_each_algorithm_with_itself(run):
    fits = run("--algorithms", "standard,robust", "--outliers", "0,0.1", "--sizes", 2000, "--repeats", 3)
    scores = fits.groupby(["outliers", "algorithm"])[["centre_shift", "label_agreement", "centroid_index"]].mean()
    assert scores.loc[0.0, "centre_shift"].tolist() == [0, 0]
    assert scores.loc[(0.1, "robust")].tolist() == pytest.approx([0, 1, 0], abs=0.02)
    assert scores.loc[(0.1, "standard"), "centre_shift"] > 1


@pytest.mark.parametrize("kind", OUTLIER_KINDS)
def test_planting_adds_rows_and_changes_none(kind):
    raw = np.random.default_rng(0).uniform(1, 2, (200, 3))
    scaling = fit_scaling(raw, "log-standard")
    rows = scaling.apply(raw.copy())
    planted = plant(rows, 0.05, kind, scaling, np.random.default_rng(0))
    assert len(planted) == 210
    assert (planted[:200] == rows).all()
    assert np.abs(planted[200:]).max() > 2 * np.abs(rows).max()
    if kind == "slipped-decimal":
        assert ((scaling.invert(planted[200:]) >= 10).sum(axis=1) == 1).all()


def test_a_failed_fit_is_recorded_and_the_rest_go_on(run, monkeypatch):
    def build(request, build=ALGORITHMS["improved"].build):
        if request.k == 5:
            raise MemoryError("no room")
        return build(request)

    monkeypatch.setitem(ALGORITHMS, "improved", replace(ALGORITHMS["improved"], build=build))
    fits = run("--k", "5,6", "--sizes", 100, "--repeats", 2)
    assert fits["error"].dropna().tolist() == ["MemoryError: no room"] * 2
    assert fits["inertia"].notna().sum() == 6


def test_the_iteration_limit_is_marked_and_one_cluster_has_no_silhouette(run):
    fits = run("--k", "1,8", "--max-iter", 1, "--sizes", 500, "--repeats", 1)
    assert not fits["converged"].any()
    assert fits["silhouette"].isna().tolist() == [True, True, False, False]
