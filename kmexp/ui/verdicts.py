"""The verdict as cards, with the choice of baseline and the offer of more repeats."""

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis import verdict
from kmexp.experiments.analysis.caveats import caveats
from kmexp.experiments.analysis.pairs import matchups
from kmexp.experiments.storage.records import Experiment, State
from kmexp.reports.style import GREY, looks
from kmexp.ui import frame, progress, widgets
from kmexp.ui.text import literal

_FIGURES_ON_A_CARD = 3


def baseline_of(experiment: Experiment) -> str:
    return widgets.chosen("baseline", experiment.spec.names, experiment.spec.baseline)


def show_verdict(experiment: Experiment, fits: pd.DataFrame) -> None:
    found = _verdicts(experiment.id, experiment.done, baseline_of(experiment), fits)
    for one in found:
        frame.heading(f"Verdict: {one.matchup}")
        with st.container(key=f"cards-{found.index(one)}"):
            for finding in one.findings:
                _show_card(
                    finding, one.basis, looks(fits["algorithm"])[finding.winner].colour if finding.winner else GREY
                )
        if one.explanation:
            st.markdown(literal(one.explanation))
        frame.notes([one.basis, one.starts, verdict.METHOD, "A dot has the winner's colour."])
    if not found:
        st.info(verdict.NO_PAIRS)
    for caveat in caveats(fits):
        st.warning(literal(caveat))
    if found:
        _show_choices(experiment, fits, any(finding.is_open for one in found for finding in one.findings))


@st.cache_data(max_entries=32, show_spinner=False)
def _verdicts(experiment_id: str, done: int, baseline: str, _fits: pd.DataFrame) -> list[verdict.Verdict]:
    return verdict.verdicts(_fits, baseline)


def _show_card(finding: verdict.Finding, usual_basis: str, colour: str) -> None:
    figures = "  \n".join(f":small[{literal(line)}]" for line in finding.figures)
    with st.container(border=True, height="stretch", gap="xsmall"):
        st.markdown(
            f':small[{literal(finding.topic)}]  \n:color[●]{{foreground="{colour}"}} **{literal(finding.headline)}**'
        )
        if len(finding.figures) > _FIGURES_ON_A_CARD:
            st.expander("Figures by setting").markdown(figures)
        else:
            st.markdown(figures)
        if finding.basis != usual_basis:
            frame.notes([finding.basis])


def _show_choices(experiment: Experiment, fits: pd.DataFrame, is_open: bool) -> None:
    names, more = list(fits["algorithm"].unique()), experiment.spec.repeats
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = experiment.state == State.FINISHED and st.button(
            f"Add {more:,} more {'repeat' if more == 1 else 'repeats'}",
            f"add to {experiment.id} {more}",
            help="Twice the repeats narrow the intervals by about 30%.",
            type="primary" if is_open else "secondary",
            icon=":material/add:",
        )
        usual = matchups(fits, experiment.spec.baseline)[0].baseline
        widgets.choice(
            "Baseline", "baseline", names, usual, "Baseline: {}".format, label_visibility="collapsed", width=260
        )
    if pressed:
        progress.resume(experiment, more)
