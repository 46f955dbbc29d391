"""Choosing the value of an algorithm's own parameter, such as β. A choice is judged only on what it has not seen."""

from typing import Any

import pandas as pd

from kmexp.experiments.analysis.estimates import EQUIVALENCE_MARGIN
from kmexp.experiments.analysis.summary import own_parameters, select
from kmexp.methods.scores import Measure

Values = dict[str, Any]  # by the parameter's column

_DIGITS = 9


class Tuner:
    """Both tables are from `measurements_of`. `quality` scores the clusters, if the measure is a saving."""

    def __init__(self, measurements: pd.DataFrame, measure: Measure, quality: pd.DataFrame | None) -> None:
        self._measurements = measurements.assign(quality=0.0 if quality is None else quality["measurement"])
        self._lower_is_better = measure.better == "lower"
        groups = measurements.groupby("algorithm", sort=False)
        self.parameters = {str(name): names for name, own in groups if (names := own_parameters(own))}

    def on_earlier_repeats(self, algorithm: str, fresh: "pd.Series[bool]") -> Values | None:
        """For one dataset. None if there is nothing to hold out: repeats on the same rows protect nothing."""
        usable = self._measurements[fresh.reindex(self._measurements.index) & ~self._later(self._measurements)]
        usable = usable[usable["algorithm"] == algorithm]
        return self._best(usable, self.parameters[algorithm]) if len(usable) else None

    def on_later_repeats(self, measurements: pd.DataFrame, chosen: Values) -> pd.DataFrame:
        """What a choice from `on_earlier_repeats` is judged on."""
        return select(measurements[self._later(measurements)], chosen)

    def _later(self, measurements: pd.DataFrame) -> "pd.Series[bool]":
        """Not odd and even repeats, since those differ in which algorithm goes first."""
        return measurements["repeat"] >= (int(self._measurements["repeat"].max()) + 1) // 2

    def on_other_datasets(self, algorithm: str) -> dict[str, Values]:
        """For each dataset, the value that did best on all the others."""
        own, names = self._measurements[self._measurements["algorithm"] == algorithm], self.parameters[algorithm]
        means = own.groupby(["dataset", *names], sort=False)[["measurement", "quality", "failed"]].mean().reset_index()
        return {name: self._best(means[means["dataset"] != name], names) for name in means["dataset"].unique()}

    def _best(self, measurements: pd.DataFrame, names: list[str]) -> Values:
        values = measurements.groupby(names, sort=False)[["measurement", "quality", "failed"]].mean().round(_DIGITS)
        values = _preferring(values, values["failed"] <= 0.5)
        # A saving counts only from values whose clusters are about as good as those of the best.
        best_quality = values["quality"].max()
        values = _preferring(values, values["quality"] >= best_quality - EQUIVALENCE_MARGIN * abs(best_quality))
        best = values.sort_values(["measurement", "failed"], ascending=[self._lower_is_better, True], kind="stable")
        return {name: best.index.get_level_values(name)[0] for name in names}


def _preferring(values: pd.DataFrame, wanted: "pd.Series[bool]") -> pd.DataFrame:
    return values[wanted] if wanted.any() else values
