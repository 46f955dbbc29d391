"""Ranking algorithms across datasets by one measure. The dataset is the unit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kmexp.base.messages import counted, joined
from kmexp.experiments.analysis.estimates import PairedValues
from kmexp.experiments.analysis.failures import mostly_failing
from kmexp.experiments.analysis.pairs import Matchup, paired
from kmexp.experiments.analysis.rank_tests import DIGITS, RankTest, rank_test
from kmexp.experiments.analysis.summary import own_parameters, select, setting_in_words, swept
from kmexp.experiments.analysis.tuning import Values
from kmexp.methods.scores import Measure

BEST, TIE = "best", "tie"

_JUST_BEHIND = 1e-6


@dataclass(frozen=True)
class Ranking:
    name: str  # of the measure
    measure: Measure
    baseline: str
    measurements: pd.DataFrame  # from `measurements_of`: one setting of each algorithm on each dataset
    at: Values  # the value of each swept setting that the ranking holds for
    tuned: Mapping[str, Mapping[str, Values]]  # by algorithm, and then by dataset
    tries: Mapping[str, int]  # how many values each algorithm was tuned among, on the other datasets
    left_out: list[str]  # datasets on which some algorithm has no measurement
    claims_of: Callable[[str], int]  # an algorithm's intervals are as wide here as in its table of effects
    quality: "Ranking | None" = None  # for a saving: the ranking by the clusters of the same fits

    @cached_property
    def means(self) -> pd.DataFrame:
        """Dataset × algorithm. They are logarithms for a measure that is compared as a ratio."""
        means = self.measurements.groupby(["dataset", "algorithm"], sort=False)["measurement"].mean().unstack()
        datasets = self.measurements["dataset"].unique()
        algorithms = self.measurements["algorithm"].unique()
        return means.reindex(index=datasets, columns=algorithms)

    @property
    def _toward_lower(self) -> int:
        return 1 if self.measure.better == "lower" else -1

    @cached_property
    def mostly_failed(self) -> pd.DataFrame:
        """Dataset × algorithm. The worst result that stands in for a failure can be as good as a rival's best."""
        shares = self.measurements.groupby(["dataset", "algorithm"])["failed"].mean().unstack()
        return shares.reindex_like(self.means) > 0.5

    @cached_property
    def test(self) -> RankTest:
        costs = self._toward_lower * self.means
        worst = costs.max(axis=1)
        last = worst + _JUST_BEHIND * (1 + worst.abs())
        return rank_test(costs.mask(self.mostly_failed, last, axis=0), self.tries)

    @property
    def leaders(self) -> list[str]:
        ranks = self.test.mean_ranks
        return list(ranks.index[ranks == ranks.iloc[0]])

    def saves_with_worse_clusters(self, savers: list[str], rivals: list[str]) -> bool:
        """Whether one that takes less time or work has significantly worse clusters than one of its rivals."""
        pairs = self.quality.test.significant_pairs if self.quality else []
        return any(better in rivals and worse in savers for better, worse in pairs)

    @cached_property
    def failed(self) -> "pd.Series[int]":
        return self.measurements.groupby("algorithm")["failed"].sum()

    @cached_property
    def unreliable(self) -> list[str]:
        """Those that failed in most of their fits."""
        return mostly_failing(self.measurements)

    @cached_property
    def wins_and_losses(self) -> pd.DataFrame:
        """Each challenger's wins, ties and losses against the baseline."""
        counts = {}
        for challenger in self.means.columns.drop(self.baseline):
            leads = self._clear_lead(challenger, self.baseline, self.claims_of(challenger))
            counts[challenger] = [(leads > 0).sum(), (leads == 0).sum(), (leads < 0).sum()]
        return pd.DataFrame.from_dict(counts, orient="index", columns=["wins", "ties", "losses"])

    @cached_property
    def marks(self) -> pd.DataFrame:
        """Dataset × algorithm: the best mean, those that are not clearly behind it, or nothing.

        These intervals are not widened, since a wider one would make the mark easier to get.
        """
        costs = (self._toward_lower * self.means).round(DIGITS)
        costs = costs.mask(self.mostly_failed, np.inf)
        best = costs.idxmin(axis=1)
        marks = pd.DataFrame("", costs.index, costs.columns)
        for leader in best.unique():
            for algorithm in marks:
                keeps_up = self._clear_lead(str(algorithm), leader, claims=1) >= 0
                marks.loc[(best == leader) & keeps_up, algorithm] = TIE
        is_best = costs.eq(costs.min(axis=1), axis=0)
        return marks.mask(is_best, BEST).mask(costs == np.inf, "")

    def _clear_lead(self, algorithm: str, rival: str, claims: int) -> "pd.Series[int]":
        """For each dataset: 1 if the algorithm is clearly ahead of its rival over paired repeats, and −1 if behind."""
        datasets = self.means.index
        if algorithm == rival:
            return pd.Series(0, datasets)
        pairs = paired(self.measurements, Matchup(algorithm, rival))
        if pairs.empty:
            return pd.Series(0, datasets)
        values = PairedValues.of(pairs, self.measure)
        estimates = values.means(np.arange(len(values.settings)))
        is_clear = np.abs(estimates.values) > estimates.half_widths(claims)
        signs = -self._toward_lower * np.sign(estimates.values).astype(int) * is_clear
        leads = pd.Series(signs, values.settings["dataset"]).reindex(datasets, fill_value=0)
        it_failed = self.mostly_failed[algorithm]
        rival_failed = self.mostly_failed[rival]
        return leads.mask(it_failed | rival_failed, rival_failed.astype(int) - it_failed.astype(int))

    def tuned_in_words(self, algorithm: str) -> str:
        """Such as "β = 2", or "β = 2 on 11 datasets; β = 4 on digits"."""
        datasets_at: dict[str, list[str]] = {}
        for dataset, values in self.tuned.get(algorithm, {}).items():
            datasets_at.setdefault(setting_in_words(values), []).append(dataset)
        if len(datasets_at) == 1:
            return next(iter(datasets_at))
        parts = []
        for setting, datasets in datasets_at.items():
            where = joined(datasets) if len(datasets) <= 2 else counted(len(datasets), "dataset")
            parts.append(f"{setting} on {where}")
        return "; ".join(parts)

    def ranks_table(self) -> pd.DataFrame:
        table = self.test.mean_ranks.rename("mean_rank").to_frame().assign(baseline=self.baseline)
        table = table.join(self.wins_and_losses.astype("Int64"))
        table = table.assign(
            datasets=self.test.datasets,
            friedman_p=self.test.friedman_p,
            failed=self.failed,
            tuned=table.index.map(self.tuned_in_words),
        )
        return table.reset_index(names="algorithm")

    def means_table(self) -> pd.DataFrame:
        """A row for each dataset and algorithm. The mean is geometric for a measure that is compared as a ratio."""
        in_units = np.exp if self.measure.ratio else np.asarray
        fits = self.measurements.assign(raw=in_units(self.measurements["measurement"]))
        table = fits.groupby(["dataset", "algorithm"], sort=False).agg(
            mean=("measurement", "mean"),
            sd=("raw", "std"),
            fits=("raw", "size"),
            failed=("failed", "sum"),
        )
        table = table.assign(mean=in_units(table["mean"]), mark=pd.Series(self.marks.stack()))
        chosen = [self.tuned.get(algorithm, {}).get(dataset, {}) for dataset, algorithm in table.index]
        return table.assign(tuned=list(map(setting_in_words, chosen))).reset_index()


def at_one_setting(measurements: pd.DataFrame) -> tuple[pd.DataFrame, Values]:
    """Those at each dataset's largest size, and at the first value of each swept setting but the own parameters.

    Where only planted outliers give the measure, the first share is the first above 0.
    """
    at: Values = {}
    for name in swept(measurements):
        if name in ("dataset", "n_rows", *own_parameters(measurements)):
            continue
        values = measurements[name].dropna()
        if len(values):
            at[name] = values.iloc[0]
            measurements = select(measurements, {name: at[name]})
    largest = measurements.groupby("dataset")["n_rows"].transform("max")
    return measurements[measurements["n_rows"] == largest], at


def on_complete_datasets(measurements: pd.DataFrame) -> pd.DataFrame:
    """Those on the datasets where every algorithm has some."""
    algorithms_on_dataset = measurements.groupby("dataset")["algorithm"].transform("nunique")
    return measurements[algorithms_on_dataset == measurements["algorithm"].nunique()]
