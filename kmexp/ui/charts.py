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
from kmexp.ui import widgets
from kmexp.ui.frame import chart, notes
from kmexp.ui.text import literal
from kmexp.ui.verdicts import baseline_of

_MOST_ROWS = 6  # of charts, one for each dataset and feature set


def pick_measure(label: str, options: Sequence[str], name: str, **more: Any) -> str:
    def describe(measure: str) -> str:
        return f"{MEASURES[measure].label} ({MEASURES[measure].direction})"

    return widgets.choice(label, name, options, options[0], describe, **more)


def show_three_measures(experiment: Experiment, fits: pd.DataFrame, x: str) -> None:
    fits, fixed = summary.at_usual_values(fits, [x])
    available = summary.measured(fits)
    scores = [name for name in available if name in SCORES]
    if not scores:
        return
    scores.sort(key=lambda name: name != "centre_shift")  # where outliers were planted, that is the question
    columns = st.columns(3)
    with columns[0].container(height=40, border=False, vertical_alignment="center"):
        time = _pick_time(fits, available)
    with columns[1].container(height=40, border=False, vertical_alignment="center"):
        st.markdown("**Iterations** (lower is better)")
    with columns[2]:
        score = pick_measure("Quality score", scores, "score", label_visibility="collapsed")
    tables = [name for name in ("dataset", "features") if name != x and name in summary.swept(fits)]
    parts = [part for _, part in fits.groupby(tables, sort=False)] if tables else [fits]
    for row, part in enumerate(parts[:_MOST_ROWS]):
        if tables:
            st.markdown(f"**{literal(' · '.join(part[name].iloc[0] for name in tables))}**")
        _show_row(part, x, [time, "iterations", score], baseline_of(experiment), row)
    meanings = [f"{MEASURES[name].label}: {MEASURES[name].meaning}" for name in (time, score)]
    at = f"At {setting_in_words(fixed)}." if fixed else ""
    cut = f"The other {len(parts) - _MOST_ROWS} are under Explore." if len(parts) > _MOST_ROWS else ""
    notes([at, cut, BANDS, EFFECT_BANDS, summary.pooling_note(fits, [x, *tables]), *meanings])


def _show_row(fits: pd.DataFrame, x: str, measures: list[str], baseline: str, row: int) -> None:
    table = summary.summarise(fits, [x], measures)
    for position, (column, name) in enumerate(zip(st.columns(3), measures, strict=True)):
        with column:
            chart(measure_chart(table, x, name, height=300), f"chart {row} {position}")
            if effect := effect_chart(fits, x, name, baseline, height=240):
                chart(effect, f"effect {row} {position}")


def _pick_time(fits: pd.DataFrame, available: Sequence[str]) -> str:
    if "plain_runtime_s" not in available:
        st.markdown("**Runtime** (lower is better)")
        return "runtime_s"
    labels = {
        "plain_runtime_s": "Plain time",
        "runtime_s": "Each at its fastest" if summary.at_their_fastest(fits) else "As run",
    }
    timed = fits[fits["error"].isna()]
    everyone = set(timed["algorithm"]) == set(timed.dropna(subset="plain_runtime_s")["algorithm"])
    default = "plain_runtime_s" if everyone else "runtime_s"
    return widgets.buttons("Time", "time", labels, default, label_visibility="collapsed")
