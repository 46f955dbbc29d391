"""Charts of a segmentation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray
from plotly.subplots import make_subplots

from kmexp.reports.style import (
    ACCENT,
    GREY,
    NEUTRAL,
    Projection,
    centre_markers,
    cluster_colour,
    finish,
    on_lines,
    plain,
    translucent,
)
from kmexp.segments.choosing import Advice
from kmexp.segments.movement import ABSENT, LAPSED, NEW, Movement
from kmexp.segments.profiles import Trait
from kmexp.segments.segmenting import Segmented

MOST_COLUMNS = 12
MAP_ROWS = 3000
_LONGEST_TITLE = 70


def _labelled_axis(labels: Sequence[str], **more: object) -> dict[str, object]:
    """Positions with labels, because a category axis would merge two labels that shorten to the same text."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [plain(label, 42) for label in labels],
        "showgrid": False,
        "zeroline": False,
        **more,
    }


def advice_chart(advice: Advice) -> go.Figure:
    titles = {
        "scatter": "Elbow: mean squared distance",
        "silhouette": "Silhouette (higher is better)",
        "stability": "Stability (higher is better)",
    }
    figure = make_subplots(1, 3, subplot_titles=list(titles.values()), horizontal_spacing=0.06)
    for column, name in enumerate(titles, start=1):
        figure.add_scatter(
            x=advice.table["k"],
            y=advice.table[name],
            mode="lines+markers",
            line_color=ACCENT,
            name=name,
            row=1,
            col=column,
        )
        figure.add_vline(advice.k, line={"color": GREY, "dash": "dash", "width": 1}, row=1, col=column)
    figure.update_xaxes(title="k", dtick=1 if advice.table["k"].max() <= 14 else 5, tick0=0, tickangle=0)
    figure.update_yaxes(rangemode="tozero")
    return finish(figure, 300, showlegend=False)


def most_distinctive(traits: Sequence[Trait], most: int = MOST_COLUMNS) -> list[Trait]:
    """Those that differ most, in their own order. What defined the segments comes before what only describes them."""

    def priority(index: int) -> tuple[bool, float]:
        return not traits[index].defines, -np.abs(traits[index].contrasts).max()

    chosen = sorted(range(len(traits)), key=priority)[:most]
    return [traits[index] for index in sorted(chosen)]


