"""The How it works page's playground."""

import inspect

import streamlit as st

from kmexp.methods.examples import EXAMPLES, example_scene, replay
from kmexp.reports import captions
from kmexp.reports.lessons import replay_chart
from kmexp.ui.common import frame, state, widgets

_WITH_TRACES = ["standard", "improved", "robust"]
_STARTS = 1000
_BETAS = [2.0**power for power in range(-4, 7)]


def playground() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = widgets.choice("Example", "example", list(EXAMPLES), list(EXAMPLES)[1], resets=("k", "outliers"))
        left = widgets.choice("Left", "left", _WITH_TRACES, "standard", width=150)
        algorithms = (left, widgets.choice("Right", "right", _WITH_TRACES, "improved", width=150))
        seed = widgets.chosen("start", range(_STARTS), 0)
        if st.button("Another start", icon=":material/casino:"):
            state.update({"start": str(seed := (seed + 1) % _STARTS)})
    with st.container(horizontal=True, gap="large"):
        k = widgets.slider("Clusters (k)", "k", range(1, 9), len(EXAMPLES[name].groups))
        beta = widgets.slider("β (× auto)", "beta", _BETAS, 1.0, help="For improved. robust sets its own.")
        outliers = widgets.slider("Outliers", "outliers", range(0, 51, 5), EXAMPLES[name].outliers)
    with frame.working("Running both algorithms"):
        scene = example_scene(name, outliers)
        replays = replay(scene, algorithms, k, beta, seed)
    frame.chart(replay_chart(scene.points, replays), "replay")
    for column, one in zip(st.columns(len(replays)), replays, strict=True):
        column.markdown(captions.caption(scene, one))
    frame.notes([EXAMPLES[name].lesson, captions.legend(replays)])


def plain_loop_source() -> str:
    from kmexp.clustering.losses.base import weighted_means
    from kmexp.clustering.searches.plain import assign

    weight = "# The one line that differs: weights = 1 for standard, and exp(-beta * squared) for improved.\n"
    return "\n".join([inspect.getsource(assign), weight, inspect.getsource(weighted_means)])
