"""Choosing the value of an algorithm's own parameter, such as β. A choice is judged only on what it has not seen."""

from typing import Any

import pandas as pd

from kmexp.experiments.analysis.estimates import EQUIVALENCE_MARGIN
from kmexp.experiments.analysis.rank_tests import DIGITS
from kmexp.experiments.analysis.summary import own_parameters, select
from kmexp.methods.scores import Measure

Values = dict[str, Any]  # by the parameter's column

_AVERAGED = ["measurement", "quality", "failed"]


class Tuner:
    """Both tables are from `measurements_of`. `quality` scores the clusters, if the measure is a saving."""

    def __init__(self, measurements: pd.DataFrame, measure: Measure, quality: pd.DataFrame | None) -> None:
        scores = 0.0 if quality is None else quality["measurement"]
        self._table = measurements.assign(quality=scores)
        self._lower_is_better = measure.better == "lower"
        self.parameters: dict[str, list[str]] = {}  # by algorithm, for those that have any to tune
        for algorithm, own in measurements.groupby("algorithm", sort=False):
            if names := own_parameters(own):
                self.parameters[str(algorithm)] = names

    def on_earlier_repeats(self, algorithm: str, fresh: "pd.Series[bool]") -> Values | None:
        """For one dataset. None if there is nothing to hold out: repeats on the same rows protect nothing."""
        table = self._table
        is_usable = (table["algorithm"] == algorithm) & fresh.reindex(table.index) & ~self._is_later(table)
        if not is_usable.any():
            return None
        return self._best(table[is_usable], self.parameters[algorithm])

    def on_later_repeats(self, measurements: pd.DataFrame, chosen: Values) -> pd.DataFrame:
        """What a choice from `on_earlier_repeats` is judged on."""
        return select(measurements[self._is_later(measurements)], chosen)

    def _is_later(self, measurements: pd.DataFrame) -> "pd.Series[bool]":
        """Not odd and even repeats, since those differ in which algorithm goes first."""
        repeats = int(self._table["repeat"].max()) + 1
        return measurements["repeat"] >= repeats // 2

    def on_other_datasets(self, algorithm: str) -> dict[str, Values]:
        """For each dataset, the value that did best on all the others."""
        own = self._table[self._table["algorithm"] == algorithm]
        parameters = self.parameters[algorithm]
        means = own.groupby(["dataset", *parameters], sort=False)[_AVERAGED].mean().reset_index()
        chosen = {}
        for dataset in means["dataset"].unique():
            chosen[dataset] = self._best(means[means["dataset"] != dataset], parameters)
        return chosen

    def _best(self, table: pd.DataFrame, parameters: list[str]) -> Values:
        candidates = table.groupby(parameters, sort=False)[_AVERAGED].mean().round(DIGITS)
        candidates = _preferring(candidates, candidates["failed"] <= 0.5)
        # A saving counts only from values whose clusters are about as good as those of the best.
        best_quality = candidates["quality"].max()
        good_enough = best_quality - EQUIVALENCE_MARGIN * abs(best_quality)
        candidates = _preferring(candidates, candidates["quality"] >= good_enough)
        ascending = [self._lower_is_better, True]
        best_first = candidates.sort_values(["measurement", "failed"], ascending=ascending, kind="stable")
        return {name: best_first.index.get_level_values(name)[0] for name in parameters}


def _preferring(values: pd.DataFrame, wanted: "pd.Series[bool]") -> pd.DataFrame:
    return values[wanted] if wanted.any() else values
