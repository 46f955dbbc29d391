"""Each generated challenge has the difficulty that its name promises."""

import numpy as np
import pytest
from scipy import stats
from sklearn.svm import SVC

from kmexp.datasets import library
from kmexp.datasets.challenges import CHALLENGES
from kmexp.experiments.design.presets import PRESETS
from tests.helpers import import_text


def drawn(name):
    return CHALLENGES[name].draw(np.random.default_rng(0))


def clusters(name):
    values, truth = drawn(name)
    return [values[truth == cluster] - values[truth == cluster].mean(axis=0) for cluster in np.unique(truth)]


def test_the_widest_cluster_is_five_times_the_narrowest():
    widths = [cluster.std() for cluster in clusters("blobs-widths")]
    assert max(widths) / min(widths) == pytest.approx(5, rel=0.15)


def test_stretched_clusters_are_six_times_as_long_as_wide():
    elongations = [np.linalg.cond(cluster) for cluster in clusters("blobs-stretched")]
    assert elongations == pytest.approx([6] * 6, rel=0.2)


def test_heavy_tails_are_heavier_than_gaussian_ones():
    assert stats.kurtosis(np.vstack(clusters("blobs-heavy-tails"))).min() > 3


def test_skewed_clusters_lean_one_way():
    assert stats.skew(np.vstack(clusters("blobs-skewed"))).min() > 1


def test_only_the_first_columns_tell_the_clusters_among_noise_apart():
    values, truth = drawn("blobs-noise-columns")
    p_values = stats.f_oneway(*(values[truth == cluster] for cluster in np.unique(truth))).pvalue
    assert np.flatnonzero(p_values < 1e-4).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["moons", "rings"])
def test_a_curve_parts_curved_clusters_and_a_line_does_not(name):
    values, truth = drawn(name)
    line, curve = (SVC(kernel=kernel).fit(values, truth).score(values, truth) for kernel in ("linear", "rbf"))
    assert line < 0.95 < curve


def test_a_users_dataset_wins_over_a_challenge_of_the_same_name():
    import_text("a,b\n1,2\n3,4\n", "moons")
    assert library.open_dataset("moons").about.totals["rows"] == 2


def test_the_ranking_preset_has_enough_datasets_to_name_a_winner():
    spec = PRESETS["Which algorithm is best?"].spec
    pairs = len(spec.algorithms) * (len(spec.algorithms) - 1) / 2
    wins_with_two_small_losses = [-1, -2, *range(3, len(spec.dataset) + 1)]
    assert stats.wilcoxon(wins_with_two_small_losses).pvalue * pairs < 0.05
