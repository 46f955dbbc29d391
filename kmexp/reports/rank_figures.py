"""A ranking of algorithms, as a table and as a critical-difference diagram."""

from collections.abc import Collection, Hashable, Mapping
from string import ascii_lowercase

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmexp.experiments.analysis.ranks import BEST, TIE, Ranking
from kmexp.methods.scores import Measure
from kmexp.reports.style import GREY, finish, looks, plain
from kmexp.reports.wrapping import wrapped

_MARKS = {BEST: " ★", TIE: " ☆", "": ""}
_LABEL_LETTERS = 20  # on one line
MARKS_KEY = "★ marks the best mean on a dataset, and ☆ those that are not clearly behind it over paired repeats."
DIAGRAM_KEY = (
    "Lower ranks are better. Algorithms that share a letter, and a bar with a dot for each, do not differ "
    "significantly. All other pairs do."
)


def figure_text(value: float, measure: Measure) -> str:
    if value >= 1000:
        return f"{value:,.0f}"
    if measure.ratio or abs(value) >= 100:
        return np.format_float_positional(value, 3, fractional=False, trim="-")
    return f"{value:.3f}"


def ranking_footer(ranking: Ranking) -> dict[str, dict[str, str]]:
    names = ranking.means.columns
    record = ranking.wins_and_losses.astype(str).agg(" / ".join, axis=1)
    footer = {
        "Mean rank": {name: f"{ranking.test.mean_ranks[name]:.2f}" for name in names},
        "Wins / ties / losses": {name: record.get(name, "baseline") for name in names},
    }
    if ranking.failed.any():
        footer["Failed fits"] = {name: f"{ranking.failed[name]:,}" for name in names}
    return footer


def ranking_table(ranking: Ranking) -> pd.DataFrame:
    means = ranking.means_table()
    means["cell"] = [
        figure_text(mean, ranking.measure) + _MARKS[mark] + (f" ({failed:,} failed)" if failed else "")
        for mean, mark, failed in zip(means["mean"], means["mark"], means["failed"], strict=True)
    ]
    cells = means.pivot(index="dataset", columns="algorithm", values="cell").reindex_like(ranking.means)
    footer = pd.DataFrame(ranking_footer(ranking)).T
    return pd.concat([cells, footer]).reset_index(names=ranking.measure.label)


def _label(name: str, figures: str) -> list[str]:
    """Its lines. The figures are not parted from each other."""
    *lines, last = wrapped(name, _LABEL_LETTERS)
    together = f"{last} {figures}".rstrip()
    return [*lines, together] if len(together) <= _LABEL_LETTERS else [*lines, last, figures]


def _labels(ranking: Ranking, groups: Mapping[str, Collection[str]]) -> dict[Hashable, list[str]]:
    """For each algorithm: its name, its mean rank and the letters of its groups."""
    labels = {}
    for name, rank in ranking.test.mean_ranks.items():
        letters = "".join(letter for letter, group in groups.items() if name in group)
        failures = ranking.failed[str(name)]
        failed = f", {failures:,} failed" if failures else ""
        labels[name] = _label(str(name), f"({rank:.2f}{failed}) {letters}")
    return labels


def rank_diagram(ranking: Ranking) -> go.Figure:
    """The better half is named on the left and the rest on the right, below the bars."""
    ranks = ranking.test.mean_ranks
    groups = ranking.test.groups()
    look = looks(ranking.means.columns)
    letters = [ascii_lowercase[place] if place < 26 else f"{place + 1}," for place in range(len(groups))]
    labels = _labels(ranking, dict(zip(letters, groups, strict=True)))
    step = max(1, 0.2 + 0.55 * max(map(len, labels.values())))  # between names, so that their lines do not meet
    count = len(ranks)
    left = (len(ranks) + 1) // 2
    top = -0.5 * (len(groups) + 1.5)
    reach = 0.08 * (count - 1)
    figure = go.Figure()
    for place, (name, rank) in enumerate(ranks.items()):
        on_left = place < left
        edge = 1 - reach if on_left else count + reach
        row = place if on_left else count - 1 - place
        depth = top - step * row
        style = look[str(name)]
        figure.add_scatter(
            x=[rank, rank, edge],
            y=[0, depth, depth],
            mode="lines+markers+text",
            line={"color": style.colour, "width": 1.5},
            marker={"symbol": style.symbol, "size": [11, 0, 0], "opacity": 1},
            text=["", "", "<br>".join(f" {plain(line)} " for line in labels[name])],
            textposition="middle left" if on_left else "middle right",
            textfont_size=14,
            cliponaxis=False,
            hoverinfo="skip",
        )
    for level, (letter, group) in enumerate(zip(letters, groups, strict=True), start=1):
        # A bar can pass over an algorithm that is not in its group, so the dots say which are.
        figure.add_scatter(
            x=ranks[group].tolist(),
            y=[-0.5 * level] * len(group),
            mode="lines+markers+text",
            line={"color": GREY, "width": 3},
            marker={"color": GREY, "size": 9},
            text=[f"{letter} ", *[""] * (len(group) - 1)],
            textposition="middle left",
            hoverinfo="skip",
        )
    longest_line = max(max(map(len, lines)) for lines in labels.values())
    room = 20 + 8 * longest_line
    x_axis = {
        "title": f"Mean rank by {ranking.measure.noun}",
        "side": "top",
        "range": [1 - reach, count + reach],
        "tickvals": list(range(1, count + 1)),
        "ticks": "outside",
        "showline": True,
        "linecolor": GREY,
        "showgrid": False,
        "zeroline": False,
    }
    y_axis = {"visible": False, "range": [top - step * (left - 0.5), 0]}
    height = int(90 + 34 * (step * left - top))
    return finish(figure, height, 60, showlegend=False, xaxis=x_axis, yaxis=y_axis, margin_l=room, margin_r=room)
