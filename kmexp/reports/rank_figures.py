"""A league of algorithms, as a table and as a critical-difference diagram."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmexp.experiments.analysis.ranks import League
from kmexp.methods.scores import MEASURES
from kmexp.reports.style import GREY, Look, finish, plain

MARKS = {"best": " ★", "tie": " ☆", "": ""}
MARKS_KEY = "★ marks the best mean on a dataset, and ☆ those that are not clearly behind it over paired repeats."
DIAGRAM_KEY = "Lower ranks are better. A bar joins algorithms that do not differ significantly."


def figure_text(value: float, measure: str) -> str:
    if MEASURES[measure].ratio or abs(value) >= 100:
        return f"{value:,.0f}" if value >= 1000 else np.format_float_positional(value, 3, fractional=False, trim="-")
    return f"{value:.3f}"


def league_footer(league: League) -> dict[str, dict[str, str]]:
    record = league.record.astype(str).agg(" / ".join, axis=1)
    return {
        "Mean rank": {name: f"{league.test.mean_ranks[name]:.2f}" for name in league.means.columns},
        "Wins / ties / losses": {name: record.get(name, "baseline") for name in league.means.columns},
    }


def league_table(league: League) -> pd.DataFrame:
    cells = league.means.map(lambda value: figure_text(value, league.measure)) + league.marks.replace(MARKS)
    table = pd.concat([cells, pd.DataFrame(league_footer(league)).T])
    return table.reset_index(names=MEASURES[league.measure].label)


def rank_diagram(league: League, look: dict[str, Look]) -> go.Figure:
    """The better half is named on the left and the rest on the right, below the bars."""
    ranks, groups = league.test.mean_ranks, league.test.groups()
    count, left = len(ranks), (len(ranks) + 1) // 2
    top, reach = -0.5 * (len(groups) + 1.5), 0.08 * (count - 1)
    figure = go.Figure()
    for place, (name, rank) in enumerate(ranks.items()):
        on_left = place < left
        edge, depth = (1 - reach, top - place) if on_left else (count + reach, top - (count - 1 - place))
        style = look[str(name)]
        figure.add_scatter(
            x=[rank, rank, edge],
            y=[0, depth, depth],
            mode="lines+markers+text",
            line={"color": style.colour, "width": 1.5},
            marker={"symbol": style.symbol, "size": [11, 0, 0], "opacity": 1},
            text=["", "", f" {plain(str(name), 28)} ({rank:.2f}) "],
            textposition="middle left" if on_left else "middle right",
            textfont_size=14,
            cliponaxis=False,
            hoverinfo="skip",
        )
    for level, group in enumerate(groups, start=1):
        ends = [ranks[group[0]] - reach / 4, ranks[group[-1]] + reach / 4]
        figure.add_scatter(
            x=ends, y=[-0.5 * level] * 2, mode="lines", line={"color": GREY, "width": 6}, hoverinfo="skip"
        )
    room = 20 + 8 * (7 + min(28, max(len(str(name)) for name in ranks.index)))
    x_axis = {
        "title": f"Mean rank by {MEASURES[league.measure].label}",
        "side": "top",
        "range": [1 - reach, count + reach],
        "tickvals": list(range(1, count + 1)),
        "ticks": "outside",
        "showline": True,
        "linecolor": GREY,
        "showgrid": False,
        "zeroline": False,
    }
    y_axis = {"visible": False, "range": [top - left + 0.5, 0]}
    height = int(90 + 34 * (left - top))
    return finish(figure, height, 60, showlegend=False, xaxis=x_axis, yaxis=y_axis, margin_l=room, margin_r=room)
