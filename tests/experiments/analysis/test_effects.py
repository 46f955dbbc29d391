"""The table of effects, against SciPy and against made-up results whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.tables import effects_table
from tests.experiments.analysis.made_up import SIZES, failing, grid, is_mine, made_up


def effects(fits, measure="runtime_s"):
    table = effects_table(Evidence(fits))
    return table[table["measure"] == measure]


def log_ratios(fits):
    logs = np.log(fits.pivot(index=["repeat", "n_rows"], columns="algorithm", values="runtime_s"))
    return logs["mine"] - logs["standard"]


def assert_barely_wider(ratios, expected):
    middle, low, high = np.log(ratios.to_numpy(float))
    assert middle == pytest.approx(np.mean(expected))
    assert 1 <= (high - low) / (expected.high - expected.low) < 1.06


def test_without_ties_the_interval_is_scipys_paired_one():
    fits = made_up(0.7, sizes=[100], noise=0.4).drop(columns="silhouette")
    expected = stats.ttest_1samp(log_ratios(fits), 0).confidence_interval()
    assert_barely_wider(effects(fits).iloc[0][["effect", "low", "high"]], expected)


def test_the_trend_is_the_mean_of_each_repeats_own_slope():
    fits = made_up(lambda fits: fits["n_rows"] ** -0.1, noise=0.4)
    slopes = [np.polyfit(np.log10(SIZES), own, 1)[0] for own in log_ratios(fits).unstack().to_numpy()]
    claims = 2 * (len(SIZES) + 2)  # on two measures: each size, the mean and the trend
    interval = stats.ttest_1samp(slopes, 0).confidence_interval(1 - 0.05 / claims)
    assert_barely_wider(effects(fits).iloc[0][["trend", "trend_low", "trend_high"]], interval)


@pytest.mark.parametrize(("repeats", "outcome"), [(10, "open"), (60, "same")])
def test_pairs_that_all_tie_leave_room_for_three_bad_runs_in_n(repeats, outcome):
    row = effects(grid(repeats=repeats).assign(adjusted_rand=1.0), "adjusted_rand").iloc[0]
    assert row["high"] == pytest.approx(0.5 * 3 / repeats, rel=0.01)
    assert row["outcome"] == outcome


@pytest.mark.parametrize("lost", [1, 10, 39])
def test_fits_that_are_still_to_come_do_not_shift_the_mix_of_settings(lost):
    whole = made_up(lambda fits: np.where(fits["n_rows"] == 1000, 4, 2), sizes=SIZES[:2], repeats=40)
    partial = effects(whole[(whole["n_rows"] > 1000) | (whole["repeat"] >= lost)]).iloc[0]
    assert partial["low"] <= effects(whole).iloc[0]["effect"] <= partial["high"]


def test_a_failed_fit_counts_as_the_worst_at_its_setting():
    fits = grid(sizes=[10, 20], repeats=4)
    fits["silhouette"] = fits["n_rows"] / 100 + fits["repeat"] / 100
    row = effects(failing(fits, is_mine(fits) & (fits["repeat"] == 3)), "silhouette").iloc[-1]
    assert row["effect"] == pytest.approx((0.20 - 0.23) / 4)
    assert row["failed"] == 1


def test_no_row_is_pooled_over_an_own_parameter_or_over_datasets():
    table = effects(made_up(datasets=2, betas={"mine": [1, 2]}, repeats=3))
    assert table[["beta_multiple", "dataset"]].notna().all(axis=None)


def test_an_average_over_opposite_effects_claims_nothing():
    table = effects(made_up(lambda fits: fits["k"].map({4: 2, 8: 0.8}), ks=(4, 8)))
    assert set(table.loc[table["k"].isna(), "outcome"]) == {"mixed"}


@pytest.mark.parametrize("ratio", [1.0, 0.9])
def test_the_repeats_that_are_asked_for_usually_settle_the_question(ratio):
    settled = []
    for seed in range(8):
        first = effects(made_up(ratio, sizes=[100], noise=0.3, seed=seed)).iloc[0]
        if first["outcome"] == "open":
            more = made_up(ratio, sizes=[100], noise=0.3, seed=seed, repeats=30 + first["more_repeats"])
            settled.append(effects(more).iloc[0]["outcome"] != "open")
    assert len(settled) >= 5
    assert np.mean(settled) >= 0.5
