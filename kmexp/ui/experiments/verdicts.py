"""The verdict on a page: its answer, the offer of more repeats, and the figures behind it."""

import streamlit as st

from kmexp.base.messages import counted
from kmexp.experiments.analysis import qualifiers, summary
from kmexp.experiments.analysis.evidence import Evidence, evidence_of
from kmexp.experiments.storage.records import Experiment, State
from kmexp.reports import verdict
from kmexp.ui.common import elements, frame, state, widgets
from kmexp.ui.common.text import literal
from kmexp.ui.experiments import paper, progress
from kmexp.ui.experiments.charts import explain_three_measures, show_effect_charts, show_three_measures
from kmexp.workflows.exporting import Export


def results_of(experiment: Experiment) -> Export:
    """Against the baseline that the page's address names."""
    experiment = experiment.against(widgets.chosen("baseline", experiment.spec.names, ""))
    return Export(experiment, _evidence(experiment.id, experiment.done, experiment.spec.baseline, experiment))


@st.cache_resource(max_entries=6, show_spinner=False)
def _evidence(experiment_id: str, done: int, baseline: str, _experiment: Experiment) -> Evidence:
    return evidence_of(_experiment.spec, _experiment.sources, progress.fits_of(_experiment))


def link_to_results(experiment: Experiment, label: str) -> None:
    baseline = {"baseline": state.get("baseline")} if state.has("baseline") else {}
    frame.link_to("Results", label, experiment=experiment.id, **baseline)


def show_answer(results: Export) -> None:
    with st.container(key="answer"):
        st.markdown(literal(f"Verdict: {verdict.answer(results.evidence)}"))
    with st.container(gap="xsmall"):
        if warnings := qualifiers.warnings(results.evidence):
            st.warning("  \n".join(map(literal, warnings)))
        if best_k := summary.best_k(results.evidence.fits):
            st.markdown(literal(best_k))


def show_charts(results: Export) -> None:
    show_three_measures(results.evidence)
    _offer_more_repeats(results)
    explain_three_measures(results.evidence)
    paper.offer_three_measures(results, "summary")


def _offer_more_repeats(results: Export) -> None:
    """Those that should settle what is open, or else as many again."""
    experiment = results.experiment
    question = verdict.open_question(results.evidence)
    wanted = question.more_repeats if question else experiment.spec.repeats
    more = min(wanted, experiment.room_for_repeats)
    with st.container(horizontal=True, vertical_alignment="center"):
        if question:
            st.markdown(literal(str(question)), width="content")
        can_grow = more and experiment.state == State.FINISHED
        pressed = can_grow and st.button(f"Add {counted(more, 'repeat')}", f"add to {experiment.id} {experiment.done}")
    if pressed:
        progress.resume(experiment, more)


def show_how_sure(results: Export) -> None:
    evidence = results.evidence
    figures = verdict.figures_table(evidence)
    if len(evidence.algorithms) > 1:
        widgets.choice("Baseline", "baseline", evidence.algorithms, evidence.baseline, pinned=True, width=260)
    if figures.empty:
        st.info(literal(verdict.why_no_answer(evidence)))
        return
    show_effect_charts(evidence)
    paper.offer_three_measures(results, "effects")
    st.dataframe(verdict.with_repeated_keys_blank(figures), hide_index=True, height="content")
    st.markdown(literal(" ".join(verdict.notes(evidence))))
    elements.notes([verdict.method(evidence)])
