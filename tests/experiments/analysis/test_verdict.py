"""The verdict on made-up results whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kmexp.experiments.analysis import summary, verdict
from kmexp.experiments.analysis.effects import Matchup, effects, paired_values

PAIR = Matchup("improved", "standard")


def made_up(time=1.0, iterations=1.0, silhouette=0.0, repeats=10, sizes=(100, 1000), betas=(1.0,), seed=0):
    rng, rows = np.random.default_rng(seed), []
    for size in sizes:
        for repeat in range(repeats):
            luck = rng.lognormal(0, 1)  # shared by a pair, and far larger than the effects
            for algorithm, beta in [("standard", None), *(("improved", beta) for beta in betas)]:
                on = algorithm == "improved"
                costs = {"runtime_s": size * time**on, "iterations": 40 * iterations**on}
                row = dict.fromkeys(["fit", "n_rows", "k", "algorithm", "beta_multiple", "repeat"], 1) | {
                    name: cost * luck * rng.lognormal(0, 0.05) for name, cost in costs.items()
                }
                row |= {
                    "silhouette": luck / 10 + silhouette * on + rng.normal(0, 0.005),
                    "converged": True,
                    "error": None,
                }
                rows.append(
                    row
                    | {
                        "fit": len(rows),
                        "n_rows": size,
                        "repeat": repeat,
                        "algorithm": algorithm,
                        "beta_multiple": beta,
                    }
                )
    return pd.DataFrame(rows)


def headlines(fits):
    return [finding.headline for finding in verdict.verdicts(fits)[0].findings]


def test_known_effects_are_found_with_their_direction():
    assert headlines(made_up(0.8, 1.2, 0.03)) == ["improved is faster", "improved needs more", "improved is better"]
    assert headlines(made_up(1.25, 0.5, -0.03)) == ["improved is slower", "improved needs fewer", "improved is worse"]
    assert [finding.winner for finding in verdict.verdicts(made_up(0.8, 1.2, 0.03))[0].findings] == [
        "improved",
        "standard",
        "improved",
    ]


def test_no_effect_is_called_one_about_one_time_in_twenty():
    assert headlines(made_up(seed=1)) == [verdict.UNCLEAR] * 3
    signs = [
        effects(paired_values(made_up(seed=seed), PAIR, "runtime_s"), "runtime_s")["sign"][0] for seed in range(200)
    ]
    assert 0.01 <= np.count_nonzero(signs) / 200 <= 0.1


def test_the_interval_is_scipys_paired_one():
    fits = made_up(0.7, sizes=[100])
    logs = np.log(fits.pivot(index="repeat", columns="algorithm", values="runtime_s"))
    expected = np.exp(stats.ttest_rel(logs["improved"], logs["standard"]).confidence_interval())
    assert effects(paired_values(fits, PAIR, "runtime_s"), "runtime_s").loc[
        0, ["low", "high"]
    ].tolist() == pytest.approx(expected)


def test_one_repeat_gives_no_verdict():
    assert set(headlines(made_up(0.1, repeats=1))) == {"too few repeats to tell"}


def test_opposite_effects_at_two_sizes_are_not_hidden_by_their_average():
    text = verdict.as_text(pd.concat([made_up(0.5, sizes=[100]), made_up(2, sizes=[1000], seed=1)]))
    assert "Of 2 sizes: faster at 1, slower at 1." in text
    assert "averaged over rows (100; 1,000)" in text


def test_failed_and_unconverged_fits_are_reported():
    fits = made_up()
    fits.loc[1, "converged"] = False
    fits.loc[3, ["runtime_s", "error"]] = None, "MemoryError: full"
    text = verdict.as_text(fits)
    assert "1 of 20 improved fits hit the iteration limit" in text
    assert "MemoryError: full" in text


def test_standard_is_the_reference_at_every_beta_and_pooling_is_declared():
    fits = made_up(betas=(1.0, 2.0))
    table = summary.summarise(fits, ["beta_multiple"], ["runtime_s"])
    standard = table[table["algorithm"] == "standard"]
    assert standard["beta_multiple"].tolist() == [1, 2]
    assert set(standard["runtime_s_median"]) == {fits.loc[fits["algorithm"] == "standard", "runtime_s"].median()}
    assert summary.pooling_note(fits, ["beta_multiple"]) == "Pooled over rows (100; 1,000)."
