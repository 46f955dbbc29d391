"""Following an experiment that runs in the background. Pages only submit and read."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import TableCache
from kmexp.experiments.running import queue, worker
from kmexp.experiments.running.pace import time_left_in_words
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from kmexp.experiments.storage.records import Experiment, State
from kmexp.ui.frame import showing_errors
from kmexp.ui.text import literal

_CACHED_VALUES = 10_000_000
_POLL_S = 1.2  # drawing takes processor time from the fits, so it is kept rare


@st.cache_resource
def tables() -> TableCache:
    """Shared by every session, since a form plans its sweep again after each edit."""
    return TableCache(_CACHED_VALUES)


def start(spec: Spec) -> Experiment:
    with st.spinner("Checking the settings against the data"):
        experiment = queue.start(spec, worker.launch, tables())
    st.session_state["results experiment"] = experiment.id
    return experiment


def fits_of(experiment: Experiment) -> pd.DataFrame:
    return _fits(experiment.id, experiment.done, experiment)


@st.cache_resource(max_entries=6, show_spinner=False)
def _fits(experiment_id: str, done: int, _experiment: Experiment) -> pd.DataFrame:
    return fits_table(_experiment)


def follow(experiment: Experiment, draw: Callable[[Experiment], None]) -> None:
    """Show the state and call `draw`, again and again while the experiment is active."""

    @st.fragment(run_every=_POLL_S if experiment.is_active else None)
    def refresh() -> None:
        with showing_errors():
            now = records.find(experiment.id) if experiment.is_active else experiment
            if now is None or now.is_active != experiment.is_active:
                st.rerun()
            with st.container(), showing_errors():
                _show_state(now)
            draw(now)

    refresh()


def _show_state(experiment: Experiment) -> None:
    count = f"{experiment.done:,} of {experiment.total:,} fits"
    if experiment.is_active:
        doing = experiment.message or time_left_in_words(experiment.seconds_left)
        if experiment.state == State.QUEUED:
            ahead = queue.ahead_of(experiment)
            doing = queue.waiting_message(ahead[0]) if ahead else "Starting."
        if experiment.attempt.should_stop():
            doing = "Stopping after the fits in flight."
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(experiment.done / experiment.total, literal(f"{count} · {doing}".rstrip(" ·")))
            st.button("Cancel", icon=":material/stop:", on_click=queue.cancel, args=(experiment,))
    elif experiment.state != State.FINISHED:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(literal(f"{experiment.state.capitalize()} after {count}. {experiment.message}"))
            resume = st.button("Resume", type="primary", icon=":material/play_arrow:")
        if resume:
            queue.resume(experiment.id, worker.launch)
            st.rerun()
