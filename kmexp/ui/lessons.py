"""The How it works page's playground."""

import inspect

import plotly.graph_objects as go
import streamlit as st

from kmexp.methods.examples import EXAMPLES, example_points, replay
from kmexp.reports.lessons import replay_chart
from kmexp.ui import frame

_WITH_TRACES = ["standard", "improved", "robust"]
_BETAS = [2.0**power for power in range(-4, 7)]


def playground() -> None:
    controls, picture = st.columns([1, 3.4])
    with controls:
        name = st.selectbox("Example", list(EXAMPLES), 1)
        left, right = st.columns(2)
        algorithms = (left.selectbox("Left", _WITH_TRACES, 0), right.selectbox("Right", _WITH_TRACES, 1))
        k = st.slider("Clusters (k)", 1, 8, EXAMPLES[name].k, key=f"k {name}")
        beta = st.select_slider(
            "β (× auto)", _BETAS, 1.0, format_func="{:g}".format, help="For improved. robust sets its own."
        )
        outliers = st.slider("Outliers", 0, 50, EXAMPLES[name].outliers, key=f"outliers {name}")
        if st.button("Another start", icon=":material/casino:"):
            st.session_state["lesson seed"] = st.session_state.get("lesson seed", 0) + 1
    with picture:
        with frame.working("Running both algorithms"):
            figure = _replay(name, algorithms, k, beta, outliers, st.session_state.get("lesson seed", 0))
        frame.chart(figure, "replay")
        own_start = "robust makes its own start, and its steps are its accepted swaps." * ("robust" in algorithms)
        frame.notes(
            [
                EXAMPLES[name].lesson,
                "A point's size is its weight, diamonds are centres and grey lines their trails. "
                "Step 0 is the shared start.",
                own_start,
            ]
        )


def _replay(name: str, algorithms: tuple[str, str], k: int, beta: float, outliers: int, seed: int) -> go.Figure:
    points = example_points(name, outliers)
    return replay_chart(points, replay(points, algorithms, k, beta, seed))


def plain_loop_source() -> str:
    from kmexp.clustering.losses.base import weighted_means
    from kmexp.clustering.searches.plain import assign

    weight = "# The one line that differs: weights = 1 for standard, and exp(-beta * squared) for improved.\n"
    return "\n".join([inspect.getsource(assign), weight, inspect.getsource(weighted_means)])
