"""The Compare page's form and results."""

from functools import partial
from itertools import cycle

import plotly.graph_objects as go
import streamlit as st

from kmexp.experiments.analysis import summary
from kmexp.experiments.design.spec import Spec, fields, parse_spec
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.algorithms import ALGORITHMS, parameters_of
from kmexp.ui import frame, pickers, state
from kmexp.ui.charts import show_three_measures
from kmexp.ui.fields import field
from kmexp.ui.fits import show_close_look, show_fits, show_subject
from kmexp.ui.pickers import kept
from kmexp.ui.progress import fits_of, read_ahead
from kmexp.ui.verdicts import baseline_of, show_verdict
from kmexp.workflows.exporting import Export

_DEFAULT = Spec()


def form() -> Spec | None:
    """The spec, once the button has been pressed."""
    with st.container(border=True):
        columns = st.columns([3, 3, 2, 2, 2.4, 3], vertical_alignment="bottom")
        with columns[0]:
            dataset = pickers.opened(pickers.pick_dataset_name())
        with columns[1]:
            given: dict[str, object] = {
                "dataset": dataset.name,
                "features": pickers.pick_features(dataset),
            }
        given["k"] = columns[2].number_input("Clusters (k)", value=int(_DEFAULT.k[0]), **kept("compare k"))
        given["repeats"] = columns[3].number_input(
            "Repeats",
            value=_DEFAULT.repeats,
            help="Each has its own rows and start. More give narrower intervals.",
            **kept("compare repeats"),
        )
        with columns[4].popover("More", icon=":material/tune:", width="stretch"):
            given |= _more_settings()
        pressed = columns[5].button("Run comparison", type="primary", icon=":material/play_arrow:", width="stretch")
        given["columns"] = chosen = pickers.pick_table_columns(dataset)
    read_ahead(dataset, str(given["features"]), chosen)
    return parse_spec(given) if pressed else None


def _more_settings() -> dict[str, object]:
    known = fields()
    algorithms = field(known["algorithms"], _DEFAULT.algorithms, "compare algorithms")
    assert isinstance(algorithms, list)
    given: dict[str, object] = {"algorithms": algorithms}
    names = [
        "sizes",
        *(
            name
            for name in parameters_of(ALGORITHMS[one] for one in algorithms if one in ALGORITHMS)
            if name not in ("tol", "max_iter")
        ),
        "seed",
    ]
    for name, column in zip(names, cycle(st.columns(2)), strict=False):
        with column:
            given[name] = field(known[name], known[name].default, f"compare {name}", single=True)
    return given


def preload_charts() -> None:
    """An unseen chart makes the server and the browser load Plotly before the click, and not during the first fits."""
    with st.container(key="unseen"):
        frame.chart(go.Figure(), "preload")


def remember(experiment: Experiment) -> None:
    """In the URL for a refresh, and in the session for a visit to another page."""
    state.update({"experiment": experiment.id})
    st.session_state["comparison"] = experiment.id


def remembered() -> Experiment | None:
    experiment = records.find(state.get("experiment") or st.session_state.get("comparison", ""))
    if experiment:
        remember(experiment)
    return experiment


def show(experiment: Experiment) -> None:
    show_subject(experiment)
    fits = fits_of(experiment)
    if fits.empty:
        return
    with st.container():
        if not experiment.is_active:
            show_verdict(experiment, fits)
    show_three_measures(experiment, fits, "n_rows", "compare")
    if experiment.is_active:
        return
    show_close_look(experiment, summary.first_setting(fits))
    frame.heading("All fits")
    show_fits(fits)
    with st.container(horizontal=True, vertical_alignment="center"):
        frame.download(
            "Download CSV", lambda: Export(experiment, fits).file("csv"), experiment.name, ".csv", "text/csv"
        )
        effects = partial(Export(experiment.against(baseline_of(experiment)), fits).file, "csv", "effects")
        frame.download("Effects CSV", effects, f"{experiment.name} effects", ".csv", "text/csv")
        frame.link_to("Results", "More charts and formats in Results", experiment=experiment.id)
    frame.notes([f"Saved as “{experiment.name}”.", *experiment.notes])
