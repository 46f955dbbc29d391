"""A user's own score functions, and the labels of a fit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, fowlkes_mallows_score

import kmexp as api
from kmexp.base.errors import InputError
from kmexp.experiments.analysis.summary import summarise
from kmexp.experiments.design.spec import parse_spec
from kmexp.reports.sweep_figures import measure_chart

IRIS = {"dataset": "iris", "k": "true", "sizes": "all", "repeats": 2}
SOURCE = "def largest(X, labels, truth):\n    return max(list(labels).count(one) for one in set(labels))\n"


def agreement(X, labels, truth):
    return fowlkes_mallows_score(truth, labels)


def has_truth(X, labels, truth):
    X[:] = 0  # which must not reach the next fit
    return truth is not None


def broken(X, labels, truth):
    raise ZeroDivisionError("by zero")


@pytest.fixture
def score_file(tmp_path):
    (tmp_path / "scores.py").write_text(SOURCE)
    return tmp_path / "scores.py"


@pytest.mark.slow
@pytest.mark.isolated
def test_a_score_gets_a_column_and_a_place_in_the_verdict():
    result = api.run(scores=[agreement], **IRIS)
    labels = result.labels(0)
    assert result.fits.loc[0, "agreement"] == pytest.approx(fowlkes_mallows_score(labels["truth"], labels["label"]))
    assert "agreement" in result.verdict
    assert "agreement" in set(result.effects["measure"])


def test_truth_is_none_without_labels_and_a_score_cannot_change_the_rows(shop):
    design = {"dataset": "shop", "sizes": "all", "repeats": 2}
    fits = api.run(scores=[has_truth], **design).fits
    assert set(fits["has_truth"]) == {0}
    assert fits["inertia"].tolist() == api.run(**design).fits["inertia"].tolist()


def test_a_score_that_raises_is_reported_and_costs_the_fit_nothing():
    result = api.run(scores=[broken], **IRIS)
    assert result.fits["error"].isna().all()
    assert "A score failed on 4 fits. The first time, broken raised ZeroDivisionError: by zero" in result.verdict


def test_the_command_loads_a_score_from_a_file_and_refuses_to_resume_once_it_has_changed(kmexp, score_file):
    assert kmexp("run", "--name", "x", "--dataset", "iris", "--repeats", 1, "--score", f"{score_file}:largest")[0] == 0
    assert api.load("x").fits["largest"].gt(0).all()
    score_file.write_text(SOURCE.replace("max", "min"))
    assert "source of largest has changed" in kmexp("resume", "x", "--add-repeats", 1)[2]


def test_a_spec_from_a_browser_loads_no_score(score_file, tmp_path):
    score_file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{SOURCE}")
    with pytest.raises(InputError, match="not named when the dashboard started"):
        parse_spec({"scores": f"{score_file}:largest"})
    assert not (tmp_path / "ran").exists()


def silhouette(X, labels, truth):
    return 1


@pytest.mark.parametrize(
    ("score", "said"),
    [
        (lambda X, labels, truth: 1, "made with def"),
        (silhouette, "has a column 'silhouette' already"),
        (adjusted_rand_score, "must take three arguments"),
        ("sklearn.metrics:nothing", "has no function 'nothing'"),
    ],
    ids=["a lambda", "a name that is taken", "two arguments", "no such function"],
)
def test_a_score_that_cannot_be_used_is_refused(score, said):
    with pytest.raises(InputError, match=said):
        api.run(scores=[score], **IRIS)


@pytest.mark.parametrize(
    "algorithm", ["standard", "improved", "robust", "trimmed", "minibatch", DBSCAN(eps=0.6)], ids=str
)
def test_the_labels_of_a_fit_give_its_scores_and_name_their_rows(algorithm):
    result = api.run(algorithms=[algorithm], dataset="iris", k=4, sizes=100, repeats=2, outliers=0.05)
    fit, labels = result.fits.iloc[1], result.labels(1)
    assert labels["truth"].tolist() == load_iris().target[labels["row"]].tolist()
    assert adjusted_rand_score(labels["truth"], labels["label"]) == pytest.approx(fit["adjusted_rand"])
    assert adjusted_mutual_info_score(labels["truth"], labels["label"]) == pytest.approx(fit["ami"])


def test_the_command_exports_labels_with_the_customers_ids(kmexp, shop, tmp_path):
    api.run(name="x", dataset="shop", features="rfm", sizes="all", repeats=1)
    assert kmexp("export", "x", "--labels", 1, "--out", tmp_path / "labels.csv")[0] == 0
    labels = pd.read_csv(tmp_path / "labels.csv").sort_values("row")
    assert labels["customer"].tolist() == sorted(f"c{number}" for number in range(120))
    assert "no fit number 7" in kmexp("export", "x", "--labels", 7, "--out", tmp_path / "labels.csv")[2]


def test_a_width_takes_the_first_columns():
    result = api.run(dataset="iris", widths="1, 4", k=3, sizes="all", repeats=1, algorithms="standard", scaling="none")
    labels = result.labels(0)
    lengths = pd.Series(load_iris().data[labels["row"], 0]).groupby(labels["label"]).mean()
    assert result.fits["n_columns"].tolist() == [1, 4]
    assert np.ravel(result.centres(0).iloc[:, 1:]) == pytest.approx(lengths.to_numpy())
    with pytest.raises(InputError, match="has only 4 columns"):
        api.run(dataset="iris", widths=5)


@pytest.mark.slow
def test_time_against_columns_has_log_axes():
    result = api.run(dataset="blobs-large", widths="2..128*8", sizes=2000, repeats=2, search="plain")
    assert result.figure("runtime_s", x="n_columns").layout.xaxis.type == "log"
    fits = result.fits.assign(runtime_s=result.fits["n_columns"] / 1000)  # measured times vary with the machine's load
    layout = measure_chart(summarise(fits, ["n_columns"], ["runtime_s"]), "n_columns", "runtime_s").layout
    assert (layout.xaxis.type, layout.yaxis.type) == ("log", "log")
