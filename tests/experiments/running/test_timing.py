from dataclasses import replace
from itertools import groupby

import pandas as pd
import pytest
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
from threadpoolctl import threadpool_limits

from kmexp import ExpKMeans
from kmexp.clustering.machinery.threads import thread_count, using_threads
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from kmexp.methods.algorithms import ALGORITHMS
from tests.helpers import UNREPEATABLE

pytestmark = pytest.mark.slow  # each test stores a whole experiment


@pytest.fixture
def run(kmexp):
    def table(*arguments):
        assert kmexp("run", "--name", "x", "--dataset", "blobs", *arguments)[0] == 0
        return fits_table(records.named("x"))

    return table


def test_paired_fits_share_their_start(run):
    like_standard = ["--algorithms=standard,improved,sklearn", "--beta=1e-12", "--tol=0"]
    fits = run(*like_standard, "--init=random,k-means++,hierarchical", "--sizes=900", "--repeats=4")
    inertia = fits.pivot(index=["init", "repeat"], columns="algorithm", values="inertia")
    assert inertia["improved"].tolist() == pytest.approx(inertia["standard"].tolist())
    assert inertia["sklearn"].tolist() == pytest.approx(inertia["standard"].tolist())
    assert inertia.loc["random", "standard"].round().nunique() > 1


def test_the_algorithms_take_turns_to_go_first(run, monkeypatch):
    order = []
    for name in ("standard", "improved"):

        def build(request, name=name, build=ALGORITHMS[name].build):
            if request.k == 8:  # and not a warm-up
                order.append((request.seed, name))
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


def test_no_row_weights_are_worked_out_inside_the_timer(run, monkeypatch):
    monkeypatch.setattr(ExpKMeans, "_describe_rows", None)
    assert run("--sizes", 100, "--repeats", 1)["error"].isna().all()


@pytest.mark.parametrize("order", ["resample", "shuffle"])
def test_slices_are_nested_and_fresh_in_each_repeat_only_under_resample(run, monkeypatch, order):
    seen = []

    def fit(model, values):
        seen.append(values.tobytes())
        model.fit(values)

    monkeypatch.setitem(ALGORITHMS, "standard", replace(ALGORITHMS["standard"], fit=fit))
    monkeypatch.setattr("kmexp.experiments.running.warmup.warm_up", lambda spec: None)
    run("--algorithms", "standard", "--sizes", "50,200", "--repeats", 2, "--order", order)
    small, large, next_small, next_large = (rows for rows, _ in groupby(seen))  # a whole repeat at a time
    assert large.startswith(small)
    assert next_large.startswith(next_small)
    assert (small == next_small) == (order == "shuffle")


def test_added_repeats_give_the_fits_of_a_longer_run_and_keep_the_numbers_of_the_earlier_ones(run, kmexp):
    before = run("--sizes", "50,100", "--repeats", 2)
    assert kmexp("resume", "x", "--add-repeats", 3)[0] == 0
    after = fits_table(records.named("x"))
    pd.testing.assert_frame_equal(after.head(len(before)), before)
    assert kmexp("run", "--name", "long", "--dataset", "blobs", "--sizes", "50,100", "--repeats", 5)[0] == 0
    after, long = (
        fits.drop(columns=["fit", *UNREPEATABLE]).sort_values(["n_rows", "repeat", "algorithm"], ignore_index=True)
        for fits in (after, fits_table(records.named("long")))
    )
    pd.testing.assert_frame_equal(after, long)


def test_a_shared_far_seeking_start_wastes_centres_and_the_verdict_says_so(kmexp):
    arguments = ["--dataset", "blobs", "--sizes", 2000, "--outliers", 0.05, "--init", "k-means++,own", "--repeats", 4]
    output = kmexp("run", "--name", "x", *arguments)[1]
    wasted = fits_table(records.named("x")).groupby(["init", "algorithm"])["wasted_centres"].mean()
    assert wasted["own", "improved"] < 1
    assert wasted["k-means++", "improved"] > 4
    assert "The shared start k-means++ seeks far rows, so it wastes centres on outliers" in output


class TestWithAllThreads:
    @pytest.fixture
    def one_thread(self):
        """Takes the place of the fixture that holds the other tests to one thread."""

    def test_the_plain_time_is_there_only_for_one_run_of_our_loop(self, run):
        everyone = ["--algorithms=standard,improved,robust,sklearn", "--init=random,grow,own", "--search=auto,plain"]
        fits = run(*everyone, "--sizes", 300, "--repeats", 1)
        one_run = fits["algorithm"].isin(["standard", "improved"]) & (fits["init"] != "grow")
        assert fits["plain_runtime_s"].gt(0).tolist() == one_run.tolist()
        assert set(fits.loc[fits["search"] == "plain", "threads"]) == {1}
        assert fits.loc[fits["search"] != "plain", "threads"].nunique() == 1

    @pytest.mark.parametrize("limited", ["numba", "openmp"])
    def test_scikit_learn_and_numba_get_the_same_threads(self, run, monkeypatch, limited):
        seen = set()

        def fit(model, values):
            seen.add((thread_count(), _openmp_effective_n_threads()))
            model.fit(values)

        monkeypatch.setitem(ALGORITHMS, "sklearn", replace(ALGORITHMS["sklearn"], fit=fit))
        monkeypatch.setattr("kmexp.experiments.running.warmup.warm_up", lambda spec: None)
        # OpenMP reads OMP_NUM_THREADS only as it loads, into the same limit that threadpoolctl sets.
        with using_threads(1) if limited == "numba" else threadpool_limits(1, "openmp"):
            assert set(run("--algorithms", "sklearn", "--sizes", 100, "--repeats", 1)["threads"]) == {1}
        assert seen == {(1, 1)}
