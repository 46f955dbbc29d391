"""Pickers that narrow a table of fits, and the table under a chart. The Results page's views share them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis import choices, summary
from kmexp.experiments.design.spec import axis_label
from kmexp.ui.common import downloads, elements, widgets
from kmexp.ui.common.text import literal


def pick_setting(label: str, name: str, options: Sequence[str], default: str | None = None) -> str:
    def describe(option: str) -> str:
        return "nothing" if option == "none" else axis_label(option)

    return widgets.choice(label, name, options, default or options[0], describe, width=200)


def pick_values(fits: pd.DataFrame, names: Sequence[str], pooled: bool = True) -> dict[str, Any]:
    """One box for each of these settings, with the values that are left. Nothing is pooled unless the user asks."""
    chosen = {}
    for name in choices.in_order_of_asking(list(names)):
        if offer := choices.offer(fits, name, pooled):
            label = literal(axis_label(name))
            chosen[name] = widgets.choice(
                label, f"at {name}", offer.options, offer.default, summary.format_value, width=200
            )
            fits = choices.at(fits, name, chosen[name])
    return chosen


def narrow(fits: pd.DataFrame, names: Sequence[str], pooled: bool = True) -> pd.DataFrame:
    for name, choice in pick_values(fits, names, pooled).items():
        fits = choices.at(fits, name, choice)
    return fits


def hidden(fits: pd.DataFrame, *shown: str) -> list[str]:
    return [name for name in summary.swept(fits) if name not in shown]


def table_with_downloads(table: pd.DataFrame, label: str, name: str, **more: Any) -> None:
    st.dataframe(table, hide_index=True, height=elements.table_height(table, at_most=280), placeholder="", **more)
    downloads.offer(downloads.table(label, name, lambda: table), label, f"Download {label.lower()}")
