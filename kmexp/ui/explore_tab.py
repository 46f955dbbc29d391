"""The Explore tab: any measure against any swept setting, with another experiment laid over it."""

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis import overlay, summary
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.scores import MEASURES
from kmexp.reports.sweep_figures import BANDS, MOST_FACETS, measure_chart
from kmexp.ui import frame, state, widgets
from kmexp.ui.charts import pick_measure
from kmexp.ui.narrowing import narrow, pick_setting, table_with_downloads
from kmexp.ui.progress import fits_of
from kmexp.ui.text import literal


def show_explore(experiment: Experiment, fits: pd.DataFrame) -> None:
    others = {one.id: one for one in records.experiments() if one.id != experiment.id and one.done}
    with st.container(horizontal=True):
        measure = pick_measure("Show", summary.measured(fits), "measure", width=330)
        names = {one.id: one.name for one in others.values()}
        other = others.get(widgets.optional("Overlay", "overlay", list(others), names, "Another experiment") or "")
    if state.has("overlay") and not other:
        st.warning("The overlaid experiment has been deleted.")
    parts = {experiment.name: fits} | ({other.name: fits_of(other)} if other else {})
    both = overlay.side_by_side(parts) if other else fits
    # What is fixed within each experiment is what the overlay compares, so it is no axis and no filter.
    swept = list(dict.fromkeys(name for part in parts.values() for name in summary.swept(part)))
    axes = list(
        dict.fromkeys(name for part in parts.values() if summary.swept(part) for name in summary.main_axes(part))
    )
    with st.container(horizontal=True):
        x = pick_setting("Against", "x", axes or ["n_rows"])
        panels = ["none", *(name for name in axes if name != x)]
        facet = pick_setting("One panel per", "panels", panels, summary.panel_setting(fits, x))
        shown = [x] if facet == "none" else [x, facet]
        both = narrow(both, [name for name in swept if name not in shown])
    table = summary.summarise(both, ["experiment"] * bool(other) + shown, [measure])
    drawn = table.dropna(subset=f"{measure}_median")
    if drawn.empty:
        st.info("No fit has this measure at these settings.")
        return
    if other:  # this experiment first, so that its lines are the solid ones
        table = table.sort_values("experiment", key=lambda names: names != experiment.name, kind="stable")
        _describe_overlay(experiment, other, swept, set(drawn["experiment"]))
    frame.chart(measure_chart(table, x, measure, None if facet == "none" else facet, height=420), "explored")
    cut = (
        f"The chart shows the first {MOST_FACETS} panels."
        if facet in table and table[facet].nunique() > MOST_FACETS
        else ""
    )
    pooled = summary.pooling_note(both[both["experiment"] == experiment.name] if other else both, shown)
    frame.notes([BANDS, pooled, cut, MEASURES[measure].meaning])
    table_with_downloads(table, "Chart data", f"{experiment.name[:30]} {measure}")


def _describe_overlay(ours: Experiment, theirs: Experiment, swept: list[str], drawn: set[str]) -> None:
    ids = [{source.dataset_id for source in one.sources} for one in (ours, theirs)]
    differences = overlay.differences(ours.spec, theirs.spec, [*swept, "dataset"] if ids[0] == ids[1] else swept)
    if ours.spec.dataset == theirs.spec.dataset and ids[0] != ids[1]:
        differences.append("Dataset: another file of the same name")
    apart = (
        f"They differ in {'. '.join(differences)}."
        if differences
        else "Beyond what is swept, their settings are the same."
    )
    st.markdown(literal(f"Dashed lines and open marks are “{theirs.name}”. {apart}"))
    for name in {ours.name, theirs.name} - drawn:
        st.warning(literal(f"“{name}” has no fit with this measure at these settings."))
