"""The Results page's views of one experiment."""

from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis import qualifiers, summary
from kmexp.experiments.analysis.effects import FIGURES
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.tables import tables_worth_having
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import centres_table
from kmexp.reports.effect_figures import effect_heat_map, heat_map_key
from kmexp.reports.style import looks
from kmexp.ui.common import downloads, frame, state, widgets
from kmexp.ui.common.text import literal
from kmexp.ui.experiments import paper, verdicts
from kmexp.ui.experiments.charts import pick_measure, show_three_measures, three_measures
from kmexp.ui.experiments.explore_tab import show_explore
from kmexp.ui.experiments.fits import show_close_look, show_fits, show_subject
from kmexp.ui.experiments.narrowing import hidden, narrow, pick_setting, table_with_downloads
from kmexp.ui.experiments.rankings import show_ranking
from kmexp.workflows.bundles.making import bundle_bytes
from kmexp.workflows.exporting import Export


def show(experiment: Experiment) -> None:
    results = verdicts.results_of(experiment)
    evidence, fits = results.evidence, results.evidence.as_run
    with st.container(horizontal=True, vertical_alignment="center"):
        show_subject(experiment)
        if evidence.measures and not experiment.is_active:
            downloads.offer(_files(results), experiment.id)
    if len(fits) and not experiment.is_active:
        verdicts.show_answer(results)
    if not evidence.measures:
        return
    if experiment.is_active:
        show_three_measures(evidence, with_findings=False)
        return
    views = {"Ranks": lambda: show_ranking(results)} if evidence.has_several_datasets else {}
    views |= {
        "Overview": lambda: _overview(results),
        "How sure is this?": lambda: verdicts.show_how_sure(results),
        "Explore": lambda: show_explore(experiment, evidence.fits),
        "Heat map": lambda: _heat_map(results),
        "One fit": lambda: _one_fit(experiment, fits),
        "Table": lambda: show_fits(fits),
        "Spec": lambda: _spec(experiment),
    }
    frame.tabbed(views)


def _files(results: Export) -> dict[str, downloads.Download]:
    name = results.experiment.name
    files = {"HTML report": downloads.file(name, "html", partial(results.file, "html"))}
    for table in tables_worth_having(results.evidence):
        files[f"{table.capitalize()} CSV"] = downloads.file(
            f"{name} {table}", "csv", partial(results.file, "csv", table)
        )
    table, measure = _on_screen(results.evidence)
    return files | {
        "Fits Parquet": downloads.file(f"{name} fits", "parquet", partial(results.file, "parquet")),
        "All tables Excel": downloads.file(name, "xlsx", partial(results.file, "xlsx")),
        "LaTeX table": downloads.file(
            f"{name[:30]} {table} {measure}", "tex", partial(results.file, "tex", table, measure)
        ),
        "Spec TOML": downloads.file(name, "toml", partial(results.file, "toml")),
        "Bundle for a reviewer, with your data inside": downloads.file(name, "zip", partial(bundle_bytes, results)),
    }


def _on_screen(evidence: Evidence) -> tuple[str, str]:
    """The table and the measure that the open view shows. Of three charts, it is the score's."""
    view, measures = state.get("view"), list(evidence.measures)
    table = "effects" if view in ("How sure is this?", "Heat map") and evidence.matchups else "summary"
    if view in ("Explore", "Heat map"):
        return table, widgets.chosen("measure", measures, measures[0])
    if evidence.has_several_datasets and evidence.matchups and view not in ("Overview", "How sure is this?"):
        return "ranks", widgets.chosen("rank", evidence.ranked_measures, evidence.ranked_measures[0])
    return table, three_measures(evidence)[-1]


def _overview(results: Export) -> None:
    verdicts.show_charts(results)
    frame.notes(results.experiment.notes)


def _heat_map(results: Export) -> None:
    evidence = results.evidence
    if not evidence.matchups:
        st.info("A heat map needs two algorithms.")
        return
    with st.container(horizontal=True):
        name = pick_measure("Compare on", list(evidence.measures), "measure", width=330)
        matchup = widgets.choice("Pair", "pair", evidence.matchups, evidence.matchups[0])
        effects = evidence.effects(matchup, name)
        if effects is None:
            st.info("These two have no paired values of this measure.")
            return
        rows = effects.at_each_setting
        axes = list(dict.fromkeys([*summary.main_axes(rows), "n_rows", "k"]))
        x = pick_setting("Across", "x", axes)
        y = pick_setting("Down", "y", [axis for axis in axes if axis != x])
    with st.container(horizontal=True):
        rows = narrow(rows, hidden(rows, x, y), pooled=False)
    measure, look = evidence.measures[name], looks(evidence.algorithms)
    if not evidence.can_compare(matchup, name):
        measure = replace(measure, better=None)
    figure, key = effect_heat_map(rows, x, y, measure, matchup, look), heat_map_key(rows, measure, matchup, look)
    frame.chart(figure, "heat map")
    frame.notes(key)
    notes = [f"{measure.name_in_words}.", *key, qualifiers.held_at(evidence, rows, [x, y])]
    paper.offer_chart(figure, notes, f"{results.experiment.name[:30]} {name} heat map")
    shown = rows[[x, y, *(column for column in FIGURES if column in rows)]]
    table_with_downloads(shown, "Heat map data", f"{results.experiment.name[:30]} {name}")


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


def _spec(experiment: Experiment) -> None:
    left, right = st.columns(2)
    left.code(to_toml(experiment.spec), "toml", wrap_lines=True)
    right.code("\n".join(f"{name}: {value}" for name, value in experiment.environment.items()), None)
