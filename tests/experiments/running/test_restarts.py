"""Restarts: the best run is kept, and every run counts."""

import itertools
import time

import pandas as pd
import pytest
from sklearn import cluster

import kmexp
from kmexp.experiments.running import timing
from kmexp.methods.algorithms import ALGORITHMS
from tests.helpers import UNREPEATABLE

pytestmark = pytest.mark.slow  # each test stores a whole experiment


def run(algorithms, **more):
    return kmexp.run(dataset="blobs", algorithms=algorithms, sizes=300, **{"repeats": 3} | more)


@pytest.fixture
def runs(monkeypatch):
    """The model of each run."""
    models, timed_fit = [], timing._timed_fit

    def spy(*arguments):
        fitted = timed_fit(*arguments)
        models.append(fitted.model)
        return fitted

    monkeypatch.setattr(timing, "_timed_fit", spy)
    return models


@pytest.mark.parametrize("init", ["random", "own"])
@pytest.mark.parametrize("name", ALGORITHMS)
def test_iterations_count_every_run(runs, name, init):
    fit = run([name], restarts=4, repeats=1, init=init).fits.iloc[0]
    assert len(runs) == 4
    assert fit["iterations"] == sum(model.n_iter_ for model in runs)


def test_distances_count_every_run(runs):
    assert run(["standard"], restarts=4, repeats=1).fits["distances"][0] == sum(model.n_distances_ for model in runs)


def test_both_times_count_every_run(runs, monkeypatch):
    monkeypatch.setattr(time, "perf_counter", itertools.count().__next__)
    monkeypatch.setattr(timing, "_own_clock", itertools.count().__next__)
    fit = run(["standard"], restarts=50, repeats=1).fits.iloc[0]
    assert fit["runtime_s"] >= 50
    assert fit["plain_runtime_s"] == sum(model.n_iter_ for model in runs)


def test_the_plain_time_counts_the_seeding_of_each_run_that_seeds_itself(runs, monkeypatch):
    monkeypatch.setattr(timing, "_own_clock", itertools.count().__next__)  # whatever it times takes 1 s
    fit = run(["trimmed"], restarts=3, repeats=1, init="own").fits.iloc[0]
    assert fit["plain_runtime_s"] == fit["iterations"] + 3


@pytest.mark.parametrize("name", ["standard", "sklearn"])
def test_the_run_with_the_lowest_objective_is_kept(runs, name):
    inertia = run([name], restarts=8, repeats=1).fits["inertia"][0]
    assert inertia == pytest.approx(min(model.inertia_ for model in runs))
    assert inertia < 0.99 * max(model.inertia_ for model in runs)


def test_a_pair_shares_every_start():
    inertia = run(["standard", "sklearn"], restarts=3, k=20, tol=0).fits.groupby("algorithm")["inertia"].apply(list)
    assert inertia["sklearn"] == pytest.approx(inertia["standard"])


def test_one_restart_in_a_sweep_is_the_fit_without_restarts():
    varying = ["fit", *UNREPEATABLE]
    swept = run(["standard", "improved"], restarts=[3, 1]).fits.drop(columns=varying)
    plain = run(["standard", "improved"]).fits.drop(columns=varying)
    pd.testing.assert_frame_equal(swept.query("restarts == 1").reset_index(drop=True), plain)


def test_stored_fits_had_one_run_if_the_setting_applies(released_format_2):
    fits = kmexp.load("outside").fits
    assert fits.groupby("algorithm")["restarts"].first().fillna(0).to_dict() == {"standard": 1, "Fussy": 0}


@pytest.mark.parametrize(
    "rival",
    [
        pytest.param(cluster.KMeans(n_init=10), id="scikit-learn's with n_init"),
        pytest.param(kmexp.KMeans(n_init=10), id="ours with n_init"),
        pytest.param(kmexp.KMeans(init="random"), id="ours with automatic restarts"),
    ],
)
def test_counts_that_cover_only_the_winning_run_win_nothing(rival):
    result = run(["standard", rival], restarts=10)
    assert not {"iterations", "distances"} & set(result.ranks["measure"])
    assert "Iterations are not compared for KMeans" in result.verdict


@pytest.mark.parametrize(
    ("rival", "restarts", "said"),
    [
        (cluster.KMeans(n_init=10), 1, "(n_init = 10). For standard, restarts was 1, which can decide"),
        (cluster.KMeans, 10, "restarts does not apply to KMeans"),
    ],
    ids=["the rival alone", "standard alone"],
)
def test_the_verdict_says_when_only_one_side_restarts(rival, restarts, said):
    assert said in " ".join(run(["standard", rival], restarts=restarts).verdict.split())
