from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kmexp import ExpKMeans, KMeans, RobustKMeans
from kmexp.clustering.losses.squared import cluster_means
from kmexp.clustering.machinery import threads
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches import SEARCHES, elkan
from kmexp.clustering.searches.drift import DriftSearch
from kmexp.clustering.searches.nearest import nearest_centres
from kmexp.clustering.searches.rivals import RivalSearch

LOSSES = st.sampled_from([KMeans, ExpKMeans])
STARTS = st.sampled_from(["random", "k-means++", "hierarchical", "grow"])
SEEDS = st.integers(0, 10_000)


@st.composite
def awkward_rows(draw):
    """Small grids, which are full of ties and duplicates, and heavy tails, at scales that strain single precision."""
    rng = np.random.default_rng(draw(SEEDS))
    shape = draw(st.sampled_from([12, 70, 300, 1500])), draw(st.sampled_from([1, 2, 3, 4, 9]))
    X = draw(
        st.sampled_from([rng.integers(0, 5, shape), rng.integers(-20, 20, shape) / 10, rng.standard_cauchy(shape) ** 3])
    )
    X = X * draw(st.sampled_from([1.0, 1e-30, 1e30])) + draw(st.sampled_from([0, 0, 1e8]))
    if draw(st.booleans()):
        X[0] = draw(st.sampled_from([1e12, -1e60]))
    k = draw(st.integers(1, 20))
    assume(len(np.unique(X, axis=0)) >= k)
    return X, k


@pytest.mark.slow
@settings(max_examples=200)
@given(awkward_rows(), LOSSES, STARTS, SEEDS)
def test_all_searches_give_the_nearest_centre_with_ties_to_the_lower_index(data, estimator, init, seed):
    X, k = data
    with patch.dict(SEARCHES, rivals=RivalSearch):
        first, *others, plain, rivals = (
            estimator(k, init=init, algorithm=name, random_state=seed, max_iter=25).fit(X) for name in SEARCHES
        )
    for model in (first, plain):  # plain adds its rows up in another order, so its centres differ in their last digits
        squared = sum((X[:, None, column] - model.cluster_centers_[:, column]) ** 2 for column in range(X.shape[1]))
        assert_array_equal(model.labels_, squared.argmin(axis=1))
    assert_array_equal(first.predict(X), first.labels_)
    for other in (*others, rivals):
        assert_array_equal(other.labels_, first.labels_)
        assert_array_equal(other.cluster_centers_, first.cluster_centers_)
        assert other.n_iter_ == first.n_iter_
        assert other.converged_ == first.converged_
        for ours, theirs in zip(first.trace_, other.trace_, strict=True):  # some searches run in the compiled loop
            assert_array_equal(ours.centres, theirs.centres)
            assert_array_equal(ours[1:], theirs[1:])


@st.composite
def large_shapes(draw):
    """Wide rows and many centres, in either precision, with ties, a far offset or a far row."""
    rng = np.random.default_rng(draw(SEEDS))
    shape = draw(st.sampled_from([400, 1100])), draw(st.sampled_from([2, 7, 33, 130, 401]))
    blobs = rng.normal(size=shape) + 3 * rng.normal(size=(9, shape[1]))[rng.integers(9, size=shape[0])]
    X = draw(st.sampled_from([blobs, rng.integers(0, 3, shape) / 10, rng.standard_cauchy(shape)]))
    X = X * draw(st.sampled_from([1.0, 1e-24, 1e22])) + draw(st.sampled_from([0, 0, 1e4]))
    X = X.astype(draw(st.sampled_from([np.float32, np.float64])))
    return X, min(draw(st.sampled_from([3, 16, 17, 100, 300])), len(np.unique(X, axis=0)))


def brute_force(X, centres):
    X, centres = X.astype(float), centres.astype(float)
    return sum((X[:, None, column] - centres[:, column]) ** 2 for column in range(X.shape[1]))


