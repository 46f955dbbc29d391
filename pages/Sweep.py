import streamlit as st

from kmexp.experiments.spec import parse_spec
from kmexp.ui import frame, progress, sweep

LEAD = (
    "Find out where each algorithm wins. Start from a question, or fill in the form: every combination is run. "
    "Numbers take lists and ranges, such as `4, 8`, `2..10`, `2..20:2` or `0.25..4*2`."
)

with frame.page("Sweep", LEAD):
    sweep.starting_points()
    dataset, given = sweep.form()
    spec = parse_spec(given)
    fits = sweep.number_of_fits(spec, dataset)
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Start sweep", type="primary", icon=":material/play_arrow:")
        frame.download("Download TOML", spec.to_toml, spec.name or "sweep", ".toml", "application/toml")
        st.markdown(f"**{fits:,} fit{'s' * (fits != 1)}**, run in the background. You can close this tab.")
    if pressed:
        frame.go_to("Results", experiment=progress.start(sweep.ready_to_start(spec)).id)
