"""An experiment as one HTML page that opens offline."""

import plotly.graph_objects as go

from kmexp.experiments.analysis import qualifiers, summary
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage.records import Experiment
from kmexp.reports import html, phrases, verdict
from kmexp.reports.effect_figures import EFFECT_BANDS, effect_chart
from kmexp.reports.html import note, tag
from kmexp.reports.protocol import protocol
from kmexp.reports.rank_figures import DIAGRAM_KEY, MARKS_KEY, rank_diagram, ranking_table
from kmexp.reports.sweep_figures import BANDS, measure_chart

_SUMMARY_ROWS = 500


def report(experiment: Experiment, evidence: Evidence) -> str:
    fits = evidence.fits
    status = f"{experiment.created:%Y-%m-%d %H:%M} · {experiment.state}, {len(fits):,} of {experiment.total:,} fits"
    axes = summary.swept(fits) or ["n_rows"]
    parts = [
        note(status),
        *_verdict(experiment, evidence),
        *_rankings(evidence),
        tag("h2", "Protocol"),
        tag("p", protocol(experiment, evidence)),
        tag("h2", "Charts"),
        *(_charts(evidence, x, list(evidence.measures)) for x in axes),
        *_summary(evidence),
        tag("h2", "Spec"),
        tag("pre", to_toml(experiment.spec)),
        *_machine(experiment, evidence),
    ]
    return html.page(experiment.name, parts)


def notebook_view(experiment: Experiment, evidence: Evidence) -> str:
    charts = _charts(evidence, summary.main_axes(evidence.fits)[0], evidence.verdict_measures)
    return html.fragment([tag("h2", experiment.name), *_verdict(experiment, evidence), *_rankings(evidence), charts])


def _verdict(experiment: Experiment, evidence: Evidence) -> list[str]:
    parts = [tag("h2", "Verdict"), f"<p>{tag('strong', verdict.answer(evidence))}</p>"]
    parts += [tag("p", warning) for warning in qualifiers.warnings(evidence)]
    figures = verdict.figures_table(evidence)
    if len(figures):
        parts += [html.table(verdict.with_repeated_keys_blank(figures)), note(*verdict.notes(evidence))]
        parts.append(note(verdict.method(evidence), str(verdict.open_question(evidence) or "")))
    return [*parts, note(summary.best_k(evidence.fits), *experiment.notes)]


def _rankings(evidence: Evidence) -> list[str]:
    parts = []
    for ranking in evidence.rankings:
        parts += [tag("h2", f"Ranks by {ranking.measure.noun}"), tag("p", phrases.conclusion(ranking))]
        parts += [html.table(ranking_table(ranking)), note(MARKS_KEY, *qualifiers.of_ranking(evidence, ranking))]
        parts += [html.chart(rank_diagram(ranking)), note(DIAGRAM_KEY)]
    return parts


def _charts(evidence: Evidence, x: str, measures: list[str]) -> str:
    fits = evidence.fits
    facet = summary.panel_setting(fits, x)
    shown = [x, facet] if facet else [x]
    caption = note(BANDS, EFFECT_BANDS, summary.pooling_note(fits, [*shown, *summary.own_parameters(fits)]))
    charts = "".join(_charts_of_measure(evidence, name, x, facet) for name in measures)
    style = "" if facet else "charts"  # a chart with panels needs the page's whole width
    return f'{caption}<div class="{style}">{charts}</div>'


def _charts_of_measure(evidence: Evidence, name: str, x: str, facet: str | None) -> str:
    measure = evidence.measures[name]
    values = evidence.shown_values(name, x)
    medians = summary.summarise(summary.select(evidence.fits, values), [x, facet] if facet else [x], [name])
    figures: list[go.Figure | None] = [measure_chart(medians, x, name, facet)]
    if measure.verdict and not facet:
        figures.append(effect_chart(evidence, x, name))
    at = f"At {summary.setting_in_words(values)}." if values else ""
    parts = [tag("h3", measure.label), note(f"{measure.direction.capitalize()}.", at)]
    parts += [html.chart(figure) for figure in figures if figure]
    return f"<div>{''.join(parts)}</div>"


def _summary(evidence: Evidence) -> list[str]:
    table = summary.full_summary(evidence.fits)
    shown = [name for name in table.columns if not name.endswith(("_q25", "_q75"))]
    cut = f"The first {_SUMMARY_ROWS} of {len(table):,} rows." if len(table) > _SUMMARY_ROWS else ""
    return [tag("h2", "Summary"), note(cut), html.table(table[shown].head(_SUMMARY_ROWS))]


def _machine(experiment: Experiment, evidence: Evidence) -> list[str]:
    hosts = ", ".join(sorted(evidence.fits["host"].unique()))
    facts = experiment.environment | {"hosts": hosts}
    lines = [f"{name}: {value}" for name, value in facts.items()]
    return [tag("h2", "Machine and versions"), tag("pre", "\n".join(lines))]
