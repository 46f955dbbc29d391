"""Two experiments in one chart."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from kmexp.experiments.analysis.summary import listed, settings_of
from kmexp.experiments.design.spec import Spec, fields


def side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The fits of several experiments, with each one's name in the column `experiment`."""
    both = pd.concat(tables, names=["experiment"]).reset_index(0).reset_index(drop=True)
    leading = list(dict.fromkeys(name for table in tables.values() for name in settings_of(table)))
    return both[[*leading, *(name for name in both.columns if name not in leading)]]


def shared_values(fits: pd.DataFrame, name: str) -> list[Any]:
    """The values of a setting that every experiment has. One that ignores the setting has them all."""
    parts = [part for _, part in fits.groupby("experiment")] if "experiment" in fits else [fits]
    known = [values for part in parts if (values := set(part[name].dropna().unique().tolist()))]
    return sorted(set.intersection(*known)) if known else []


def differences(ours: Spec, theirs: Spec, besides: Sequence[str]) -> list[str]:
    """What sets two specs apart, other than these columns of their fits."""
    known, one, other = fields(), ours.as_dict(), theirs.as_dict()
    return [
        f"{known[name].axis if name in known else name}: {listed(one[name])} here, {listed(other[name])} there"
        for name in one
        if name in other and one[name] != other[name] and name not in ("name", "algorithms", "baseline")
        if (known[name].column if name in known else name) not in besides
    ]
