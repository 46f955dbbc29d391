"""Charts of a dataset."""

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
    down = -(-len(names) // across)
    figure = make_subplots(
        down, across, subplot_titles=[plain(name, 40) for name in names], vertical_spacing=0.36 / down
    )
    for position in range(len(names)):
        column = values[:, position]
        low, high = np.quantile(column, [0.01, 0.99], method="nearest")
        whole = high - low <= 40 and np.array_equal(column, column.round())
        counts, edges = np.histogram(
            column, np.arange(low - 0.5, high + 1) if whole else np.linspace(low, max(high, low + 1e-6), 31)
        )
        bars = go.Bar(
            x=(edges[1:] + edges[:-1]) / 2,
            y=counts,
            marker_color=ACCENT,
            hovertemplate="about %{x:.4g}: %{y:,}<extra></extra>",
        )
        figure.add_trace(bars, position // across + 1, position % across + 1)
    return finish(figure, 40 + 180 * down, showlegend=False, bargap=0.05)
