"""The Results page's list of experiments, and what can be done with one."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kmexp.experiments.analysis.failures import failure_sentences, failure_table
from kmexp.experiments.running import queue
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import failed_counts, fits_table
from kmexp.experiments.storage.records import Experiment
from kmexp.ui.common import elements, frame, pickers, state, widgets
from kmexp.ui.common.text import literal
from kmexp.ui.experiments import progress, sweep

_REFRESH_S = 3.0


def pick_experiment(experiments: list[Experiment]) -> Experiment | None:
    """None if the one in the address is gone. No other stands in, since the buttons would then act on that."""
    by_id = {experiment.id: experiment for experiment in experiments}
    wanted = state.get("experiment") or experiments[0].id
    state.update({"experiment": wanted})
    experiment = by_id.get(wanted)
    row = st.container(horizontal=True, vertical_alignment="bottom")
    messages = st.container()
    with row:
        widgets.choice(
            "Experiment",
            "experiment",
            list(by_id) if experiment else [wanted, *by_id],
            wanted,
            lambda one: by_id[one].name if one in by_id else pickers.GONE,
            pinned=True,
            resets=state.names(),
        )
    with messages, elements.showing_errors():
        if experiment is None:
            st.warning("The experiment in this link has been deleted. Choose another.")
        else:
            _act_on(experiment, row)
    return experiment


def _act_on(experiment: Experiment, row: DeltaGenerator) -> None:
    key = experiment.id
    question = f"Delete “{experiment.name}” and its {experiment.done:,} fits for good?"
    with row:
        name = elements.renamed(experiment.name, key)
        rerun = st.button(
            "Rerun", f"rerun {key}", "Run the same settings again, as a new experiment.", icon=":material/replay:"
        )
        edit = st.button(
            "Edit as new", f"edit {key}", "Open these settings in the Sweep form.", icon=":material/content_copy:"
        )
        delete = elements.confirmed("Delete", question, key)
    if edit:
        frame.go_to("Sweep", **sweep.state_of(queue.spec_to_repeat(experiment)))
    if name is not None:
        records.rename(experiment, name)
    elif rerun:
        state.replace(experiment=progress.start(queue.spec_to_repeat(experiment)).id)
    elif delete:
        records.delete(experiment.id)
        state.replace()
    else:
        return
    st.rerun()


def show_history(experiments: list[Experiment]) -> None:
    if any(one.is_active for one in experiments):
        st.fragment(lambda: _history_table(records.experiments()), run_every=_REFRESH_S)()
    else:
        _history_table(experiments)


def _history_table(experiments: list[Experiment]) -> None:
    failed = failed_counts(experiments)
    table = pd.DataFrame(
        {
            "Name": one.name,
            "State": one.state.value,
            "Fits": f"{one.done:,} of {one.total:,}",
            "Failed": failed.get(one.id, 0),
            "Dataset": ", ".join(one.spec.dataset),
            "Created": f"{one.created:%Y-%m-%d %H:%M}",
            "Link": f"Results?experiment={one.id}",
        }
        for one in experiments
    )
    st.dataframe(table, hide_index=True, column_config={"Link": st.column_config.LinkColumn(display_text="Open")})
    for one in experiments:
        if one.id in failed:
            st.caption(literal(f"In “{one.name}”: {_failures(one.id, one.done, one)}"))


@st.cache_data(max_entries=500, show_spinner=False)
def _failures(experiment_id: str, done: int, _experiment: Experiment) -> str:
    return " ".join(failure_sentences(failure_table(fits_table(_experiment))))
