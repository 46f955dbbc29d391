"""Ranking algorithms across datasets by one measure. The dataset is the unit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kmexp.base.messages import counted, joined
from kmexp.experiments.analysis.estimates import PairedValues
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
    left_out: list[str]  # datasets on which some algorithm has no figure
    claims_of: Callable[[str], int]  # an algorithm's intervals are as wide here as in its table of effects
    quality: "Ranking | None" = None  # for a saving: the ranking by the clusters of the same fits

    @cached_property
    def means(self) -> pd.DataFrame:
        """Dataset × algorithm. They are logarithms for a measure that is compared as a ratio."""
        means = self.measurements.groupby(["dataset", "algorithm"], sort=False)["measurement"].mean().unstack()
        return means.reindex(
            index=self.measurements["dataset"].unique(), columns=self.measurements["algorithm"].unique()
        )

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
        """Cheap is not good."""
        parted = self.quality.test.significant_pairs if self.quality else []
        return any(better in rivals and worse in savers for better, worse in parted)

    @cached_property
    def failed(self) -> "pd.Series[int]":
        return self.measurements.groupby("algorithm")["failed"].sum()

    @cached_property
    def unreliable(self) -> list[str]:
        """Those that failed in most of their fits."""
        shares = self.measurements.groupby("algorithm")["failed"].mean()
        return list(shares.index[shares > 0.5])

    @cached_property
    def wins_and_losses(self) -> pd.DataFrame:
        """Each challenger's wins, ties and losses against the baseline."""
        challengers = self.means.columns.drop(self.baseline)
        results = pd.DataFrame(
            {name: self._clear_lead(name, self.baseline, self.claims_of(name)) for name in challengers}
        ).T
        return pd.DataFrame(
            {word: results.eq(sign).sum(axis=1) for word, sign in (("wins", 1), ("ties", 0), ("losses", -1))}
        )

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
            for name in marks:
                marks.loc[(best == leader) & (self._clear_lead(str(name), leader, claims=1) >= 0), name] = TIE
        return marks.mask(costs.eq(costs.min(axis=1), axis=0), BEST).mask(costs == np.inf, "")

    def _clear_lead(self, name: str, rival: str, claims: int) -> "pd.Series[int]":
        """For each dataset: 1 if the algorithm is clearly ahead of its rival over paired repeats, and −1 if behind."""
        pairs = paired(self.measurements, Matchup(name, rival)) if name != rival else pd.DataFrame()
        if pairs.empty:
            return pd.Series(0, self.means.index)
        cells = PairedValues.of(pairs, self.measure)
        estimates = cells.means(np.arange(len(cells.settings)))
        clear = np.abs(estimates.values) > estimates.half_widths(claims)
        leads = -self._toward_lower * np.sign(estimates.values).astype(int) * clear
        by_figures = pd.Series(leads, cells.settings["dataset"]).reindex(self.means.index, fill_value=0)
        ours, theirs = self.mostly_failed[name], self.mostly_failed[rival]
        return by_figures.mask(ours | theirs, theirs.astype(int) - ours.astype(int))

    def tuned_in_words(self, algorithm: str) -> str:
        """Such as "β = 2", or "β = 2 on 11 datasets; β = 4 on digits"."""
        places: dict[str, list[str]] = {}
        for dataset, values in self.tuned.get(algorithm, {}).items():
            places.setdefault(setting_in_words(values), []).append(dataset)
        if len(places) == 1:
            return next(iter(places))
        return "; ".join(
            f"{values} on {joined(datasets) if len(datasets) <= 2 else counted(len(datasets), 'dataset')}"
            for values, datasets in places.items()
        )

    def ranks_table(self) -> pd.DataFrame:
        table = self.test.mean_ranks.rename("mean_rank").to_frame().assign(baseline=self.baseline)
        table = table.join(self.wins_and_losses.astype("Int64"))
        table = table.assign(datasets=self.test.datasets, friedman_p=self.test.friedman_p, failed=self.failed)
        return table.assign(tuned=table.index.map(self.tuned_in_words)).reset_index(names="algorithm")

    def means_table(self) -> pd.DataFrame:
        """A row for each dataset and algorithm. The mean is geometric for a measure that is compared as a ratio."""
        in_units = np.exp if self.measure.ratio else np.asarray
        groups = self.measurements.assign(raw=in_units(self.measurements["measurement"])).groupby(
            ["dataset", "algorithm"], sort=False
        )
        table = groups.agg(
            mean=("measurement", "mean"), sd=("raw", "std"), fits=("raw", "size"), failed=("failed", "sum")
        )
        table = table.assign(mean=in_units(table["mean"]), mark=pd.Series(self.marks.stack())).reset_index()
        chosen = zip(table["algorithm"], table["dataset"], strict=True)
        return table.assign(tuned=[setting_in_words(self.tuned.get(name, {}).get(data, {})) for name, data in chosen])


def at_one_setting(measurements: pd.DataFrame) -> tuple[pd.DataFrame, Values]:
    """Those at each dataset's largest size, and at the first value of each swept setting but the own parameters.

    Where only planted outliers give the measure, the first share is the first above 0.
    """
    at: dict[str, Any] = {}
    for name in swept(measurements):
        if name not in ("dataset", "n_rows", *own_parameters(measurements)) and measurements[name].notna().any():
            at[name] = measurements[name].dropna().iloc[0]
            measurements = select(measurements, {name: at[name]})
    return measurements[measurements["n_rows"] == measurements.groupby("dataset")["n_rows"].transform("max")], at
