import numpy as np
import pandas as pd
import pytest

from benchmarks.finding_k import CLUSTERED, UNCLUSTERED, suggested
from benchmarks.recovery import labelled_cases
from kmexp.datasets.generated import Blobs
from kmexp.datasets.scaling import fit_scaling
from kmexp.segments.choosing import advise, start_for
from kmexp.segments.finding import find_segments
from kmexp.segments.recipe import Recipe
from tests.helpers import import_text


def scaled(rows):
    return fit_scaling(rows, "standard").apply(rows.copy())


def continuum(count=1500):
    rng = np.random.default_rng(0)
    return scaled(rng.normal(size=(count, 3)) * 0.6 + rng.gamma(4, size=(count, 1)))


@pytest.mark.slow
@pytest.mark.parametrize("k", [2, 7, 23])
def test_the_true_k_is_suggested(k):
    assert suggested(Blobs(k, 3, 100 * k, 8).draw(np.random.default_rng(k))[0]) == k


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    ["a group of 1 to 3%", "25% noise", "sizes from 60 to 3,000", "clusters and a flag", "groups with their own items"],
)
def test_noise_small_groups_and_steps_do_not_hide_the_true_k(kind):
    rows, true = CLUSTERED[kind](np.random.default_rng(1))
    assert suggested(rows) == len(true)


@pytest.mark.slow
@pytest.mark.parametrize("kind", UNCLUSTERED)
@pytest.mark.parametrize("width", [1, 2, 8], ids=lambda width: f"{width} columns")
def test_data_with_no_clusters_is_called_so(kind, width):
    advice = advise(scaled(UNCLUSTERED[kind](np.random.default_rng(0), (800, width))), max_k=14)
    assert not advice.clear
    assert "no clear clusters" in advice.reason


def test_a_continuum_gets_a_few_slices_of_useful_sizes():
    points = continuum()
    advice = advise(points, max_k=12)
    shares = np.bincount(advice.start.refine(points).labels_) / len(points)
    assert 3 <= advice.k <= 8
    assert shares.min() > 0.04
    assert shares.max() < 0.6


def test_the_chart_of_k_shows_true_clusters_as_stable_and_best_separated():
    table = advise(Blobs(3, 2, 300, 8).draw(np.random.default_rng(0))[0], max_k=4).table.set_index("k")
    assert table.index.tolist() == [1, 2, 3, 4]
    assert table["silhouette"].idxmax() == 3
    assert table.loc[3, "stability"] == pytest.approx(1, abs=0.02)


def test_a_given_k_in_a_continuum_is_sliced_by_standard():
    assert start_for(continuum(), 4, 0).algorithm == "standard"


def test_a_given_k_of_clear_clusters_is_fitted_by_robust():
    points, *_ = Blobs(4, 3, 800, 8).draw(np.random.default_rng(0))
    assert start_for(points, 4, 0).algorithm == "robust"


@pytest.mark.slow
def test_a_few_rows_fewer_do_not_change_k():
    assert len({advise(continuum()[dropped:], max_k=10).k for dropped in (0, 10, 20, 30)}) == 1


def test_the_largest_k_to_try_bounds_the_slices():
    assert advise(continuum(), max_k=2).k == 2


def test_wild_rows_get_no_slice_of_their_own():
    points = np.vstack([continuum(), [[300, 0, 0], [0, -500, 0]]])
    assert np.bincount(start_for(points, 4, 0).refine(points).labels_).min() > 60


@pytest.mark.slow
def test_giving_the_suggested_k_gives_the_suggested_segments():
    points = continuum(7000)
    advice = advise(points, max_k=6)
    assert np.array_equal(start_for(points, advice.k, 0).centres, advice.start.centres)


def test_the_fit_on_all_rows_keeps_the_centres_that_were_judged():
    points = continuum(20_000)
    start = start_for(points, 4, 0)
    assert np.abs(start.refine(points).cluster_centers_ - start.centres).max() < 0.25


def test_rare_rows_that_the_sample_misses_still_allow_their_k():
    points = np.vstack([np.zeros((200_000, 2)), [[1, 0], [0, 1]]])
    assert len(set(start_for(points, 3, 0).refine(points).labels_)) == 3


@pytest.mark.slow
@pytest.mark.parametrize(("given", "used"), [("auto", "standard"), ("robust", "robust"), ("trimmed", "trimmed")])
def test_a_segmentation_records_the_algorithm_that_was_used(given, used):
    dataset = import_text(pd.DataFrame(continuum(300), columns=list("abc")).to_csv(index=False), "slices")
    assert find_segments(dataset, Recipe("columns", given), None, max_k=5).segmented.model.algorithm == used


def test_the_labelled_benchmarks_get_their_true_k(shared):
    for name, rows, true, _ in labelled_cases(shared / "labelled", ["s1", "a1", "a3", "unbalance"], seeds=1):
        assert suggested(rows) == len(true), name


def test_the_mall_has_five_groups(shared):
    income_and_spending = pd.read_csv(shared / "retail" / "Mall_Customers.csv").iloc[:, 3:]
    assert suggested(income_and_spending.to_numpy(float)) == 5


@pytest.mark.slow
def test_a_small_table_with_four_corners_and_a_middle_has_five_groups():
    centres = np.array([[25, 20], [25, 80], [85, 20], [85, 80], [55, 50]])
    rows = centres.repeat([25, 25, 35, 35, 80], axis=0) + np.random.default_rng(0).normal(0, 6, (200, 2))
    assert suggested(rows.round()) == 5
