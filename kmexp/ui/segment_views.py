"""The Segments page's views of one segmentation."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.reports import segment_figures as figures
from kmexp.reports.files import table_bytes
from kmexp.reports.style import cluster_colour
from kmexp.segments import profiles, recommending, saved
from kmexp.segments.choosing import advise
from kmexp.segments.rankers import RANKERS
from kmexp.segments.segmenting import refit_with
from kmexp.ui import frame
from kmexp.ui.segment_form import Work
from kmexp.ui.text import literal

T = TypeVar("T")
_PERCENT = st.column_config.NumberColumn(format="percent")
_PRECISE = st.column_config.NumberColumn(format="%.3f")


def _once(work: Work, name: str, compute: Callable[[], T]) -> T:
    if name not in work.computed:
        with frame.working("Working it out"):
            work.computed[name] = compute()
    value: T = work.computed[name]
    return value


def show(work: Work) -> None:
    described = _once(work, "profiles", lambda: profiles.profile(work.segmented))
    k = len(described.sizes)
    frame.heading(f"{k} segment{'s' * (k != 1)} of {described.sizes.sum():,} {work.segmented.row}s")
    frame.notes([f"{work.origin}.", *work.segmented.notes])
    if work.advice:
        (st.success if work.advice.clear else st.info)(literal(work.advice.reason))
    _name_cards(work, described)
    views = {
        "Profiles": _profiles,
        "Map": _map,
        "Choosing k": _choosing,
        "Outliers": _outliers,
        "Overlap": _overlap,
        "Recommendations": _recommendations,
    }
    frame.tabbed(views, "segment view", work)
    _export(work, described)


def _name_cards(work: Work, described: profiles.Profiles) -> None:
    names, current = [], work.segmented.model.names
    for index, sentence in enumerate(described.sentences):
        name, text = st.columns([1, 3], vertical_alignment="center")
        label = f"Name of segment {index + 1}"
        names.append(
            name.text_input(
                label, current[index], label_visibility="collapsed", icon=":material/edit:", key=f"{work.id} {index}"
            )
        )
        text.markdown(f':color[●]{{foreground="{cluster_colour(index)}"}} {literal(sentence)}')
    with frame.showing_errors():
        work.segmented = work.segmented.renamed(names)


def _profiles(work: Work) -> None:
    described = work.computed["profiles"]
    frame.chart(figures.profile_heat_map(work.segmented, described), "profiles")
    cut = f" These are the {figures.MOST_COLUMNS} columns that differ most." * (
        len(work.segmented.table.columns) > figures.MOST_COLUMNS
    )
    frame.notes(
        [
            f"Numbers are {described.statistic}s in original units. "
            f"Colour shows how far a segment lies from the bottom row.{cut}"
        ]
    )


def _map(work: Work) -> None:
    left, right = st.columns([3, 2])
    with left:
        frame.chart(figures.segment_map(work.segmented), "map")
        frame.notes([f"Up to {figures.MAP_ROWS:,} rows, flattened to two dimensions. Diamonds are centres."])
    with right:
        if (values := _once(work, "silhouettes", lambda: profiles.silhouettes(work.segmented))) is not None:
            frame.chart(figures.silhouette_plot(values, work.segmented.model.names), "silhouettes")
            frame.notes([f"A seeded sample of {len(values):,} rows. One near 0 lies on a border between segments."])


def _choosing(work: Work) -> None:
    recipe = work.recipe
    if recipe is None:
        st.info("Values of k are compared when segments are found on this page.")
        return
    advice = work.advice or _once(work, "advice", lambda: advise(work.segmented.points, recipe, work.computed["most"]))
    frame.chart(figures.advice_chart(advice), "advice")
    method = (
        f"Measured on {advice.rows:,} rows. The elbow leaves out the farthest 5%. "
        "Stability is the agreement with fits on random 70% subsets."
    )
    frame.notes([method, "The dashed line is the suggestion. To use another k, type it above and press Find segments."])


def _outliers(work: Work) -> None:
    count = int(work.segmented.outliers.sum())
    st.markdown(
        f"**{count:,}** of the {work.segmented.row}s lie far from their segment's centre. "
        "They keep their segment, and are marked in the download."
    )
    if count:
        st.dataframe(
            profiles.worst_outliers(work.segmented).drop(columns="outlier"),
            hide_index=True,
            column_config={"outlier_score": _PRECISE},
        )
    frame.notes(
        [
            "The score is the distance from the centre over four times the usual distance. "
            "Above 1 is an outlier; up to 1,000 are listed."
        ]
    )


def _overlap(work: Work) -> None:
    choices = [name for name in ALGORITHMS if name != work.segmented.model.algorithm]
    other = st.selectbox("Compare with", choices, width=240)
    theirs = _once(work, f"overlap {other}", lambda: refit_with(work.segmented, other))
    counts, agreement = profiles.overlap(work.segmented, theirs)
    frame.chart(figures.overlap_heat_map(counts, work.segmented, theirs), "overlap")
    frame.notes(
        [
            f"Each cell counts the {work.segmented.row}s that two segments share. Adjusted Rand index: "
            f"{agreement:.2f}, where 1 is full agreement."
        ]
    )


def _recommendations(work: Work) -> None:
    dataset, recipe, names = work.dataset, work.recipe, work.segmented.model.names
    if recipe is None:
        raise InputError(
            "To test recommendations, segments are fitted again on an earlier period. Use Find segments above."
        )
    tested = _once(work, "evaluation", lambda: recommending.evaluate(dataset, recipe, len(names)))
    history = _once(work, "history", lambda: recommending.history_of(dataset, work.segmented, recipe.theta))
    st.info(literal(tested.verdict))
    table = tested.table.assign(**{"ranks by": [RANKERS[name].summary for name in tested.table["ranking"]]})
    headers = {
        "precision_at_10": "precision at 10",
        "gain": "gain over popularity",
        "low": "95% from",
        "high": "95% to",
    }
    st.dataframe(
        table.rename(columns=headers), hide_index=True, column_config=dict.fromkeys(headers.values(), _PRECISE)
    )
    frame.notes([tested.basis])
    left, right = st.columns(2)
    with left:
        top = recommending.top_items(dataset, history, names)
        name = st.selectbox("Top items of a segment", names)
        shown = top[top["segment_name"] == name].drop(columns=["segment", "segment_name"])
        st.dataframe(shown, hide_index=True, column_config={"share_of_segment": _PERCENT, "share_of_all": _PERCENT})
        frame.table_downloads("Top items", dataset.name, frame.one_table("top items", lambda: top))
    with right:
        pick, ranking = st.columns(2)
        customer = pick.text_input("Not yet bought by customer", history.customers[0]).strip()
        ranker = ranking.selectbox("Ranking", list(RANKERS), list(RANKERS).index(tested.best))
        everyone = _once(work, f"ranked {ranker}", lambda: recommending.recommendations(dataset, history, ranker))
        theirs = everyone[everyone["customer"] == customer].drop(columns="customer")
        if len(theirs):
            st.dataframe(theirs, hide_index=True)
        elif customer in history.customers:
            st.info("This customer has bought every item in the pool.")
        else:
            st.info(literal(f"There is no customer “{customer}”."))
        frame.table_downloads(
            "Ranked", dataset.name, frame.one_table("recommendations", lambda: everyone), len(everyone)
        )


def _export(work: Work, described: profiles.Profiles) -> None:
    segmented, name = work.segmented, work.dataset.name
    frame.heading("Export and reuse")
    frame.table_downloads(
        "Segments",
        name,
        lambda kind: table_bytes(profiles.export_tables(segmented, described), kind),
        len(segmented.labels),
    )
    with st.container(horizontal=True):
        frame.table_downloads(
            "Profiles", name, frame.one_table("profiles", lambda: profiles.profiles_table(segmented, described))
        )
        frame.table_downloads("Centres", name, frame.one_table("centres", lambda: profiles.centres_table(segmented)))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        title = st.text_input(
            "Keep it to apply to other data",
            f"{name[:100]} {segmented.model.features}",
            width=380,
            key=f"{work.id} title",
        )
        overwrite = title.strip() in saved.names() and st.checkbox(
            "Replace the saved one", key=f"{work.id} replace {title}"
        )
        save = st.button("Save segmentation", icon=":material/save:")
        frame.download("Segmentation file", segmented.model.to_json, title, ".json", "application/json")
    if save:
        saved.save(title, segmented.model, replace=overwrite)
        st.toast(literal(f"Saved “{title}”."))
        st.rerun()
