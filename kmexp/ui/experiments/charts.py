"""The three charts that Compare and Results open on: time, iterations and quality."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.methods.scores import COSTS, MEASURES
from kmexp.reports import verdict
from kmexp.reports.effect_figures import EFFECT_BANDS, effect_chart
from kmexp.reports.sweep_figures import BANDS, measure_chart
from kmexp.ui.common import widgets
from kmexp.ui.common.elements import chart, notes
from kmexp.ui.common.text import literal

_MOST_ROWS = 6  # of charts, one for each dataset and feature set
_HEIGHT = 232

Draw = Callable[[str, str, Mapping[str, Any]], go.Figure | None]  # from the x axis, the measure and the data


def pick_measure(label: str, options: Sequence[str], name: str, **more: Any) -> str:
    def describe(measure: str) -> str:
        return f"{MEASURES[measure].label} ({MEASURES[measure].direction})"

    return widgets.choice(label, name, options, options[0], describe, **more)


def show_three_measures(evidence: Evidence, with_findings: bool = True) -> None:
    """Findings wait for the end of a run, since watching them would invite stopping at a lucky moment."""
    measures = _pick_three(evidence)
    if with_findings and not evidence.has_several_datasets:
        for column, measure in zip(st.columns(3), measures, strict=True):
            column.markdown("  \n".join(map(literal, verdict.short_findings(evidence, measure))))

    def medians_chart(x: str, measure: str, table: Mapping[str, Any]) -> go.Figure:
        fits = summary.select(evidence.fits, {**table, **evidence.shown_values(measure, x)})
        return measure_chart(summary.summarise(fits, [x], [measure]), x, measure, height=_HEIGHT)

    _show_rows(evidence, measures, medians_chart, "chart")


def show_effect_charts(evidence: Evidence) -> None:
    _show_rows(evidence, _pick_three(evidence), partial(effect_chart, evidence, height=_HEIGHT), "effect")
    notes([EFFECT_BANDS])


def three_measures(evidence: Evidence) -> list[str]:
    """Those that the page's address names."""
    times, scores = _times(evidence), _scores(evidence)
    return [widgets.chosen("time", times, times[0]), "iterations", widgets.chosen("score", scores, scores[0])]


def explain_three_measures(evidence: Evidence) -> None:
    measures = [name for name in three_measures(evidence) if name != "iterations"]
    notes([BANDS, *(f"{MEASURES[name].label}: {MEASURES[name].meaning}" for name in measures)])


def _show_rows(evidence: Evidence, measures: list[str], draw: Draw, key: str) -> None:
    """Different data gets a row of its own, so that no line joins or pools it."""
    fits = evidence.fits
    x = summary.main_axes(fits)[0]
    apart = [name for name in summary.swept_data(fits) if name != x]
    distinct = fits[apart].drop_duplicates().to_numpy() if apart else [()]
    tables = [dict(zip(apart, values, strict=True)) for values in distinct]
    for row, table in enumerate(tables[:_MOST_ROWS]):
        if table:
            st.markdown(f"**{literal(' · '.join(table.values()))}**")
        for column, measure in zip(st.columns(3), measures, strict=True):
            figure = draw(x, measure, table) if measure in evidence.measures else None
            if figure:
                with column:
                    chart(figure, f"{key} {row} {measure}")
                    if values := evidence.shown_values(measure, x):
                        notes([f"This chart is drawn at {summary.setting_in_words(values)}."])
    cut = f"The other {len(tables) - _MOST_ROWS} are under Explore." if len(tables) > _MOST_ROWS else ""
    pooled = summary.pooling_note(fits, [x, *apart, *summary.own_parameters(fits)])
    notes([cut, pooled])


def _times(evidence: Evidence) -> list[str]:
    """The default comes first."""
    times = [name for name in ("plain_runtime_s", "runtime_s") if name in evidence.measures]
    return sorted(times, key=lambda name: name != verdict.main_time(evidence))


def _scores(evidence: Evidence) -> list[str]:
    """The default comes first. Where outliers were planted, it is how far they moved the centres."""
    scores = [name for name in evidence.measures if name not in COSTS]
    return sorted(scores, key=lambda name: (name != "centre_shift", name != evidence.quality))


def _pick_three(evidence: Evidence) -> list[str]:
    times = _times(evidence)
    first, second, third = st.columns(3, vertical_alignment="center")
    with first:
        if len(times) == 1:
            time = "runtime_s"
            st.markdown("**Runtime** (lower is better)")
        else:
            labels = {name: MEASURES[name].name_in_words for name in times}
            time = widgets.buttons("Time", "time", labels, times[0], label_visibility="collapsed")
    second.markdown("**Iterations** (lower is better)")
    with third:
        score = pick_measure("Quality score", _scores(evidence), "score", label_visibility="collapsed")
    return [time, "iterations", score]
