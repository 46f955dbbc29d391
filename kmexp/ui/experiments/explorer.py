"""The Results page's views of one experiment."""

import pandas as pd
import streamlit as st

from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import centres_table
from kmexp.ui.common import downloads, elements, frame, widgets
from kmexp.ui.common.text import literal
from kmexp.ui.experiments import verdicts
from kmexp.ui.experiments.charts import show_three_measures
from kmexp.ui.experiments.explore_tab import show_explore
from kmexp.ui.experiments.fits import show_close_look, show_fits, show_subject
from kmexp.ui.experiments.heat_map import show_heat_map
from kmexp.ui.experiments.narrowing import hidden, narrow, table_with_downloads
from kmexp.ui.experiments.rankings import show_ranking
from kmexp.ui.experiments.result_files import files_of
from kmexp.workflows.exporting import Export


def show(experiment: Experiment) -> None:
    results = verdicts.results_of(experiment)
    evidence = results.evidence
    fits = evidence.as_run
    with st.container(horizontal=True, vertical_alignment="center"):
        show_subject(experiment)
        if evidence.measures and not experiment.is_active:
            downloads.offer(files_of(results), experiment.id)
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
        "Heat map": lambda: show_heat_map(results),
        "One fit": lambda: _one_fit(experiment, fits),
        "Table": lambda: show_fits(fits),
        "Spec": lambda: _spec(experiment),
    }
    elements.tabbed(views)


def _overview(results: Export) -> None:
    verdicts.show_charts(results)
    elements.notes(results.experiment.notes)


def _one_fit(experiment: Experiment, fits: pd.DataFrame) -> None:
    with st.container(horizontal=True):
        fits = fits[fits["error"].isna()]
        fits = narrow(fits, hidden(fits), pooled=False)
        if fits.empty:
            st.info("There is no fit at these settings.")
            return
        algorithms = list(fits["algorithm"].unique())
        algorithm = widgets.choice("Algorithm", "algorithm", algorithms, algorithms[-1])
        own = fits[fits["algorithm"] == algorithm]
        repeat = widgets.choice("Repeat", "repeat", own["repeat"].tolist(), int(own["repeat"].iloc[0]))
    fit = own[own["repeat"] == repeat].iloc[0]
    centres = centres_table(experiment, int(fit["fit"]))
    stopped = " The fit stopped before it converged." if pd.notna(fit["converged"]) and not fit["converged"] else ""
    st.markdown(literal(f"These are the centres of fit {fit['fit']}, in the data's original units.{stopped}"))
    table_with_downloads(centres, "Centres", f"{experiment.name[:36]} fit {fit['fit']}")
    frame.link_to("Segments", "Open this fit as segments", experiment=experiment.id, fit=str(fit["fit"]))
    show_close_look(experiment, fits[fits["repeat"] >= repeat])


def _spec(experiment: Experiment) -> None:
    left, right = st.columns(2)
    left.markdown("These settings repeat the experiment.")
    right.markdown("It ran with this hardware and software.")
    left.code(to_toml(experiment.spec), None, wrap_lines=True)  # the colours of TOML are too pale to read
    environment = "\n".join(f"{name}: {value}" for name, value in experiment.environment.items())
    right.code(environment, None, wrap_lines=True)
