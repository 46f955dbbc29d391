"""The Sweep page's form. Its fields are those of a spec."""

from dataclasses import replace
from itertools import product
from typing import Any

import streamlit as st

from kmexp.datasets import library
from kmexp.datasets.feature_sets import default_feature_set, usable_feature_sets
from kmexp.datasets.features import check_buildable
from kmexp.experiments.design.presets import PRESETS
from kmexp.experiments.design.spec import AUTO, Spec, fields, parse_spec
from kmexp.experiments.design.toml import read_toml
from kmexp.experiments.storage import records
from kmexp.methods import loading
from kmexp.methods.algorithms import ALGORITHMS, parameters_of
from kmexp.ui import frame, pickers
from kmexp.ui.fields import field

_LOADED, _EDITION = "sweep spec", "sweep edition"


def fill(spec: Spec) -> None:
    """Put a spec into the form. New widget keys make every field take its value."""
    spec = replace(spec, dataset=tuple(library.split_names(spec.dataset)))
    for name, features in product(spec.dataset, spec.features):
        dataset = library.open_dataset(name)
        if features != AUTO:
            check_buildable(dataset, features)
    st.session_state[_LOADED], st.session_state[_EDITION] = spec, st.session_state.get(_EDITION, 0) + 1


def starting_points() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = [
            replace(preset.spec, name=name) for name, preset in PRESETS.items() if st.button(name, help=preset.question)
        ]
        with st.popover("Load TOML", icon=":material/upload:"):
            upload = st.file_uploader("A spec file", type="toml", max_upload_size=2)
    with frame.showing_errors():
        if upload and upload.file_id != st.session_state.get("sweep upload"):
            st.session_state["sweep upload"] = upload.file_id
            chosen.append(parse_spec(read_toml(upload.getvalue())))
        if chosen:
            fill(chosen[0])


class _Form:
    def __init__(self) -> None:
        self.spec: Spec = st.session_state.get(_LOADED, Spec())
        self.given: dict[str, Any] = {}

    def key(self, name: str) -> str:
        return f"sweep {name} {st.session_state.get(_EDITION, 0)}"

    def row(self, *names: str) -> None:
        for name, column in zip(names, st.columns(len(names)), strict=True):
            parameter = fields()[name]
            value: Any = self.spec.parameters.get(name, getattr(self.spec, name, parameter.default))
            if name == "algorithms":
                value = tuple(next((n for n, r in loading.offered().items() if r == one), one) for one in value)
            with column:
                self.given[name] = field(parameter, value, self.key(name))


def form() -> dict[str, Any]:
    shown = _Form()
    data, algorithms, stress = st.columns(3, border=True)
    with data:
        st.markdown("**Data**")
        _pick_data(shown)
        shown.row("scaling")
        shown.row("sizes", "order")
        if "pool" in shown.given["features"]:
            shown.row("theta")
    with algorithms:
        st.markdown("**Algorithms**")
        shown.row("algorithms")
        shown.row("k", "baseline")
        for name in parameters_of(ALGORITHMS[one] for one in shown.given["algorithms"] if one in ALGORITHMS):
            if name not in ("tol", "max_iter"):
                shown.row(name)
    with stress:
        st.markdown("**Stopping, outliers and repeats**")
        shown.row("tol", "max_iter")
        shown.row("outliers", "outlier_kind")
        shown.row("repeats", "seed")
        shown.row("name")
    return shown.given


def _pick_data(shown: _Form) -> None:
    """These fields offer only what the chosen dataset has."""
    names = st.multiselect("Datasets", library.names(), shown.spec.dataset, **pickers.kept(shown.key("dataset")))
    shown.given["dataset"] = names
    if len(names) != 1:
        shown.row("features")
        return
    dataset = library.open_dataset(names[0])
    usable = usable_feature_sets(dataset.about)
    features = [name for name in shown.spec.features if name in usable] or [default_feature_set(dataset.about)]
    key = pickers.kept(f"{shown.key('features')} {dataset.id}")
    shown.given["features"] = st.multiselect("Features", usable, features, help=pickers.FEATURES_HELP, **key)
    columns = shown.spec.columns if shown.spec.dataset == (dataset.name,) else ()
    shown.given["columns"] = pickers.pick_table_columns(dataset)
    if columns and dataset.about.layout != "table":
        key = pickers.kept(shown.key("only"))
        shown.given["columns"] = st.multiselect("Only these columns", columns, columns, **key)


def ready_to_start(spec: Spec) -> Spec:
    """A preset can be run many times, so its name is numbered. A name that the user typed must be new."""
    return replace(spec, name=records.free_name(spec.name)) if spec.name in PRESETS else spec
