"""The form of the Compare page. It opens with the settings of the comparison below it."""

from itertools import cycle
from typing import Any

import streamlit as st

from kmexp.datasets import library
from kmexp.experiments.design.spec import Spec, fields, unusual_settings
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.algorithms import ALGORITHMS, parameters_of
from kmexp.ui import frame, pickers, progress, state, widgets
from kmexp.ui.fields import field, spec_from_form

_LISTS = ("algorithms", "sizes", "columns")
_NOT_ON_THE_FORM = ("tol", "max_iter", "baseline", "scaling", "outliers", "outlier_kind", "order", "theta")


def _is_comparison(experiment: Experiment) -> bool:
    """Whether the form can show all of its settings."""
    unusual, spec = unusual_settings(experiment.spec), experiment.spec
    swept = [name for name, value in unusual.items() if isinstance(value, list) and len(value) > 1]
    on_the_form = unusual.keys() <= fields().keys() - set(_NOT_ON_THE_FORM) and isinstance(spec.k[0], int)
    return on_the_form and set(swept) <= set(_LISTS) and len(experiment.sources) == 1


def open_comparison() -> Experiment | None:
    """The one in the address or, unless the address fills in the form, the latest."""
    if not state.has("experiment"):
        latest = None if state.names() else next(filter(_is_comparison, records.experiments()), None)
        state.update({"experiment": latest.id if latest else None})
        state.show_in_address()  # now, so that Back finds it even if a click cuts this run short
        return latest
    experiment = records.find(state.get("experiment"))
    if experiment is None:
        st.warning("The comparison in this link has been deleted.")
    elif not _is_comparison(experiment):
        frame.link_to("Results", "The experiment in this link is a sweep. Open it in Results", experiment=experiment.id)
        return None
    return experiment


def form(shown: Experiment | None) -> None:
    base, usual = (shown.spec, shown.sources[0].dataset_id) if shown else (Spec(), library.SUPERMARKET)
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            dataset = pickers.opened(pickers.pick_dataset_name(usual))
            features = pickers.pick_features(dataset, *base.features)
            given: dict[str, Any] = {"dataset": dataset.name, "features": features}
            given["k"] = widgets.number("Clusters (k)", "k", int(base.k[0]), width=100)
            given["repeats"] = widgets.number(
                "Repeats", "repeats", base.repeats, help=fields()["repeats"].help, width=100
            )
            with st.popover("More", icon=":material/tune:"):
                given |= _more_settings(base)
            pressed = st.button("Run comparison", type="primary", icon=":material/play_arrow:")
        given["columns"] = pickers.pick_table_columns(dataset, () if state.has("dataset") else base.columns)
    progress.read_ahead(dataset, features, given["columns"])
    spec = spec_from_form(given)
    if pressed:
        state.replace(experiment=progress.start(spec).id)
        st.rerun()
    if shown and any(map(state.has, given)):
        st.info("The settings above have been changed. The results below are from before that.")


def _more_settings(base: Spec) -> dict[str, Any]:
    known, values = fields(), base.as_dict()
    given: dict[str, Any] = {"algorithms": field(known["algorithms"], base.names)}
    own = parameters_of(ALGORITHMS[one] for one in given["algorithms"] if one in ALGORITHMS)
    names = ["sizes", *(name for name in own if name not in _NOT_ON_THE_FORM), "seed"]
    for name, column in zip(names, cycle(st.columns(2)), strict=False):
        with column:
            given[name] = field(known[name], values.get(name, known[name].default), single=name not in _LISTS)
    return given
