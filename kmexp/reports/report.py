"""An experiment as one HTML file that opens offline, and as tables."""

from collections.abc import Callable
from html import escape

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from kmexp.experiments.analysis import summary, verdict
from kmexp.experiments.analysis.caveats import caveats
from kmexp.experiments.analysis.effects import effects_table
from kmexp.experiments.analysis.phrases import setting_in_words
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.scores import MEASURES
from kmexp.reports.effect_figures import EFFECT_BANDS, effect_chart
from kmexp.reports.files import table_bytes
from kmexp.reports.sweep_figures import BANDS, measure_chart

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff }
body { max-width: 1200px; margin: 2em auto; padding: 0 1em }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(340px, 1fr)); gap: 1em }
.card { border: 1px solid #d5d9e0; border-radius: 8px; padding: .8em 1em }
.card b { display: block; font-size: 1.2em }
.note { color: #59616d; font-size: .9em }
h1 { white-space: pre-wrap } h3 { margin-bottom: 0 }
pre { background: #f4f5f7; padding: 1em; overflow-x: auto }
table { border-collapse: collapse; font-size: .85em }
td, th { padding: .2em .7em; border-bottom: 1px solid #e4e7ec; text-align: right }
"""
_SUMMARY_ROWS = 500
TABLES: dict[str, Callable[[pd.DataFrame, str], pd.DataFrame]] = {  # from the fits and the baseline
    "fits": lambda fits, _: fits,
    "summary": lambda fits, _: summary.full_summary(fits),
    "effects": effects_table,
}


def experiment_file(experiment: Experiment, fits: pd.DataFrame, kind: str, table: str = "fits") -> bytes:
    """`table` is one of TABLES. A workbook holds them all, that one first, and the spec."""
    if kind == "html":
        return _html(experiment, fits).encode()
    names = dict.fromkeys([table, *TABLES]) if kind == "xlsx" else [table]
    tables = {name: TABLES[name](fits, experiment.spec.baseline) for name in names}
    about = experiment.spec.as_dict() | experiment.environment
    values = [", ".join(map(str, value)) if isinstance(value, list) else value for value in about.values()]
    return table_bytes(tables | {"about": pd.DataFrame({"field": list(about), "value": values})}, kind)


def _html(experiment: Experiment, fits: pd.DataFrame) -> str:
    notes = [verdict.METHOD, *caveats(fits), *experiment.notes]
    found = verdict.verdicts(fits, experiment.spec.baseline)
    status = (
        f"{experiment.spec.dataset} · {experiment.created:%Y-%m-%d %H:%M} · {experiment.state}, "
        f"{len(fits):,} of {experiment.total:,} fits"
    )
    table = summary.full_summary(fits)
    shown = [name for name in table.columns if not name.endswith(("_q25", "_q75"))]
    cut = f"The first {_SUMMARY_ROWS} of {len(table):,} rows." if len(table) > _SUMMARY_ROWS else ""
    machine = "\n".join(f"{name}: {value}" for name, value in experiment.environment.items())
    hosts = ", ".join(sorted(fits["host"].unique()))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(experiment.name)}</title><style>{_STYLE}</style><script>{get_plotlyjs()}</script></head>
<body><h1>{escape(experiment.name)}</h1>{_note(status)}
<h2>Verdict</h2>{"".join(map(_verdict, found)) or _note(verdict.NO_PAIRS)}{"".join(map(_note, notes))}
<h2>Charts</h2>{_charts(fits, experiment.spec.baseline)}
<h2>Summary</h2>{_note(cut)}<div style="overflow-x: auto">
{table[shown].head(_SUMMARY_ROWS).to_html(index=False, border=0, na_rep="", float_format="{:.4g}".format)}</div>
<h2>Spec</h2><pre>{escape(to_toml(experiment.spec))}</pre>
<h2>Machine and versions</h2><pre>{escape(machine)}\nhosts: {escape(hosts)}</pre></body></html>"""


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _verdict(one: verdict.Verdict) -> str:
    cards = []
    for finding in one.findings:
        figures = "<br>".join(map(escape, finding.figures))
        basis = "" if finding.basis == one.basis else _note(finding.basis)
        cards.append(
            f'<div class="card">{escape(finding.topic)}<b>{escape(finding.headline)}</b>{figures}{basis}</div>'
        )
    return (
        f'<h3>{escape(str(one.matchup))}</h3>{_note(one.basis)}<div class="grid">{"".join(cards)}</div>'
        f"<p>{escape(one.explanation)}</p>"
    )


def _charts(fits: pd.DataFrame, baseline: str) -> str:
    sections, measures = [], summary.measured(fits)
    for x in (summary.swept(fits) or ["n_rows"]) if measures else []:
        shown, fixed = summary.at_usual_values(fits, [x])
        table, charts = summary.summarise(shown, [x], measures), []
        for name in measures:
            figures = [measure_chart(table, x, name), MEASURES[name].verdict and effect_chart(shown, x, name, baseline)]
            drawn = "".join(_drawn(figure) for figure in figures if figure)
            charts.append(f"<div><h3>{MEASURES[name].label}</h3>{_note(MEASURES[name].direction)}{drawn}</div>")
        at = f"At {setting_in_words(fixed)}. " if fixed else ""
        caption = _note(f"{at}{BANDS} {EFFECT_BANDS} {summary.pooling_note(shown, [x])}")
        sections.append(f'{caption}<div class="grid">{"".join(charts)}</div>')
    return "".join(sections)


def _drawn(figure: go.Figure) -> str:
    figure.update_layout(template="plotly_white")
    return str(figure.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False}))
