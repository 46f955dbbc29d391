import streamlit as st

from kmexp.base.messages import counted
from kmexp.experiments.design.plan import plan
from kmexp.experiments.design.toml import to_toml
from kmexp.ui import downloads, frame, progress, sweep

LEAD = (
    "Find out where each algorithm wins. Start from a question, or fill in the form: every combination is run. "
    "Numbers take lists and ranges, such as `4, 8`, `2..10`, `2..20:2` or `0.25..4*2`."
)

with frame.page("Sweep", LEAD):
    sweep.starting_points()
    spec = sweep.form()
    fits = plan(spec, progress.tables()).total
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Start sweep", type="primary", icon=":material/play_arrow:")
        toml = downloads.file(spec.name or "sweep", "toml", lambda: to_toml(spec))
        downloads.offer({"TOML": toml}, "sweep", "Download TOML")
        st.markdown(f"**{counted(fits, 'fit')}**, run in the background. You can close this tab.")
    if pressed:
        frame.go_to("Results", experiment=progress.start(sweep.ready_to_start(spec)).id)
