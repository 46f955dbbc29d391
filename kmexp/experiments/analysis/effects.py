"""Paired effects with their intervals. The repeat is the unit of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from kmexp.experiments.analysis.summary import settings_of
from kmexp.methods.scores import MEASURES

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Matchup:
    challenger: str
    baseline: str


def matchups(algorithms: Sequence[str]) -> list[Matchup]:
    """Every other algorithm against standard, or failing that against scikit-learn, or else the first."""
    present = list(algorithms)
    baseline = next((name for name in ("standard", "sklearn", *present) if name in present), "")
    return [Matchup(name, baseline) for name in present if name != baseline]


def paired_values(fits: pd.DataFrame, matchup: Matchup, measure: str) -> pd.DataFrame:
    """One row per pair: its parameters, its repeat, and `value`, a difference or the logarithm of a ratio."""
    usable = fits.loc[fits[measure].notna(), [*settings_of(fits), "algorithm", "repeat", measure]]
    if MEASURES[measure].ratio:
        usable = usable[usable[measure] > 0]
    ours, theirs = (
        usable[usable["algorithm"] == name].drop(columns="algorithm").dropna(axis=1, how="all")
        for name in (matchup.challenger, matchup.baseline)
    )
    if ours.empty or theirs.empty:
        return pd.DataFrame({name: [] for name in (*settings_of(fits), "repeat", "value")})
    pairs = ours.merge(
        theirs, on=[name for name in ours if name in theirs and name != measure], suffixes=("", "_baseline")
    )
    a, b = pairs.pop(measure).astype(float), pairs.pop(f"{measure}_baseline").astype(float)
    pairs["repeat"] = pairs.pop("repeat")
    return pairs.assign(value=np.log(a / b) if MEASURES[measure].ratio else a - b)


def effects(pairs: pd.DataFrame, measure: str, by: Sequence[str] = ()) -> pd.DataFrame:
    """For each group: `effect` (a geometric mean ratio or a mean difference), `low`, `high`, `repeats` and `sign`.

    Settings within a group are averaged inside each repeat first. `sign` is 0 where the interval includes no effect.
    """
    keys = [*by, "_all"]
    pairs = pairs.assign(_all=0)
    # An unfinished setting would give some repeats a different mix of settings from the others.
    settings = settings_of(pairs)
    pairs["_runs"] = pairs.groupby(settings)["repeat"].transform("size")
    pairs = pairs[pairs["_runs"] == pairs.groupby(keys)["_runs"].transform("max")]
    table = pairs.groupby([*keys, "repeat"])["value"].mean().groupby(keys).agg(["mean", "sem", "count"]).reset_index()
    margin = stdtrit(table["count"] - 1, (1 + CONFIDENCE) / 2) * table["sem"]
    low, high = table["mean"] - margin, table["mean"] + margin
    unit = np.exp if MEASURES[measure].ratio else np.positive
    noise = 1e-12  # two routes to one clustering differ in their last digits
    return table[list(by)].assign(
        effect=unit(table["mean"]),
        low=unit(low),
        high=unit(high),
        repeats=table["count"],
        sign=(low > noise).astype(int) - (high < -noise).astype(int),
    )
