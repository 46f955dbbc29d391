"""The Results page's list of experiments, and what can be done with one."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from kmexp.experiments.running import queue
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import Experiment
from kmexp.ui import frame, progress, state, sweep


def pick_experiment(experiments: list[Experiment]) -> Experiment:
    """The choice lives in the URL, so that each experiment has an address of its own."""
    by_id = {experiment.id: experiment for experiment in experiments}
    wanted = state.get("experiment") or st.session_state.get("results experiment")
    if wanted not in by_id:
        if "experiment" in st.query_params:
            st.info("The experiment in this link has been deleted, so the newest one is shown.")
        wanted = experiments[0].id
    state.update({"experiment": wanted})
    st.session_state["results experiment"] = wanted
    key = f"pick {wanted} {by_id[wanted].name}"
    st.session_state[key] = wanted

    def choose() -> None:
        state.update({"experiment": st.session_state[key]})

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("Experiment", list(by_id), format_func=lambda one: by_id[one].name, key=key, on_change=choose)
        act = _actions(by_id[wanted])
    with frame.showing_errors():
        act()
    return by_id[wanted]


def _actions(experiment: Experiment) -> Callable[[], None]:
    """Draws the buttons. Returns what they ask for, to be done where its messages have room."""
    name = frame.renamed(experiment.name, experiment.id)
    rerun = st.button("Rerun", icon=":material/replay:", help="Run the same spec again, as a new experiment.")
    edit = st.button("Edit as new", icon=":material/content_copy:", help="Open this spec in the Sweep form.")
    delete = frame.confirmed(
        "Delete", f"Delete “{experiment.name}” and its {experiment.done:,} fits for good?", experiment.id
    )

    def act() -> None:
        if name is not None:
            records.rename(experiment, name)
        elif rerun:
            state.update({"experiment": progress.start(queue.spec_to_repeat(experiment)).id})
        elif edit:
            sweep.fill(queue.spec_to_repeat(experiment))
            frame.go_to("Sweep")
        elif delete:
            records.delete(experiment.id)
            state.replace()
        else:
            return
        st.rerun()

    return act


def show_history(experiments: list[Experiment]) -> None:
    table = pd.DataFrame(
        {
            "Name": one.name,
            "State": one.state.value,
            "Fits": f"{one.done:,} of {one.total:,}",
            "Dataset": ", ".join(one.spec.dataset),
            "Created": f"{one.created:%Y-%m-%d %H:%M}",
            "Link": f"Results?experiment={one.id}",
        }
        for one in experiments
    )
    st.dataframe(table, hide_index=True, column_config={"Link": st.column_config.LinkColumn(display_text="Open")})
