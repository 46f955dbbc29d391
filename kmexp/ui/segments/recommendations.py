"""The Recommendations tab: how well each ranking does, each segment's top items, and each customer's."""

import streamlit as st

from kmexp.segments import recommending
from kmexp.segments.rankers import RANKERS
from kmexp.ui.common import downloads, elements, widgets
from kmexp.ui.common.text import literal
from kmexp.ui.segments.displayed import DisplayedSegments

_PERCENT = st.column_config.NumberColumn(format="percent")
_PRECISE = st.column_config.NumberColumn(format="%.3f")
_HEADERS = {"precision_at_10": "precision at 10", "gain": "gain over popularity", "low": "95% from", "high": "95% to"}


def show_recommendations(shown: DisplayedSegments) -> None:
    recommender = shown.result.recommender()
    tested = shown.once("evaluation", lambda: recommender.evaluation)
    shown.once("history", lambda: recommender.history)
    st.info(literal(tested.verdict))
    table = tested.table.rename(columns=_HEADERS)
    table["ranks by"] = [RANKERS[name].summary for name in table["ranking"]]
    st.dataframe(table, hide_index=True, column_config=dict.fromkeys(_HEADERS.values(), _PRECISE))
    elements.notes([tested.basis])
    left, right = st.columns(2)
    with left:
        _for_a_segment(shown, recommender)
    with right:
        _for_a_customer(shown, recommender)


def _for_a_segment(shown: DisplayedSegments, recommender: recommending.Recommender) -> None:
    names = shown.result.names
    top = recommending.top_items(shown.result.dataset, recommender.history, names)
    numbers = range(1, len(names) + 1)
    number = widgets.choice("Top items of a segment", "segment", numbers, 1, lambda one: names[one - 1])
    items = top[top["segment"] == number].drop(columns=["segment", "segment_name"])
    st.dataframe(items, hide_index=True, column_config={"share_of_segment": _PERCENT, "share_of_all": _PERCENT})
    downloads.offer(downloads.table("Top items", shown.title, lambda: top), "top", "Download for all segments")


def _for_a_customer(shown: DisplayedSegments, recommender: recommending.Recommender) -> None:
    customers = recommender.history.customers
    with st.container(horizontal=True):
        customer = widgets.text("Not yet bought by customer", "customer", customers[0]).strip()
        ranker = widgets.choice("Ranking", "ranking", list(RANKERS), recommender.evaluation.best)
    everyone = shown.once(f"ranked {ranker}", lambda: recommender.table(ranker))
    theirs = everyone[everyone["customer"] == customer].drop(columns="customer")
    if len(theirs):
        st.dataframe(theirs, hide_index=True)
    elif customer in customers:
        st.info("This customer has bought every item in the pool.")
    else:
        st.info(literal(f"There is no customer “{customer}”."))
    files = downloads.table("Recommendations", f"{shown.title[:26]} {ranker}", lambda: everyone)
    downloads.offer(files, "ranked", f"Download for all {len(customers):,} customers")
