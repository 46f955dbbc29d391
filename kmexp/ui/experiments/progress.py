"""Following an experiment that runs in the background. Pages only submit and read."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import pandas as pd
import streamlit as st

from kmexp.base.errors import InputError
from kmexp.datasets.catalogue import Dataset
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import TableCache
from kmexp.experiments.running import queue, worker
from kmexp.experiments.running.pace import time_left_in_words
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from kmexp.experiments.storage.records import Experiment, State
from kmexp.ui.common.clicks import once
from kmexp.ui.common.elements import showing_errors
from kmexp.ui.common.text import literal

_ROWS_READ_AHEAD = 2_000_000
_CACHED_VALUES = 10_000_000
_FIRST_POLL_S = 0.5
_POLL_S = 1.2
_REDRAW_S = 6.0


@st.cache_resource
def tables() -> TableCache:
    """Shared by every session, since a form plans its sweep again after each edit."""
    return TableCache(_CACHED_VALUES)


def read_ahead(dataset: Dataset, features: str, columns: Sequence[str]) -> None:
    """Build the feature table while the user is still looking at the form."""
    spec = Spec(columns=tuple(columns))
    cache = tables()

    def build() -> None:
        with suppress(InputError):
            cache.get(dataset, spec, features, spec.scaling[0])

    if dataset.about.totals["rows"] <= _ROWS_READ_AHEAD:
        threading.Thread(target=build, daemon=True).start()


def start(spec: Spec) -> Experiment:
    with st.spinner("Checking the settings against the data"):
        cache = tables()
        settings = spec.as_dict() | {"name": ""}
        return once(f"start {settings}", lambda: queue.start(spec, worker.launch, cache))


def resume(experiment: Experiment, more_repeats: int = 0) -> None:
    once(f"resume {experiment.id}", lambda: queue.resume(experiment.id, worker.launch, more_repeats))
    st.rerun()


def fits_of(experiment: Experiment) -> pd.DataFrame:
    return _fits(experiment.id, experiment.done, experiment)


@st.cache_resource(max_entries=6, show_spinner=False)
def _fits(experiment_id: str, done: int, _experiment: Experiment) -> pd.DataFrame:
    return fits_table(_experiment)


def follow(experiment: Experiment, draw: Callable[[Experiment], None]) -> None:
    """Show the state and call `draw`, and do so again as an active experiment gets on."""
    drawn_at = time.monotonic()
    pause = _POLL_S if experiment.done else _FIRST_POLL_S

    @st.fragment(run_every=pause if experiment.is_active else None)
    def watch() -> None:
        with showing_errors():
            waited = time.monotonic() - drawn_at
            may_have_changed = experiment.is_active and waited > pause / 2
            now = records.find(experiment.id) if may_have_changed else experiment
            if now is None or _worth_drawing(now, experiment, waited):
                st.rerun()
            _show_state(now)

    watch()
    with showing_errors():
        draw(experiment)


def _worth_drawing(now: Experiment, drawn: Experiment, waited: float) -> bool:
    """Drawing takes processor time from the fits, so it waits for the first whole repeat, and then for many more."""
    if now.is_active != drawn.is_active:
        return True
    if now.done == drawn.done:
        return False
    one_repeat = now.total / now.spec.repeats
    return drawn.done < one_repeat <= now.done or waited > _REDRAW_S


def _cancel(experiment: Experiment) -> None:
    def insist() -> None:
        with suppress(InputError):  # the page goes on showing its state
            queue.cancel(experiment)

    experiment.attempt.ask_to_stop()
    threading.Thread(target=insist, daemon=True).start()


def _activity(experiment: Experiment) -> str:
    if experiment.attempt.should_stop():
        return "The run will stop when the fits in progress have ended."
    if experiment.state != State.QUEUED:
        return experiment.message or time_left_in_words(experiment.seconds_left)
    if ahead := queue.ahead_of(experiment):
        return queue.waiting_message(ahead[0])
    return "The run is starting. The very first one takes longer, because the algorithms must be compiled."


def _show_state(experiment: Experiment) -> None:
    count = f"{experiment.done:,} of {experiment.total:,} fits"
    if experiment.is_active:
        doing = _activity(experiment)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(experiment.done / experiment.total, literal(f"{count} · {doing}".rstrip(" ·")))
            st.button("Cancel", f"cancel {experiment.id}", icon=":material/stop:", on_click=_cancel, args=(experiment,))
    elif experiment.state != State.FINISHED:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(literal(f"{experiment.state.capitalize()} after {count}. {experiment.message}"))
            pressed = st.button("Resume", f"resume {experiment.id}", type="primary", icon=":material/play_arrow:")
        if pressed:
            resume(experiment)
