"""Figures for print: a white ground, lines that can be told apart without colour, and a note of what they hold for."""

import asyncio
import html
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import cycle

import plotly.graph_objects as go

from kmexp.base.errors import InputError
from kmexp.reports.style import on_lines

IMAGE_KINDS = ("pdf", "svg")
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")

# Lengths are in pixels.
_WIDTH = 640
_NOTE_LINE = 16
_NOTE_LETTERS = 96
_LEGEND_LINE = 29
_LEGEND_LETTER = 6.5
_LEGEND_SAMPLE = 50


def check_can_print() -> None:
    if find_spec("kaleido") is None:
        raise InputError("Writing .svg and .pdf needs the extra `figures`. Run: pip install kaleido")


def with_notes(figure: go.Figure, notes: Sequence[str]) -> go.Figure:
    """The notes and then the legend go above the chart, which grows by their height and so keeps its own."""
    noted = go.Figure(figure.to_dict())
    text = on_lines(" ".join(filter(None, notes)), _NOTE_LETTERS)
    above = 8 + _NOTE_LINE * (text.count("<br>") + 1) if text else 0
    added = above + _legend_height(noted)
    height = noted.layout.height + added
    place = {"xref": "container", "yref": "container", "x": 0.01, "xanchor": "left", "yanchor": "top"}
    return noted.update_layout(
        title=place | {"text": text, "y": 1 - _NOTE_LINE / height, "font": {"size": 12}},
        legend=place | {"y": 1 - above / height},
        height=height,
        margin_t=noted.layout.margin.t + added,
    )


def _legend_height(figure: go.Figure) -> int:
    rows: list[int] = []  # the lines of each
    free = 0.0
    for name in dict.fromkeys(trace.name for trace in figure.data if trace.name):
        lines = html.unescape(name).split("<br>")
        width = _LEGEND_SAMPLE + _LEGEND_LETTER * max(map(len, lines))
        if width > free:
            rows.append(0)
            free = _WIDTH - 80
        rows[-1] = max(rows[-1], len(lines))
        free -= width
    return _LEGEND_LINE * sum(rows)


def for_print(figure: go.Figure) -> go.Figure:
    printed = go.Figure(figure.to_dict())
    dashes = cycle(_DASHES)
    taken = dict[str, str]()
    for trace in printed.select_traces(lambda trace: trace.type == "scatter" and trace.name):
        if trace.name not in taken:
            taken[trace.name] = next(dashes)
        trace.update(line_dash=taken[trace.name], marker_line={"color": "black", "width": 0.7})
    return printed.update_layout(
        template="simple_white", paper_bgcolor="white", plot_bgcolor="white", font_color="black", width=_WIDTH
    )


def image_bytes(figure: go.Figure, kind: str) -> bytes:
    return images([(figure, kind)])[0]


def images(wanted: Sequence[tuple[go.Figure, str]]) -> list[bytes]:
    """Each figure in its format, from one start of the browser."""
    check_can_print()
    from kaleido.errors import BrowserClosedError, BrowserFailedError, ChromeNotFoundError

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs an event loop
            return thread.submit(asyncio.run, _drawn(wanted)).result()
    except ChromeNotFoundError as error:
        raise InputError(
            "Writing .svg and .pdf needs Chrome or Chromium. Install one, or run: plotly_get_chrome"
        ) from error
    except (BrowserFailedError, BrowserClosedError) as error:
        raise InputError(
            "Writing .svg and .pdf needs Chrome or Chromium, and the one here did not start, or stopped early. "
            "Check that it runs, or set BROWSER_PATH to one that does. To install one, run: plotly_get_chrome"
        ) from error


async def _drawn(wanted: Sequence[tuple[go.Figure, str]]) -> list[bytes]:
    from kaleido import Kaleido

    # Without MathJax, which it would fetch from the web, and which would read users' $ as formulas.
    async with Kaleido(mathjax=False) as browser:
        files = []
        for figure, kind in wanted:
            options = {"format": kind, "width": _WIDTH, "height": figure.layout.height}
            files.append(bytes(await browser.calc_fig(for_print(figure), opts=options)))
        return files
