"""The Results page's views of one experiment."""

from functools import partial

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.effects import effects_by
from kmexp.experiments.analysis.pairs import matchups, paired
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import centres_table
from kmexp.reports.effect_figures import effect_heat_map, heat_map_key
from kmexp.reports.style import looks
from kmexp.ui import downloads, frame, widgets
from kmexp.ui.charts import pick_measure, show_three_measures
from kmexp.ui.explore_tab import show_explore
from kmexp.ui.fits import show_close_look, show_fits, show_subject
from kmexp.ui.leagues import show_league
from kmexp.ui.narrowing import hidden, narrow, pick_setting, table_with_downloads
from kmexp.ui.progress import fits_of
from kmexp.ui.text import literal
from kmexp.ui.verdicts import baseline_of, show_verdict
from kmexp.workflows.exporting import TABLES, Export


def show(experiment: Experiment) -> None:
    fits = fits_of(experiment)
    is_ready = bool(summary.measured(fits)) and not experiment.is_active
    with st.container(horizontal=True, vertical_alignment="center"):
        show_subject(experiment)
        if is_ready:
            downloads.offer(_files(experiment.against(baseline_of(experiment)), fits), experiment.id)
    if not summary.measured(fits):
        if len(fits):
            show_verdict(experiment, fits)
        return
    if experiment.is_active:
        show_three_measures(experiment, fits, summary.main_axes(fits)[0])
        return
    views = {"Ranks": show_league} if fits["dataset"].nunique() > 1 else {}
    views |= {
        "Overview": _overview,
        "Explore": show_explore,
        "Heat map": _heat_map,
        "One fit": _one_fit,
        "Table": _table,
        "Spec": _spec,
    }
    frame.tabbed(views, experiment, fits)


def _files(experiment: Experiment, fits: pd.DataFrame) -> dict[str, downloads.File]:
    export, name = Export(experiment, fits), experiment.name
    files = {"HTML report": downloads.file(name, "html", partial(export.file, "html"))}
    for table in TABLES:
        if table != "ranks" or len(experiment.spec.dataset) > 1:
            files |= downloads.formats(table.capitalize(), name, partial(export.file, table=table))
    return files | {
        "LaTeX table": downloads.file(name, "tex", partial(export.file, "tex")),
        "Spec TOML": downloads.file(name, "toml", partial(export.file, "toml")),
    }


def _overview(experiment: Experiment, fits: pd.DataFrame) -> None:
    if best := summary.best_k(fits):
        st.info(literal(best))
    show_verdict(experiment, fits)
    show_three_measures(experiment, fits, summary.main_axes(fits)[0])
    frame.notes(experiment.notes)


def _heat_map(experiment: Experiment, fits: pd.DataFrame) -> None:
    pairings = matchups(fits, baseline_of(experiment))
    if not pairings:
        st.info("A heat map needs two algorithms.")
        return
    with st.container(horizontal=True):
        measure = pick_measure("Compare on", summary.measured(fits), "measure", width=330)
        matchup = widgets.choice("Pair", "pair", pairings, pairings[0])
        pairs = paired(fits, matchup, measure)
        if pairs.empty:
            st.info("These two have no paired values of this measure.")
            return
        axes = list(dict.fromkeys([*summary.main_axes(pairs), "n_rows", "k"]))
        x = pick_setting("Across", "x", axes)
        y = pick_setting("Down", "y", [name for name in axes if name != x])
    with st.container(horizontal=True):
        pairs = narrow(pairs, hidden(pairs, x, y))
    if pairs.empty:
        st.info("There are no pairs at these settings.")
        return
    table, look = effects_by(pairs, measure, [x, y]), looks(fits["algorithm"])
    frame.chart(effect_heat_map(table, x, y, measure, matchup, look), "heat map")
    frame.notes([*heat_map_key(table, measure, matchup, look), summary.pooling_note(pairs, [x, y])])
    shown = table.assign(clear=table["sign"] != 0).drop(columns="sign")
    table_with_downloads(shown, "Heat map data", f"{experiment.name[:30]} {measure}")


def _one_fit(experiment: Experiment, fits: pd.DataFrame) -> None:
    with st.container(horizontal=True):
        fits = fits[fits["error"].isna()]
        fits = narrow(fits, hidden(fits), pooled=False)
        if fits.empty:
            st.info("There is no fit at these settings.")
            return
        algorithms = list(fits["algorithm"].unique())
        own = fits[fits["algorithm"] == widgets.choice("Algorithm", "algorithm", algorithms, algorithms[-1])]
        repeat = widgets.choice("Repeat", "repeat", own["repeat"].tolist(), int(own["repeat"].iloc[0]))
    fit = own[own["repeat"] == repeat].iloc[0]
    centres = centres_table(experiment, int(fit["fit"]))
    stopped = " (not converged)" if pd.notna(fit["converged"]) and not fit["converged"] else ""
    st.markdown(literal(f"Centres of fit {fit['fit']}, in original units{stopped}:"))
    table_with_downloads(centres, "Centres", f"{experiment.name[:36]} fit {fit['fit']}")
    frame.link_to("Segments", "Open this fit as segments", experiment=experiment.id, fit=str(fit["fit"]))
    show_close_look(experiment, fits[fits["repeat"] >= repeat])


def _table(experiment: Experiment, fits: pd.DataFrame) -> None:
    show_fits(fits)


def _spec(experiment: Experiment, fits: pd.DataFrame) -> None:
    left, right = st.columns(2)
    left.code(to_toml(experiment.spec), "toml", wrap_lines=True)
    right.code("\n".join(f"{name}: {value}" for name, value in experiment.environment.items()), None)
