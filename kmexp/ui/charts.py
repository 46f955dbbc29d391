"""The three measures that Compare and Results open on, each above its paired effect."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.phrases import setting_in_words
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.scores import MEASURES, SCORES
from kmexp.reports.effect_figures import EFFECT_BANDS, effect_chart
from kmexp.reports.sweep_figures import BANDS, measure_chart
from kmexp.ui.frame import chart, notes
from kmexp.ui.verdicts import baseline_of


def pick_measure(label: str, options: Sequence[str], key: str, **more: Any) -> str:
    def describe(name: str) -> str:
        return f"{MEASURES[name].label} ({MEASURES[name].direction})"

    return str(st.selectbox(label, options, format_func=describe, key=key, **more))


def show_three_measures(experiment: Experiment, fits: pd.DataFrame, x: str, key: str) -> None:
    fits, fixed = summary.at_usual_values(fits, [x])
    available = summary.measured(fits)
    scores = [name for name in available if name in SCORES]
    if not scores:
        return
    scores.sort(key=lambda name: name != "centre_shift")  # where outliers were planted, that is the question
    columns = st.columns(3)
    with columns[0].container(height=40, border=False, vertical_alignment="center"):
        time = _pick_time(fits, available, key)
    with columns[1].container(height=40, border=False, vertical_alignment="center"):
        st.markdown("**Iterations** (lower is better)")
    with columns[2]:
        score = pick_measure(
            "Quality score", scores, f"score {key}", label_visibility="collapsed", persist_state="session"
        )
    measures = [time, "iterations", score]
    table = summary.summarise(fits, [x], measures)
    for position, (column, name) in enumerate(zip(columns, measures, strict=True)):
        with column:
            chart(measure_chart(table, x, name, height=300), f"chart {position}")
            if effect := effect_chart(fits, x, name, baseline_of(experiment), height=240):
                chart(effect, f"effect {position}")
    meanings = [f"{MEASURES[name].label}: {MEASURES[name].meaning}" for name in (time, score)]
    at = f"At {setting_in_words(fixed)}." if fixed else ""
    notes([at, BANDS, EFFECT_BANDS, summary.pooling_note(fits, [x]), *meanings])


def _pick_time(fits: pd.DataFrame, available: Sequence[str], key: str) -> str:
    if "plain_runtime_s" not in available:
        st.markdown("**Runtime** (lower is better)")
        return "runtime_s"
    labels = {
        "plain_runtime_s": "Plain time",
        "runtime_s": "Each at its fastest" if summary.at_their_fastest(fits) else "As run",
    }
    timed = fits[fits["error"].isna()]
    everyone = set(timed["algorithm"]) == set(timed.dropna(subset="plain_runtime_s")["algorithm"])
    chosen = st.segmented_control(
        "Time",
        list(labels),
        default="plain_runtime_s" if everyone else "runtime_s",
        required=True,
        format_func=labels.__getitem__,
        key=f"time {key}",
        label_visibility="collapsed",
        persist_state="session",
    )
    return str(chosen)
