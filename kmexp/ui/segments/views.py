"""The Segments page's views of one segmentation."""

from dataclasses import replace

import streamlit as st

from kmexp.base.messages import counted
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.reports import segment_figures as figures
from kmexp.reports.style import cluster_colour
from kmexp.segments import profiles
from kmexp.segments.segmenting import refit_with
from kmexp.segments.tables import kinds_table, worst_outliers
from kmexp.ui.common import downloads, elements, widgets
from kmexp.ui.common.text import literal
from kmexp.ui.segments.displayed import DisplayedSegments
from kmexp.ui.segments.recommendations import show_recommendations
from kmexp.ui.segments.saving import files_of, offer_to_save
from kmexp.ui.segments.typed_names import NAME

_MOST_UNSCROLLED = 40  # rows of a table
_PRECISE = st.column_config.NumberColumn(format="%.3f")


def show(shown: DisplayedSegments) -> None:
    described = shown.once("profiles", shown.result.profiles)
    top = st.container(horizontal=True, vertical_alignment="bottom")
    names = _name_cards(shown, described)
    is_named = False  # unless the names are accepted
    with elements.showing_errors():
        shown = replace(shown, result=shown.result.renamed(names))
        is_named = True
    how_found = [shown.origin, *shown.result.columns_in_words()[:1]]
    if shown.result.advice:
        how_found.append(shown.result.advice.reason)
    st.caption("  \n".join(map(literal, how_found)))
    with top:
        members = counted(int(described.sizes.sum()), shown.result.segmented.noun)
        elements.heading(f"{counted(len(names), 'segment')} of {members}")
        offer_to_save(shown, is_named)
        downloads.offer(files_of(shown), "segments", disabled=not is_named)
    if not is_named:
        return
    views = {"Profiles": _profiles, "Rules": _rules}
    if shown.result.segmented.table.file_columns:
        views["Columns"] = _columns
    if shown.result.segmented.row == "customer":
        views["Movement"] = _movement
    views |= {"Map": _map, "Choosing k": _choosing, "Outliers": _outliers, "Overlap": _overlap}
    if shown.result.can_recommend:
        views["Recommendations"] = show_recommendations
    elements.tabbed(views, shown)
    elements.notes(shown.result.segmented.notes)


def _name_cards(shown: DisplayedSegments, described: profiles.Profiles) -> list[str]:
    names = []
    proposed_names = shown.result.segmented.model.names
    for index, (sentence, proposed) in enumerate(zip(described.sentences, proposed_names, strict=True)):
        name, text = st.columns([2, 3], vertical_alignment="center")
        with name:
            look = {"label_visibility": "collapsed", "icon": ":material/edit:"}
            names.append(widgets.text(f"Name of segment {index + 1}", f"{NAME}{index + 1}", proposed, **look))
        text.markdown(f"{_mark(index)} {literal(sentence)}")
    return names


def _movement(shown: DisplayedSegments) -> None:
    if not shown.result.segmented.scope.has_length:
        st.info("To see how customers moved between segments, fill in Months above and find the segments again.")
        return
    moved = shown.once("movement", shown.result.movement)
    names = shown.result.segmented.model.names
    st.markdown(literal(moved.in_words()))
    elements.chart(figures.movement_chart(moved, names), "movement")
    st.dataframe(moved.grid(names), hide_index=True)
    elements.notes([moved.definitions()])


def _profiles(shown: DisplayedSegments) -> None:
    described = shown.result.profiles()
    if not described.traits:
        st.info("No column differs between these segments.")
        return
    elements.chart(figures.profile_heat_map(shown.result.segmented, described.traits), "profiles")
    cut = ""
    if len(described.traits) > figures.MOST_COLUMNS:
        cut = f" The chart shows the {figures.MOST_COLUMNS} columns that differ most."
    elements.notes(
        [
            f"Numbers are {described.statistic}s in original units, or shares of a segment. "
            f"Colour shows how far a segment lies from the bottom row.{cut}"
        ]
    )


def _rules(shown: DisplayedSegments) -> None:
    rules = shown.once("rules", shown.result.rules)
    st.markdown(literal(rules.summary))
    for index, (name, rule) in enumerate(zip(shown.result.names, rules.in_words, strict=True)):
        left, right = st.columns([1, 2])
        left.markdown(f"{_mark(index)} {literal(name)}")
        right.markdown(literal(rule))
    elements.notes(["To rebuild the segments in a CRM or a warehouse, download the rules as SQL."])


def _columns(shown: DisplayedSegments) -> None:
    table = kinds_table(shown.result.segmented).rename(columns=lambda header: header.replace("_", " "))
    st.dataframe(table, hide_index=True, height="content" if len(table) <= _MOST_UNSCROLLED else "auto")
    elements.notes(
        ["Segments are found on the columns that define them. Change that under Filters, columns and method."]
    )


def _mark(index: int) -> str:
    return f':color[●]{{foreground="{cluster_colour(index)}"}} **{index + 1}** ·'


def _map(shown: DisplayedSegments) -> None:
    left, right = st.columns([3, 2])
    with left:
        elements.chart(figures.segment_map(shown.result.segmented), "map")
        elements.notes(
            [f"The map shows up to {figures.MAP_ROWS:,} rows, flattened to two dimensions. Diamonds are centres."]
        )
    with right:
        values = shown.once("silhouettes", lambda: profiles.silhouettes(shown.result.segmented))
        if values is not None:
            elements.chart(figures.silhouette_plot(values, shown.result.segmented.model.names), "silhouettes")
            meaning = "A row with a silhouette near 0 lies on a border between segments."
            elements.notes([f"The chart shows a sample of {len(values):,} rows.", meaning])


def _choosing(shown: DisplayedSegments) -> None:
    advice = shown.result.advice or shown.once("advice", shown.result.advice_on_k)
    st.markdown(literal(advice.explanation if shown.result.advice else f"{advice.reason} {advice.explanation}"))
    elements.chart(figures.advice_chart(advice), "advice")
    elements.notes([advice.method])


def _outliers(shown: DisplayedSegments) -> None:
    count = int(shown.result.profiles().outliers.sum())
    st.markdown(
        f"**{count:,}** of the {shown.result.segmented.noun}s lie far from their segment's centre. "
        "They keep their segment, and are marked in the download."
    )
    if count:
        worst = shown.once(f"outliers {shown.result.names}", lambda: worst_outliers(shown.result.segmented))
        st.dataframe(
            worst.drop(columns="outlier"),
            hide_index=True,
            column_config={"outlier_score": _PRECISE},
        )
    elements.notes(
        [
            "The score is the distance from the centre over four times the usual distance. "
            "A row with a score above 1 is an outlier. Up to 1,000 are listed."
        ]
    )


def _overlap(shown: DisplayedSegments) -> None:
    choices = [name for name in ALGORITHMS if name != shown.result.segmented.model.algorithm]
    other = widgets.choice("Compare with", "against", choices, choices[0], width=240)
    theirs = shown.once(f"overlap {other}", lambda: refit_with(shown.result.segmented, other))
    counts, agreement = profiles.overlap(shown.result.segmented, theirs)
    elements.chart(figures.overlap_heat_map(counts, shown.result.segmented, theirs), "overlap")
    sampled = " of the sample" if shown.result.segmented.table.whole else ""
    elements.notes(
        [
            f"Each cell counts the {shown.result.segmented.noun}s{sampled} that two segments share. "
            f"The adjusted Rand index is {agreement:.2f}, where 1 is full agreement."
        ]
    )
