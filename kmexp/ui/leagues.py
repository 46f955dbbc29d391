"""The comparison across datasets."""

import pandas as pd
import streamlit as st

from kmexp.experiments.analysis.ranks import league, ranked_measures
from kmexp.experiments.storage.records import Experiment
from kmexp.reports.rank_figures import DIAGRAM_KEY, MARKS_KEY, league_table, rank_diagram
from kmexp.reports.style import looks
from kmexp.ui import frame
from kmexp.ui.charts import pick_measure
from kmexp.ui.text import literal
from kmexp.ui.verdicts import baseline_of


def show_league(experiment: Experiment, fits: pd.DataFrame) -> None:
    measure = pick_measure("Rank by", ranked_measures(fits), "rank", width=380)
    found = league(fits, measure, baseline_of(experiment))
    if found is None:
        st.info("Ranks need two algorithms that both have this measure.")
        return
    st.markdown(f"**{literal(found.conclusion)}**")
    st.dataframe(league_table(found), hide_index=True, height="content")
    frame.chart(rank_diagram(found, looks(fits["algorithm"])), "ranks")
    frame.notes([MARKS_KEY, DIAGRAM_KEY, *found.notes])
