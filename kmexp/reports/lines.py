"""Lines with bands against a swept setting.

These are plain dictionaries that Plotly does not check, because they are drawn again and again during a run, and
checking would take the fits' processor time.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmexp.datasets.scaling import Floats
from kmexp.experiments.analysis.summary import format_value
from kmexp.experiments.design.spec import axis_label
from kmexp.reports.style import Look, axis_scale, plain, translucent

Trace = dict[str, Any]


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


def setting_axis(values: "pd.Series[Any]", name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The x axis for a swept setting, and what it needs of the layout."""
    numeric, distinct = pd.api.types.is_numeric_dtype(values), sorted(values.dropna().unique().tolist())
    axis = axis_scale(values.astype(float)) if numeric else {"type": "category"}
    most_ticks = 4 if axis or (numeric and max(distinct, default=0) >= 100) else 12
    if numeric and len(distinct) <= most_ticks:
        axis |= {"tickvals": distinct, "ticktext": list(map(format_value, distinct))}
    side_by_side = {} if numeric and len(distinct) > 1 else {"scattermode": "group", "scattergap": 0.5}
    return axis | {"title": {"text": plain(axis_label(name))}, "automargin": True}, side_by_side


def line_figure(traces: list[Trace], layout: dict[str, Any], height: int, titled: bool = False) -> go.Figure:
    """The legend is at the top or, where the panels have titles there, at the bottom."""
    place = {"yref": "container", "y": 0} if titled else {"y": 1 + 6 / (height - 100)}
    legend = {"orientation": "h", "yanchor": "bottom", "x": 0, **place}
    frame = {"height": height, "margin": {"l": 10, "r": 10, "t": 30, "b": 10}, "showlegend": True}
    return go.Figure(traces, layout | frame | {"legend": legend}, _validate=False)
