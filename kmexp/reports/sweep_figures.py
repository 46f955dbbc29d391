"""Charts of a measure against swept settings."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmexp.methods.scores import MEASURES
from kmexp.reports.lines import LEGEND_LETTERS, Trace, line_figure, line_with_band, panels_of
from kmexp.reports.style import GREY, Look, axis_scale, looks, on_lines

BANDS = (
    "Lines are medians and bands hold the middle half of the fits. "
    "A ring marks a point with fits that did not converge, or that failed and count as the worst result."
)


def measure_chart(
    summary: pd.DataFrame, x: str, measure: str, facet: str | None = None, height: int = 340
) -> go.Figure:
    """Draws a table from `summarise`. If it has the column `experiment`, its second category is dashed."""
    scale = axis_scale(summary[f"{measure}_median"]) if MEASURES[measure].ratio else {}
    y_title = MEASURES[measure].label + (", log scale" if scale else "")
    look = looks(summary["algorithm"])
    panels = {title: _panel(rows, x, measure, look, summary) for title, rows in panels_of(summary, facet).items()}
    y_axis = scale | {"title": {"text": on_lines(y_title, 24 if facet else 40)}}
    return line_figure(panels, summary[x], y_axis, height)


def _panel(panel: pd.DataFrame, x: str, measure: str, look: dict[str, Look], summary: pd.DataFrame) -> list[Trace]:
    keys = ["algorithm", "experiment"] if "experiment" in summary else ["algorithm"]
    traces = []
    for key, line in panel.dropna(subset=f"{measure}_median").groupby(keys, sort=False):
        dashed = len(key) > 1 and key[1] != summary["experiment"].cat.categories[0]
        name = on_lines(str(key[0]), LEGEND_LETTERS) + (" · overlay" if dashed else "")
        middle, low, high = (line[f"{measure}_{part}"].to_numpy() for part in ("median", "q25", "q75"))
        hints = [
            f"median {middle[i]:.4g} ({low[i]:.4g} to {high[i]:.4g})<br>{fits} fits, {stopped} not converged"
            for i, (fits, stopped) in enumerate(zip(line["fits"], line["not_converged"], strict=True))
        ]
        traces += line_with_band(line[x], middle, low, high, name, look[str(key[0])], hints, dashed)
        is_ringed = (line["not_converged"] + line["failed"]).to_numpy() > 0
        if is_ringed.any():
            ring = {"symbol": "circle-open", "size": 17, "color": GREY}
            where = {"x": np.asarray(line[x])[is_ringed].tolist(), "y": middle[is_ringed].tolist()}
            group = {"legendgroup": name, "offsetgroup": name}
            traces.append({"type": "scatter", "mode": "markers", "marker": ring, "hoverinfo": "skip"} | where | group)
    return traces
