"""The How it works page's playground."""

import streamlit as st

from kmexp.methods.examples import EXAMPLES, example_scene, replay
from kmexp.reports import captions
from kmexp.reports.lessons import replay_chart
from kmexp.ui.common import elements, state, widgets

_WITH_TRACES = ["standard", "improved", "robust"]
_STARTS = 1000
_BETAS = [2.0**power for power in range(-4, 7)]


def playground() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = widgets.choice("Example", "example", list(EXAMPLES), list(EXAMPLES)[1], resets=("k", "outliers"))
        left = widgets.choice("Left", "left", _WITH_TRACES, "standard", width=150)
        right = widgets.choice("Right", "right", _WITH_TRACES, "improved", width=150)
        seed = widgets.chosen("start", range(_STARTS), 0)
        if st.button("Another start", icon=":material/casino:"):
            seed = (seed + 1) % _STARTS
            state.update({"start": str(seed)})
    with st.container(horizontal=True, gap="large"):
        k = widgets.slider("Clusters (k)", "k", range(1, 9), len(EXAMPLES[name].groups))
        hint = "The larger β is, the less far rows count in improved. The other algorithms ignore this setting."
        beta = widgets.slider("β (× auto)", "beta", _BETAS, 1.0, help=hint)
        outliers = widgets.slider("Outliers", "outliers", range(0, 51, 5), EXAMPLES[name].outliers)
    with elements.working("Running both algorithms"):
        scene = example_scene(name, outliers)
        replays = replay(scene, (left, right), k, beta, seed)
    elements.chart(replay_chart(scene.points, replays), "replay")
    for column, one in zip(st.columns(len(replays)), replays, strict=True):
        column.markdown(captions.caption(scene, one))
    elements.notes([EXAMPLES[name].lesson, captions.legend(replays)])
