"""What all figures share."""

import html
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from kmexp.base.arrays import Floats
from kmexp.reports.wrapping import wrapped

# Okabe and Ito's palette and then Paul Tol's, less the colours that vanish on white or on black.
_CLUSTER_COLOURS = (
    "#56b4e9",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#6a5acd",
    "#999933",
    "#8c8c8c",
    "#aa4499",
    "#44aa99",
    "#a6611a",
    "#0072b2",
)
GREY = "#8b8f98"
NEUTRAL = "#ececec"
ACCENT = "#2b8ccd"


@dataclass(frozen=True)
class Look:
    """How one algorithm is drawn."""

    colour: str
    colour_name: str
    symbol: str


_LOOKS = {
    "standard": Look("#2b8ccd", "blue", "circle"),
    "improved": Look("#e69f00", "orange", "diamond"),
    "robust": Look("#009e73", "green", "square"),
    "sklearn": Look("#cc79a7", "pink", "x"),
    "kmedians": Look("#7b6cd9", "violet", "triangle-up"),
    "trimmed": Look("#999933", "olive", "triangle-down"),
    "minibatch": Look("#a6611a", "brown", "pentagon"),
}
_SPARE_LOOKS = (
    Look("#d55e00", "red", "star"),
    Look("#44aa99", "teal", "cross"),
    Look("#aa4499", "purple", "hexagon"),
    Look("#56b4e9", "sky blue", "hourglass"),
    Look("#8c8c8c", "grey", "bowtie"),
    Look("#b2182b", "dark red", "triangle-left"),
    Look("#66a61e", "light green", "triangle-right"),
    Look("#0072b2", "dark blue", "star-square"),
)


def looks(algorithms: Iterable[str]) -> dict[str, Look]:
    """Each algorithm's colour and marker. Those with none of their own take the spare ones, by name."""
    names = sorted(set(algorithms))
    spare = cycle(_SPARE_LOOKS)
    return {name: _LOOKS.get(name) or next(spare) for name in names}


def cluster_colour(index: int) -> str:
    return _CLUSTER_COLOURS[index % len(_CLUSTER_COLOURS)]


def coloured_by(labels: ArrayLike) -> dict[str, Any]:
    """For a marker: numbers on a scale, since Plotly takes long to check thousands of colour names."""
    count = len(_CLUSTER_COLOURS)
    return {"color": np.asarray(labels) % count, "colorscale": _CLUSTER_COLOURS, "cmin": 0, "cmax": count - 1}


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def plain(text: str, longest: int = 200) -> str:
    """Users' text for a label. Plotly would read tags in it."""
    return html.escape(text if len(text) <= longest else text[: longest - 1] + "…", quote=False)


def on_lines(text: str, letters: int) -> str:
    """Users' text for a label, in full, on lines of at most so many letters."""
    return "<br>".join(map(plain, wrapped(text, letters)))


def finish(figure: go.Figure, height: int = 340, top: int = 36, /, **layout: Any) -> go.Figure:
    legend = {"orientation": "h", "yref": "container", "y": 1, "yanchor": "top", "x": 0, "title": None}
    figure.update_layout(height=height, margin={"l": 10, "r": 10, "t": top, "b": 10}, legend=legend)
    figure.update_layout(**layout)
    figure.update_xaxes(automargin=True)
    figure.update_yaxes(automargin=True)
    figure.update_annotations(font_size=14, yshift=6)
    return figure


def chart_config(name: str) -> dict[str, Any]:
    """One button, which saves the chart as SVG."""
    saved = {"format": "svg", "filename": name.replace(" ", "-")}
    return {"modeBarButtons": [["toImage"]], "toImageButtonOptions": saved, "displaylogo": False}


def axis_scale(values: ArrayLike, ratio: float = 12) -> dict[str, Any]:
    """A log axis with round ticks where the values span a wide range, and otherwise a linear one."""
    numbers = np.asarray(values, float)
    numbers = numbers[np.isfinite(numbers)]
    if not numbers.size or numbers.min() <= 0 or numbers.max() < ratio * numbers.min():
        return {}
    low, high = np.log10([numbers.min(), numbers.max()])
    ticks = _log_ticks(low, high)
    return {"type": "log", "tickvals": ticks, "ticktext": [_tick(tick) for tick in ticks]}


def _log_ticks(low: float, high: float) -> list[float]:
    """Round numbers from 10^low to 10^high. The wider the range, the fewer there are for each power of ten."""
    decades = high - low
    if decades < 2:
        multiples = [1, 2, 5]
    elif decades < 3.5:
        multiples = [1, 3]
    else:
        multiples = [1]
    powers = range(math.floor(low), math.ceil(high) + 1, max(1, int(decades // 6)))
    return [multiple * 10.0**power for power, multiple in product(powers, multiples)]


def _tick(value: float) -> str:
    if 1e6 <= value < 1e10:
        return f"{value / 1e6:g}M"
    if 1e3 <= value < 1e6:
        return f"{value / 1e3:g}k"
    return f"{value:g}"


class Projection:
    """The two principal components of some rows: one fixed view in which clusterings can be compared."""

    def __init__(self, rows: Floats) -> None:
        self._origin = rows.mean(axis=0)
        _, lengths, axes = np.linalg.svd(rows - self._origin, full_matrices=False)
        largest_loadings = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
        axes *= np.sign(largest_loadings)[:, None]  # the same way up every time
        self._axes = np.vstack([axes, np.zeros(rows.shape[1])])[:2]
        shares = [*(lengths**2 / ((lengths**2).sum() or 1)), 0.0]
        self.titles = [f"Component {i + 1} ({shares[i]:.0%} of variance)" for i in range(2)]

    def __call__(self, rows: Floats) -> Floats:
        flat: Floats = (rows - self._origin) @ self._axes.T
        return flat


def centre_markers(points: Floats) -> go.Scatter:
    """White in a dark outline, to stand out from any cluster in either theme."""
    marker = {"symbol": "diamond", "size": 11, "color": "#fff", "line": {"width": 2.5, "color": "#111"}}
    return go.Scatter(x=points[:, 0], y=points[:, 1], mode="markers", marker=marker, showlegend=False, hoverinfo="skip")
