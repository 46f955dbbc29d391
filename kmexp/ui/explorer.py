"""The Results page's views of one experiment."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st

from kmexp.base.errors import InputError
from kmexp.experiments.analysis import overlay, summary
from kmexp.experiments.analysis.effects import effects_by
from kmexp.experiments.analysis.pairs import matchups, paired
from kmexp.experiments.design.spec import axis_label
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import centres_table
from kmexp.methods.scores import MEASURES
from kmexp.reports.effect_figures import effect_heat_map, heat_map_key
from kmexp.reports.style import looks
from kmexp.reports.sweep_figures import BANDS, MOST_FACETS, measure_chart
from kmexp.ui import downloads, frame, state, widgets
from kmexp.ui.charts import pick_measure, show_three_measures
from kmexp.ui.fits import show_close_look, show_fits, show_subject
from kmexp.ui.leagues import show_league
from kmexp.ui.progress import fits_of
from kmexp.ui.text import literal
from kmexp.ui.verdicts import baseline_of, show_verdict
from kmexp.workflows.exporting import TABLES, Export

_POOLED, _LARGEST = "all, pooled", "the largest of each"
_NEVER_POOLED = ("dataset", "features")


def show(experiment: Experiment) -> None:
    fits = fits_of(experiment)
    is_ready = bool(summary.measured(fits)) and not experiment.is_active
    with st.container(horizontal=True, vertical_alignment="center"):
        show_subject(experiment)
        if is_ready:
            downloads.offer(_files(experiment.against(baseline_of(experiment)), fits), experiment.id)
    if not summary.measured(fits):
        if len(fits):
            show_verdict(experiment, fits)
        return
    if experiment.is_active:
        show_three_measures(experiment, fits, summary.main_axes(fits)[0])
        return
    views = {"Ranks": show_league} if fits["dataset"].nunique() > 1 else {}
    views |= {
        "Overview": _overview,
        "Explore": _explore,
        "Heat map": _heat_map,
        "One fit": _one_fit,
        "Table": _table,
        "Spec": _spec,
    }
    frame.tabbed(views, experiment, fits)


def _files(experiment: Experiment, fits: pd.DataFrame) -> dict[str, downloads.File]:
    export, name = Export(experiment, fits), experiment.name
    files = {"HTML report": downloads.file(name, "html", partial(export.file, "html"))}
    for table in TABLES:
        if table != "ranks" or len(experiment.spec.dataset) > 1:
            files |= downloads.formats(table.capitalize(), name, partial(export.file, table=table))
    return files | {
        "LaTeX table": downloads.file(name, "tex", partial(export.file, "tex")),
        "Spec TOML": downloads.file(name, "toml", partial(export.file, "toml")),
    }


def _pick_setting(label: str, name: str, options: Sequence[str], default: str | None = None) -> str:
    def describe(option: str) -> str:
        return "nothing" if option == "none" else axis_label(option)

    return widgets.choice(label, name, options, default or options[0], describe, width=200)


def _narrow(fits: pd.DataFrame, names: Sequence[str], pooled: bool = True) -> pd.DataFrame:
    """One box for each of these settings, with the values that are left. Nothing is pooled unless the user asks."""
    own = summary.own_parameters(fits)
    for name in sorted(names, key=lambda name: (name not in _NEVER_POOLED, name == "n_rows")):
        values = overlay.shared_values(fits, name)[:: -1 if name == "n_rows" else 1]
        tables = [one for one in ("experiment", *_NEVER_POOLED) if one in fits and fits[one].nunique() > 1]
        if name == "n_rows" and tables and fits.groupby(tables)[name].max().nunique() > 1:
            everywhere = set.intersection(*(set(rows) for _, rows in fits.groupby(tables)[name]))
            values = [value for value in values if value in everywhere] + [_LARGEST]
        if not values:
            if fits[name].notna().any():
                raise InputError(
                    f"The two experiments have no value of {summary.noun(name)} in common. "
                    "Choose it under Against, to see both."
                )
            continue
        choices = [*values, _POOLED] if pooled and name not in (*own, *_NEVER_POOLED) else values
        usual = summary.usual_value(name, values) if name in own else values[0]
        value = widgets.choice(literal(axis_label(name)), f"at {name}", choices, usual, summary.format_value, width=200)
        if value == _LARGEST:
            fits = fits[fits[name] == fits.groupby(tables)[name].transform("max")]
        elif value != _POOLED:
            fits = summary.select(fits, {name: value})
    return fits


def _hidden(fits: pd.DataFrame, *shown: str) -> list[str]:
    return [name for name in summary.swept(fits) if name not in shown]


def _overview(experiment: Experiment, fits: pd.DataFrame) -> None:
    if best := summary.best_k(fits):
        st.info(literal(best))
    show_verdict(experiment, fits)
    show_three_measures(experiment, fits, summary.main_axes(fits)[0])
    frame.notes(experiment.notes)


def _explore(experiment: Experiment, fits: pd.DataFrame) -> None:
    others = {one.id: one for one in records.experiments() if one.id != experiment.id and one.done}
    with st.container(horizontal=True):
        measure = pick_measure("Show", summary.measured(fits), "measure", width=330)
        names = {one.id: one.name for one in others.values()}
        other = others.get(widgets.optional("Overlay", "overlay", list(others), names, "Another experiment") or "")
    if state.has("overlay") and not other:
        st.warning("The overlaid experiment has been deleted.")
    parts = {experiment.name: fits} | ({other.name: fits_of(other)} if other else {})
    both = overlay.side_by_side(parts) if other else fits
    # What is fixed within each experiment is what the overlay compares, so it is no axis and no filter.
    swept = list(dict.fromkeys(name for part in parts.values() for name in summary.swept(part)))
    axes = list(
        dict.fromkeys(name for part in parts.values() if summary.swept(part) for name in summary.main_axes(part))
    )
    with st.container(horizontal=True):
        x = _pick_setting("Against", "x", axes or ["n_rows"])
        panels = ["none", *(name for name in axes if name != x)]
        facet = _pick_setting("One panel per", "panels", panels, summary.panel_setting(fits, x))
        shown = [x] if facet == "none" else [x, facet]
        both = _narrow(both, [name for name in swept if name not in shown])
    table = summary.summarise(both, ["experiment"] * bool(other) + shown, [measure])
    drawn = table.dropna(subset=f"{measure}_median")
    if drawn.empty:
        st.info("No fit has this measure at these settings.")
        return
    if other:  # this experiment first, so that its lines are the solid ones
        table = table.sort_values("experiment", key=lambda names: names != experiment.name, kind="stable")
        _describe_overlay(experiment, other, swept, set(drawn["experiment"]))
    frame.chart(measure_chart(table, x, measure, None if facet == "none" else facet, height=420), "explored")
    cut = (
        f"The chart shows the first {MOST_FACETS} panels."
        if facet in table and table[facet].nunique() > MOST_FACETS
        else ""
    )
    pooled = summary.pooling_note(both[both["experiment"] == experiment.name] if other else both, shown)
    frame.notes([BANDS, pooled, cut, MEASURES[measure].meaning])
    _table_with_downloads(table, "Chart data", f"{experiment.name[:30]} {measure}")


def _describe_overlay(ours: Experiment, theirs: Experiment, swept: list[str], drawn: set[str]) -> None:
    ids = [{source.dataset_id for source in one.sources} for one in (ours, theirs)]
    differences = overlay.differences(ours.spec, theirs.spec, [*swept, "dataset"] if ids[0] == ids[1] else swept)
    if ours.spec.dataset == theirs.spec.dataset and ids[0] != ids[1]:
        differences.append("Dataset: another file of the same name")
    apart = (
        f"They differ in {'. '.join(differences)}."
        if differences
        else "Beyond what is swept, their settings are the same."
    )
    st.markdown(literal(f"Dashed lines and open marks are “{theirs.name}”. {apart}"))
    for name in {ours.name, theirs.name} - drawn:
        st.warning(literal(f"“{name}” has no fit with this measure at these settings."))


def _heat_map(experiment: Experiment, fits: pd.DataFrame) -> None:
    pairings = matchups(fits, baseline_of(experiment))
    if not pairings:
        st.info("A heat map needs two algorithms.")
        return
    with st.container(horizontal=True):
        measure = pick_measure("Compare on", summary.measured(fits), "measure", width=330)
        matchup = widgets.choice("Pair", "pair", pairings, pairings[0])
        pairs = paired(fits, matchup, measure)
        if pairs.empty:
            st.info("These two have no paired values of this measure.")
            return
        axes = list(dict.fromkeys([*summary.main_axes(pairs), "n_rows", "k"]))
        x = _pick_setting("Across", "x", axes)
        y = _pick_setting("Down", "y", [name for name in axes if name != x])
    with st.container(horizontal=True):
        pairs = _narrow(pairs, _hidden(pairs, x, y))
    if pairs.empty:
        st.info("There are no pairs at these settings.")
        return
    table, look = effects_by(pairs, measure, [x, y]), looks(fits["algorithm"])
    frame.chart(effect_heat_map(table, x, y, measure, matchup, look), "heat map")
    frame.notes([*heat_map_key(table, measure, matchup, look), summary.pooling_note(pairs, [x, y])])
    shown = table.assign(clear=table["sign"] != 0).drop(columns="sign")
    _table_with_downloads(shown, "Heat map data", f"{experiment.name[:30]} {measure}")


def _table_with_downloads(table: pd.DataFrame, label: str, name: str) -> None:
    st.dataframe(table, hide_index=True, height=min(280, 38 + 35 * len(table)), placeholder="")
    downloads.offer(downloads.table(label, name, lambda: table), label, f"Download {label.lower()}")


def _one_fit(experiment: Experiment, fits: pd.DataFrame) -> None:
    with st.container(horizontal=True):
        fits = fits[fits["error"].isna()]
        fits = _narrow(fits, _hidden(fits), pooled=False)
        if fits.empty:
            st.info("There is no fit at these settings.")
            return
        algorithms = list(fits["algorithm"].unique())
        own = fits[fits["algorithm"] == widgets.choice("Algorithm", "algorithm", algorithms, algorithms[-1])]
        repeat = widgets.choice("Repeat", "repeat", own["repeat"].tolist(), int(own["repeat"].iloc[0]))
    fit = own[own["repeat"] == repeat].iloc[0]
    centres = centres_table(experiment, int(fit["fit"]))
    stopped = " (not converged)" if pd.notna(fit["converged"]) and not fit["converged"] else ""
    st.markdown(literal(f"Centres of fit {fit['fit']}, in original units{stopped}:"))
    _table_with_downloads(centres, "Centres", f"{experiment.name[:36]} fit {fit['fit']}")
    frame.link_to("Segments", "Open this fit as segments", experiment=experiment.id, fit=str(fit["fit"]))
    show_close_look(experiment, fits[fits["repeat"] >= repeat])


def _table(experiment: Experiment, fits: pd.DataFrame) -> None:
    show_fits(fits)


def _spec(experiment: Experiment, fits: pd.DataFrame) -> None:
    left, right = st.columns(2)
    left.code(to_toml(experiment.spec), "toml", wrap_lines=True)
    right.code("\n".join(f"{name}: {value}" for name, value in experiment.environment.items()), None)
