"""The Results page's views of one experiment."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.effects import effects_by
from kmexp.experiments.analysis.pairs import matchups, paired
from kmexp.experiments.design.spec import axis_label
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import centres_table
from kmexp.methods.scores import MEASURES
from kmexp.reports.effect_figures import effect_heat_map, heat_map_key
from kmexp.reports.style import looks
from kmexp.reports.sweep_figures import BANDS, MOST_FACETS, measure_chart
from kmexp.ui import frame
from kmexp.ui.charts import pick_measure, show_three_measures
from kmexp.ui.fits import show_close_look, show_fits, show_subject
from kmexp.ui.leagues import show_league
from kmexp.ui.progress import fits_of
from kmexp.ui.text import literal
from kmexp.ui.verdicts import baseline_of, show_verdict
from kmexp.workflows.exporting import TABLES, Export

_POOLED = "all, pooled"


def show(experiment: Experiment) -> None:
    show_subject(experiment)
    fits = fits_of(experiment)
    if not summary.measured(fits):
        if len(fits):
            show_verdict(experiment, fits)
        return
    if experiment.is_active:
        show_three_measures(experiment, fits, summary.main_axes(fits)[0], experiment.id)
        return
    views = {"Ranks": show_league} if fits["dataset"].nunique() > 1 else {}
    views |= {
        "Overview": _overview,
        "Explore": _explore,
        "Heat map": _heat_map,
        "One fit": _one_fit,
        "Table": _table,
        "Spec": _spec,
    }
    frame.tabbed(views, "view", experiment, fits)
    frame.heading("Downloads")
    with st.container(horizontal=True):
        experiment = experiment.against(baseline_of(experiment))
        for table in TABLES:
            frame.table_downloads(
                table.capitalize(), experiment.name, partial(Export(experiment, fits).file, table=table)
            )
        frame.download(
            "HTML report", partial(Export(experiment, fits).file, "html"), experiment.name, ".html", "text/html"
        )
    frame.notes(
        [
            "Fits has a row per fit, and Summary a row per setting and algorithm. Centres are under One fit.",
            *experiment.notes,
        ]
    )


def _pick_parameter(label: str, options: Sequence[str | None], key: str) -> Any:
    return st.selectbox(label, options, format_func=lambda name: axis_label(name) if name else "nothing", key=key)


def _narrow(fits: pd.DataFrame, shown: Sequence[str | None], key: str, pooled: bool = True) -> pd.DataFrame:
    """One box for each swept parameter that the view does not show. Nothing is pooled unless the user asks."""
    fixed: dict[str, Any] = {}
    for name in summary.swept(fits):
        if name not in shown:
            values = sorted(fits[name].dropna().unique().tolist(), reverse=name == "n_rows")
            own = name in summary.own_parameters(fits)
            first = values.index(summary.usual_value(name, values)) if own else 0
            choices = [*values, _POOLED] if pooled and not own else values
            value = st.selectbox(
                literal(axis_label(name)), choices, first, summary.format_value, f"{key} {name}", width=200
            )
            fixed |= {} if value == _POOLED else {name: value}
    return summary.select(fits, fixed)


def _overview(experiment: Experiment, fits: pd.DataFrame) -> None:
    show_verdict(experiment, fits)
    show_three_measures(experiment, fits, summary.main_axes(fits)[0], experiment.id)


def _explore(experiment: Experiment, fits: pd.DataFrame) -> None:
    key = f"explore {experiment.id}"
    others = {one.name: one for one in records.experiments() if one.id != experiment.id and one.done}
    with st.container(horizontal=True):
        measure = pick_measure("Show", summary.measured(fits), f"{key} measure", width=330)
        first, overlay_box = st.container(horizontal=True), st.container(width=240)
    overlay = overlay_box.selectbox(
        "Overlay", list(others), None, placeholder="Another experiment", key=f"{key} overlay"
    )
    parts = {experiment.name: fits} | ({overlay: fits_of(others[overlay])} if overlay else {})
    both = summary.side_by_side(parts) if overlay else fits
    # What is fixed within each experiment is what the overlay compares, so it is no axis and no filter.
    axes = list(dict.fromkeys(name for part in parts.values() for name in summary.main_axes(part)))
    fixed = [name for name in summary.settings_of(both) if name not in axes]
    with first:
        x = _pick_parameter("Against", axes, f"{key} x")
        facet = _pick_parameter("One panel per", [None, *(name for name in axes if name != x)], f"{key} facet")
    with st.container(horizontal=True):
        both = _narrow(both, [x, facet, *fixed], key)
    shown = [x, *([facet] if facet else [])]
    table = summary.summarise(both, ["experiment"] * bool(overlay) + shown, [measure])
    if overlay:  # this experiment first, so that its lines are the solid ones
        table = table.sort_values("experiment", key=lambda names: names != experiment.name, kind="stable")
    if table[f"{measure}_median"].isna().all():
        st.info("No fit has this measure at these settings.")
        return
    frame.chart(measure_chart(table, x, measure, facet, height=420), "explored")
    cut = f"The chart shows the first {MOST_FACETS} panels." if facet and table[facet].nunique() > MOST_FACETS else ""
    frame.notes([BANDS, summary.pooling_note(both, [*shown, *fixed]), cut, MEASURES[measure].meaning])
    _table_with_downloads(table, "Chart data", experiment)


def _heat_map(experiment: Experiment, fits: pd.DataFrame) -> None:
    key, pairings = f"heat {experiment.id}", matchups(fits, baseline_of(experiment))
    if not pairings:
        st.info("A heat map needs two algorithms.")
        return
    with st.container(horizontal=True):
        measure = pick_measure("Compare on", summary.measured(fits), f"{key} measure", width=330)
        matchup = st.selectbox("Pair", pairings, format_func=str, key=f"{key} pair")
        pairs = paired(fits, matchup, measure)
        if pairs.empty:
            st.info("These two have no paired values of this measure.")
            return
        axes = list(dict.fromkeys([*summary.main_axes(pairs), "n_rows", "k"]))
        x = _pick_parameter("Across", axes, f"{key} x")
        y = _pick_parameter("Down", [name for name in axes if name != x], f"{key} y")
    with st.container(horizontal=True):
        pairs = _narrow(pairs, [x, y], key)
    if pairs.empty:
        st.info("There are no pairs at these settings.")
        return
    table, look = effects_by(pairs, measure, [x, y]), looks(fits["algorithm"])
    frame.chart(effect_heat_map(table, x, y, measure, matchup, look), "heat map")
    frame.notes([*heat_map_key(table, measure, matchup, look), summary.pooling_note(pairs, [x, y])])
    _table_with_downloads(table.assign(clear=table["sign"] != 0).drop(columns="sign"), "Heat map data", experiment)


def _table_with_downloads(table: pd.DataFrame, label: str, experiment: Experiment) -> None:
    st.dataframe(table, hide_index=True, height=min(280, 38 + 35 * len(table)), placeholder="")
    frame.table_downloads(label, experiment.name, frame.one_table(label, lambda: table))


def _one_fit(experiment: Experiment, fits: pd.DataFrame) -> None:
    key = f"fit {experiment.id}"
    with st.container(horizontal=True):
        fits = _narrow(fits[fits["error"].isna()], [], key, pooled=False)
        if fits.empty:
            st.info("There is no fit at these settings.")
            return
        algorithms = list(fits["algorithm"].unique())
        own = fits[
            fits["algorithm"] == st.selectbox("Algorithm", algorithms, len(algorithms) - 1, key=f"{key} algorithm")
        ]
        repeat = st.selectbox("Repeat", own["repeat"].tolist(), key=f"{key} repeat")
    fit = own[own["repeat"] == repeat].iloc[0]
    centres = centres_table(experiment, int(fit["fit"]))
    stopped = " (not converged)" if pd.notna(fit["converged"]) and not fit["converged"] else ""
    st.markdown(literal(f"Centres of fit {fit['fit']}, in original units{stopped}:"))
    _table_with_downloads(centres, "Centres", experiment)
    frame.link_to("Segments", "Open this fit as segments", experiment=experiment.id, fit=str(fit["fit"]))
    show_close_look(experiment, fits[fits["repeat"] >= repeat])


def _table(experiment: Experiment, fits: pd.DataFrame) -> None:
    show_fits(fits)


def _spec(experiment: Experiment, fits: pd.DataFrame) -> None:
    left, right = st.columns(2)
    with left:
        st.code(to_toml(experiment.spec), "toml", wrap_lines=True)
        frame.download("Spec TOML", partial(to_toml, experiment.spec), experiment.name, ".toml", "application/toml")
    right.code("\n".join(f"{name}: {value}" for name, value in experiment.environment.items()), None)
