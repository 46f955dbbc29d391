"""An algorithm's own parameter is judged on what its choice has not seen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmexp.experiments.analysis.evidence import Evidence, evidence_of
from kmexp.experiments.analysis.tables import TABLES
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.spec import Spec
from tests.experiments.analysis.made_up import failing, grid, made_up

BETAS = {"mine": [1, 2, 4]}


def time_finding(fits, **more):
    return Evidence(fits, **more).findings[0]


def test_the_best_value_is_judged_on_the_later_half():
    finding = time_finding(made_up(lambda fits: fits["beta_multiple"].map({1: 1.2, 2: 0.7, 4: 5}), betas=BETAS))
    assert finding.tuned == {"beta_multiple": 2}
    assert finding.winner == "mine"
    assert finding.rows["pairs"].sum() == 5 * 15


def test_luck_on_the_earlier_half_wins_nothing():
    fits = made_up(lambda fits: np.where((fits["beta_multiple"] == 2) & (fits["repeat"] < 15), 0.1, 1), betas=BETAS)
    assert time_finding(fits).winner is None


def test_a_value_that_saves_with_worse_clusters_is_not_chosen():
    fits = made_up(
        lambda fits: np.where(fits["beta_multiple"] > 1, 0.1, 0.8),
        lambda fits: np.where(fits["beta_multiple"] > 1, -0.1, 0),
        betas=BETAS,
    )
    assert time_finding(fits).tuned == {"beta_multiple": 1}


def test_a_value_that_crashes_is_not_chosen():
    fits = grid(betas=BETAS)
    fits["silhouette"] = np.where(fits["beta_multiple"] == 1, 0.9, 0.5)
    fits = failing(fits, (fits["beta_multiple"] == 1) & (fits["repeat"] > 0))
    assert Evidence(fits).findings[0].tuned == {"beta_multiple": 2}


@pytest.mark.parametrize(
    ("order", "rows", "is_tuned"),
    [
        pytest.param("resample", 2000, True, id="half of the rows"),
        pytest.param("resample", 1000, False, id="all of the rows"),
        pytest.param("resample", 1100, False, id="most of the rows"),
        pytest.param("shuffle", 2000, False, id="the same rows in each repeat"),
    ],
)
def test_a_best_value_is_named_only_from_fresh_rows(order, rows, is_tuned):
    source = Source("d0", "", "columns", (1000,), rows=rows)
    evidence = evidence_of(replace(Spec(), order=order), [source], made_up(sizes=[1000], betas=BETAS))
    assert bool(evidence.findings[0].tuned) == is_tuned


def test_without_fresh_rows_every_value_is_reported():
    fits = made_up(sizes=[1000], betas=BETAS)
    evidence = Evidence(fits, fresh=pd.Series(False, fits.index))
    assert evidence.findings[0].quoted["beta_multiple"].tolist() == [1, 2, 4]
    assert len(evidence.ranking("silhouette").test.mean_ranks) == 4


def test_each_dataset_gets_the_value_that_is_best_on_the_others():
    fits = grid(datasets=3, repeats=2, betas=BETAS)
    best = fits["dataset"].map({"d0": 1, "d1": 2, "d2": 4})
    fits["silhouette"] = (fits["beta_multiple"] == best) * best / 10
    ranks = TABLES["ranks"](Evidence(fits)).set_index("algorithm")
    assert ranks.loc["mine", "tuned"] == "β (× auto) = 4 on d0 and d1; β (× auto) = 2 on d2"
    assert ranks["mean_rank"].tolist() == [1.5, 1.5]


@pytest.mark.parametrize("datasets", [1, 3])
def test_an_algorithm_with_nothing_to_tune_keeps_all_its_repeats(datasets):
    fits = made_up(algorithms=["standard", "mine", "other"], datasets=datasets, betas=BETAS, repeats=10)
    means = TABLES["means"](Evidence(fits))
    assert set(means.loc[means["algorithm"] != "mine", "fits"]) == {10}
