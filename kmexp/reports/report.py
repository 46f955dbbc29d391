"""An experiment as one HTML file that opens offline, and as tables."""

from html import escape

import pandas as pd
from plotly.offline import get_plotlyjs

from kmexp.experiments.analysis import summary, verdict
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.scores import MEASURES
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


def experiment_file(experiment: Experiment, fits: pd.DataFrame, kind: str, table: str = "fits") -> bytes:
    """`table` is "fits" or "summary". A workbook holds both, that one first, and the spec."""
    if kind == "html":
        return _html(experiment, fits).encode()
    about = experiment.spec.as_dict() | experiment.environment
    tables = {
        "fits": fits,
        "summary": summary.full_summary(fits),
        "about": pd.DataFrame(
            {
                "field": list(about),
                "value": [", ".join(map(str, v)) if isinstance(v, list) else v for v in about.values()],
            }
        ),
    }
    return table_bytes({table: tables[table]} | tables, kind)


def _html(experiment: Experiment, fits: pd.DataFrame) -> str:
    notes = [*verdict.caveats(fits), *experiment.notes]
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
<h2>Verdict</h2>{"".join(map(_verdict, verdict.verdicts(fits))) or _note(verdict.NO_PAIRS)}{"".join(map(_note, notes))}
<h2>Charts</h2>{_charts(fits)}
<h2>Summary</h2>{_note(cut)}<div style="overflow-x: auto">
{table[shown].head(_SUMMARY_ROWS).to_html(index=False, border=0, na_rep="", float_format="{:.4g}".format)}</div>
<h2>Spec</h2><pre>{escape(to_toml(experiment.spec))}</pre>
<h2>Machine and versions</h2><pre>{escape(machine)}\nhosts: {escape(hosts)}</pre></body></html>"""


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _verdict(one: verdict.Verdict) -> str:
    cards = "".join(
        f'<div class="card">{escape(f.topic)}<b>{escape(f.headline)}</b>{escape(f.figure)}{_note(f.by_setting)}</div>'
        for f in one.findings
    )
    title = f"{one.matchup.challenger} against {one.matchup.baseline}"
    return f'<h3>{escape(title)}</h3>{_note(one.basis)}<div class="grid">{cards}</div>'


def _charts(fits: pd.DataFrame) -> str:
    sections, measures = [], summary.measured(fits)
    for x in (summary.swept(fits) or ["n_rows"]) if measures else []:
        table, charts = summary.summarise(fits, [x], measures), []
        for name in measures:
            figure = measure_chart(table, x, name).update_layout(template="plotly_white")
            drawn = figure.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False})
            charts.append(f"<div><h3>{MEASURES[name].label}</h3>{_note(MEASURES[name].direction)}{drawn}</div>")
        caption = _note(f"{BANDS} {summary.pooling_note(fits, [x])}")
        sections.append(f'{caption}<div class="grid">{"".join(charts)}</div>')
    return "".join(sections)
