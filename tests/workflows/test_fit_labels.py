"""The labels of one fit."""

import pandas as pd
import pytest
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import kmexp as api
from tests.shared_runs import own_home

BUILT_IN = ["standard", "improved", "robust", "trimmed", "minibatch"]


@pytest.fixture(scope="module")
def second_repeat(tmp_path_factory):
    """By algorithm, its fit and that fit's labels."""
    with own_home(tmp_path_factory):
        algorithms = [*BUILT_IN, DBSCAN(eps=0.6)]
        result = api.run(algorithms=algorithms, dataset="iris", k=4, sizes=100, repeats=2, outliers=0.05)
        fits = result.fits[result.fits["repeat"] == 1].to_dict("records")
        return {fit["algorithm"]: (fit, result.labels(fit["fit"])) for fit in fits}


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [*BUILT_IN, "DBSCAN"])
def test_the_labels_of_a_fit_give_its_scores_and_name_their_rows(second_repeat, algorithm):
    fit, labels = second_repeat[algorithm]
    assert labels["truth"].tolist() == load_iris().target[labels["row"]].tolist()
    assert adjusted_rand_score(labels["truth"], labels["label"]) == pytest.approx(fit["adjusted_rand"])
    assert adjusted_mutual_info_score(labels["truth"], labels["label"]) == pytest.approx(fit["ami"])


@pytest.mark.slow
def test_the_command_exports_labels_with_the_customers_ids(kmexp, shop, tmp_path):
    api.run(name="x", dataset="shop", features="rfm", sizes="all", repeats=1)
    assert kmexp("export", "x", "--labels", 1, "--out", tmp_path / "labels.csv")[0] == 0
    labels = pd.read_csv(tmp_path / "labels.csv").sort_values("row")
    assert labels["customer"].tolist() == sorted(f"c{number}" for number in range(120))
    assert "no fit number 7" in kmexp("export", "x", "--labels", 7, "--out", tmp_path / "labels.csv")[2]
