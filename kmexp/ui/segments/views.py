"""The Segments page's views of one segmentation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import streamlit as st

from kmexp.base.messages import counted
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.reports import segment_figures as figures
from kmexp.reports.style import cluster_colour
from kmexp.segments import profiles, recommending, saved
from kmexp.segments.rankers import RANKERS
from kmexp.segments.segmenting import refit_with
from kmexp.segments.tables import kinds_table, worst_outliers
from kmexp.ui.common import downloads, frame, widgets
from kmexp.ui.common.clicks import once
from kmexp.ui.common.text import literal
from kmexp.ui.segments.displayed import DisplayedSegments
from kmexp.ui.segments.forms import follow_saved
from kmexp.ui.segments.typed_names import NAME
from kmexp.workflows.segment_request import OUTPUTS

T = TypeVar("T")
_MOST_UNSCROLLED = 40  # rows of a table
_PERCENT = st.column_config.NumberColumn(format="percent")
_PRECISE = st.column_config.NumberColumn(format="%.3f")


def _once(shown: DisplayedSegments, name: str, compute: Callable[[], T]) -> T:
    place = st.container()  # in every run, or what follows would move and lose its state
    if name in shown.result.computed:
        return shown.result.once(name, compute)
    with place, frame.working("Working it out"):
        return shown.result.once(name, compute)


def show(shown: DisplayedSegments) -> None:
    described = _once(shown, "profiles", shown.result.profiles)
    top = st.container(horizontal=True, vertical_alignment="bottom")
    names, is_named = _name_cards(shown, described), False
    with frame.showing_errors():
        shown, is_named = replace(shown, result=shown.result.renamed(names)), True
    how_found = [shown.origin, *shown.result.columns_in_words()[:1]]
    if shown.result.advice:
        how_found.append(shown.result.advice.reason)
    st.caption("  \n".join(map(literal, how_found)))
    with top:
        frame.heading(
            f"{counted(len(names), 'segment')} of {counted(int(described.sizes.sum()), shown.result.segmented.noun)}"
        )
        _offer_to_save(shown, is_named)
        downloads.offer(_files(shown), "segments", disabled=not is_named)
    if not is_named:
        return
    views = {"Profiles": _profiles, "Rules": _rules}
    if shown.result.segmented.table.file_columns:
        views["Columns"] = _columns
    if shown.result.segmented.row == "customer":
        views["Movement"] = _movement
    views |= {"Map": _map, "Choosing k": _choosing, "Outliers": _outliers, "Overlap": _overlap}
    if shown.result.can_recommend:
        views["Recommendations"] = _recommendations
    frame.tabbed(views, shown)
    frame.notes(shown.result.segmented.notes)


def _name_cards(shown: DisplayedSegments, described: profiles.Profiles) -> list[str]:
    names = []
    for index, (sentence, proposed) in enumerate(
        zip(described.sentences, shown.result.segmented.model.names, strict=True)
    ):
        name, text = st.columns([2, 3], vertical_alignment="center")
        with name:
            look = {"label_visibility": "collapsed", "icon": ":material/edit:"}
            names.append(widgets.text(f"Name of segment {index + 1}", f"{NAME}{index + 1}", proposed, **look))
        text.markdown(f"{_mark(index)} {literal(sentence)}")
    return names


def _movement(shown: DisplayedSegments) -> None:
    if not shown.result.segmented.scope.has_length:
        st.info("To see who went where since the period before, find segments for a number of months.")
        return
    moved, names = _once(shown, "movement", shown.result.movement), shown.result.segmented.model.names
    st.markdown(literal(moved.in_words()))
    frame.chart(figures.movement_chart(moved, names), "movement")
    st.dataframe(moved.grid(names), hide_index=True)
    frame.notes([moved.definitions()])


def _profiles(shown: DisplayedSegments) -> None:
    described = shown.result.profiles()
    if not described.traits:
        st.info("No column differs between these segments.")
        return
    frame.chart(figures.profile_heat_map(shown.result.segmented, described.traits), "profiles")
    cut = f" These are {figures.MOST_COLUMNS} that differ most." * (len(described.traits) > figures.MOST_COLUMNS)
    frame.notes(
        [
            f"Numbers are {described.statistic}s in original units, or shares of a segment. "
            f"Colour shows how far a segment lies from the bottom row.{cut}"
        ]
    )


def _rules(shown: DisplayedSegments) -> None:
    rules = _once(shown, "rules", shown.result.rules)
    st.markdown(literal(rules.summary))
    for index, (name, rule) in enumerate(zip(shown.result.names, rules.in_words, strict=True)):
        left, right = st.columns([1, 2])
        left.markdown(f"{_mark(index)} {literal(name)}")
        right.markdown(literal(rule))
    frame.notes(["To rebuild the segments in a CRM or a warehouse, download the rules as SQL."])


def _columns(shown: DisplayedSegments) -> None:
    table = kinds_table(shown.result.segmented).rename(columns=lambda header: header.replace("_", " "))
    st.dataframe(table, hide_index=True, height="content" if len(table) <= _MOST_UNSCROLLED else "auto")
    frame.notes(["Segments are found on the columns that define them. Change that under Filters, columns and method."])


def _mark(index: int) -> str:
    return f':color[●]{{foreground="{cluster_colour(index)}"}} **{index + 1}** ·'


def _map(shown: DisplayedSegments) -> None:
    left, right = st.columns([3, 2])
    with left:
        frame.chart(figures.segment_map(shown.result.segmented), "map")
        frame.notes([f"Up to {figures.MAP_ROWS:,} rows, flattened to two dimensions. Diamonds are centres."])
    with right:
        if (values := _once(shown, "silhouettes", lambda: profiles.silhouettes(shown.result.segmented))) is not None:
            frame.chart(figures.silhouette_plot(values, shown.result.segmented.model.names), "silhouettes")
            frame.notes([f"A seeded sample of {len(values):,} rows. One near 0 lies on a border between segments."])


def _choosing(shown: DisplayedSegments) -> None:
    advice = shown.result.advice or _once(shown, "advice", shown.result.advice_on_k)
    st.markdown(literal(advice.explanation if shown.result.advice else f"{advice.reason} {advice.explanation}"))
    frame.chart(figures.advice_chart(advice), "advice")
    frame.notes([advice.method])


def _outliers(shown: DisplayedSegments) -> None:
    count = int(shown.result.profiles().outliers.sum())
    st.markdown(
        f"**{count:,}** of the {shown.result.segmented.noun}s lie far from their segment's centre. "
        "They keep their segment, and are marked in the download."
    )
    if count:
        worst = _once(shown, f"outliers {shown.result.names}", lambda: worst_outliers(shown.result.segmented))
        st.dataframe(
            worst.drop(columns="outlier"),
            hide_index=True,
            column_config={"outlier_score": _PRECISE},
        )
    frame.notes(
        [
            "The score is the distance from the centre over four times the usual distance. "
            "Above 1 is an outlier; up to 1,000 are listed."
        ]
    )


def _overlap(shown: DisplayedSegments) -> None:
    choices = [name for name in ALGORITHMS if name != shown.result.segmented.model.algorithm]
    other = widgets.choice("Compare with", "against", choices, choices[0], width=240)
    theirs = _once(shown, f"overlap {other}", lambda: refit_with(shown.result.segmented, other))
    counts, agreement = profiles.overlap(shown.result.segmented, theirs)
    frame.chart(figures.overlap_heat_map(counts, shown.result.segmented, theirs), "overlap")
    sampled = " of the sample" if shown.result.segmented.table.whole else ""
    frame.notes(
        [
            f"Each cell counts the {shown.result.segmented.noun}s{sampled} that two segments share. "
            f"Adjusted Rand index: {agreement:.2f}, where 1 is full agreement."
        ]
    )


def _recommendations(shown: DisplayedSegments) -> None:
    dataset, recommender, names = shown.result.dataset, shown.result.recommender(), shown.result.names
    tested = _once(shown, "evaluation", lambda: recommender.evaluation)
    history = _once(shown, "history", lambda: recommender.history)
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
        numbers = range(1, len(names) + 1)
        number = widgets.choice("Top items of a segment", "segment", numbers, 1, lambda one: names[one - 1])
        of_segment = top[top["segment"] == number].drop(columns=["segment", "segment_name"])
        st.dataframe(
            of_segment, hide_index=True, column_config={"share_of_segment": _PERCENT, "share_of_all": _PERCENT}
        )
        downloads.offer(downloads.table("Top items", shown.title, lambda: top), "top", "Download for all segments")
    with right:
        with st.container(horizontal=True):
            customer = widgets.text("Not yet bought by customer", "customer", history.customers[0]).strip()
            ranker = widgets.choice("Ranking", "ranking", list(RANKERS), tested.best)
        everyone = _once(shown, f"ranked {ranker}", lambda: recommender.table(ranker))
        theirs = everyone[everyone["customer"] == customer].drop(columns="customer")
        if len(theirs):
            st.dataframe(theirs, hide_index=True)
        elif customer in history.customers:
            st.info("This customer has bought every item in the pool.")
        else:
            st.info(literal(f"There is no customer “{customer}”."))
        files = downloads.table("Recommendations", f"{shown.title[:26]} {ranker}", lambda: everyone)
        downloads.offer(files, "ranked", f"Download for all {len(history.customers):,} customers")


def _files(shown: DisplayedSegments) -> dict[str, downloads.Download]:
    files: dict[str, downloads.Download] = {}
    for name in shown.result.outputs:
        output, make = OUTPUTS[name], partial(shown.result.file, name)
        if len(output.kinds) > 1:
            files |= downloads.formats(output.label, shown.title, make)
        else:
            (kind,) = output.kinds
            files[output.label] = downloads.file(f"{shown.title} {name}", kind, partial(make, kind))
    return files


def _offer_to_save(shown: DisplayedSegments, is_named: bool) -> None:
    model = shown.result.segmented.model
    with st.popover("Save", icon=":material/save:", disabled=not is_named), frame.showing_errors():
        with st.form("save segmentation", border=False):
            title = st.text_input("Keep it to apply to other data, as", f"{shown.title[:100]} {model.features}")
            overwrite = st.checkbox("Replace a saved one of this name")
            pressed = st.form_submit_button("Save segmentation")
        if pressed and is_named:
            once(f"save {title} {model.names}", lambda: saved.save(title, model, replace=overwrite))
            follow_saved(title.strip())
            st.success(literal(f"Saved “{title}”."))
