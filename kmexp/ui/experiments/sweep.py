"""The Sweep page's form. Its fields are those of a spec."""

from dataclasses import replace
from itertools import product
from typing import Any

import streamlit as st

from kmexp.base.errors import blaming
from kmexp.base.messages import counted
from kmexp.datasets import library
from kmexp.datasets.feature_sets import default_feature_set, usable_feature_sets
from kmexp.datasets.features import check_buildable
from kmexp.experiments.design.plan import plan
from kmexp.experiments.design.presets import PRESETS
from kmexp.experiments.design.spec import AUTO, Spec, fields, parse_spec, unusual_settings
from kmexp.experiments.design.toml import read_toml, to_toml
from kmexp.experiments.storage import records
from kmexp.methods import loading
from kmexp.methods.algorithms import ALGORITHMS, parameters_of
from kmexp.methods.parameters import Choice
from kmexp.ui.common import downloads, elements, frame, pickers, state, widgets
from kmexp.ui.common.field_errors import FieldErrors
from kmexp.ui.common.text import label_of, literal
from kmexp.ui.experiments import progress
from kmexp.ui.experiments.fields import as_typed, field, spec_from_form
from kmexp.ui.experiments.outside_fields import outside_fields

_STOPPING = ("tol", "max_iter")


def state_of(spec: Spec) -> dict[str, str | list[str]]:
    """The state of a form that shows this spec."""
    datasets = library.split_names(spec.dataset)
    for name, features in product(datasets, spec.features):
        dataset = library.open_dataset(name)
        if features != AUTO:
            check_buildable(dataset, features)
    values = {name: _as_in_form(name, value) for name, value in unusual_settings(spec).items()}
    return values | {"dataset": list(map(library.id_of, datasets))}


def _as_in_form(name: str, value: Any) -> str | list[str]:
    if _is_picked_from_a_list(name):
        offered = [*loading.offered().items(), *loading.offered_scores().items()]
        short_names = {reference: short_name for short_name, reference in offered}
        return [short_names.get(one, one) for one in value]
    if isinstance(value, str):
        return value
    if "." in name:  # a parameter of an outside algorithm, for which 1.0 may not mean 1
        return ", ".join(map(str, value))
    return as_typed(value)


def _is_picked_from_a_list(name: str) -> bool:
    if name in ("columns", "scores"):
        return True
    parameter = fields().get(name)
    return parameter is not None and isinstance(parameter.kind, Choice) and parameter.many


def starting_points() -> None:
    chosen = None
    with st.container(horizontal=True, vertical_alignment="center"):
        for name, preset in PRESETS.items():
            if st.button(name, help=preset.question):
                chosen = replace(preset.spec, name=name)
        with st.popover("Load TOML", icon=":material/upload:"):
            upload = st.file_uploader("A spec file", type="toml", max_upload_size=2)
    with elements.showing_errors():
        if upload and upload.file_id != st.session_state.get("sweep upload"):
            st.session_state["sweep upload"] = upload.file_id
            chosen = parse_spec(read_toml(upload.getvalue()))
        if chosen:
            state.replace(**state_of(chosen))


def form(errors: FieldErrors) -> dict[str, Any]:
    """What has been typed and chosen."""
    given: dict[str, Any] = {}
    known = fields()

    def row(*names: str) -> None:
        for name, column in zip(names, st.columns(len(names)), strict=True):
            with column:
                given[name] = field(known[name], known[name].default)
        errors.leave_room(*names)

    data, algorithms, stress = st.columns(3, border=True)
    with data:
        st.markdown("**Data**")
        given |= _pick_data(errors)
        for name in ("scaling", "sizes", "widths", "order"):
            row(name)
        if "pool" in given["features"]:
            row("theta")
    with algorithms:
        st.markdown("**Algorithms**")
        row("algorithms")
        row("k", "baseline")
        for name in parameters_of(ALGORITHMS[one] for one in given["algorithms"] if one in ALGORITHMS):
            if name not in _STOPPING:
                row(name)
    with stress:
        st.markdown("**Stopping, outliers and repeats**")
        row(*_STOPPING)
        row("outliers")
        row("outlier_kind")
        row("repeats", "seed")
        row("name")
        if loading.offered_scores() or state.get_all("scores"):
            hint = "You can choose among the scores that were named when the dashboard started."
            offered = list(loading.offered_scores())
            given["scores"] = widgets.choices(known["scores"].label, "scores", offered, [], help=hint)
            errors.leave_room("scores")
    return given | outside_fields(given["algorithms"], errors)


def start_row(given: dict[str, Any], errors: FieldErrors) -> None:
    """The button stays when there are errors, since the click on it may be what ends the typing that mends them."""
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Start sweep", type="primary", icon=":material/play_arrow:")
        with errors.catching():
            if None in given["dataset"]:
                with blaming("dataset"):
                    pickers.opened(None)
            if spec := spec_from_form(given, errors):
                _offer(spec, pressed)
        if errors.faulty:  # their messages may be off the screen
            labels = ", ".join(f"**{literal(label_of(name))}**" for name in errors.faulty)
            st.markdown(f":red[The sweep cannot start yet. See the message under {labels}.]")


def _offer(spec: Spec, pressed: bool) -> None:
    fits = plan(spec, progress.tables()).total
    toml = downloads.file(spec.name or "sweep", "toml", lambda: to_toml(spec))
    downloads.offer({"TOML": toml}, "sweep", "Download TOML")
    st.markdown(f"**{counted(fits, 'fit')}** will run in the background, even if you close this tab.")
    if pressed:
        frame.go_to("Results", experiment=progress.start(_ready_to_start(spec)).id)


def _pick_data(errors: FieldErrors) -> dict[str, Any]:
    """These fields offer only what the chosen dataset has."""
    known = pickers.dataset_names()
    ids = widgets.choices(
        "Datasets",
        "dataset",
        list(known),
        [library.SUPERMARKET],
        ("features", "columns"),
        format_func=lambda one: known.get(one) or pickers.name_of(one) or pickers.GONE,
    )
    errors.leave_room("dataset")
    names = list(map(pickers.name_of, ids))
    dataset = pickers.opened(names[0]) if len(names) == 1 and None not in names else None
    if dataset:
        usable = usable_feature_sets(dataset.about)
        default = [default_feature_set(dataset.about)]
        features: object = widgets.choices("Features", "features", usable, default, help=pickers.FEATURES_HELP)
    else:
        features = field(fields()["features"], AUTO)
    errors.leave_room("features")
    if dataset:
        columns = pickers.pick_table_columns(dataset)
    else:
        columns = widgets.choices("Columns", "columns", [], []) if state.get_all("columns") else []
    errors.leave_room("columns")
    return {"dataset": names, "features": features, "columns": columns}


def _ready_to_start(spec: Spec) -> Spec:
    """A preset can be run many times, so its name is numbered. A name that the user typed must be new."""
    return replace(spec, name=records.free_name(spec.name)) if spec.name in PRESETS else spec
