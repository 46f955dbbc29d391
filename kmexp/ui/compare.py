"""The results on the Compare page."""

from functools import partial

import plotly.graph_objects as go
import streamlit as st

from kmexp.experiments.analysis import summary
from kmexp.experiments.storage.records import Experiment
from kmexp.ui import downloads, frame, progress
from kmexp.ui.charts import show_three_measures
from kmexp.ui.fits import show_close_look, show_fits, show_subject
from kmexp.ui.verdicts import baseline_of, show_verdict
from kmexp.workflows.exporting import Export


def preload_charts() -> None:
    """An unseen chart makes the server and the browser load Plotly before the click, and not during the first fits."""
    with st.container(key="unseen"):
        frame.chart(go.Figure(), "preload")


def show(experiment: Experiment) -> None:
    fits = progress.fits_of(experiment)
    with st.container(horizontal=True, vertical_alignment="center"):
        show_subject(experiment)
        if len(fits) and not experiment.is_active:
            export = Export(experiment.against(baseline_of(experiment)), fits)
            files = {
                f"{table.capitalize()} CSV": downloads.file(
                    f"{experiment.name} {table}", "csv", partial(export.file, "csv", table)
                )
                for table in ("fits", "effects")
            }
            files["HTML report"] = downloads.file(experiment.name, "html", partial(export.file, "html"))
            downloads.offer(files, experiment.id)
    if fits.empty:
        return
    with st.container():
        if not experiment.is_active:
            show_verdict(experiment, fits)
    views = {
        "By size": lambda: show_three_measures(experiment, fits, "n_rows"),
        "Convergence and clusters": lambda: show_close_look(experiment, summary.first_setting(fits)),
        "All fits": lambda: show_fits(fits),
    }
    if experiment.is_active:
        views["By size"]()
        return
    frame.tabbed(views)
    frame.link_to("Results", "More charts and formats in Results", experiment=experiment.id)
    frame.notes([f"Saved as “{experiment.name}”.", *experiment.notes])
