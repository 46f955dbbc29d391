"""The Heat map tab: how two algorithms differ, at each pair of values of two settings."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis import qualifiers, summary
from kmexp.experiments.analysis.effects import FIGURES
from kmexp.reports.effect_figures import effect_heat_map, heat_map_key
from kmexp.reports.style import looks
from kmexp.ui.common import elements, widgets
from kmexp.ui.experiments import paper
from kmexp.ui.experiments.charts import pick_measure
from kmexp.ui.experiments.narrowing import hidden, narrow, pick_setting, table_with_downloads
from kmexp.workflows.exporting import Export

_FULL_ENOUGH = 0.75  # the share of its cells that a map must fill to be the one that opens
# The interval from two repeats can reach 1e30, which would be written out in full.
_NUMBER_FORMATS = dict.fromkeys(["effect", "low", "high"], st.column_config.NumberColumn(format="%.4g"))


def show_heat_map(results: Export) -> None:
    evidence = results.evidence
    if not evidence.matchups:
        st.info("A heat map needs two algorithms.")
        return
    with st.container(horizontal=True):
        name = pick_measure("Compare on", list(evidence.measures), "measure", width=330)
        matchup = widgets.choice("Pair", "pair", evidence.matchups, evidence.matchups[0], width=330)
    effects = evidence.effects(matchup, name)
    if effects is None:
        st.info("These two algorithms have no paired values of this measure.")
        return
    rows = effects.at_each_setting.assign(algorithm=matchup.challenger)
    with st.container(horizontal=True):
        x, y = _pick_axes(rows)
        rows = narrow(rows, hidden(rows, x, y), pooled=False)
    measure = evidence.measures[name]
    if not evidence.can_compare(matchup, name):
        measure = replace(measure, better=None)
    look = looks(evidence.algorithms)
    figure = effect_heat_map(rows, x, y, measure, matchup, look)
    key = heat_map_key(rows, measure, matchup, look)
    elements.chart(figure, "heat map")
    elements.notes(key)
    file_name = f"{results.experiment.name[:30]} {name}"
    printed_notes = [f"{measure.name_in_words}.", *key, qualifiers.held_at(evidence, rows, [x, y])]
    paper.offer_chart(figure, printed_notes, f"{file_name} heat map")
    figures = [column for column in FIGURES if column in rows]
    table_with_downloads(rows[[x, y, *figures]], "Heat map data", file_name, column_config=_NUMBER_FORMATS)


def _pick_axes(rows: pd.DataFrame) -> tuple[str, str]:
    """Datasets go down the side. Each has its own sizes and true k, so those would leave most of the cells empty.

    The algorithm is the same in every row, so it is an axis that fills the map when no other does.
    """
    axes = list(dict.fromkeys([*summary.main_axes(rows), "n_rows", "k", "algorithm"]))
    data = summary.swept_data(rows)
    across = [axis for axis in axes if axis not in data]
    x = pick_setting("Across", "x", axes, _first_to_fill(rows, across, data[0]) if data else None)
    down = [axis for axis in dict.fromkeys([*data, *axes]) if axis != x]
    y = pick_setting("Down", "y", down, _first_to_fill(rows, down, x))
    return x, y


def _first_to_fill(rows: pd.DataFrame, axes: list[str], other_axis: str) -> str | None:
    for axis in axes:
        filled = len(rows[[axis, other_axis]].drop_duplicates())
        if filled >= _FULL_ENOUGH * rows[axis].nunique() * rows[other_axis].nunique():
            return axis
    return None
