"""Small 2-D examples, animated so that two algorithms can be watched side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from kmexp.base.arrays import Floats
from kmexp.methods.examples import Replay
from kmexp.reports import captions
from kmexp.reports.style import GREY, centre_markers, coloured_by, finish, looks

MOST_FRAMES = 40
PANEL_SHAPE = np.array([1.2, 1.0])


def replay_chart(points: Floats, replays: Sequence[Replay]) -> go.Figure:
    titles = [captions.title(one) for one in replays]
    figure = make_subplots(1, len(replays), subplot_titles=titles, horizontal_spacing=0.05)
    last = max(one.steps for one in replays)
    steps = _shown_steps(last)
    for column, one in enumerate(replays, start=1):
        for trace in _traces_at(points, one, last):
            figure.add_trace(trace, 1, column)
    figure.frames = [_frame(points, replays, step) for step in steps]
    low, high = points.min(axis=0), points.max(axis=0)
    box = {"zeroline": False, "showgrid": False, "showline": True, "mirror": True, "linecolor": GREY}
    # The same scale on both axes, so that what looks nearest is nearest.
    middle = (low + high) / 2
    reach = 0.53 * PANEL_SHAPE * ((high - low) / PANEL_SHAPE).max()
    figure.update_xaxes(range=[middle[0] - reach[0], middle[0] + reach[0]], constrain="domain", **box)
    figure.update_yaxes(range=[middle[1] - reach[1], middle[1] + reach[1]], constrain="domain", **box)
    for column in range(1, len(replays) + 1):
        figure.update_yaxes(scaleanchor=f"x{column if column > 1 else ''}", col=column)
    return finish(figure, 500, showlegend=False, margin_b=120, **_controls(steps))


def _shown_steps(last: int) -> list[int]:
    """Every early step, since that is where things happen, and later ones more and more thinly."""
    if last < MOST_FRAMES:
        return list(range(last + 1))
    thinned = np.geomspace(1, last, MOST_FRAMES).round().astype(int)
    return sorted({0, *thinned.tolist()})


def _frame(points: Floats, replays: Sequence[Replay], step: int) -> go.Frame:
    traces = []
    for replay in replays:
        traces += _traces_at(points, replay, step)
    return go.Frame(name=str(step), data=traces)


def _traces_at(points: Floats, replay: Replay, step: int) -> list[go.Scatter]:
    step = min(step, replay.steps)
    labels, weights = replay.assignment(points, step)
    marker = {
        **coloured_by(labels),
        "size": 3.5 + 5.5 * weights,
        "opacity": 0.45 + 0.4 * weights,
        "line_width": 0,
    }
    # All trails are one line, with a gap after each centre's.
    gaps = np.full((1, *replay.centres.shape[1:]), np.nan)
    trails = np.concatenate([replay.centres[: step + 1], gaps]).transpose(1, 0, 2).reshape(-1, 2)
    return [
        go.Scatter(
            x=points[:, 0],
            y=points[:, 1],
            mode="markers",
            marker=marker,
            customdata=weights,
            hovertemplate="weight %{customdata:.3f}<extra></extra>",
        ),
        go.Scatter(
            x=trails[:, 0],
            y=trails[:, 1],
            mode="lines+markers",
            line={"color": GREY, "width": 2},
            marker_size=5,
            hoverinfo="skip",
        ),
        centre_markers(replay.centres[step]),
    ]


def _controls(steps: list[int]) -> dict[str, Any]:
    def animation(frames: list[str | None], milliseconds: int) -> dict[str, Any]:
        timing = {
            "frame": {"duration": milliseconds, "redraw": False},
            "transition": {"duration": 0},
            "mode": "immediate",
        }
        return {"method": "animate", "args": [frames, timing]}

    buttons = [{"label": "▶ Play", **animation(list(map(str, steps)), 450)}, {"label": "Pause", **animation([None], 0)}]
    menu = {
        "type": "buttons",
        "direction": "left",
        "buttons": buttons,
        "x": 0,
        "xanchor": "left",
        "y": 0,
        "yanchor": "top",
        "pad": {"t": 58},
        "showactive": False,
    }
    slider = {
        "steps": [{"label": str(step), **animation([str(step)], 0)} for step in steps],
        "active": len(steps) - 1,
        "currentvalue": {"prefix": "Step "},
        "y": 0,
        "pad": {"t": 34, "l": 170},  # in pixels, which the buttons beside it are too
        "bgcolor": GREY,
    }
    return {"updatemenus": [menu | {"bgcolor": "#ececec", "font": {"color": "#111"}}], "sliders": [slider]}


def losses_chart() -> go.Figure:
    distance = np.linspace(0, 3, 121)
    curves: dict[str, tuple[Floats, Floats]] = {
        "standard": (distance**2, np.ones_like(distance)),
        "improved": (-np.expm1(-(distance**2)), np.exp(-(distance**2))),
    }
    figure = make_subplots(1, 2, horizontal_spacing=0.1)
    for name, pair in curves.items():
        for column, values in enumerate(pair, start=1):
            line = {"color": looks(curves)[name].colour, "width": 3}
            figure.add_scatter(
                x=distance, y=values, name=name, legendgroup=name, showlegend=column == 1, line=line, row=1, col=column
            )
    figure.update_xaxes(title="Distance from the centre (β = 1)")
    figure.update_yaxes(title="Loss", range=[0, 3], col=1)
    figure.update_yaxes(title="Weight in the new centre", range=[0, 1.1], col=2)
    return finish(figure, 300)
