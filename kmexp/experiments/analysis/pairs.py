"""Pairing a challenger's fits with a baseline's: the same settings and the same repeat."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmexp.experiments.analysis.summary import settings_of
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
    measurements = fits[name].astype(float)
    if measure.ratio:
        measurements = measurements.where(measurements > 0).transform(np.log)
    if measure.of_outliers:
        measurements = measurements.where(fits["outliers"] > 0)
    not_converged = fits["converged"].eq(False).fillna(False).astype(bool)
    table = fits[["algorithm", *settings_of(fits), "repeat"]]
    return table.assign(measurement=measurements, not_converged=not_converged, failed=failed).dropna(
        subset="measurement"
    )


def paired(measurements: pd.DataFrame, matchup: Matchup) -> pd.DataFrame:
    """One row for each pair in a table from `measurements_of`.

    After its settings and `repeat` come `value`, a difference or the logarithm of a ratio; `reference`, the baseline's
    own figure; and `not_converged` and `failed`, which say so of either fit.
    """
    settings = settings_of(measurements)
    ours, theirs = (
        measurements[measurements["algorithm"] == name].dropna(axis=1, how="all")
        for name in (matchup.challenger, matchup.baseline)
    )
    if ours.empty or theirs.empty:
        return pd.DataFrame()
    shared = [name for name in (*settings, "repeat") if name in ours and name in theirs]
    pairs = ours.merge(theirs, on=shared, suffixes=("", " of baseline"))
    return pairs[[*(name for name in settings if name in pairs), "repeat"]].assign(
        value=pairs["measurement"] - pairs["measurement of baseline"],
        reference=pairs["measurement of baseline"],
        not_converged=pairs["not_converged"] | pairs["not_converged of baseline"],
        failed=pairs["failed"] | pairs["failed of baseline"],
    )
