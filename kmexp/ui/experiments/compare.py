"""The results on the Compare page."""

from functools import partial

import plotly.graph_objects as go
import streamlit as st

from kmexp.experiments.analysis import summary
from kmexp.experiments.storage.records import Experiment
from kmexp.ui.common import downloads, elements
from kmexp.ui.experiments import verdicts
from kmexp.ui.experiments.charts import show_three_measures
from kmexp.ui.experiments.fits import show_close_look, show_subject
from kmexp.workflows.exporting import Export


def preload_charts() -> None:
    """An unseen chart makes the server and the browser load Plotly before the click, and not during the first fits."""
    with st.container(key="unseen"):
        elements.chart(go.Figure(), "preload")


def show(experiment: Experiment) -> None:
    results = verdicts.results_of(experiment)
    fits = results.evidence.as_run
    has_results = len(fits) > 0 and not experiment.is_active
    with st.container(horizontal=True, vertical_alignment="center"):
        show_subject(experiment)
        if has_results:
            downloads.offer(_files(results), experiment.id)
    if has_results:
        verdicts.show_answer(results)
    if not results.evidence.measures:
        return
    if experiment.is_active:
        show_three_measures(results.evidence, with_findings=False)
        return
    views = {
        "Charts": lambda: verdicts.show_charts(results),
        "How sure is this?": lambda: verdicts.show_how_sure(results),
        "Convergence and clusters": lambda: show_close_look(experiment, summary.first_setting(fits)),
    }
    elements.tabbed(views)
    verdicts.link_to_results(experiment, "More charts and formats in Results")
    elements.notes([f"Saved as “{experiment.name}”.", *experiment.notes])


def _files(results: Export) -> dict[str, downloads.Download]:
    name = results.experiment.name
    files = {
        f"{table.capitalize()} CSV": downloads.file(f"{name} {table}", "csv", partial(results.file, "csv", table))
        for table in ("fits", "effects")
    }
    return files | {"HTML report": downloads.file(name, "html", partial(results.file, "html"))}
