"""An experiment as one HTML page that opens offline."""

from html import escape

import pandas as pd

from kmexp.experiments.analysis import summary, verdict
from kmexp.experiments.analysis.caveats import caveats
from kmexp.experiments.analysis.phrases import setting_in_words
from kmexp.experiments.analysis.ranks import league, ranked_measures
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.scores import MEASURES
from kmexp.reports import html
from kmexp.reports.effect_figures import EFFECT_BANDS, effect_chart
from kmexp.reports.html import note, tag
from kmexp.reports.protocol import protocol
from kmexp.reports.rank_figures import DIAGRAM_KEY, MARKS_KEY, league_table, rank_diagram
from kmexp.reports.style import looks
from kmexp.reports.sweep_figures import BANDS, measure_chart

_SUMMARY_ROWS = 500


def report(experiment: Experiment, fits: pd.DataFrame) -> str:
    status = f"{experiment.created:%Y-%m-%d %H:%M} · {experiment.state}, {len(fits):,} of {experiment.total:,} fits"
    table = summary.full_summary(fits)
    shown = [name for name in table.columns if not name.endswith(("_q25", "_q75"))]
    cut = f"The first {_SUMMARY_ROWS} of {len(table):,} rows." if len(table) > _SUMMARY_ROWS else ""
    machine = experiment.environment | {"hosts": ", ".join(sorted(fits["host"].unique()))}
    axes = summary.swept(fits) or ["n_rows"]
    parts = [note(status), *_findings(experiment, fits), tag("h2", "Protocol"), tag("p", protocol(experiment, fits))]
    parts += [tag("h2", "Charts"), *(_charts(experiment, fits, x, summary.measured(fits)) for x in axes)]
    parts += [tag("h2", "Summary"), note(cut), html.table(table[shown].head(_SUMMARY_ROWS))]
    parts += [tag("h2", "Spec"), tag("pre", to_toml(experiment.spec)), tag("h2", "Machine and versions")]
    parts.append(tag("pre", "\n".join(f"{name}: {value}" for name, value in machine.items())))
    return html.page(experiment.name, parts)


def notebook_view(experiment: Experiment, fits: pd.DataFrame) -> str:
    measures = [name for name in summary.measured(fits) if MEASURES[name].verdict]
    charts = _charts(experiment, fits, summary.main_axes(fits)[0], measures)
    return html.fragment([tag("h2", experiment.name), *_findings(experiment, fits), charts])


def _findings(experiment: Experiment, fits: pd.DataFrame) -> list[str]:
    parts, baseline = [], experiment.spec.baseline
    for measure in ranked_measures(fits) if fits["dataset"].nunique() > 1 else []:
        if MEASURES[measure].verdict and (found := league(fits, measure, baseline)):
            parts += [tag("h2", f"Ranks by {MEASURES[measure].label}"), tag("p", found.conclusion)]
            parts += [html.table(league_table(found)), html.chart(rank_diagram(found, looks(fits["algorithm"])))]
            parts.append(note(MARKS_KEY, DIAGRAM_KEY, *found.notes))
    verdicts = verdict.verdicts(fits, baseline)
    parts += [tag("h2", "Verdict"), *map(_verdict, verdicts), note(verdict.METHOD if verdicts else verdict.NO_PAIRS)]
    return [*parts, *map(note, [*caveats(fits), *experiment.notes])]


def _verdict(one: verdict.Verdict) -> str:
    cards = []
    for finding in one.findings:
        figures = "<br>".join(map(escape, finding.figures))
        basis = "" if finding.basis == one.basis else note(finding.basis)
        cards.append(f'<div class="card">{escape(finding.topic)}{tag("b", finding.headline)}{figures}{basis}</div>')
    heading = tag("h3", str(one.matchup)) + note(one.basis, one.starts)
    return f'{heading}<div class="grid">{"".join(cards)}</div>{tag("p", one.explanation)}'


def _charts(experiment: Experiment, fits: pd.DataFrame, x: str, measures: list[str]) -> str:
    shown, fixed = summary.at_usual_values(fits, [x])
    facet = summary.panel_setting(shown, x)
    by = [x, facet] if facet else [x]
    table, charts = summary.summarise(shown, by, measures), []
    for name in measures:
        figures = [measure_chart(table, x, name, facet)]
        if MEASURES[name].verdict and not facet:
            figures.append(effect_chart(shown, x, name, experiment.spec.baseline))
        drawn = "".join(html.chart(figure) for figure in figures if figure)
        charts.append(f"<div>{tag('h3', MEASURES[name].label)}{note(MEASURES[name].direction)}{drawn}</div>")
    at = f"At {setting_in_words(fixed)}." if fixed else ""
    caption = note(at, BANDS, EFFECT_BANDS, summary.pooling_note(shown, by))
    return f'{caption}<div class="{"" if facet else "charts"}">{"".join(charts)}</div>'
