"""The comparison across datasets."""

import streamlit as st

from kmexp.experiments.analysis import qualifiers
from kmexp.reports import phrases
from kmexp.reports.rank_figures import DIAGRAM_KEY, MARKS_KEY, rank_diagram, ranking_table
from kmexp.ui.common import elements
from kmexp.ui.common.text import literal
from kmexp.ui.experiments import paper
from kmexp.ui.experiments.charts import pick_measure
from kmexp.workflows.exporting import Export


def show_ranking(results: Export) -> None:
    evidence = results.evidence
    measure = pick_measure("Rank by", evidence.ranked_measures, "rank", width=380)
    ranking = evidence.ranking(measure)
    if ranking is None:
        st.info("Ranks need two algorithms that can be compared on this measure.")
        return
    st.markdown(literal(phrases.conclusion(ranking)))
    elements.chart(rank_diagram(ranking), "ranks")
    elements.notes([DIAGRAM_KEY, *qualifiers.of_ranking(evidence, ranking)])
    paper.offer_ranks(results, ranking.name)
    st.dataframe(ranking_table(ranking), hide_index=True, height="content")
    elements.notes([MARKS_KEY])
