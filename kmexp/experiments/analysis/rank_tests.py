"""Tests across datasets: Friedman's, and then Wilcoxon's signed-rank test for each pair with Holm's correction
(Demšar 2006; Benavoli, Corani and Mangili 2016)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from kmexp.experiments.analysis.estimates import SIGNIFICANCE_LEVEL

DIGITS = 9  # two routes to one clustering differ beyond these, and must tie


@dataclass(frozen=True)
class RankTest:
    mean_ranks: "pd.Series[float]"  # best first
    friedman_p: float  # NaN for two algorithms, which need only the test of their pair
    pairs: pd.DataFrame  # algorithm, versus, p_value, p_holm, and `ahead`, which is empty unless p_holm is significant
    datasets: int

    @property
    def fewest_datasets(self) -> int:
        """With n datasets, Wilcoxon's p is at least 2 / 2ⁿ, and Holm multiplies it by the number of pairs."""
        return math.floor(math.log2(2 * len(self.pairs) / SIGNIFICANCE_LEVEL)) + 1

    @property
    def significant_pairs(self) -> list[tuple[str, str]]:
        """The pairs that differ significantly, with the better one first."""
        rows = self.pairs[self.pairs["ahead"] != ""]
        behind = rows["versus"].where(rows["ahead"] == rows["algorithm"], rows["algorithm"])
        return list(zip(rows["ahead"], behind, strict=True))

    def groups(self) -> list[list[str]]:
        """The largest sets in which no two differ. Two algorithms share one exactly if their pair is not significant.

        They need not be neighbours in rank. The method is Piepho's (2004) insert and absorb.
        """
        names = list(self.mean_ranks.index)
        groups = {frozenset(names)}
        for pair in self.significant_pairs:
            # Insert: a group that holds both becomes two, each without one of them.
            for group in [group for group in groups if group >= set(pair)]:
                groups.remove(group)
                groups.update(group - {name} for name in pair)
            # Absorb: a group inside another adds nothing.
            groups = {group for group in groups if not any(group < other for other in groups)}
        places = sorted(sorted(map(names.index, group)) for group in groups if len(group) > 1)
        return [[names[place] for place in group] for group in places]


def rank_test(values: pd.DataFrame, tries: Mapping[str, int] | None = None) -> RankTest:
    """`values` is dataset × algorithm, and lower is better. `tries` counts the values of each tuned algorithm."""
    values = values.round(DIGITS)
    tries = tries or {}
    mean_ranks = values.rank(axis=1).mean().sort_values(kind="stable")
    friedman_p = _friedman(values)
    rows = []
    for one, other in combinations(mean_ranks.index, 2):
        p_value, first_is_lower = signed_rank_test((values[one] - values[other]).round(DIGITS))
        # A value that is lucky on most datasets is chosen for all of them, so leaving one out is not enough.
        p_after_tuning = min(1.0, p_value * tries.get(one, 1) * tries.get(other, 1))
        rows.append((one, other, p_value, p_after_tuning, one if first_is_lower else other))
    pairs = pd.DataFrame(rows, columns=["algorithm", "versus", "p_value", "p_holm", "ahead"])
    pairs["p_holm"] = _holm(pairs["p_holm"])
    is_not_significant = (pairs["p_holm"] >= SIGNIFICANCE_LEVEL) | (friedman_p >= SIGNIFICANCE_LEVEL)
    pairs.loc[is_not_significant, "ahead"] = ""
    return RankTest(mean_ranks, friedman_p, pairs, len(values))


def _friedman(values: pd.DataFrame) -> float:
    if values.shape[1] == 2:
        return math.nan
    if (values.nunique(axis=1) == 1).all():
        return 1.0
    from scipy import stats  # slow to import

    return float(stats.friedmanchisquare(*values.to_numpy().T).pvalue)


def signed_rank_test(differences: "pd.Series[float]") -> tuple[float, bool]:
    """The two-sided p, and whether the differences lean below zero.

    It is exact with ties too. SciPy's then turns to an approximation, under which p can rise with one more win.
    """
    differences = differences[differences != 0]
    ranks = (2 * differences.abs().rank()).astype(int)  # doubled, since tied ones end in a half
    chances = np.zeros(ranks.sum() + 1)  # of each sum of ranks, when each is counted on the toss of a coin
    chances[0] = 1
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    above = ranks[differences > 0].sum()
    below = ranks[differences < 0].sum()
    one_tail = float(chances[: min(above, below) + 1].sum())
    return min(1.0, 2 * one_tail), bool(below > above)


def _holm(p_values: "pd.Series[float]") -> "pd.Series[float]":
    rising = p_values.sort_values(kind="stable")
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1)
