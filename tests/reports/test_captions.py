"""The captions of How it works, against what is worked out afresh from the points and the centres."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from kmexp.clustering import robust
from kmexp.methods.examples import EXAMPLES, example_scene, replay
from kmexp.reports.captions import caption, legend, title


def played(example, algorithm, k, beta=1.0, outliers=0, seed=0):
    scene = example_scene(example, outliers)
    return scene, replay(scene, [algorithm], k, beta, seed)[0]


any_run = st.builds(
    played,
    st.sampled_from(list(EXAMPLES)),
    st.sampled_from(["standard", "improved", "robust"]),
    k=st.integers(2, 3) | st.integers(1, 8),
    beta=st.sampled_from([1 / 16, 1, 64]),
    outliers=st.sampled_from([0, 5, 50]),
    seed=st.integers(0, 999),
)


def settled_on_groups(scene, run):
    centres = scene.middles
    for _ in range(300):
        squared = cdist(scene.points, centres, "sqeuclidean")
        weights = np.exp(-run.beta * squared) * (squared == squared.min(axis=1, keepdims=True))
        centres = weights.T @ scene.points / weights.sum(axis=0)[:, None]
    return centres


def objective(scene, run, centres):
    squared = cdist(scene.points, centres, "sqeuclidean").min(axis=1)
    return (1 - np.exp(-run.beta * squared)).sum() if run.beta else squared.sum()


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        pytest.param(("Two blobs", "standard", 2), "gives each group a cluster of its own.", id="found"),
        pytest.param(("Two blobs", "standard", 1), "mixes the lower group with the upper group", id="joined"),
        pytest.param(("Two blobs", "standard", 3), "It has 3 centres for 2 groups", id="k is to blame"),
        pytest.param(("Uneven sizes", "standard", 3), "stuck in a local optimum", id="the start is to blame"),
        pytest.param(("Uneven sizes", "improved", 3), "Its own loss prefers this", id="the loss is to blame"),
        pytest.param(("Two moons", "robust", 2), "even from a start in the middle of each", id="no start helps"),
        pytest.param(("Two blobs", "standard", 3, 1, 50), "spends 1 centre on outliers", id="a centre on outliers"),
    ],
)
def test_the_caption_names_what_happened(settings, phrase):
    assert phrase in caption(*played(*settings))


@given(any_run)
def test_groups_are_called_found_only_if_each_has_its_own_centre(played):
    scene, run = played
    labels = cdist(scene.points, run.centres[-1]).argmin(axis=1)
    groups = [labels[scene.truth == group] for group in range(len(scene.groups))]
    homes = [np.bincount(group).argmax() for group in groups]
    strays = sum((group != home).sum() for group, home in zip(groups, homes, strict=True))
    if said := re.search(r"a cluster of its own(?:, apart from (\d+))?", caption(scene, run)):
        assert len(set(homes)) == len(groups)
        assert strays == int(said[1] or 0)
    else:
        assert strays > 0 or len(set(homes)) < len(groups)


@pytest.mark.parametrize("algorithm", ["standard", "improved"])
@pytest.mark.parametrize("beta", [1 / 16, 1, 64])
def test_the_start_is_blamed_only_if_the_true_groups_have_a_lower_objective(algorithm, beta):
    for seed in range(20):
        scene, run = played("Uneven sizes", algorithm, 3, beta, seed=seed)
        if "of its own" not in (text := caption(scene, run)):
            is_worse = objective(scene, run, run.centres[-1]) > objective(scene, run, settled_on_groups(scene, run))
            assert ("local optimum" in text) == is_worse


@pytest.mark.parametrize("k", [2, 3, 6])
@pytest.mark.parametrize("example", EXAMPLES)
def test_robust_is_said_to_swap_as_often_as_its_search_did(monkeypatch, example, k):
    searches, rescaled = [], robust._SwapSearch._rescaled

    def counting(search, state):  # once for the start, and once after each swap that is kept
        searches.append(search)
        return rescaled(search, state)

    monkeypatch.setattr(robust._SwapSearch, "_rescaled", counting)
    monkeypatch.setattr(robust._SwapSearch, "_in_dense_rows", lambda search, first: None)
    run = played(example, "robust", k, outliers=20)[1]
    assert re.search(rf", {len(searches) - 1 or 'no'} swaps?$", title(run))


@pytest.mark.parametrize(("right", "is_shared"), [("improved", True), ("robust", False)])
def test_the_start_is_called_shared_only_if_it_is(right, is_shared):
    runs = replay(example_scene("Two blobs", 0), ["standard", right], 2, 1.0, 0)
    assert np.array_equal(runs[0].centres[0], runs[1].centres[0]) == is_shared
    assert ("shared" in legend(runs)) == is_shared


def test_no_straight_line_parts_the_moons():
    scene = example_scene("Two moons", 0)
    sides = (2 * scene.truth - 1)[:, None] * np.column_stack([scene.points, np.ones(len(scene.points))])
    assert "infeasible" in linprog(np.zeros(3), -sides, -np.ones(len(sides)), bounds=(None, None)).message
