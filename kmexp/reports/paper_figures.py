"""The figures that are exported. Each is of one measure, and says above the chart what it holds for."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from kmexp.base.errors import InputError
from kmexp.experiments.analysis import qualifiers, summary
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.reports.effect_figures import EFFECT_BANDS, effect_chart
from kmexp.reports.lines import MOST_FACETS
from kmexp.reports.printing import with_notes
from kmexp.reports.rank_figures import DIAGRAM_KEY, rank_diagram
from kmexp.reports.sweep_figures import measure_chart

_HEIGHT = 380


def ranks_figure(evidence: Evidence, measure: str) -> go.Figure:
    ranking = evidence.ranking(measure)
    if ranking is None:
        raise _needs_two(measure)
    stated = [*ranking.at, *summary.own_parameters(evidence.fits)]
    notes = [*qualifiers.of_ranking(evidence, ranking), qualifiers.held_at(evidence, ranking.measurements, stated)]
    return with_notes(rank_diagram(ranking), [DIAGRAM_KEY, *notes])


def effects_figure(evidence: Evidence, measure: str, x: str) -> go.Figure:
    fits = evidence.fits.loc[evidence.measurements(measure).index]
    facet = summary.panel_setting(fits, x)
    shown = [x, facet] if facet else [x]
    # Effects are never pooled over feature sets.
    would_pool_features = "features" in summary.swept(fits) and "features" not in shown
    first = {"features": fits["features"].iloc[0]} if would_pool_features else {}
    figure = effect_chart(evidence, x, measure, first, _HEIGHT, facet)
    if figure is None:
        raise _needs_two(measure)
    findings = filter(None, (evidence.finding(matchup, measure) for matchup in evidence.matchups))
    on_later_half = any(finding.tuned and x not in finding.tuned for finding in findings)
    fits = summary.select(fits, first | evidence.shown_values(measure, x))
    notes = [f"{evidence.measures[measure].name_in_words}.", EFFECT_BANDS, *_holds_for(evidence, measure, fits, shown)]
    if on_later_half:
        notes.append(qualifiers.CHOSEN_ON_HALF)
    return with_notes(figure, notes)


def measure_figure(evidence: Evidence, measure: str, x: str) -> go.Figure:
    fits = summary.select(evidence.fits, evidence.shown_values(measure, x))
    facet = summary.panel_setting(fits, x)
    shown = [x, facet] if facet else [x]
    medians = summary.summarise(fits, shown, [measure])
    notes = ["Medians, with the middle half of the fits.", *_holds_for(evidence, measure, fits, shown)]
    if medians["not_converged"].any():
        notes.append("A ring marks a point with fits that did not converge.")
    return with_notes(measure_chart(medians, x, measure, facet, _HEIGHT), notes)


def _holds_for(evidence: Evidence, measure: str, fits: pd.DataFrame, shown: Sequence[str]) -> list[str]:
    """`shown` is the x axis, and then any setting that has panels."""
    pooled = [name for name in summary.swept(fits) if name not in shown]
    notes = [qualifiers.held_at(evidence, fits, [*shown, *pooled]), summary.pooling_note(fits, shown)]
    panels = fits[shown[1]].nunique() if len(shown) > 1 else 1
    if panels > MOST_FACETS:
        notes.append(f"Only the first {MOST_FACETS} of {panels:,} panels are drawn.")
    if fits["error"].notna().any():
        notes.append(f"A failed fit {qualifiers.treatment_of_failures(evidence, measure)}.")
    return notes


def _needs_two(measure: str) -> InputError:
    return InputError(f"This chart needs two algorithms that both have {measure}.")
