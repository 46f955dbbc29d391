"""Pairing a challenger's fits with a baseline's: the same settings and the same repeat."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmexp.experiments.analysis.summary import hit_the_limit, settings_of
from kmexp.methods.scores import Measure


@dataclass(frozen=True)
class Matchup:
    challenger: str
    baseline: str

    def __str__(self) -> str:
        return f"{self.challenger} against {self.baseline}"


def usual_baseline(names: list[str], wanted: str = "") -> str:
    """The one that is named, or else standard, or else sklearn, or else the first."""
    return next((name for name in (wanted, "standard", "sklearn", *names) if name in names), "")


def measurements_of(fits: pd.DataFrame, name: str, measure: Measure, failed: "pd.Series[bool]") -> pd.DataFrame:
    """One row for each fit that has the measure. `measurement` is its logarithm if it is compared as a ratio."""
    values = fits[name].astype(float)
    if measure.ratio:
        values = values.where(values > 0).transform(np.log)
    if measure.of_outliers:
        values = values.where(fits["outliers"] > 0)
    table = fits[["algorithm", *settings_of(fits), "repeat"]]
    table = table.assign(measurement=values, not_converged=hit_the_limit(fits), failed=failed)
    return table[values.notna()]


def paired(measurements: pd.DataFrame, matchup: Matchup) -> pd.DataFrame:
    """One row for each pair in a table from `measurements_of`.

    After its settings and `repeat` come `value`, a difference or the logarithm of a ratio; `reference`, the baseline's
    own measurement; and `not_converged` and `failed`, which say so of either fit.
    """
    settings = settings_of(measurements)
    ours = _of_algorithm(measurements, matchup.challenger)
    theirs = _of_algorithm(measurements, matchup.baseline)
    if ours.empty or theirs.empty:
        return pd.DataFrame()
    shared = [name for name in (*settings, "repeat") if name in ours and name in theirs]
    pairs = ours.merge(theirs, on=shared, suffixes=("", " of baseline"))
    used = [name for name in settings if name in pairs]
    return pairs[[*used, "repeat"]].assign(
        value=pairs["measurement"] - pairs["measurement of baseline"],
        reference=pairs["measurement of baseline"],
        not_converged=pairs["not_converged"] | pairs["not_converged of baseline"],
        failed=pairs["failed"] | pairs["failed of baseline"],
    )


def _of_algorithm(measurements: pd.DataFrame, algorithm: str) -> pd.DataFrame:
    """Its rows, without the settings that it ignores."""
    own = measurements[measurements["algorithm"] == algorithm]
    return own.dropna(axis=1, how="all")
