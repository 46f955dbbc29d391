"""A user's own score functions."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, fowlkes_mallows_score

import kmexp as api
from kmexp.base.errors import InputError
from kmexp.experiments.design.spec import parse_spec
from kmexp.methods.own_scores import LARGEST_SCORE, OwnScore
from tests.methods.outside_code import agreement, broken, first_share, has_truth, huge_first_share, infinite

IRIS = {"dataset": "iris", "k": "true", "sizes": "all", "repeats": 2}
SOURCE = "def largest(X, labels, truth):\n    return max(list(labels).count(one) for one in set(labels))\n"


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


@pytest.mark.slow
def test_truth_is_none_without_labels_and_a_score_cannot_change_the_rows(shop):
    design = {"dataset": "shop", "sizes": "all", "repeats": 2}
    fits = api.run(scores=[has_truth], **design).fits
    assert set(fits["has_truth"]) == {0}
    assert fits["inertia"].tolist() == api.run(**design).fits["inertia"].tolist()


@pytest.mark.slow
def test_a_score_that_raises_is_reported_and_costs_the_fit_nothing():
    result = api.run(scores=[broken], **IRIS)
    assert result.fits["error"].isna().all()
    assert "A score failed on 4 fits. The first time, broken raised ZeroDivisionError: by zero" in result.verdict


@pytest.mark.slow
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
    ("value", "said"),
    [
        pytest.param(1e200, "it gave 1e.200, and a score must lie between", id="too large to analyse"),
        pytest.param(-np.inf, "it gave -inf", id="infinite"),
        pytest.param(np.nan, "it gave nan", id="not a number"),
        pytest.param(None, "it gave None", id="no return"),
        pytest.param([1, 2], "it gave a list", id="several numbers"),
    ],
)
def test_a_value_that_cannot_be_compared_is_a_failure(value, said):
    score = OwnScore("mine", lambda X, labels, truth: value, digest="")
    with pytest.raises((TypeError, ValueError), match=said):
        score.of(np.zeros((2, 1)), np.zeros(2, int), None)


@pytest.mark.slow
def test_a_score_that_is_always_infinite_is_reported():
    assert "infinite raised ValueError: it gave inf" in api.run(scores=[infinite], **IRIS).verdict


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_score_near_the_limit_has_the_intervals_of_a_small_one():
    result = api.run(scores=[first_share, huge_first_share], dataset="iris", k=5, sizes=60, repeats=6)
    effects = result.effects.set_index("measure")[["effect", "low", "high"]]
    small = effects.loc["first_share"].to_numpy(float)
    assert small.all()
    assert effects.loc["huge_first_share"].to_numpy(float) == pytest.approx(LARGEST_SCORE * small)