@pytest.mark.slow
@settings(max_examples=60)
@given(large_shapes(), LOSSES, SEEDS)
def test_every_search_and_call_matches_a_brute_force_in_doubles_on_large_shapes(data, estimator, seed):
    X, k = data
    with patch.dict(SEARCHES, rivals=RivalSearch):
        models = {name: estimator(k, algorithm=name, random_state=seed, max_iter=6).fit(X) for name in SEARCHES}
    first = models["auto"]
    for name, model in models.items():
        if name in ("auto", "plain"):
            assert_array_equal(model.labels_, brute_force(X, model.cluster_centers_).argmin(axis=1))
        else:
            assert_array_equal(model.labels_, first.labels_)
            assert_array_equal(model.cluster_centers_, first.cluster_centers_)
    assert_array_equal(first.predict(X), first.labels_)
    distances = first.transform(X)
    assert first.cluster_centers_.dtype == distances.dtype == X.dtype
    expected = np.sqrt(brute_force(X, first.cluster_centers_))
    assert_allclose(distances, expected, rtol=1e-4 if X.dtype == np.float32 else 1e-12)


@given(awkward_rows(), LOSSES, STARTS, SEEDS)
def test_the_objective_never_rises_and_no_cluster_stays_empty(data, estimator, init, seed):
    X, k = data
    model = estimator(k, init=init, random_state=seed).fit(X)
    objectives = np.array([step.objective for step in model.trace_])
    assert (np.diff(objectives) <= 1e-9 * objectives[:-1]).all()
    assert len(set(model.labels_)) == k


@given(awkward_rows(), SEEDS)
def test_robust_copes_with_any_rows(data, seed):
    X, k = data
    model = RobustKMeans(k, random_state=seed).fit(X)
    assert len(set(model.labels_)) == k
    assert_array_equal(model.predict(X), model.labels_)
    assert model.objective_ == pytest.approx((1 - model.weights_).sum(), abs=1e-6)


@given(st.sampled_from([KMeans, ExpKMeans, RobustKMeans]), SEEDS, st.sampled_from([(1e-6, 0), (3e7, 0), (1, 1e8)]))
def test_results_do_not_depend_on_units_or_offset(estimator, seed, change):
    rng, (unit, offset) = np.random.default_rng(seed), change
    X = np.round((rng.normal(size=(400, 3)) + 5 * rng.integers(0, 2, (400, 3))) * 2**20) / 2**20  # exact beside 1e8
    plain, moved = estimator(8, random_state=seed).fit(X), estimator(8, random_state=seed).fit(X * unit + offset)
    assert_array_equal(moved.labels_, plain.labels_)
    assert_allclose((moved.cluster_centers_ - offset) / unit, plain.cluster_centers_, rtol=0, atol=1e-5)
    assert moved.n_iter_ == plain.n_iter_


@pytest.mark.parametrize("estimator", [KMeans, ExpKMeans, RobustKMeans])
@pytest.mark.parametrize("shape", [(30_000, 5), (3000, 500)])
def test_the_thread_count_changes_no_bit(estimator, shape):
    X = np.random.default_rng(0).lognormal(size=shape)
    with threads.using_threads(4):
        threaded = estimator(9, random_state=1).fit(X)
    with threads.using_threads(1):
        single = estimator(9, random_state=1).fit(X)
    assert_array_equal(single.cluster_centers_, threaded.cluster_centers_)
    assert single.objective_ == threaded.objective_


@pytest.mark.parametrize("search", [RivalSearch, *SEARCHES.values()])
def test_bounds_stay_true_after_a_centre_has_come_from_very_far(search):
    X = np.random.default_rng(0).normal(size=(500, 3))
    found, centres = search(Rows(X), 9), X[:9].copy()
    for step in range(6):
        centres = centres + 0.1 * X[9 * step : 9 * step + 9]
        centres[0] = 1e19 if step == 0 else X[step]
        found.assign(centres)
        assert_array_equal(found.labels, brute_force(X, centres).argmin(axis=1))


