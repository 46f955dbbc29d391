from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kmexp.experiments.analysis import qualifiers
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.rank_tests import RankTest, rank_test, signed_rank_test
from kmexp.experiments.analysis.tables import TABLES
from kmexp.reports.phrases import conclusion
from kmexp.reports.rank_figures import rank_diagram
from tests.experiments.analysis.made_up import failing, grid, is_mine


def at_levels(levels, datasets=10, noise=0.01):
    fits = grid(levels, datasets, repeats=20)
    return fits.assign(silhouette=fits["algorithm"].map(levels) + np.random.default_rng(0).normal(0, noise, len(fits)))


def ranking_of(fits, measure="silhouette"):
    return Evidence(fits).ranking(measure)


def test_the_tests_match_scipy_on_a_worked_case():
    values = pd.DataFrame(np.random.default_rng(3).normal([0, 0.3, 2], 1, (12, 3)), columns=list("abc"))
    found = rank_test(values)
    assert found.mean_ranks.sort_index().tolist() == pytest.approx(stats.rankdata(values, axis=1).mean(axis=0))
    assert found.friedman_p == pytest.approx(stats.friedmanchisquare(*values.to_numpy().T).pvalue)
    raw = sorted(stats.wilcoxon(values[one], values[other]).pvalue for one, other in ("ab", "ac", "bc"))
    assert sorted(found.pairs["p_holm"]) == pytest.approx(np.maximum.accumulate(np.multiply(raw, [3, 2, 1])))
    assert [sorted(group) for group in found.groups()] == [["a", "b"]]


@given(st.lists(st.integers(-3, 3).filter(bool), min_size=2, max_size=7))
def test_the_signed_rank_test_is_exact_with_ties(differences):
    expected = stats.wilcoxon(differences, method=stats.PermutationMethod()).pvalue
    assert signed_rank_test(pd.Series(differences, dtype=float))[0] == pytest.approx(expected)


def test_one_more_win_never_raises_p():
    p_values = [signed_rank_test(pd.Series([1.0] * wins))[0] for wins in range(1, 25)]
    assert p_values == sorted(p_values, reverse=True)


@given(st.lists(st.booleans(), min_size=10, max_size=10))
def test_two_algorithms_share_a_group_exactly_if_they_do_not_differ_significantly(parted):
    pairs = pd.DataFrame(combinations("abcde", 2), columns=["algorithm", "versus"])
    pairs["ahead"] = pairs["algorithm"].where(parted, "")
    groups = RankTest(pd.Series(range(5), list("abcde")), 0.0, pairs, 20).groups()
    joined = [any({one, other} <= set(group) for group in groups) for one, other in combinations("abcde", 2)]
    assert joined == [not apart for apart in parted]


def test_the_diagram_has_a_dot_for_each_member_of_a_group():
    ranking = ranking_of(at_levels({"standard": 0.4, "good": 0.6, "twin": 0.4}))
    assert sorted(rank_diagram(ranking).data[-1].x) == sorted(ranking.test.mean_ranks[["standard", "twin"]])


def test_exact_ties_share_the_mark_and_have_no_winner():
    ranking = ranking_of(at_levels(dict.fromkeys("abc", 0.5), noise=0))
    assert ranking.marks.eq("best").all(axis=None)
    assert "a, b and c share the best mean rank, but with no significant lead" in conclusion(ranking)
    assert ranking.wins_and_losses["ties"].tolist() == [10, 10]


@pytest.mark.parametrize(("datasets", "said"), [(6, "takes at least 7"), (7, "significantly ahead of")])
def test_a_clear_winner_is_named_only_from_enough_datasets(datasets, said):
    ranking = ranking_of(at_levels({"standard": 0.4, "good": 0.6, "twin": 0.4}, datasets))
    assert said in conclusion(ranking)
    assert ranking.wins_and_losses.loc["good"].tolist() == [datasets, 0, 0]


def test_wins_and_losses_are_those_of_the_table_of_effects():
    fits = at_levels({"standard": 0.4, "mine": 0.44}, noise=0.04)
    outcomes = TABLES["effects"](Evidence(fits)).dropna(subset="n_rows")["outcome"]
    wins = ranking_of(fits).wins_and_losses.loc["mine", "wins"]
    assert 0 < wins < 10
    assert wins == outcomes.eq("higher").sum()


@pytest.mark.parametrize("successes", [0, 1], ids=["always", "nearly always"])
def test_an_algorithm_that_fails_wins_nothing_even_against_a_rival_that_never_varies(successes):
    fits = at_levels({"standard": 0.4, "mine": 0.9}, noise=0)
    ranking = ranking_of(failing(fits, is_mine(fits) & (fits["repeat"] >= successes)))
    assert set(ranking.marks["mine"]) == {""}
    assert ranking.test.mean_ranks["mine"] == 2
    assert ranking.test.significant_pairs == [("standard", "mine")]
    assert ranking.wins_and_losses.loc["mine"].tolist() == [0, 0, 10]


def test_where_all_mostly_fail_the_best_rank_is_no_win():
    fits = at_levels({"standard": 0.4, "mine": 0.9})
    said = conclusion(ranking_of(failing(fits, fits["repeat"] > 0)))
    assert "mine (with 190 failed fits)" in said
    assert "that is no win" in said


def test_a_dataset_on_which_one_algorithm_always_failed_counts_against_it():
    fits = at_levels({"standard": 0.4, "mine": 0.5})
    ranks = TABLES["ranks"](Evidence(failing(fits, is_mine(fits) & (fits["dataset"] == "d3"))))
    best = ranks.iloc[0]
    assert best["algorithm"] == "mine"
    assert best["mean_rank"] == 1.1
    assert best["datasets"] == 10
    assert best["failed"] == 20


def test_a_dataset_on_which_all_failed_is_left_out_and_named():
    fits = at_levels({"standard": 0.4, "mine": 0.5})
    evidence = Evidence(failing(fits, fits["dataset"] == "d3"))
    assert "d3" in qualifiers.of_ranking(evidence, evidence.ranking("silhouette"))[-1]


def test_iterations_under_another_stop_rule_are_not_ranked():
    fits = at_levels({"standard": 0.4, "other": 0.4, "mine": 0.4})
    fits = fits.assign(iterations=np.where(is_mine(fits), 1, 20), tol=fits["tol"].mask(is_mine(fits)))
    assert list(ranking_of(fits, "iterations").test.mean_ranks.index) == ["standard", "other"]


@pytest.mark.parametrize("silhouette", [0.3, np.nan], ids=["worse", "all rows in one cluster"])
def test_a_lead_in_time_with_worse_clusters_says_so(silhouette):
    fits = at_levels({"standard": 0.6, "mine": silhouette}, noise=0)
    ranking = ranking_of(fits.assign(runtime_s=np.where(is_mine(fits), 1, 20)), "runtime_s")
    assert conclusion(ranking).endswith("significantly ahead of standard, though with worse clusters.")
