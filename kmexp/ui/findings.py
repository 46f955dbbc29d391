"""Sections that Compare and Results share: the verdict, the three charts, and a close look at single fits."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from kmexp.base.messages import counted
from kmexp.experiments.analysis import summary, verdict
from kmexp.experiments.design.spec import axis_label
from kmexp.experiments.storage.fits import fit_details
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import sample_of
from kmexp.methods.scores import MEASURES, SCORES
from kmexp.reports.fit_figures import clusterings_chart, convergence_chart
from kmexp.reports.style import GREY, looks
from kmexp.reports.sweep_figures import BANDS, measure_chart
from kmexp.ui.frame import chart, heading, notes
from kmexp.ui.text import literal

_CURVES = 10  # repeats drawn in the convergence chart
_SECONDS = st.column_config.NumberColumn(format="%.5f")


def show_subject(experiment: Experiment) -> None:
    """What was run. The form above may have been changed since."""
    spec = experiment.spec
    parts = [spec.dataset, ", ".join(spec.features), f"k = {summary.describe_values(pd.Series(spec.k))}"]
    st.markdown(literal(f"Results for {' · '.join(parts)} · {counted(spec.repeats, 'repeat')}"))


def show_verdict(fits: pd.DataFrame) -> None:
    found = verdict.verdicts(fits)
    for one in found:
        heading(f"Verdict: {one.matchup.challenger} against {one.matchup.baseline}")
        for column, finding in zip(st.columns(len(one.findings), border=True), one.findings, strict=True):
            colour = looks(fits["algorithm"])[finding.winner].colour if finding.winner else GREY
            column.markdown(
                f':small[{finding.topic}]  \n:color[●]{{foreground="{colour}"}} **{finding.headline}**  \n'
                f"{literal(finding.figure)}  \n:small[:gray[{literal(finding.by_setting) or ' '}]]"
            )
        notes([one.basis, "A dot has the winner's colour."])
    if not found:
        st.info(verdict.NO_PAIRS)
    for caveat in verdict.caveats(fits):
        st.warning(literal(caveat))


def pick_measure(label: str, options: Sequence[str], key: str, **more: object) -> str:
    def describe(name: str) -> str:
        return f"{MEASURES[name].label} ({MEASURES[name].direction})"

    return str(st.selectbox(label, options, format_func=describe, key=key, **more))  # type: ignore[call-overload]


def show_three_charts(fits: pd.DataFrame, x: str, key: str) -> None:
    scores = [name for name in summary.measured(fits) if name in SCORES]
    if not scores:
        return
    scores.sort(key=lambda name: name != "centre_shift")  # where outliers were planted, that is the question
    columns = st.columns(3)
    with columns[2]:
        score = pick_measure(
            "Quality score", scores, f"score {key}", label_visibility="collapsed", persist_state="session"
        )
    for column, title in zip(columns, ("Runtime", "Iterations"), strict=False):
        with column.container(height=40, border=False, vertical_alignment="center"):
            st.markdown(f"**{title}** (lower is better)")
    measures = ["runtime_s", "iterations", score]
    table = summary.summarise(fits, [x], measures)
    for position, (column, name) in enumerate(zip(columns, measures, strict=True)):
        with column:
            chart(measure_chart(table, x, name, height=320), f"chart {position}")
    notes([BANDS, summary.pooling_note(fits, [x]), f"{MEASURES[score].label}: {MEASURES[score].meaning}"])


def show_close_look(experiment: Experiment, fits: pd.DataFrame) -> None:
    """Convergence and clusterings of `fits`, which share one setting and differ in algorithm and repeat."""
    fits = fits[fits["error"].isna()]
    if fits.empty:
        return
    first = fits.iloc[0]
    details = fit_details(experiment, fits.loc[fits["repeat"] < first["repeat"] + _CURVES, "fit"].tolist())
    setting = ", ".join(f"{axis_label(name).lower()} = {summary.format_value(first[name])}" for name in ("n_rows", "k"))
    if fits["search"].notna().any():
        heading("Convergence")
        threshold = float((fits["tol"] * fits["k"]).max())
        chart(convergence_chart(details, threshold), "convergence")
        notes(
            [
                f"One line per fit, for up to {_CURVES} repeats at {setting}. "
                "A fit stops when its movement falls below the dashed line."
            ]
        )
    heading("The clusterings")
    shown = set(fits.loc[fits["repeat"] == first["repeat"], "fit"])
    space = sample_of(experiment, details[0])
    chart(clusterings_chart(space.values, [detail for detail in details if detail.fit in shown]), "clusterings")
    notes(
        [
            f"The first repeat at {setting}, drawn on {len(space.values):,} rows in one shared projection. "
            "Diamonds are centres."
        ]
    )


def show_fits(fits: pd.DataFrame) -> None:
    """Columns that say the same of every fit are left to the download."""
    constant = [
        name
        for name in (*summary.settings_of(fits), "host")
        if name not in ("n_rows", "k") and fits[name].nunique() <= 1
    ]
    shown = fits.drop(columns=constant).dropna(axis=1, how="all")
    st.dataframe(shown, hide_index=True, height=320, placeholder="", column_config={"runtime_s": _SECONDS})
