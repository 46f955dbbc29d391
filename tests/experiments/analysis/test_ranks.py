import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kmexp.experiments.analysis.ranks import league, rank_test, ranks_table


def made_up(levels, datasets=10, repeats=6, seed=0):
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product(
        [[f"d{n}" for n in range(datasets)], [100], levels, range(repeats)],
        names=["dataset", "n_rows", "algorithm", "repeat"],
    )
    fits = index.to_frame(index=False)
    silhouette = fits["algorithm"].map(levels) + rng.normal(0, 0.01, len(fits))
    return fits.assign(silhouette=silhouette, converged=True, error=None)


def test_the_tests_match_scipy_on_a_worked_case():
    values = pd.DataFrame(np.random.default_rng(3).normal([0, 0.3, 2], 1, (12, 3)), columns=list("abc"))
    found = rank_test(values)
    assert found.mean_ranks.sort_index().tolist() == pytest.approx(stats.rankdata(values, axis=1).mean(axis=0))
    assert found.friedman_p == pytest.approx(stats.friedmanchisquare(values["a"], values["b"], values["c"]).pvalue)
    raw = sorted((stats.wilcoxon(values[x], values[y]).pvalue, x + y) for x, y in ("ab", "ac", "bc"))
    holm = np.maximum.accumulate([3 * raw[0][0], 2 * raw[1][0], raw[2][0]])
    assert [found.pair_p[frozenset(pair)] for _, pair in raw] == pytest.approx(holm)
    assert [sorted(group) for group in found.groups()] == [["a", "b"]]


def test_identical_algorithms_have_no_winner():
    same = league(made_up(dict.fromkeys("abc", 0.5)).assign(silhouette=0.5), "silhouette")
    assert (same.test.mean_ranks.tolist(), same.test.groups()) == ([2, 2, 2], [["a", "b", "c"]])
    assert "no algorithm is significantly ahead" in same.conclusion
    assert same.record["ties"].tolist() == [10, 10]
    rng = np.random.default_rng(0)
    noisy = [rank_test(pd.DataFrame(rng.normal(size=(12, 3)), columns=list("abc"))) for _ in range(200)]
    assert sum(test.groups() != [list(test.mean_ranks.index)] for test in noisy) <= 14


def test_a_clear_winner_is_named_only_from_enough_datasets():
    levels = {"standard": 0.4, "good": 0.6, "twin": 0.4}
    found = league(made_up(levels), "silhouette")
    assert "good is significantly ahead of" in found.conclusion
    assert set(found.marks["good"]) == {"best"}
    assert found.record.loc["good"].tolist() == [10, 0, 0]
    few = league(made_up(levels, datasets=6), "silhouette")
    assert "6 datasets cannot show" in few.conclusion
    assert few.test.fewest_datasets == 7
    assert "significantly ahead of" in league(made_up(levels, datasets=7), "silhouette").conclusion


def test_a_dataset_on_which_one_algorithm_failed_is_left_out_and_named():
    fits = made_up({"a": 0.4, "b": 0.5})
    fits.loc[(fits["dataset"] == "d3") & (fits["algorithm"] == "b"), "silhouette"] = np.nan
    assert "d3" in league(fits, "silhouette").notes[-1]
    assert ranks_table(fits)[["algorithm", "mean_rank", "datasets"]].values.tolist() == [["b", 1, 9], ["a", 2, 9]]
