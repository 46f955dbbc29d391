"""Charts of paired effects: against a setting, and as a heat map."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmexp.base.messages import counted
from kmexp.experiments.analysis.effects import CLEAR, EffectOutcome
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.pairs import Matchup
from kmexp.experiments.analysis.summary import format_value
from kmexp.experiments.design.spec import axis_label
from kmexp.methods.scores import Measure
from kmexp.reports import phrases
from kmexp.reports.lines import LEGEND_LETTERS, Trace, line_figure, line_with_band, panels_of
from kmexp.reports.style import NEUTRAL, Look, finish, looks, on_lines, plain

EFFECT_BANDS = "Paired effects have 95% intervals that hold for all points at once. The grey line is a tie."
_RATIO_TICKS = np.array([1 / 100, 1 / 20, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 3, 5, 10, 20, 100])


def effect_chart(
    evidence: Evidence,
    x: str,
    measure: str,
    table: Mapping[str, Any] | None = None,
    height: int = 300,
    facet: str | None = None,
) -> go.Figure | None:
    """Each challenger's effects, pooled over any other setting.

    Where there are several datasets or feature sets, `table` names one, or `facet` gives each a panel.
    """
    fixed = {**(table or {}), **evidence.shown_values(measure, x)}
    places = [fixed | {facet: value} for value in evidence.fits[facet].unique()] if facet else [fixed]
    parts = []
    for matchup in evidence.matchups:
        finding = evidence.finding(matchup, measure)
        effects = finding.effects if finding and x not in finding.tuned else evidence.effects(matchup, measure)
        if effects:
            parts += [effects.along(x, place).assign(challenger=matchup.challenger) for place in places]
    if not any(map(len, parts)):
        return None
    everything = pd.concat(parts)
    definition = evidence.measures[measure]
    look = looks(evidence.algorithms)
    facet = facet if facet in everything else None
    panels = {title: _lines(rows, x, definition, look) for title, rows in panels_of(everything, facet).items()}
    if definition.ratio:
        title = f"Ratio to {evidence.baseline}"
        y_axis = _ratio_axis(everything)
    else:
        title = f"Difference from {evidence.baseline}"
        y_axis = {"rangemode": "tozero", "zeroline": False}
    y_axis["title"] = {"text": on_lines(title, 18 if facet else 26)}
    return line_figure(panels, everything[x], y_axis, height, tie=1.0 if definition.ratio else 0.0)


def _lines(table: pd.DataFrame, x: str, measure: Measure, look: Mapping[str, Look]) -> list[Trace]:
    traces = []
    for challenger, rows in table.groupby("challenger", sort=False):
        hints = [f"{phrases.number(row['effect'], measure)}<br>{_hint(row, measure)}" for row in _rows(rows)]
        middle, low, high = (rows[column].to_numpy() for column in ("effect", "low", "high"))
        name = str(challenger)
        traces += line_with_band(rows[x], middle, low, high, on_lines(name, LEGEND_LETTERS), look[name], hints)
    return traces


def _rows(table: pd.DataFrame) -> list[dict[Hashable, Any]]:
    return table.to_dict("records")


def _ratio_axis(table: pd.DataFrame) -> dict[str, object]:
    """Logarithmic, so that half and twice lie equally far from the tie, which is always in view."""
    logs = np.log10([1.0, *table["effect"]])
    ends = np.log10(table[["low", "high"]].to_numpy(float).clip(1e-300)).ravel()
    ends = ends[np.isfinite(ends)].clip(logs.min() - 0.5, logs.max() + 0.5)  # the first repeats' bands are vast
    low, high = min(-0.05, *logs, *ends) - 0.02, max(0.05, *logs, *ends) + 0.02
    ticks = [1.0]
    for side in (_RATIO_TICKS[_RATIO_TICKS > 1], _RATIO_TICKS[_RATIO_TICKS < 1][::-1]):
        last = 1.0
        for tick in side:
            if abs(np.log10(tick / last)) > (high - low) / 9:
                ticks.append(tick)
                last = tick
    return {"type": "log", "range": [low, high], "tickvals": ticks, "ticktext": [f"{tick:g}×" for tick in ticks]}


def _hint(row: phrases.Record, measure: Measure) -> str:
    failed = f", {row['failed']:,} with a failed fit" if row["failed"] else ""
    mixed = "<br>This is an average over opposite effects." if row["outcome"] == EffectOutcome.MIXED else ""
    return f"95% interval: {phrases.interval(row, measure)}<br>{counted(row['pairs'], 'pair')}{failed}{mixed}"


def _cell_text(row: phrases.Record, measure: Measure) -> str:
    text = phrases.number(row["effect"], measure)
    if row["not_converged"]:
        text += " †"
    if row["failed"]:
        text += " ‡"
    if np.isnan(row["low"]):
        return f"? {text}"
    return text if row["outcome"] in CLEAR else f"≈ {text}"


def heat_map_key(table: pd.DataFrame, definition: Measure, matchup: Matchup, look: Mapping[str, Look]) -> list[str]:
    ours = matchup.challenger
    theirs = matchup.baseline
    clear = table["outcome"].isin(CLEAR)
    key = [f"Each cell is {ours} {'÷' if definition.ratio else '−'} {theirs}, over paired repeats."]
    if not definition.better:
        key.append("This measure names no winner.")
    elif clear.any():
        key.append(
            f"{look[ours].colour_name.capitalize()} cells are where {ours} does better, "
            f"and {look[theirs].colour_name} ones where {theirs} does."
        )
    if (table["low"].notna() & ~clear).any():
        key.append("≈ marks a cell whose 95% interval includes a tie.")
    if table["low"].isna().any():
        key.append("? marks a cell with one repeat, which has no interval.")
    if table["not_converged"].any():
        key.append("† marks a cell with fits that did not converge.")
    if table["failed"].any():
        key.append("‡ marks a cell with failed fits, each of which counts as the worst result.")
    return key


def effect_heat_map(
    table: pd.DataFrame, x: str, y: str, definition: Measure, matchup: Matchup, look: Mapping[str, Look]
) -> go.Figure:
    """Draws rows of a table of effects. A clear cell takes the colour of the algorithm that does better there."""
    rows = _rows(table)
    distance_from_tie = np.log(table["effect"]) if definition.ratio else table["effect"]
    cells = table.assign(
        shade=distance_from_tie * table["outcome"].isin(CLEAR),
        text=[_cell_text(row, definition) for row in rows],
        interval=[_hint(row, definition) for row in rows],
    ).pivot(index=y, columns=x)
    colours = [look[matchup.challenger].colour, look[matchup.baseline].colour]
    low, high = {"lower": colours, "higher": colours[::-1], None: ["#9970ab", "#5aae61"]}[definition.better]
    shades = pd.DataFrame(cells["shade"], dtype=float)
    reach = float(np.nanmax(np.abs(shades.to_numpy()))) or 1.0
    heat = go.Heatmap(
        x=[plain(format_value(value)) for value in shades.columns],
        y=[plain(format_value(value)) for value in shades.index],
        z=shades.to_numpy(),
        text=cells["text"].fillna("").to_numpy(),
        customdata=cells["interval"].fillna("").to_numpy(),
        texttemplate="%{text}" if shades.size <= 400 else None,
        textfont_color="#111",
        hovertemplate="%{text}<br>%{customdata}<extra></extra>",
        hoverongaps=False,
        colorscale=[low, NEUTRAL, high],
        zmin=-reach,
        zmax=reach,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    axes = {
        "xaxis": {"title": plain(axis_label(x)), "type": "category"},
        "yaxis": {"title": plain(axis_label(y)), "type": "category"},
    }
    return finish(go.Figure(heat), min(700, 130 + 42 * len(shades)), 10, **axes)
