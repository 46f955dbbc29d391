"""Pairing a challenger's fits with a baseline's: the same settings and the same repeat."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmexp.experiments.analysis.summary import settings_of
from kmexp.methods.scores import MEASURES


@dataclass(frozen=True)
class Matchup:
    challenger: str
    baseline: str

    def __str__(self) -> str:
        return f"{self.challenger} against {self.baseline}"


def matchups(fits: pd.DataFrame, baseline: str = "") -> list[Matchup]:
    """Every other algorithm against the baseline: standard unless one is named, or else sklearn, or else the first."""
    present = list(fits["algorithm"].unique())
    if baseline not in present:
        baseline = next((name for name in ("standard", "sklearn", *present) if name in present), "")
    return [Matchup(name, baseline) for name in present if name != baseline]


def paired(fits: pd.DataFrame, matchup: Matchup, measure: str) -> pd.DataFrame:
    """One row for each pair in which both fits have the measure.

    After its settings and `repeat` come `value`, a difference or the logarithm of a ratio; `reference`, the baseline's
    own figure; and `stopped`, whether either fit did not converge.
    """
    definition, settings = MEASURES[measure], settings_of(fits)
    figures = fits[measure].astype(float)
    usable = figures > 0 if definition.ratio else figures.notna()
    if definition.of_outliers:
        usable &= fits["outliers"] > 0
    table = fits[[*settings, "repeat"]].assign(figure=figures, stopped=fits["converged"].eq(False).fillna(False))
    ours, theirs = (
        table[usable & (fits["algorithm"] == name)].dropna(axis=1, how="all")
        for name in (matchup.challenger, matchup.baseline)
    )
    if ours.empty or theirs.empty:
        return pd.DataFrame(columns=["n_rows", "repeat", "value", "reference", "stopped"])
    shared = [name for name in (*settings, "repeat") if name in ours and name in theirs]
    pairs = ours.merge(theirs, on=shared, suffixes=("", " of baseline"))
    figure, reference = pairs["figure"], pairs["figure of baseline"]
    return pairs[[*(name for name in settings if name in pairs), "repeat"]].assign(
        value=np.log(figure / reference) if definition.ratio else figure - reference,
        reference=reference,
        stopped=(pairs["stopped"] | pairs["stopped of baseline"]).astype(bool),
    )
