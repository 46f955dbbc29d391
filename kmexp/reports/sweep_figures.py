"""Charts of a measure against swept parameters."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from kmexp.experiments.analysis.effects import Matchup
from kmexp.experiments.analysis.summary import format_value
from kmexp.experiments.design.spec import axis_label
from kmexp.methods.scores import MEASURES
from kmexp.reports.style import GREY, NEUTRAL, Look, axis_scale, finish, looks, plain, translucent

MOST_FACETS = 12
BANDS = (
    "Lines are medians and bands hold the middle half of the fits. "
    "A ring marks a point with fits that did not converge."
)


def measure_chart(
    summary: pd.DataFrame, x: str, measure: str, facet: str | None = None, height: int = 340
) -> go.Figure:
    """Draws a table from `summarise`. With an `experiment` column, the second experiment's lines are dashed."""
    panels = sorted(summary[facet].dropna().unique())[:MOST_FACETS] if facet else [None]
    columns = min(3, len(panels)) if len(panels) != 4 else 2
    rows = -(-len(panels) // columns)
    titles = [f"{axis_label(facet)}: {format_value(value)}" for value in panels] if facet else None
    figure = make_subplots(
        rows,
        columns,
        shared_xaxes="all",
        shared_yaxes="all",
        subplot_titles=titles,
        horizontal_spacing=0.03,
        vertical_spacing=0.3 / rows,
    )
    experiments = list(summary["experiment"].unique()) if "experiment" in summary else []
    in_legend: set[str] = set()
    look = looks(summary["algorithm"])
    for position, value in enumerate(panels):
        panel = summary[summary[facet] == value] if facet else summary
        for key, line in panel.groupby(["algorithm", "experiment"] if experiments else ["algorithm"], sort=False):
            name, dashed = (
                " · ".join(plain(str(part), 40) for part in key),
                bool(experiments) and key[1] != experiments[0],
            )
            for trace in _line_with_band(line, x, measure, look[str(key[0])], name, dashed, name not in in_legend):
                figure.add_trace(trace, position // columns + 1, position % columns + 1)
            in_legend.add(name)
    numeric = pd.api.types.is_numeric_dtype(summary[x])
    figure.update_xaxes(axis_scale(summary[x].astype(float)) if numeric else {"type": "category"})
    if numeric and summary[x].nunique() <= 6:
        ticks = sorted(summary[x].dropna().unique())
        figure.update_xaxes(tickvals=ticks, ticktext=list(map(format_value, ticks)))
    if not numeric or summary[x].nunique() == 1:  # points with no line between them stand side by side
        figure.update_layout(scattermode="group", scattergap=0.5)
    figure.update_xaxes(showticklabels=True)
    figure.update_xaxes(title=axis_label(x), row=rows)
    scale = axis_scale(summary[f"{measure}_median"]) if MEASURES[measure].ratio else {}
    figure.update_yaxes(scale)
    figure.update_yaxes(title=MEASURES[measure].label + (", log scale" if scale else ""), col=1)
    return finish(figure, height if rows == 1 else 280 * rows, 60 if facet else 36, showlegend=True)


def _line_with_band(
    line: pd.DataFrame, x: str, measure: str, style: Look, name: str, dashed: bool, legend: bool
) -> list[go.Scatter]:
    line = line[line[f"{measure}_median"].notna()]
    at, (middle, low, high) = (
        line[x].to_numpy(),
        (line[f"{measure}_{part}"].to_numpy() for part in ("median", "q25", "q75")),
    )
    joined = pd.api.types.is_numeric_dtype(line[x]) and len(line) > 1
    shared = {"legendgroup": name, "offsetgroup": name, "showlegend": False, "hoverinfo": "skip"}
    band = go.Scatter(
        x=np.concatenate([at, at[::-1]]),
        y=np.concatenate([high, low[::-1]]),
        mode="lines",
        line_width=0,
        fill="toself",
        fillcolor=translucent(style.colour, 0.1 if dashed else 0.2),
        **shared,
    )
    stopped = line["not_converged"].to_numpy() > 0
    rings = go.Scatter(
        x=at[stopped],
        y=middle[stopped],
        mode="markers",
        marker={"symbol": "circle-open", "size": 17, "color": GREY},
        **shared,
    )
    medians = go.Scatter(
        x=at,
        y=middle,
        name=name,
        legendgroup=name,
        offsetgroup=name,
        showlegend=legend,
        mode="lines+markers" if joined else "markers",
        line={"color": style.colour, "dash": "dash" if dashed else "solid"},
        marker={"symbol": style.symbol + "-open" * dashed, "size": 7 if joined else 11},
        error_y=None if joined else {"array": high - middle, "arrayminus": middle - low, "color": style.colour},
        customdata=np.column_stack([low, high, line["fits"], line["not_converged"]]),
        hovertemplate=(
            "%{x}: median %{y:.4g} (%{customdata[0]:.4g} to %{customdata[1]:.4g})<br>%{customdata[2]} fits, "
            "%{customdata[3]} not converged"
        ),
    )
    return [band, medians, rings] if joined else [medians, rings]


def effect_heat_map(table: pd.DataFrame, x: str, y: str, measure: str, matchup: Matchup) -> go.Figure:
    """Draws a table from `effects`. A clear cell takes the colour of the algorithm that does better there."""
    definition = MEASURES[measure]
    number = "{:.2f}×" if definition.ratio else "{:+.3f}"
    cells = table.assign(
        shade=(np.log(table["effect"]) if definition.ratio else table["effect"]) * table["sign"].abs(),
        text=[("" if row.sign else "≈ ") + number.format(row.effect) for row in table.itertuples()],
        interval=[f"{number.format(row.low)} to {number.format(row.high)}" for row in table.itertuples()],
    ).pivot(index=y, columns=x)
    look = looks([matchup.challenger, matchup.baseline])
    colours = [look[matchup.challenger].colour, look[matchup.baseline].colour]
    low, high = {"lower": colours, "higher": colours[::-1], None: ["#9970ab", "#5aae61"]}[definition.better]
    shades = pd.DataFrame(cells["shade"], dtype=float)
    reach = float(np.nanmax(np.abs(shades.to_numpy()))) or 1.0
    heat = go.Heatmap(
        x=list(map(format_value, shades.columns)),
        y=list(map(format_value, shades.index)),
        z=shades.to_numpy(),
        text=cells["text"].fillna("").to_numpy(),
        customdata=cells["interval"].fillna("").to_numpy(),
        texttemplate="%{text}" if shades.size <= 400 else None,
        textfont_color="#111",
        hovertemplate="%{text}<br>95% interval %{customdata}<extra></extra>",
        hoverongaps=False,
        colorscale=[low, NEUTRAL, high],
        zmin=-reach,
        zmax=reach,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    axes = {
        "xaxis": {"title": axis_label(x), "type": "category"},
        "yaxis": {"title": axis_label(y), "type": "category"},
    }
    return finish(go.Figure(heat), min(700, 130 + 42 * len(shades)), 10, **axes)
