"""The Explore tab: any measure against any swept setting, with another experiment laid over it."""

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis import choices, overlay, overlay_words, summary
from kmexp.experiments.analysis.failures import with_failures_as_worst
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.scores import MEASURES
from kmexp.reports.lines import MOST_FACETS
from kmexp.reports.sweep_figures import BANDS, measure_chart
from kmexp.ui.common import elements, state, widgets
from kmexp.ui.common.text import literal
from kmexp.ui.experiments import paper
from kmexp.ui.experiments.charts import pick_measure
from kmexp.ui.experiments.narrowing import pick_setting, pick_values, table_with_downloads
from kmexp.ui.experiments.progress import fits_of


def show_explore(experiment: Experiment, fits: pd.DataFrame) -> None:
    with st.container(horizontal=True):
        measure = pick_measure("Show", summary.measured(fits), "measure", width=330)
        other = _pick_overlay(experiment)
    if state.has("overlay") and not other:
        st.warning("The overlaid experiment has been deleted.")
    tables = {experiment.name: fits}
    if other:
        tables[other.name] = with_failures_as_worst(fits_of(other))
    both = overlay.side_by_side(tables)
    with st.container(horizontal=True):
        view = _pick_view(measure, list(tables.values()), both)
    drawing = overlay.draw([experiment, other] if other else [experiment], both, view)
    _show_qualifiers(drawing)
    table = drawing.table()
    if table.empty:
        st.info("There is nothing to draw at these settings.")
        return
    figure = measure_chart(table, view.x, measure, view.panel, height=420)
    elements.chart(figure, "explored")
    elements.notes([BANDS, MEASURES[measure].meaning])
    file_name = f"{experiment.name[:30]} {measure}"
    paper.offer_chart(figure, _printed_notes(drawing), file_name)
    table_with_downloads(table, "Chart data", file_name)


def _pick_overlay(experiment: Experiment) -> Experiment | None:
    others = {one.id: one for one in records.experiments() if one.id != experiment.id and one.done}
    names = {one.id: one.name for one in others.values()}
    chosen = widgets.optional("Overlay", "overlay", list(others), names, "Another experiment")
    return others[chosen] if chosen else None


def _pick_view(measure: str, tables: list[pd.DataFrame], both: pd.DataFrame) -> overlay.View:
    # What is fixed within each experiment is what the overlay compares, so it is no axis and no filter.
    sweeps = [table for table in tables if summary.swept(table)]
    axes = list(dict.fromkeys(name for table in sweeps for name in summary.main_axes(table)))
    x = pick_setting("Against", "x", axes or ["n_rows"])
    others = [name for name in axes if name != x]
    panel = pick_setting("One panel per", "panels", ["none", *others], summary.panel_setting(tables[0], x))
    measured = both[both[measure].notna()]  # a value at which nothing was measured would open an empty chart
    chosen = pick_values(measured, [name for name in others if name != panel])
    return overlay.View(measure, x, None if panel == "none" else panel, chosen, MOST_FACETS)


def _printed_notes(drawing: overlay.Drawing) -> list[str]:
    """On paper, no box shows what was chosen."""
    fixed = {name: value for name, value in drawing.view.chosen.items() if value != choices.POOLED}
    notes = [BANDS, f"At {summary.setting_in_words(fixed)}." if fixed else ""]
    if len(drawing.layers) > 1:
        notes.append(overlay_words.key(drawing))
    return [
        *notes,
        *overlay_words.differences(drawing),
        *overlay_words.omissions(drawing),
        *overlay_words.failures(drawing),
    ]


def _show_qualifiers(drawing: overlay.Drawing) -> None:
    if len(drawing.layers) > 1:
        st.markdown(literal(overlay_words.key(drawing)))
    if sentences := [*overlay_words.differences(drawing), *overlay_words.omissions(drawing)]:
        st.markdown("\n".join(f"- {literal(sentence)}" for sentence in sentences))
    for paragraph in overlay_words.failures(drawing):
        st.warning(literal(paragraph))
