"""Charts of a measure against swept settings."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmexp.experiments.analysis.summary import format_value
from kmexp.experiments.design.spec import axis_label
from kmexp.methods.scores import MEASURES
from kmexp.reports.lines import Trace, line_figure, line_with_band, setting_axis
from kmexp.reports.style import GREY, Look, axis_scale, looks, plain

MOST_FACETS = 12
BANDS = (
    "Lines are medians and bands hold the middle half of the fits. "
    "A ring marks a point with fits that did not converge."
)
_PANEL_HEIGHT = 280


def measure_chart(
    summary: pd.DataFrame, x: str, measure: str, facet: str | None = None, height: int = 340
) -> go.Figure:
    """Draws a table from `summarise`. If it has the column `experiment`, its second category is dashed."""
    panels = sorted(summary[facet].dropna().unique())[:MOST_FACETS] if facet else [None]
    across = 2 if len(panels) == 4 else min(3, len(panels))
    down = -(-len(panels) // across)
    scale = axis_scale(summary[f"{measure}_median"]) if MEASURES[measure].ratio else {}
    y_title = MEASURES[measure].label + (", log scale" if scale else "")
    x_axis, layout = setting_axis(summary[x], x)
    layout["grid"] = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.12, "ygap": 0.42}
    look, named, traces = looks(summary["algorithm"]), set(), []
    for position, value in enumerate(panels):
        number = str(position + 1) if position else ""
        panel = summary[summary[facet] == value] if facet else summary
        for trace in _panel(panel, x, measure, look, summary):
            legend = "name" in trace and trace["name"] not in named
            named.add(trace.get("name"))
            traces.append(trace | {"xaxis": f"x{number}", "yaxis": f"y{number}", "showlegend": legend})
        layout[f"xaxis{number}"] = x_axis | ({"matches": "x"} if position else {})
        layout[f"yaxis{number}"] = scale | {"automargin": True} | ({"matches": "y"} if position else {})
        if position % across == 0:
            layout[f"yaxis{number}"]["title"] = {"text": y_title}
        if facet:
            layout.setdefault("annotations", []).append(_title(f"{axis_label(facet)}: {format_value(value)}", number))
    return line_figure(traces, layout, height if down == 1 else _PANEL_HEIGHT * down, bool(facet))


def _title(text: str, number: str) -> dict[str, Any]:
    place = {"xref": f"x{number} domain", "yref": f"y{number} domain", "x": 0.5, "y": 1, "yanchor": "bottom"}
    return {"text": plain(text, 44), "showarrow": False, "font": {"size": 14}, **place}


def _panel(panel: pd.DataFrame, x: str, measure: str, look: dict[str, Look], summary: pd.DataFrame) -> list[Trace]:
    keys = ["algorithm", "experiment"] if "experiment" in summary else ["algorithm"]
    traces = []
    for key, line in panel.dropna(subset=f"{measure}_median").groupby(keys, sort=False):
        dashed = len(key) > 1 and key[1] != summary["experiment"].cat.categories[0]
        name = plain(str(key[0]), 80) + (" · overlay" if dashed else "")
        middle, low, high = (line[f"{measure}_{part}"].to_numpy() for part in ("median", "q25", "q75"))
        hints = [
            f"median {middle[i]:.4g} ({low[i]:.4g} to {high[i]:.4g})<br>{fits} fits, {stopped} not converged"
            for i, (fits, stopped) in enumerate(zip(line["fits"], line["not_converged"], strict=True))
        ]
        traces += line_with_band(line[x], middle, low, high, name, look[str(key[0])], hints, dashed)
        if (stopped := line["not_converged"].to_numpy() > 0).any():
            ring = {"symbol": "circle-open", "size": 17, "color": GREY}
            where = {"x": np.asarray(line[x])[stopped].tolist(), "y": middle[stopped].tolist()}
            group = {"legendgroup": name, "offsetgroup": name}
            traces.append({"type": "scatter", "mode": "markers", "marker": ring, "hoverinfo": "skip"} | where | group)
    return traces
