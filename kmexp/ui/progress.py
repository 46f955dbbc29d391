"""Following an experiment that runs in the background. Pages only submit and read."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from kmexp.experiments import jobs, planning, results, store, tickets
from kmexp.experiments.runner import time_left_in_words
from kmexp.experiments.spec import Spec
from kmexp.experiments.store import Experiment, State
from kmexp.ui.frame import showing_errors
from kmexp.ui.text import literal

_POLL_S = 1.2  # drawing takes processor time from the fits, so it is kept rare


def start(spec: Spec) -> Experiment:
    with st.spinner("Checking the settings against the data"):
        store.check_name_free(spec.name)
        experiment = jobs.submit(planning.plan(spec), jobs.in_background)
    st.session_state["results experiment"] = experiment.id
    return experiment


def fits_of(experiment: Experiment) -> pd.DataFrame:
    return _fits(experiment.id, experiment.done)


@st.cache_resource(max_entries=6, show_spinner=False)
def _fits(experiment_id: str, done: int) -> pd.DataFrame:
    return results.fits_table(experiment_id)


def follow(experiment: Experiment, draw: Callable[[Experiment], None]) -> None:
    """Show the state and call `draw`, again and again while the experiment is active."""

    @st.fragment(run_every=_POLL_S if experiment.is_active else None)
    def refresh() -> None:
        now = store.get(experiment.id) if experiment.is_active else experiment
        if now is None or now.is_active != experiment.is_active:
            st.rerun()
        with st.container(), showing_errors():
            _show_state(now)
        with showing_errors():
            draw(now)

    refresh()


def _show_state(experiment: Experiment) -> None:
    count = f"{experiment.done:,} of {experiment.total:,} fits"
    if experiment.is_active:
        doing = experiment.message or time_left_in_words(experiment.seconds_left)
        if experiment.state == State.QUEUED:
            doing = "Queued. Experiments run one at a time, so that timings stay fair."
        if tickets.should_stop(experiment.ticket):
            doing = "Stopping after the fits in flight."
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(experiment.done / experiment.total, literal(f"{count} · {doing}".rstrip(" ·")))
            st.button("Cancel", icon=":material/stop:", on_click=jobs.cancel, args=(experiment,))
    elif experiment.state != State.FINISHED:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(literal(f"{experiment.state.capitalize()} after {count}. {experiment.message}"))
            resume = st.button("Resume", type="primary", icon=":material/play_arrow:")
        if resume:
            jobs.resume(experiment.id, jobs.in_background)
            st.rerun()
