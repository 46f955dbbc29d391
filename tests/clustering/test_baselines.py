"""K-medians and trimmed k-means against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from kmexp.clustering.baselines import WithLoss
from kmexp.clustering.losses.medians import MedianLoss
from kmexp.clustering.losses.trimmed import TrimmedLoss


def reference(X, centres, weigh, iterations):
    for _ in range(iterations):
        distances = np.linalg.norm(X[:, None] - centres, axis=2)
        labels, weights = distances.argmin(axis=1), weigh(distances.min(axis=1))
        centres = np.array(
            [np.average(X[labels == c], axis=0, weights=weights[labels == c]) for c in range(len(centres))]
        )
    return centres


@pytest.mark.parametrize("search", ["auto", "brute", "kdtree", "elkan", "plain"])
@pytest.mark.parametrize(
    ("loss", "weigh"),
    [(MedianLoss(), lambda distances: 1 / distances), (TrimmedLoss(0.1), lambda d: 1.0 * (d <= np.sort(d)[899]))],
    ids=["k-medians", "trimmed"],
)
def test_they_match_numpy(search, loss, weigh):
    X = np.random.default_rng(0).standard_t(3, (1000, 3))
    start = X[:4] + 0.01
    model = WithLoss(loss, 4, start, 1, 8, 0, search).fit(X)
    assert_allclose(model.cluster_centers_, reference(X, start, weigh, 8), atol=1e-10)


def test_a_centre_that_starts_on_a_row_reaches_the_geometric_median():
    X = np.random.default_rng(0).lognormal(size=(200, 2))
    expected = minimize(lambda centre: np.linalg.norm(X - centre, axis=1).sum(), X.mean(axis=0), tol=1e-9).x
    assert_allclose(WithLoss(MedianLoss(), 1, X[:1], 1, 300, 1e-9).fit(X).cluster_centers_[0], expected, atol=1e-5)
    X[:120] = X[0]  # now that row is the median
    assert (WithLoss(MedianLoss(), 1, X[:1], 1, 300, 0).fit(X).cluster_centers_ == X[0]).all()


@given(
    st.sampled_from([MedianLoss(), TrimmedLoss(0.2)]),
    st.sampled_from(["random", "k-means++", "hierarchical", "grow"]),
    st.integers(0, 1000),
)
def test_the_objective_never_rises_even_on_repeated_rows(loss, init, seed):
    X = np.random.default_rng(seed).integers(0, 6, (150, 2)).astype(float)
    model = WithLoss(loss, 5, init, 1, 300, 1e-4, "auto", seed).fit(X)
    objectives = np.array([step.objective for step in model.trace_])
    assert (np.diff(objectives) <= 1e-9 * objectives[:-1]).all()
