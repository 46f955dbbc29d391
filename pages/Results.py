import streamlit as st

from kmexp.experiments.storage import records
from kmexp.ui import explorer, frame, history, progress

with frame.page("Results", "Every experiment, from this dashboard or the command line. Each has its own address."):
    if experiments := records.experiments():
        experiment = history.pick_experiment(experiments)
        progress.follow(experiment, explorer.show)
        frame.heading("History")
        history.show_history(experiments)
    else:
        st.info("There are no experiments yet.")
        frame.link_to("Compare", "Run a first comparison")
