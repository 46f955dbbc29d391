import streamlit as st

from kmexp.experiments.storage import records
from kmexp.ui.common import frame, state
from kmexp.ui.experiments import explorer, history, progress

with frame.page("Results", "Every experiment, from this dashboard or the command line. Each has its own address."):
    if experiments := records.experiments():
        if experiment := history.pick_experiment(experiments):
            progress.follow(experiment, explorer.show)
        frame.heading("History")
        history.show_history(experiments)
    else:
        gone = "The experiment in this link has been deleted, and there are no others."
        st.info(gone if state.has("experiment") else "There are no experiments yet.")
        frame.link_to("Compare", "Run a first comparison")
