"""The verdict on made-up results whose truth is known."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kmexp.experiments.analysis import phrases, summary, verdict
from kmexp.experiments.analysis.effects import effects_by, effects_table
from kmexp.experiments.analysis.estimates import Cells
from kmexp.experiments.analysis.pairs import Matchup, paired
from kmexp.experiments.analysis.patterns import pattern_of
from kmexp.reports.effect_figures import effect_chart, effect_heat_map
from kmexp.reports.style import looks

PAIR = Matchup("improved", "standard")
SIZES = (1000, 3000, 10_000, 30_000, 100_000)


def made_up(time=1.0, silhouette=0.0, repeats=30, sizes=SIZES, ks=(8,), betas=(1.0,), noise=0.05, seed=0):
    """`time` and `silhouette` are improved's true ratio and difference, or functions of the fits that give them."""
    rng, variants = np.random.default_rng(seed), [("standard", np.nan), *(("improved", beta) for beta in betas)]
    fits = pd.DataFrame(
        [
            (size, k, *variant, "auto", repeat)
            for size, k, repeat, variant in product(sizes, ks, range(repeats), variants)
        ],
        columns=["n_rows", "k", "algorithm", "beta_multiple", "search", "repeat"],
    ).reset_index(names="fit")
    on = fits["algorithm"] == "improved"
    luck = rng.lognormal(0, 1, len(fits) // len(variants)).repeat(len(variants))  # of a pair, and larger than effects
    mood = rng.lognormal(0, noise, repeats)[fits["repeat"]] ** on  # of a repeat, whose slices share their rows
    time, silhouette = (truth(fits) if callable(truth) else truth for truth in (time, silhouette))
    return fits.assign(
        runtime_s=np.where(on, time, 1) * fits["n_rows"] * luck * mood * rng.lognormal(0, noise, len(fits)),
        silhouette=0.3 + np.where(on, silhouette, 0) + rng.normal(0, 0.005, len(fits)),
        converged=True,
        error=None,
    )


def time_finding(fits, baseline=""):
    return verdict.verdicts(fits, baseline)[0].findings[0]


def test_known_effects_are_found_with_their_direction():
    found = verdict.verdicts(made_up(0.8, 0.03))[0].findings + verdict.verdicts(made_up(1.25, 0.03))[0].findings
    assert [(one.headline.split(";")[0], one.winner) for one in found] == [
        ("improved is faster", "improved"),
        ("improved is better", "improved"),
        ("improved is slower", None),  # standard's saving comes with worse clusters
        ("improved is better", "improved"),
    ]
    assert time_finding(made_up(0.8), "improved").headline == "standard is slower"


@pytest.mark.parametrize(
    "design", [{}, {"ks": (4, 8, 16), "repeats": 10, "sizes": SIZES[:3]}, {"sizes": [1000], "repeats": 3}]
)
@pytest.mark.slow
def test_with_no_effect_about_one_experiment_in_twenty_claims_anything(design):
    shape, rng, claims = Cells.of(paired(made_up(**design), PAIR, "runtime_s")), np.random.default_rng(0), 0
    for _ in range(1000):
        values = rng.normal(0, 0.45, shape.values.shape) + rng.normal(0, 0.2, shape.values.shape[1])
        pattern = pattern_of(Cells(shape.settings, values, shape.references, shape.stopped))
        claims += bool(pattern.split_by or pattern.parts[0].trend or pattern.parts[0].effect.sign)
    assert 20 <= claims <= 62


def test_the_interval_is_scipys_paired_one():
    fits = made_up(0.7, sizes=[100])
    logs = np.log(fits.pivot(index="repeat", columns="algorithm", values="runtime_s"))
    expected = np.exp(stats.ttest_rel(logs["improved"], logs["standard"]).confidence_interval())
    assert effects_table(fits).loc[0, ["low", "high"]].tolist() == pytest.approx(expected)


def test_the_trend_is_the_mean_of_each_repeats_own_slope():
    fits = made_up(lambda fits: fits["n_rows"] ** -0.1)
    logs = np.log(fits.pivot(index=["repeat", "n_rows"], columns="algorithm", values="runtime_s"))
    slopes = [np.polyfit(np.log10(SIZES), own, 1)[0] for own in (logs["improved"] - logs["standard"]).unstack().values]
    expected = np.exp([np.mean(slopes), *stats.ttest_1samp(slopes, 0).confidence_interval(0.975)])
    assert effects_table(fits).loc[0, ["trend", "trend_low", "trend_high"]].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_crossover_is_reported_as_one(seed):
    finding = time_finding(made_up(lambda fits: (fits["n_rows"] / 12_000) ** -0.15, noise=0.15, seed=seed))
    said = re.fullmatch(
        r"improved is slower on small slices and faster on large ones; a tie at about ([\d,]+) rows", finding.headline
    )
    assert 7000 < int(said[1].replace(",", "")) < 20_000
    assert finding.winner is None


def test_an_effect_that_levels_off_is_no_crossover():
    headline = time_finding(made_up(lambda fits: np.where(fits["n_rows"] == 1000, 8, 1.1))).headline
    assert headline == "improved is slower on small slices, and the gap closes as they grow"


def test_opposite_effects_are_never_averaged():
    by_k = made_up(lambda fits: fits["k"].map({4: 1.5, 8: 1 / 1.5}), ks=(4, 8))
    assert time_finding(by_k).headline == "it depends on k: at k = 4, improved is slower; at k = 8, improved is faster"
    turning = made_up(lambda fits: np.where(fits["n_rows"] == 10_000, 0.25, 2), sizes=SIZES[::2])
    assert (
        "1,000 and 100,000, improved is slower; at rows = 10,000, improved is faster" in time_finding(turning).headline
    )
    jointly = made_up(
        lambda fits: np.where((fits["k"] == 4) == (fits["n_rows"] == 1000), 2, 0.5), sizes=SIZES[:2], ks=(4, 8)
    )
    assert (
        "2 of 4 settings, improved is slower; at 2 of 4 settings, improved is faster" in time_finding(jointly).headline
    )


def test_the_same_is_told_from_too_few_repeats():
    assert time_finding(made_up(noise=0.02, seed=1)).headline == phrases.SAME
    unsure = time_finding(made_up(noise=0.4, repeats=3, seed=1))
    assert (unsure.headline, unsure.is_open) == (phrases.UNKNOWN, True)
    once = time_finding(made_up(0.1, repeats=1))
    assert (once.headline, "no interval" in once.figures[0]) == (phrases.UNKNOWN, True)


@pytest.mark.parametrize("lost", [1, 10, 60, 78])
def test_failed_and_missing_fits_neither_move_the_estimate_out_nor_falsify_the_basis(lost):
    whole = made_up(lambda fits: np.where(fits["n_rows"] == 1000, 4, 0.5), sizes=SIZES[:2], repeats=40)
    expected = effects_table(whole).iloc[0]
    for seed in range(10):
        fits = whole.copy()
        gone = fits[(fits["n_rows"] == 1000) & (fits["repeat"] > 0)].sample(lost, random_state=seed).index
        fits.loc[gone, ["runtime_s", "silhouette", "error"]] = np.nan, np.nan, "MemoryError: full"
        fits = fits.drop(gone[1::2])
        found = effects_table(fits).iloc[0]
        assert found["low"] <= expected["effect"] <= found["high"]
        pairs = fits.dropna(subset="runtime_s").groupby(["n_rows", "repeat"]).size().eq(2).sum()
        assert time_finding(fits).basis == f"From {pairs} pairs in 40 repeats over rows (1,000; 3,000)."


def test_a_setting_with_no_pairs_is_not_named_as_evidence():
    fits = made_up(0.5, sizes=SIZES[:3])
    fits.loc[(fits["n_rows"] == 3000) & (fits["algorithm"] == "improved"), ["runtime_s", "error"]] = np.nan, "Full"
    fits.loc[0, "converged"] = False
    assert time_finding(fits).basis == "From 60 pairs in 30 repeats over rows (1,000; 10,000)."
    text = verdict.as_text(fits, verdict.verdicts(fits))
    assert "1 of 90 standard fits hit the iteration limit" in text
    assert "30 of 180 fits failed" in text


def test_beta_is_chosen_on_one_half_and_judged_on_the_other():
    fits = made_up(lambda fits: fits["beta_multiple"].map({0.5: 1.2, 1: 0.7, 2: 5}), betas=(0.5, 1, 2))
    finding = time_finding(fits)
    assert finding.headline == "at the best β (× auto) = 1, improved is faster"
    assert finding.basis.startswith("From 75 pairs in 15 repeats")
    assert effects_table(fits)["beta_multiple"].notna().all()
    lucky = made_up(lambda fits: np.where((fits["beta_multiple"] == 2) & (fits["repeat"] < 15), 0.1, 1), betas=(1, 2))
    assert time_finding(lucky).winner is None


def test_a_saving_with_worse_clusters_has_not_won():
    cheap = time_finding(made_up(0.1, silhouette=-0.1))
    assert (cheap.headline, cheap.winner) == (
        "improved is faster; but where improved saves, its clusters are clearly worse",
        None,
    )
    swept = made_up(
        lambda fits: np.where(fits["beta_multiple"] > 1, 0.1, 0.8),
        lambda fits: np.where(fits["beta_multiple"] > 1, -0.1, 0.002),
        betas=(1, 1e6),
    )
    assert time_finding(swept).headline == "at the best β (× auto) = 1, improved is faster"


def test_the_time_is_explained_as_iterations_times_their_cost():
    fits = made_up(3, noise=0)
    on = fits["algorithm"] == "improved"
    fits = fits.assign(iterations=np.where(on, 20, 40), plain_runtime_s=np.where(on, 24, 40))
    numbers = re.findall(r"([\d.]+)×", verdict.verdicts(fits)[0].explanation)
    assert numbers == ["0.50", "1.20", "0.60", "6.00", "3.00"]


def test_the_heat_map_marks_fits_that_did_not_converge_and_claims_nothing_from_one_repeat():
    fits = made_up(0.5, sizes=SIZES[:2], repeats=3)
    fits.loc[0, "converged"] = False
    fits = fits[(fits["n_rows"] == 1000) | (fits["repeat"] == 0)]
    table = effects_by(paired(fits, PAIR, "runtime_s"), "runtime_s", ["n_rows", "k"])
    [heat] = effect_heat_map(table, "n_rows", "k", "runtime_s", PAIR, looks(fits["algorithm"])).data
    assert [re.sub(r"[\d.]+×", "x", text) for text in heat.text[0]] == ["x †", "? x"]
    assert (heat.z[0][1], heat.customdata[0][1]) == (0, "one repeat, so no interval")


def test_the_ratio_chart_draws_the_table_of_effects():
    fits = made_up(0.5)
    figure, table = effect_chart(fits, "n_rows", "runtime_s"), effects_table(fits)
    table = table[(table["measure"] == "runtime_s") & table["n_rows"].notna()]
    assert list(figure.data[0].y) == [*table["high"], *table["low"][::-1]]
    assert (list(figure.data[1].y), figure.layout.shapes[0].y0) == (table["effect"].tolist(), 1)


def test_standard_is_the_reference_at_every_beta_and_pooling_is_declared():
    fits = made_up(betas=(1.0, 2.0), sizes=(100, 1000))
    table = summary.summarise(fits, ["beta_multiple"], ["runtime_s"])
    standard = table[table["algorithm"] == "standard"]
    assert standard["beta_multiple"].tolist() == [1, 2]
    assert set(standard["runtime_s_median"]) == {fits.loc[fits["algorithm"] == "standard", "runtime_s"].median()}
    assert summary.pooling_note(fits, ["beta_multiple"]) == "Pooled over rows (100; 1,000)."