def profile_heat_map(segmented: Segmented, traits: Sequence[Trait]) -> go.Figure:
    shown = most_distinctive(traits)
    heat = go.Heatmap(
        z=np.array([[*trait.contrasts, 0] for trait in shown]).T,
        text=np.array([trait.texts for trait in shown]).T,
        texttemplate="%{text}",
        textfont_color="#111",
        hoverinfo="skip",
        colorscale=["#4393c3", NEUTRAL, "#e0784f"],
        zmin=-1,
        zmax=1,
        xgap=2,
        ygap=2,
        colorbar={"tickvals": [-1, 0, 1], "ticktext": ["low", "typical", "high"], "thickness": 12},
    )
    names = [*segmented.model.names, f"All {segmented.noun}s"]
    titles = [on_lines(trait.title[:_LONGEST_TITLE], max(11, 90 // len(shown))) for trait in shown]
    axes = {
        "xaxis": _labelled_axis(titles, side="top", tickfont_size=11) | {"ticktext": titles},
        "yaxis": _labelled_axis(names, autorange="reversed"),
    }
    header_height = 120 if len(shown) > 6 else 70  # narrow columns wrap their titles
    return finish(go.Figure(heat), header_height + 40 * len(names), **axes)


def segment_map(segmented: Segmented) -> go.Figure:
    count = len(segmented.labels)
    rows = np.random.default_rng(0).choice(count, min(MAP_ROWS, count), replace=False)
    outliers = segmented.outliers[rows]
    project = Projection(segmented.points[rows if outliers.all() else rows[~outliers]])
    flat = project(segmented.points[rows])
    figure = go.Figure()
    for label, name in enumerate(segmented.model.names):
        inside = (segmented.labels[rows] == label) & ~outliers
        marker = {"size": 5, "opacity": 0.65, "color": cluster_colour(label)}
        figure.add_scatter(
            x=flat[inside, 0], y=flat[inside, 1], mode="markers", marker=marker, name=plain(name, 42), hoverinfo="name"
        )
    marker = {"size": 6, "symbol": "x", "color": GREY}
    figure.add_scatter(
        x=flat[outliers, 0], y=flat[outliers, 1], mode="markers", marker=marker, name="outliers", hoverinfo="name"
    )
    figure.add_trace(centre_markers(project(np.array(segmented.model.centres))))
    axes = {
        f"{axis}axis": {"title": title, "zeroline": False} for axis, title in zip("xy", project.titles, strict=True)
    }
    return finish(figure, 460, 50, legend_itemsizing="constant", **axes)


def silhouette_plot(values: pd.DataFrame, names: Sequence[str]) -> go.Figure:
    figure = go.Figure()
    start = 0
    middles = {}
    for label in sorted(values["label"].unique()):
        ordered = np.sort(values.loc[values["label"] == label, "silhouette"])[::-1]
        line = {"width": 0.5, "color": cluster_colour(label)}
        figure.add_scatter(
            x=ordered,
            y=start + np.arange(len(ordered)),
            mode="lines",
            line=line,
            fill="tozerox",
            fillcolor=line["color"],
            hoverinfo="x",
        )
        middles[start + len(ordered) / 2] = plain(names[label], 24)
        start += len(ordered) + len(values) // 50
    mean = values["silhouette"].mean()
    figure.add_vline(mean, line={"color": GREY, "dash": "dash"})
    rows = {
        "tickvals": list(middles),
        "ticktext": list(middles.values()),
        "autorange": "reversed",
        "showgrid": False,
        "zeroline": False,
    }
    return finish(figure, 460, showlegend=False, xaxis_title=f"Silhouette (mean {mean:.2f}, dashed)", yaxis=rows)


def movement_chart(moved: Movement, names: Sequence[str]) -> go.Figure:
    """The period before on the left and this one on the right, both in the order of the segments."""
    k = len(names)
    counts = moved.counts
    colours = [*map(cluster_colour, range(k)), GREY]
    nodes: dict[str, list[object]] = {"label": [], "color": [], "x": [], "y": []}
    ends = {}
    for side, absent, x in (("before", NEW, 0.001), ("now", LAPSED, 0.999)):
        labels = counts[side].replace(ABSENT, k)
        sizes = counts["customers"].groupby(labels).sum()
        ends[side] = len(nodes["x"]) + sizes.index.get_indexer(pd.Index(labels))
        room = sizes / sizes.sum() * 0.75 + 0.25 / len(sizes)
        nodes["label"] += [f"{plain([*names, absent][label], 40)} · {sizes[label]:,}" for label in sizes.index]
        nodes["color"] += [colours[label] for label in sizes.index]
        nodes["x"] += [x] * len(sizes)
        nodes["y"] += (room.cumsum() - room / 2).tolist()
    links = {
        "source": ends["before"],
        "target": ends["now"],
        "value": counts["customers"],
        "color": [translucent(colours[label], 0.35) for label in counts["before"]],
    }
    height = max(420, 50 * (k + 1))
    node = nodes | {"pad": 0.24 * (height - 46) / (k + 1), "line": {"width": 0}}
    figure = go.Figure(
        go.Sankey(node=node, link=links, arrangement="fixed", valueformat=",", textfont={"shadow": "none", "size": 13})
    )
    for period, x, anchor in ((moved.before, 0, "left"), (moved.now, 1, "right")):
        figure.add_annotation(text=str(period), x=x, y=1, xanchor=anchor, yanchor="bottom", showarrow=False)
    return finish(figure, height)


def overlap_heat_map(counts: NDArray[np.int64], ours: Segmented, theirs: Segmented) -> go.Figure:
    heat = go.Heatmap(
        z=counts / counts.sum(axis=1, keepdims=True).clip(1),
        text=counts,
        texttemplate="%{text:,}",
        textfont_color="#111",
        hovertemplate="%{text:,} rows, %{z:.0%} of the segment<extra></extra>",
        colorscale=[NEUTRAL, "#56b4e9"],
        showscale=False,
        xgap=2,
        ygap=2,
    )
    axes = {
        "xaxis": _labelled_axis(theirs.model.names, side="top", title=plain(theirs.model.algorithm)),
        "yaxis": _labelled_axis(ours.model.names, autorange="reversed", title=plain(ours.model.algorithm)),
    }
    return finish(go.Figure(heat), 100 + 40 * len(counts), **axes)
