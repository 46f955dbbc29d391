"""The Data page's view of one dataset."""

from collections.abc import Callable, Sequence

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kmexp.base.messages import Message, counted
from kmexp.datasets import library, overview
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import usable_feature_sets
from kmexp.datasets.features import build_features
from kmexp.reports.dataset_figures import MOST_HISTOGRAMS, distributions_chart, sales_chart
from kmexp.ui.common import downloads, elements, frame, pickers, state
from kmexp.ui.common.text import literal

_REJECTED_SHOWN = 200
_CREDIT = (
    "This is The Complete Journey 2.0, by 84.51°. Its R package describes it as a year of grocery purchases by "
    "2,469 households, with the dates moved to 2017. Its Python port calls it simulated from real patterns, and "
    "meant for teaching and exploration."
)


def show_totals(dataset: Dataset, show_notes: Callable[[Sequence[Message]], None] = elements.notes) -> None:
    with st.container(horizontal=True, gap="medium"):
        for name, value in overview.totals_in_words(dataset.about).items():
            st.metric(name.capitalize(), value, width="content")
    facts = dataset.about.formats | overview.roles_in_words(dataset.about)
    elements.notes([" · ".join(f"{fact.capitalize()}: {value}" for fact, value in facts.items())])
    show_notes(dataset.about.notes)
    if rejected := dataset.about.totals["rejected_rows"]:
        with st.expander(f"{counted(rejected, 'row')} left out: see which and why", icon=":material/warning:"):
            st.dataframe(overview.rejected_rows(dataset, _REJECTED_SHOWN), hide_index=True)
            files = downloads.table("Rejected rows", dataset.name, lambda: overview.rejected_rows(dataset))
            downloads.offer(files, dataset.id)


def _pick() -> str | None:
    """By name alone, so that a damaged dataset can be deleted too."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = pickers.pick_dataset_name(resets=["features", "saved"], width=250)
        if name is None:
            return None
        key = library.id_of(name)
        new_name = None
        delete = False
        if not library.is_built_in(name):
            new_name = elements.renamed(name, key)
            delete = elements.confirmed("Delete", f"Delete “{name}” for good? Results made from it stay readable.", key)
        frame.link_to("Compare", "Compare on this dataset", dataset=key)
        frame.link_to("Segments", "Find its segments", dataset=key)
    with elements.showing_errors():
        if new_name is not None:
            library.rename(name, new_name)
            st.rerun()
        if delete:
            library.delete(name)
            state.replace()
            st.rerun()
    return name


def show() -> None:
    dataset = pickers.opened(_pick())
    if state.get("saved"):
        st.success(literal(f"Saved “{dataset.name}”."))
    show_totals(dataset)
    if dataset.name == library.SUPERMARKET:
        elements.notes([_CREDIT])
    missing, sales, rows = _summaries(dataset.id, dataset)
    left, right = st.columns([2, 1])
    with left:
        st.markdown("**Sales over time**" if sales else "**First rows**")
        if sales:
            elements.chart(sales, "sales")
        else:
            st.dataframe(rows, hide_index=True, height=280, placeholder="")
    with right:
        _show_missing(missing)
    if usable_feature_sets(dataset.about):
        _show_distributions(dataset)
    if sales:
        with st.expander("First rows"):
            st.dataframe(rows, hide_index=True, placeholder="")


def _show_missing(missing: pd.DataFrame) -> None:
    st.markdown("**Missing values**")
    if not missing["share"].any():
        st.markdown("No value is missing.")
        return
    st.dataframe(
        missing,
        hide_index=True,
        height=elements.table_height(missing, at_most=320),
        column_config={"share": st.column_config.NumberColumn(format="percent")},
    )


def _show_distributions(dataset: Dataset) -> None:
    st.markdown("**Feature distributions**")
    with st.container(width=380):
        features = pickers.pick_features(dataset, "basket-size")
    figure, notes = _distributions(dataset.id, features, dataset)
    elements.chart(figure, "distributions")
    method = (
        f"The charts show up to {MOST_HISTOGRAMS} columns in their original units. "
        "They leave out the most extreme 1% at either end."
    )
    elements.notes([method, *notes])


@st.cache_data(max_entries=16, show_spinner=False)
def _summaries(dataset_id: str, _dataset: Dataset) -> tuple[pd.DataFrame, go.Figure | None, pd.DataFrame]:
    sales = sales_chart(*overview.sales_over_time(_dataset)) if "date" in _dataset.about.fields else None
    return overview.missing_values(_dataset), sales, overview.first_rows(_dataset)


@st.cache_data(max_entries=16, show_spinner="Building the features")
def _distributions(dataset_id: str, features: str, _dataset: Dataset) -> tuple[go.Figure, list[str]]:
    table = build_features(_dataset, features)
    return distributions_chart(table.columns, table.values), table.notes
