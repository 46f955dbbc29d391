"""Choosing the value of an algorithm's own parameter, such as β. A choice is judged only on what it has not seen."""

from typing import Any

import pandas as pd

from kmexp.experiments.analysis.estimates import MARGIN
from kmexp.experiments.analysis.summary import own_parameters, select
from kmexp.methods.scores import Measure

Values = dict[str, Any]  # by the parameter's column

_DIGITS = 9


class Tuner:
    """`figures` is a table from `figures_of`. `quality` is the same for the clusters, if the measure is a saving."""

    def __init__(self, figures: pd.DataFrame, measure: Measure, quality: pd.DataFrame | None) -> None:
        self._figures = figures.assign(quality=0.0 if quality is None else quality["figure"])
        self._lower_is_better = measure.better == "lower"
        groups = figures.groupby("algorithm", sort=False)
        self.parameters = {str(name): names for name, own in groups if (names := own_parameters(own))}

    def on_earlier_repeats(self, algorithm: str, fresh: "pd.Series[bool]") -> Values | None:
        """For one dataset. None if there is nothing to hold out: repeats on the same rows protect nothing."""
        usable = self._figures[fresh.reindex(self._figures.index) & ~self._later(self._figures)]
        usable = usable[usable["algorithm"] == algorithm]
        return self._best(usable, self.parameters[algorithm]) if len(usable) else None

    def on_later_repeats(self, figures: pd.DataFrame, chosen: Values) -> pd.DataFrame:
        """What a choice from `on_earlier_repeats` is judged on."""
        return select(figures[self._later(figures)], chosen)

    def _later(self, figures: pd.DataFrame) -> "pd.Series[bool]":
        """Not odd and even repeats, since those differ in which algorithm goes first."""
        return figures["repeat"] >= (int(self._figures["repeat"].max()) + 1) // 2

    def on_other_datasets(self, algorithm: str) -> dict[str, Values]:
        """For each dataset, the value that did best on all the others."""
        own, names = self._figures[self._figures["algorithm"] == algorithm], self.parameters[algorithm]
        means = own.groupby(["dataset", *names], sort=False)[["figure", "quality", "failed"]].mean().reset_index()
        return {name: self._best(means[means["dataset"] != name], names) for name in means["dataset"].unique()}

    def _best(self, figures: pd.DataFrame, names: list[str]) -> Values:
        values = figures.groupby(names, sort=False)[["figure", "quality", "failed"]].mean().round(_DIGITS)
        values = _preferring(values, values["failed"] <= 0.5)
        # A saving counts only from values whose clusters are about as good as those of the best.
        best_quality = values["quality"].max()
        values = _preferring(values, values["quality"] >= best_quality - MARGIN * abs(best_quality))
        best = values.sort_values(["figure", "failed"], ascending=[self._lower_is_better, True], kind="stable")
        return {name: best.index.get_level_values(name)[0] for name in names}


def _preferring(values: pd.DataFrame, wanted: "pd.Series[bool]") -> pd.DataFrame:
    return values[wanted] if wanted.any() else values
