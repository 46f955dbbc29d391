"""Sections that Compare and Results share: what was run, a close look at single fits, and the table of fits."""

import pandas as pd
import streamlit as st

from kmexp.base.messages import counted
from kmexp.experiments.analysis import summary
from kmexp.experiments.design.spec import unusual_settings
from kmexp.experiments.storage.fits import fit_details
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import sample_of
from kmexp.reports.fit_figures import clusterings_chart, convergence_chart
from kmexp.ui.common.elements import chart, heading, notes
from kmexp.ui.common.text import label_of, literal

_CURVES = 10  # repeats drawn in the convergence chart
_DATASETS_NAMED = 3
_SECONDS = st.column_config.NumberColumn(format="%.5f")


def show_subject(experiment: Experiment) -> None:
    """What was run, with every setting that is not the default."""
    spec = experiment.spec
    k = summary.describe_values(pd.Series(spec.k, dtype=str if "true" in spec.k else int))
    parts = [
        ", ".join(spec.dataset) if len(spec.dataset) <= _DATASETS_NAMED else counted(len(spec.dataset), "dataset"),
        ", ".join(spec.features),
        f"k = {k}" if len(spec.k) == 1 else f"k: {k}",
        counted(spec.repeats, "repeat"),
    ]
    for name, value in unusual_settings(spec).items():
        if name not in ("name", "dataset", "features", "k", "repeats"):
            shown = spec.names if name == "algorithms" else value
            parts.append(f"{label_of(name)}: {summary.describe_spec_value(shown)}")
    st.markdown(literal(f"Results for {' · '.join(parts)}"), width="stretch")


def show_close_look(experiment: Experiment, fits: pd.DataFrame) -> None:
    """Convergence and clusterings of `fits`, which share one setting and differ in algorithm and repeat."""
    fits = fits[fits["error"].isna()]
    if fits.empty:
        return
    first = fits.iloc[0]
    drawn = fits[fits["repeat"] < first["repeat"] + _CURVES]
    details = fit_details(experiment, drawn["fit"].tolist())
    if not details:
        return
    setting = ", ".join(f"{summary.noun(name)} = {summary.format_value(first[name])}" for name in ("n_rows", "k"))
    if fits["search"].notna().any():
        heading("Convergence")
        threshold = float((fits["tol"] * fits["k"]).max())
        chart(convergence_chart(details, threshold), "convergence")
        notes(
            [
                f"Each line is one fit, for up to {_CURVES} repeats at {setting}. "
                "A fit stops when its movement falls below the dashed line."
            ]
        )
    heading("The clusterings")
    shown = set(fits.loc[fits["repeat"] == first["repeat"], "fit"])
    space = sample_of(experiment, details[0])
    of_first_repeat = [one for one in details if one.fit in shown] or details[:1]
    chart(clusterings_chart(space.values, of_first_repeat), "clusterings")
    notes(
        [
            f"Repeat {first['repeat']} at {setting} is drawn on {len(space.values):,} rows in one shared projection. "
            "Diamonds are centres, and each row has the colour of the nearest."
        ]
    )


def show_fits(fits: pd.DataFrame) -> None:
    """Columns that say the same of every fit are left to the download."""
    constant = [
        name
        for name in (*summary.settings_of(fits), "threads", "host")
        if name not in ("n_rows", "k") and fits[name].nunique() <= 1
    ]
    shown = fits.drop(columns=constant).dropna(axis=1, how="all")
    st.dataframe(
        shown,
        hide_index=True,
        height=320,
        placeholder="",
        column_config=dict.fromkeys(["runtime_s", "plain_runtime_s"], _SECONDS),
    )
