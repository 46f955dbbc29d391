"""Charts of a dataset."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from kmexp.base.arrays import Floats
from kmexp.reports.style import ACCENT, finish, plain

MOST_HISTOGRAMS = 12


def sales_chart(totals: pd.DataFrame, measure: str, period: str) -> go.Figure:
    bars = go.Bar(
        x=totals["period"], y=totals["total"], marker_color=ACCENT, hovertemplate="%{x}: %{y:,.2f}<extra></extra>"
    )
    return finish(go.Figure(bars), 280, 10, yaxis_title=f"{measure} per {period}")


def distributions_chart(columns: Sequence[str], values: Floats) -> go.Figure:
    """Histograms of the first columns, without each column's most extreme 1% at either end."""
    names = list(columns[:MOST_HISTOGRAMS])
    across = min(4, len(names))
    down = math.ceil(len(names) / across)
    figure = make_subplots(
        down, across, subplot_titles=[plain(name, 40) for name in names], vertical_spacing=0.36 / down
    )
    for position in range(len(names)):
        counts, edges = np.histogram(values[:, position], _bin_edges(values[:, position]))
        bars = go.Bar(
            x=(edges[1:] + edges[:-1]) / 2,
            y=counts,
            marker_color=ACCENT,
            hovertemplate="about %{x:.4g}: %{y:,}<extra></extra>",
        )
        row, column = divmod(position, across)
        figure.add_trace(bars, row + 1, column + 1)
    return finish(figure, 40 + 180 * down, showlegend=False, bargap=0.05)


def _bin_edges(column: Floats) -> Floats:
    """A bin for each whole number if there are few, and otherwise 30 bins."""
    low, high = np.quantile(column, [0.01, 0.99], method="nearest")
    if high - low <= 40 and np.array_equal(column, column.round()):
        return np.arange(low - 0.5, high + 1, dtype=np.float64)
    return np.linspace(low, max(high, low + 1e-6), 31, dtype=np.float64)
