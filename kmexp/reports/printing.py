"""Figures for print: a white ground, and lines that can be told apart without colour."""

from importlib.util import find_spec
from itertools import cycle

import plotly.graph_objects as go

from kmexp.base.errors import InputError

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_WIDTH = 640


def check_can_print() -> None:
    if find_spec("kaleido") is None:
        raise InputError("Writing .svg and .pdf needs the extra `figures`. Run: pip install kaleido")


def for_print(figure: go.Figure) -> go.Figure:
    printed = go.Figure(figure.to_dict())
    dashes, taken = cycle(_DASHES), dict[str, str]()
    for trace in printed.select_traces(lambda trace: trace.type == "scatter" and trace.name):
        if trace.name not in taken:
            taken[trace.name] = next(dashes)
        trace.update(line_dash=taken[trace.name], marker_line={"color": "black", "width": 0.7})
    return printed.update_layout(
        template="simple_white", paper_bgcolor="white", plot_bgcolor="white", font_color="black", width=_WIDTH
    )


def image_bytes(figure: go.Figure, kind: str) -> bytes:
    check_can_print()
    import kaleido
    from kaleido.errors import ChromeNotFoundError

    printed = for_print(figure)
    options = {"format": kind, "width": _WIDTH, "height": printed.layout.height}
    try:
        # Without MathJax, which it would fetch from the web, and which would read users' $ as formulas.
        return bytes(kaleido.calc_fig_sync(printed, opts=options, kopts={"mathjax": False}))
    except ChromeNotFoundError as error:
        raise InputError(
            "Writing .svg and .pdf needs Chrome or Chromium. Install one, or run: plotly_get_chrome"
        ) from error