@st.composite
def rows_that_strain_a_screen(draw):
    """Tight groups far apart, one long axis, or ties, at any scale, and perhaps with rows whose squares overflow."""
    rng, precision = np.random.default_rng(draw(SEEDS)), draw(st.sampled_from([np.float32, np.float64]))
    shape = draw(st.sampled_from([40, 130, 700])), draw(st.sampled_from([1, 3, 8, 17, 65, 333]))
    groups = rng.normal(size=shape) + draw(st.sampled_from([30, 1e3, 1e5])) * rng.integers(0, 3, (shape[0], 1))
    line = np.outer(rng.normal(size=shape[0]), rng.normal(size=shape[1]))
    X = draw(st.sampled_from([groups, line, rng.integers(0, 2, shape) / 10]))
    X = X * draw(st.sampled_from([1.0, 1.0, 1e-24, 1e17])) + draw(st.sampled_from([0, 0, 1e4]))
    if draw(st.booleans()):
        X[rng.integers(shape[0], size=3)] = draw(st.sampled_from([1e12, 1e19, 3e38])) * rng.choice([-1, 1], shape[1])
    return X.astype(precision)


@settings(max_examples=150)
@given(rows_that_strain_a_screen(), st.sampled_from([2, 5, 9, 16, 33, 70]), SEEDS)
def test_skipping_rows_never_misses_a_change_of_label(X, k, seed):
    rng, rows = np.random.default_rng(seed), Rows(X)
    searches, centres = [DriftSearch(rows, k), RivalSearch(rows, k)], rows.points(rng.integers(len(X), size=k))
    for _ in range(6):
        expected = brute_force(X, centres).argmin(axis=1)
        assert_array_equal(nearest_centres(rows, centres), expected)
        for search in searches:
            search.assign(centres)
            assert_array_equal(search.labels, expected)
        centres = centres + (cluster_means(rows, centres, searches[0].labels) - centres) * rng.choice([1, 0.1, 1e-6])


@given(SEEDS, st.integers(1, 300), st.integers(1, 40), st.sampled_from([2, 10, 10**9]), st.booleans())
def test_medians_are_numpys(seed, count, width, distinct, is_sorted):
    X = np.random.default_rng(seed).integers(0, distinct, (count, width)) / 7
    X = np.sort(X, axis=0) if is_sorted else X
    for values in (X, X.astype(np.float32)):
        assert_array_equal(Rows(values).median, np.median(values.astype(float), axis=0))


@pytest.mark.parametrize("bounds_per_row", [1, 4])
def test_elkan_stays_exact_when_centres_must_share_bounds(monkeypatch, bounds_per_row):
    X = np.random.default_rng(0).integers(0, 12, (2000, 3)).astype(float)
    monkeypatch.setattr(elkan, "MOST_BOUNDS", bounds_per_row * len(X))
    shared, brute = (KMeans(13, algorithm=name, random_state=0).fit(X) for name in ("elkan", "brute"))
    assert_array_equal(shared.cluster_centers_, brute.cluster_centers_)


@given(LOSSES, SEEDS)
def test_whole_weights_act_as_repeated_rows(estimator, seed):
    rng = np.random.default_rng(seed)
    X, counts = rng.normal(size=(150, 2)), np.concatenate([[1, 1, 1], rng.integers(0, 4, 147)])
    weighted = estimator(3, init=X[:3], tol=0, max_iter=20).fit(X, sample_weight=counts)
    repeated = estimator(3, init=X[:3], tol=0, max_iter=20).fit(X.repeat(counts, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-9)
    assert_array_equal(weighted.labels_.repeat(counts), repeated.labels_)


@given(LOSSES, STARTS, SEEDS, st.sampled_from([0, 1e-4]))
def test_the_plain_loop_gives_the_tuned_ones_clustering(estimator, init, seed, tol):
    rng = np.random.default_rng(seed)
    X, weights = rng.lognormal(size=(600, 3)), rng.uniform(0.5, 2, 600) if seed % 2 else None
    plain, tuned = (
        estimator(5, init=init, algorithm=name, tol=tol, max_iter=2000, random_state=seed).fit(X, sample_weight=weights)
        for name in ("plain", "auto")
    )
    assert_array_equal(plain.labels_, tuned.labels_)
    assert_allclose(plain.cluster_centers_, tuned.cluster_centers_, rtol=1e-9)
    assert (plain.converged_, plain.objective_) == (True, pytest.approx(tuned.objective_))
    assert plain.n_iter_ == tuned.n_iter_ or (estimator, tol) == (ExpKMeans, 0)
