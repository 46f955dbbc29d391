"""Lines with bands against a swept setting.

These are plain dictionaries that Plotly does not check, because they are drawn again and again during a run, and
checking would take the fits' processor time.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmexp.base.arrays import Floats
from kmexp.experiments.analysis.summary import format_value
from kmexp.experiments.design.spec import axis_label
from kmexp.reports.style import GREY, Look, axis_scale, on_lines, plain, translucent

Trace = dict[str, Any]

MOST_FACETS = 12
LEGEND_LETTERS = 60  # on one line
_PANEL_HEIGHT = 185  # in pixels
_TITLE_LINE = 17  # in pixels
_LETTER = 7  # in pixels
_TITLE_LETTERS = 72  # across the whole chart
_HORIZONTAL_TICK_LETTERS = 36  # across the whole chart


def line_with_band(
    x: "pd.Series[Any]",
    middle: Floats,
    low: Floats,
    high: Floats,
    name: str,
    look: Look,
    hints: Sequence[str],
    dashed: bool = False,
) -> list[Trace]:
    """Points that have no order between them get error bars in place of the line and the band."""
    numeric = pd.api.types.is_numeric_dtype(x)
    at = x.tolist() if numeric else [plain(value) for value in x]
    points: Trace = {
        "type": "scatter",
        "x": at,
        "y": middle.tolist(),
        "name": name,
        "legendgroup": name,
        "offsetgroup": name,
        "text": list(hints),
        "hovertemplate": "%{x}: %{text}",
    }
    marker = {"symbol": f"{look.symbol}-open" if dashed else look.symbol, "color": look.colour}
    if not numeric or len(at) == 1:
        bars = {"array": (high - middle).tolist(), "arrayminus": (middle - low).tolist(), "color": look.colour}
        return [points | {"mode": "markers", "marker": marker | {"size": 11}, "error_y": bars}]
    known = np.isfinite(low)
    edge = np.asarray(at)[known].tolist()
    band = {
        "type": "scatter",
        "x": edge + edge[::-1],
        "y": high[known].tolist() + low[known].tolist()[::-1],
        "mode": "lines",
        "line": {"width": 0},
        "fill": "toself",
        "fillcolor": translucent(look.colour, 0.1 if dashed else 0.2),
        "legendgroup": name,
        "showlegend": False,
        "hoverinfo": "skip",
    }
    line = {"color": look.colour, "dash": "dash" if dashed else "solid"}
    return [band, points | {"mode": "lines+markers", "line": line, "marker": marker | {"size": 7}}]


def _setting_axis(values: "pd.Series[Any]", name: str) -> tuple[dict[str, Any], int]:
    """The x axis for a swept setting, and the height that its ticks need beyond the usual."""
    distinct = sorted(values.dropna().unique().tolist())
    title = {"title": {"text": plain(axis_label(name))}}
    if not pd.api.types.is_numeric_dtype(values):
        names = list(map(format_value, distinct))
        if sum(map(len, names)) <= _HORIZONTAL_TICK_LETTERS:
            return title | {"type": "category"}, 0
        letters = 24 if len(names) <= 6 else 60  # many names leave no room for second lines
        ticks = {"tickvals": list(map(plain, names)), "ticktext": [on_lines(one, letters) for one in names]}
        tick_height = _LETTER * min(letters, max(map(len, names)))
        return title | ticks | {"type": "category", "tickangle": -90}, tick_height
    axis = axis_scale(values.astype(float))
    most_ticks = 4 if axis or max(distinct, default=0) >= 100 else 12
    if len(distinct) <= most_ticks:
        axis |= {"tickvals": distinct, "ticktext": list(map(format_value, distinct))}
    return axis | title, 0


def panels_of(table: pd.DataFrame, facet: str | None) -> dict[str, pd.DataFrame]:
    """By title. Without a facet there is one panel, which has none."""
    if facet is None:
        return {"": table}
    values = sorted(table[facet].dropna().unique())[:MOST_FACETS]
    return {f"{axis_label(facet)}: {format_value(value)}": table[table[facet] == value] for value in values}


def line_figure(
    panels: Mapping[str, list[Trace]],
    x: "pd.Series[Any]",
    y_axis: dict[str, Any],
    height: int,
    tie: float | None = None,
) -> go.Figure:
    """Panels by title, which share their axes. Long names make the figure taller, and not the panels smaller."""
    across = 2 if len(panels) == 4 else min(3, len(panels))
    down = math.ceil(len(panels) / across)
    titles = [on_lines(title, _TITLE_LETTERS // across) for title in panels]
    above = _TITLE_LINE * max(title.count("<br>") for title in titles)
    x_axis, below = _setting_axis(x, str(x.name))
    row = (height if down == 1 else _PANEL_HEIGHT) + above + below
    layout = _frame(row * down, above, any(titles))
    gap = (60 + above + below) / row
    layout["grid"] = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.2, "ygap": gap}
    if x_axis.get("type") == "category" or x.nunique() == 1:
        layout |= {"scattermode": "group", "scattergap": 0.5}
    named = set()
    traces = []
    for position, (title, panel) in enumerate(zip(titles, panels.values(), strict=True)):
        number = str(position + 1) if position else ""
        for trace in panel:
            legend = "name" in trace and trace["name"] not in named
            named.add(trace.get("name"))
            traces.append(trace | {"xaxis": f"x{number}", "yaxis": f"y{number}", "showlegend": legend})
        layout[f"xaxis{number}"] = _shared(x_axis, "x", position, titled=position + across >= len(panels))
        layout[f"yaxis{number}"] = _shared(y_axis, "y", position, titled=position % across == 0)
        if title:
            layout["annotations"].append(_title(title, number))
        if tie is not None:
            layout["shapes"].append(_horizontal_line(tie, number))
    return go.Figure(traces, layout, _validate=False)


def _shared(axis: dict[str, Any], first: str, position: int, titled: bool) -> dict[str, Any]:
    """One panel's copy of an axis, which follows that of the first panel."""
    own = axis | {"automargin": True}
    if position:
        own["matches"] = first
    if not titled:
        own["title"] = {"text": ""}
    return own


def _frame(height: int, above: int, titled: bool) -> dict[str, Any]:
    """The legend is at the top or, where the panels have titles there, at the bottom."""
    place = {"yref": "container", "y": 0} if titled else {"y": 1 + 6 / (height - 100)}
    return {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30 + above, "b": 10},
        "showlegend": True,
        "legend": {"orientation": "h", "yanchor": "bottom", "x": 0, **place},
        "annotations": [],
        "shapes": [],
    }


def _title(text: str, number: str) -> dict[str, Any]:
    place = {"xref": f"x{number} domain", "yref": f"y{number} domain", "x": 0.5, "y": 1, "yanchor": "bottom"}
    return {"text": text, "showarrow": False, "font": {"size": 13}, **place}


def _horizontal_line(y: float, number: str) -> dict[str, Any]:
    place = {"xref": f"x{number} domain", "yref": f"y{number}", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return {"type": "line", "line": {"color": GREY, "width": 2}, "opacity": 1, **place}
