"""What the offline HTML pages share."""

from collections.abc import Iterable
from html import escape

import pandas as pd
import plotly.graph_objects as go
from plotly.io import templates
from plotly.offline import get_plotlyjs

from kmexp.experiments.analysis.summary import format_value
from kmexp.reports.style import chart_config

_STYLE = """
.kmexp { font: 16px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff }
.kmexp { max-width: 1200px; margin: 0 auto; padding: 1em }
.kmexp .grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(270px, 1fr)); gap: 1em }
.kmexp .charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(340px, 1fr)); gap: 1em }
.kmexp .card { border: 1px solid #d5d9e0; border-radius: 8px; padding: .8em 1em; font-size: .9em }
.kmexp .card b { display: block; font-size: 1.2em }
.kmexp .note { color: #59616d; font-size: .9em }
.kmexp h1 { white-space: pre-wrap } .kmexp h3 { margin-bottom: 0 }
.kmexp pre { background: #f4f5f7; padding: 1em; overflow-x: auto }
.kmexp table { border-collapse: collapse; font-size: .85em }
.kmexp td, .kmexp th { padding: .2em .7em; border-bottom: 1px solid #e4e7ec; text-align: right }
.kmexp td:first-child, .kmexp th:first-child { text-align: left }
"""


def fragment(parts: Iterable[str]) -> str:
    """Carries Plotly itself, so that it needs no network."""
    return f'<style>{_STYLE}</style><script>{get_plotlyjs()}</script><div class="kmexp">{"".join(parts)}</div>'


def page(title: str, parts: Iterable[str]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta name="viewport" content="width=device-width"><title>{escape(title)}</title></head>'
        f"<body>{fragment([tag('h1', title), *parts])}</body></html>"
    )


def tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def note(*texts: str) -> str:
    return f'<p class="note">{escape(" ".join(texts))}</p>' if any(texts) else ""


def table(rows: pd.DataFrame) -> str:
    shown = rows.astype(object).map(format_value).to_html(index=False, border=0)
    return f'<div style="overflow-x: auto">{shown}</div>'


def chart(figure: go.Figure) -> str:
    figure.update_layout(template=templates["plotly_white"])
    return str(figure.to_html(full_html=False, include_plotlyjs=False, config=chart_config("chart")))
