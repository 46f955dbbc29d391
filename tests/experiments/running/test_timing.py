from dataclasses import replace

import pytest

from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from kmexp.methods.algorithms import ALGORITHMS


@pytest.fixture
def run(kmexp):
    def table(*arguments):
        assert kmexp("run", "--name", "x", "--dataset", "blobs", *arguments)[0] == 0
        return fits_table(records.named("x"))

    return table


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
