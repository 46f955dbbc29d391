"""The verdict's words, on made-up results whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest

from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.tables import effects_table
from kmexp.methods.scores import MEASURES
from kmexp.reports import phrases, verdict
from kmexp.reports.effect_figures import effect_chart, effect_heat_map
from kmexp.reports.style import looks
from tests.experiments.analysis.made_up import SIZES, failing, is_mine, made_up

CLAIMS = {
    "faster": ({"time": 0.8}, "is faster"),
    "slower": ({"time": 1.25}, "is slower"),
    "the same": ({"noise": 0.02, "repeats": 60}, "is the same in time, to within 5%"),
    "too few repeats": ({"noise": 0.4, "repeats": 3}, "is not yet clearly different in time"),
    "one repeat": ({"time": 0.1, "repeats": 1}, "is not yet clearly different in time"),
    "a crossover": (
        {"time": lambda fits: (fits["n_rows"] / 10_000) ** -0.3},
        "is slower at 1,000 and 3,000 rows and is faster at 30,000 and 100,000 rows",
    ),
    "an effect that levels off": (
        {"time": lambda fits: np.where(fits["n_rows"] == 1000, 8, 1)},
        "is slower at 1,000 rows and gains ground as the slices grow, with no clear difference yet at 100,000 rows",
    ),
    "an effect that turns back": (
        {"time": lambda fits: np.where(fits["n_rows"] == 10_000, 0.25, 2), "sizes": SIZES[::2]},
        "is slower at 1,000 and 100,000 rows and is faster at 10,000 rows",
    ),
    "opposite effects by k": (
        {"time": lambda fits: fits["k"].map({4: 1.5, 8: 1 / 1.5}), "ks": (4, 8)},
        "is slower at k = 4 and is faster at k = 8",
    ),
    "opposite effects by two settings together": (
        {
            "time": lambda fits: np.where((fits["k"] == 4) == (fits["n_rows"] == 1000), 2, 0.5),
            "sizes": SIZES[:2],
            "ks": (4, 8),
        },
        "is slower at 2 of 4 settings and is faster at 2 of 4 settings",
    ),
    "a saving with worse clusters": (
        {"time": 0.1, "silhouette": -0.1},
        "is faster, but what it saves comes with worse clusters",
    ),
    "the baseline's saving with worse clusters": (
        {"time": 2, "silhouette": 0.1},
        "is slower, but what standard saves comes with worse clusters",
    ),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_the_claim_on_time(name):
    design, expected = CLAIMS[name]
    assert phrases.claim(Evidence(made_up(**design)).findings[0]) == expected


def test_the_answer_is_two_plain_sentences():
    answer = verdict.answer(Evidence(made_up(0.8, 0.05)))
    assert answer == "Compared with standard, mine is faster. It finds better clusters."


def test_another_baseline_turns_the_answer_round():
    assert verdict.answer(Evidence(made_up(0.8), "mine")).startswith("Compared with mine, standard is slower.")


def test_a_figure_at_a_size_is_the_one_measured_there():
    fits = made_up(lambda fits: 1 + 2 * (1000 / fits["n_rows"]) ** 1.5)
    largest = fits[fits["n_rows"] == 100_000]
    logs = np.log(largest["runtime_s"]).groupby(largest["algorithm"]).mean()
    row = verdict.figures_table(Evidence(fits)).iloc[1]
    assert row["At"] == "100,000 rows"
    assert float(row["Effect"].rstrip("×")) == pytest.approx(np.exp(logs["mine"] - logs["standard"]), abs=0.005)


@pytest.fixture(scope="module")
def troubled():
    fits = made_up(0.5, sizes=SIZES[:3], betas={"mine": [1, 2]})
    fits.loc[0, "converged"] = False
    return Evidence(failing(fits, (fits["n_rows"] == 3000) & (fits["beta_multiple"] == 2), "MemoryError: full"))


@pytest.mark.parametrize(
    "said",
    [
        pytest.param("mine failed in 30 of 90 fits at β (× auto) = 2 (MemoryError: full).", id="failures"),
        pytest.param("standard hit the iteration limit in 1 of 90 fits", id="no convergence"),
        pytest.param("at the chosen β (× auto) = 1", id="a tuned value"),
    ],
)
def test_the_verdict_names_what_went_wrong_and_what_was_chosen(troubled, said):
    assert said in verdict.as_text(troubled)


def test_an_algorithm_that_always_failed_gets_no_figures():
    fits = made_up(algorithms=["standard", "mine", "other"])
    text = verdict.as_text(Evidence(failing(fits, is_mine(fits))))
    assert text.count("mine") == 1
    assert "mine failed in 150 of 150 fits" in text


def test_a_baseline_that_always_failed_is_named_as_the_reason_for_no_verdict():
    fits = made_up(algorithms=["standard", "mine", "other"])
    assert verdict.answer(Evidence(failing(fits, is_mine(fits)), "mine")) == (
        "There is no verdict, since every fit of mine failed. Choose another baseline to compare the others."
    )


@pytest.fixture
def quitter():
    """The baseline always scores alike, so the worst result that stands in for a failure is a tie."""
    fits = made_up(sizes=[1000], repeats=120).assign(silhouette=0.3)
    return Evidence(failing(fits, is_mine(fits) & (fits["repeat"] > 1)))


def test_a_quitter_is_not_called_the_same(quitter):
    assert verdict.answer(quitter).endswith("It cannot be judged on cluster quality, since mine failed in most fits.")


def test_a_row_that_rests_on_failures_reads_so(quitter):
    assert set(verdict.figures_table(quitter)["Reading"]) == {"mostly failed"}


def test_one_cluster_for_all_rows_is_no_saving_even_where_the_baseline_never_varies():
    fits = made_up(0.1, sizes=[1000])
    fits["silhouette"] = np.where(is_mine(fits), np.nan, 0.3)
    assert Evidence(fits).findings[0].winner is None


def test_the_plain_time_is_not_explained_where_it_is_not_quoted():
    fits = made_up()
    fits["plain_runtime_s"] = fits["runtime_s"].mask(is_mine(fits))
    assert "Plain time" not in verdict.as_text(Evidence(fits))


def test_a_note_that_holds_for_several_rankings_stands_once():
    fits = made_up(datasets=3, repeats=2, sizes=[1000], ks=(4, 8)).assign(iterations=5)
    fits = pd.concat([fits, fits.assign(outliers=0.2, centre_shift=1.0)], ignore_index=True)
    assert verdict.as_text(Evidence(fits)).count("The ranks are those at") == 2


def test_a_sweep_over_k_names_the_best():
    fits = made_up(sizes=[1000], ks=(4, 8), repeats=3)
    fits["silhouette"] = fits["k"].map({4: 0.6, 8: 0.7})
    assert "The best k by median silhouette is k = 8 for standard (0.70)" in verdict.as_text(Evidence(fits))


def test_a_huge_score_is_written_with_an_exponent():
    assert phrases.number(-1.234e12, MEASURES["silhouette"]) == "-1.23e+12"


def test_a_rival_that_seeds_itself_against_a_random_start_is_flagged():
    fits = made_up()
    fits["init"] = fits["init"].mask(is_mine(fits))
    assert "mine made its own start, while standard had a random one" in verdict.as_text(Evidence(fits))


def test_an_open_question_says_how_many_repeats_would_settle_it():
    text = verdict.as_text(Evidence(made_up(noise=0.4, sizes=[1000])))
    assert re.search(r"About [\d,]+ more repeats should settle the time\.", text)


def test_over_many_datasets_the_verdict_is_a_table_and_a_few_lines():
    fits = made_up(0.5, 0.1, algorithms=["standard", "mine", "b", "c", "d", "e"], datasets=12, repeats=3)
    assert len(verdict.as_text(Evidence(fits)).splitlines()) <= 15


def test_the_heat_map_marks_fits_that_did_not_converge_and_claims_nothing_from_one_repeat():
    fits = made_up(0.2, sizes=SIZES[:2], repeats=5)
    fits.loc[0, "converged"] = False
    evidence = Evidence(fits[(fits["n_rows"] == 1000) | (fits["repeat"] == 0)])
    [matchup], time = evidence.matchups, evidence.measures["runtime_s"]
    rows = evidence.effects(matchup, "runtime_s").at_each_setting
    [heat] = effect_heat_map(rows, "n_rows", "k", time, matchup, looks(evidence.algorithms)).data
    assert [re.sub(r"[\d.]+×", "x", text) for text in heat.text[0]] == ["x †", "? x"]
    assert heat.z[0][1] == 0


@pytest.mark.parametrize("betas", [None, {"mine": [1, 2]}], ids=["untuned", "tuned"])
def test_the_ratio_chart_draws_the_rows_that_the_verdict_rests_on(betas):
    evidence = Evidence(made_up(0.5, betas=betas))
    band, line = effect_chart(evidence, "n_rows", "runtime_s").data
    rows = effects_table(evidence).query("measure == 'runtime_s'").tail(len(SIZES))
    assert list(band.y) == [*rows["high"], *rows["low"][::-1]]
    assert list(line.y) == rows["effect"].tolist()


def test_standard_is_the_reference_at_every_beta_and_pooling_is_declared():
    fits = made_up(betas={"mine": [1.0, 2.0]}, sizes=(100, 1000))
    table = summary.summarise(fits, ["beta_multiple"], ["runtime_s"])
    standard = table[table["algorithm"] == "standard"]
    assert standard["beta_multiple"].tolist() == [1, 2]
    assert set(standard["runtime_s_median"]) == {fits.loc[~is_mine(fits), "runtime_s"].median()}
    assert summary.pooling_note(fits, ["beta_multiple"]) == "Pooled over rows (100; 1,000)."


def test_a_verdict_like_the_default_one_takes_at_most_150_words():
    fits = made_up(lambda fits: (fits["n_rows"] / 20_000) ** -0.1, lambda fits: -20 / fits["n_rows"], noise=0.32)
    fits = fits.assign(plain_runtime_s=fits["runtime_s"], iterations=fits["runtime_s"])
    assert len(verdict.as_text(Evidence(fits)).split()) <= 150
