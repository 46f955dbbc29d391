import streamlit as st

from kmexp.experiments.storage import records
from kmexp.ui.common import elements, frame, state
from kmexp.ui.experiments import explorer, history, progress

LEAD = "Every experiment is kept here, whether it was run from this dashboard, the command line or Python."

with frame.page("Results", LEAD):
    if experiments := records.experiments():
        if experiment := history.pick_experiment(experiments):
            progress.follow(experiment, explorer.show)
        elements.heading("History")
        history.show_history(experiments)
    else:
        gone = "The experiment in this link has been deleted, and there are no others."
        st.info(gone if state.has("experiment") else "There are no experiments yet.")
        frame.link_to("Compare", "Run a first comparison")
