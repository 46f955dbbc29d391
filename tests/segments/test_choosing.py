import numpy as np
import pandas as pd
import pytest

from benchmarks.finding_k import CLUSTERED, UNCLUSTERED, suggested
from benchmarks.recovery import labelled_cases
from kmexp.datasets.generated import Blobs
from kmexp.segments.choosing import advise


@pytest.mark.parametrize("k", [2, 7, 23])
def test_the_true_k_is_suggested(k):
    assert suggested(Blobs(k, 3, 100 * k, 8).draw(np.random.default_rng(k))[0]) == k


@pytest.mark.parametrize("kind", ["a group of 1 to 3%", "25% noise", "sizes from 60 to 3,000"])
def test_neither_noise_nor_a_small_group_misleads(kind):
    rows, true = CLUSTERED[kind](np.random.default_rng(1))
    assert suggested(rows) == len(true)


@pytest.mark.parametrize("kind", UNCLUSTERED)
@pytest.mark.parametrize("width", [1, 2, 8])
def test_data_with_no_clusters_is_called_so(kind, width):
    advice = advise(UNCLUSTERED[kind](np.random.default_rng(0), (800, width)), most=14)
    assert not advice.clear
    assert "no clear clusters" in advice.reason


@pytest.mark.slow
def test_the_labelled_benchmarks_and_the_mall(shared):
    for name, rows, true, _ in labelled_cases(shared / "labelled", ["s1", "a1", "a3", "unbalance"], seeds=1):
        assert suggested(rows) == len(true), name
    assert suggested(pd.read_csv(shared / "retail" / "Mall_Customers.csv").iloc[:, 3:].to_numpy(float)) == 5
