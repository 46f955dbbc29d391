"""The values of a setting that a user can choose from, and the fits that a choice keeps."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.summary import TABLE_SETTINGS

POOLED = "all, pooled"
LARGEST = "the largest of each"


@dataclass(frozen=True)
class Offer:
    options: list[Any]
    default: Any


def in_order_of_asking(names: list[str]) -> list[str]:
    """The data comes first and its rows last, since the sizes that there are depend on the data."""
    return sorted(names, key=lambda name: (name not in TABLE_SETTINGS, name == "n_rows"))


def offer(fits: pd.DataFrame, name: str, may_pool: bool = True) -> Offer | None:
    """Every experiment's values, with one that they share as the default. None if no fit has the setting."""
    parts = [part for _, part in fits.groupby("experiment")] if "experiment" in fits else [fits]
    per_experiment = [_values(part, name) for part in parts if part[name].notna().any()]
    if not per_experiment:
        return None
    options = sorted(set.union(*per_experiment), reverse=name == "n_rows")
    shared = [value for value in options if all(value in values for values in per_experiment)]
    if name == "n_rows" and _largest_rows(fits).nunique() > 1:
        options.append(LARGEST)
        shared.append(LARGEST)
    candidates = shared or sorted(per_experiment[0])
    if name in summary.own_parameters(fits):
        return Offer(options, summary.usual_value(name, candidates))
    if may_pool and name not in TABLE_SETTINGS:
        options.append(POOLED)
    return Offer(options, candidates[0])


def at(fits: pd.DataFrame, name: str, choice: Any) -> pd.DataFrame:
    if choice == POOLED:
        return fits
    if choice == LARGEST:
        return fits[fits["n_rows"] == _largest_rows(fits)]
    return summary.select(fits, {name: choice})


def _values(fits: pd.DataFrame, name: str) -> set[Any]:
    """A size counts only if each of the experiment's tables was run at it."""
    if name == "n_rows":
        by_table = fits.groupby(list(TABLE_SETTINGS))[name]
        return set.intersection(*(set(sizes.tolist()) for _, sizes in by_table))
    return set(fits[name].dropna().unique().tolist())


def _largest_rows(fits: pd.DataFrame) -> "pd.Series[int]":
    """For each fit, the largest size of its table in its experiment."""
    tables = [name for name in ("experiment", *TABLE_SETTINGS) if name in fits]
    return fits.groupby(tables)["n_rows"].transform("max")
