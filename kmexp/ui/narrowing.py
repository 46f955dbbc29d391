"""Pickers that narrow a table of fits, and the table under a chart. The Results page's views share them."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from kmexp.base.errors import InputError
from kmexp.experiments.analysis import overlay, summary
from kmexp.experiments.design.spec import axis_label
from kmexp.ui import downloads, widgets
from kmexp.ui.text import literal

_POOLED, _LARGEST = "all, pooled", "the largest of each"
_NEVER_POOLED = ("dataset", "features")


def pick_setting(label: str, name: str, options: Sequence[str], default: str | None = None) -> str:
    def describe(option: str) -> str:
        return "nothing" if option == "none" else axis_label(option)

    return widgets.choice(label, name, options, default or options[0], describe, width=200)


def narrow(fits: pd.DataFrame, names: Sequence[str], pooled: bool = True) -> pd.DataFrame:
    """One box for each of these settings, with the values that are left. Nothing is pooled unless the user asks."""
    own = summary.own_parameters(fits)
    for name in sorted(names, key=lambda name: (name not in _NEVER_POOLED, name == "n_rows")):
        values = overlay.shared_values(fits, name)[:: -1 if name == "n_rows" else 1]
        tables = [one for one in ("experiment", *_NEVER_POOLED) if one in fits and fits[one].nunique() > 1]
        if name == "n_rows" and tables and fits.groupby(tables)[name].max().nunique() > 1:
            everywhere = set.intersection(*(set(rows) for _, rows in fits.groupby(tables)[name]))
            values = [value for value in values if value in everywhere] + [_LARGEST]
        if not values:
            if fits[name].notna().any():
                raise InputError(
                    f"The two experiments have no value of {summary.noun(name)} in common. "
                    "Choose it under Against, to see both."
                )
            continue
        choices = [*values, _POOLED] if pooled and name not in (*own, *_NEVER_POOLED) else values
        usual = summary.usual_value(name, values) if name in own else values[0]
        value = widgets.choice(literal(axis_label(name)), f"at {name}", choices, usual, summary.format_value, width=200)
        if value == _LARGEST:
            fits = fits[fits[name] == fits.groupby(tables)[name].transform("max")]
        elif value != _POOLED:
            fits = summary.select(fits, {name: value})
    return fits


def hidden(fits: pd.DataFrame, *shown: str) -> list[str]:
    return [name for name in summary.swept(fits) if name not in shown]


def table_with_downloads(table: pd.DataFrame, label: str, name: str) -> None:
    st.dataframe(table, hide_index=True, height=min(280, 38 + 35 * len(table)), placeholder="")
    downloads.offer(downloads.table(label, name, lambda: table), label, f"Download {label.lower()}")
