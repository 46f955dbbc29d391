"""The Sweep page's form. Its fields are those of a spec."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from kmexp.datasets import library
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.errors import check_choice
from kmexp.datasets.feature_sets import default_feature_set, usable_feature_sets
from kmexp.datasets.features import ORDERS, check_buildable
from kmexp.datasets.scaling import SCALINGS
from kmexp.experiments import planning, store
from kmexp.experiments.algorithms import ALGORITHMS, SEARCHES, STARTS
from kmexp.experiments.grid import count_fits
from kmexp.experiments.outliers import OUTLIER_KINDS
from kmexp.experiments.presets import PRESETS
from kmexp.experiments.spec import AUTO, Spec, parse_spec, read_toml
from kmexp.experiments.values import RANGE_HELP
from kmexp.ui import frame, pickers
from kmexp.ui.frame import explained

_LOADED, _EDITION = "sweep spec", "sweep edition"


def fill(spec: Spec) -> None:
    """Put a spec into the form. New widget keys make every field take its value."""
    check_choice("dataset", spec.dataset, library.names())
    for features in set(spec.features) - {AUTO}:
        check_buildable(library.open_dataset(spec.dataset), features)
    st.session_state[_LOADED], st.session_state[_EDITION] = spec, st.session_state.get(_EDITION, 0) + 1
    st.session_state["sweep dataset"] = spec.dataset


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


class _Fields:
    def __init__(self) -> None:
        self.spec: Spec = st.session_state.get(_LOADED, Spec())
        self.given: dict[str, Any] = {}

    def key(self, field: str) -> str:
        return f"sweep {field} {st.session_state.get(_EDITION, 0)}"

    def text(self, where: Any, field: str, label: str, hint: str = RANGE_HELP, **more: Any) -> None:
        value = getattr(self.spec, field)
        typed = ", ".join(str(part).removesuffix(".0") for part in value) if isinstance(value, tuple) else str(value)
        self.given[field] = where.text_input(label, typed, help=hint, **more, **pickers.kept(self.key(field)))

    def several(self, where: Any, field: str, label: str, choices: Mapping[str, str]) -> None:
        chosen = getattr(self.spec, field)
        self.given[field] = where.multiselect(
            label, list(choices), chosen, help=explained(choices), **pickers.kept(self.key(field))
        )

    def one(self, where: Any, field: str, label: str, choices: Mapping[str, str]) -> None:
        index = list(choices).index(getattr(self.spec, field))
        self.given[field] = where.selectbox(
            label, list(choices), index, help=explained(choices), **pickers.kept(self.key(field))
        )


def form() -> tuple[Dataset, dict[str, Any]]:
    fields = _Fields()
    data, algorithm, stress = st.columns(3, border=True)
    with data:
        st.markdown("**Data**")
        dataset = pickers.pick_dataset("sweep dataset")
        usable = usable_feature_sets(dataset.about)
        features = [name for name in fields.spec.features if name in usable] or [default_feature_set(dataset.about)]
        key = pickers.kept(f"{fields.key('features')} {dataset.id}")
        fields.given |= {
            "dataset": dataset.name,
            "features": st.multiselect("Features", usable, features, help=pickers.FEATURES_HELP, **key),
        }
        columns = fields.spec.columns if fields.spec.dataset == dataset.name else ()
        fields.given["columns"] = pickers.pick_table_columns(dataset, fields.key("columns"), columns)
        if columns and dataset.about.layout != "table":
            fields.given["columns"] = st.multiselect(
                "Only these columns", columns, columns, **pickers.kept(fields.key("only"))
            )
        fields.several(st, "scaling", "Scaling", SCALINGS)
        left, right = st.columns(2)
        fields.text(left, "sizes", "Sizes", f"{RANGE_HELP} all is every row, and auto is about eight sizes up to that.")
        fields.one(right, "order", "Order of rows", ORDERS)
        if "pool" in fields.given["features"]:
            fields.text(
                st,
                "theta",
                "θ",
                "What fills the pool's unrated entries: item-mean, global-mean or a number. 0 is none.",
            )
    with algorithm:
        st.markdown("**Algorithms**")
        fields.several(st, "algorithms", "Algorithms", {name: one.summary for name, one in ALGORITHMS.items()})
        left, right = st.columns(2)
        fields.text(left, "k", "Clusters (k)")
        fields.text(right, "beta", "β (× auto)", f"Only improved uses it. {RANGE_HELP}")
        fields.several(st, "init", "Start", STARTS)
        fields.several(st, "search", "Search", SEARCHES)
    with stress:
        st.markdown("**Stopping, outliers and repeats**")
        left, right = st.columns(2)
        fields.text(
            left,
            "tol",
            "Tolerance",
            f"A fit stops when its centres move less than this on average, in spreads of the data. {RANGE_HELP}",
        )
        fields.text(right, "max_iter", "Iteration limit")
        fields.text(left, "outliers", "Share of outliers", "Extra rows planted in each slice, such as 0, 1%, 5%.")
        fields.one(
            right, "outlier_kind", "Kind of outliers", {name: kind.summary for name, kind in OUTLIER_KINDS.items()}
        )
        fields.text(left, "repeats", "Repeats", "Each has its own start. More give narrower intervals.")
        fields.text(right, "seed", "Seed", "The same seed gives the same results, timings aside.")
        fields.text(st, "name", "Name", "Shown in Results.", placeholder="Made up if left empty")
    return dataset, fields.given


def number_of_fits(spec: Spec, dataset: Dataset) -> int:
    count_fits(spec, len(spec.features) * len(spec.sizes))
    rows = {features: pickers.shape_of(dataset, features, spec.columns)[0] for features in spec.features}
    return count_fits(
        spec, sum(len(planning.resolve_sizes(spec, features, rows[features], max(spec.k))) for features in rows)
    )


def ready_to_start(spec: Spec) -> Spec:
    """A preset can be run many times, so its name is numbered. A name that the user typed must be new."""
    return replace(spec, name=store.free_name(spec.name)) if spec.name in PRESETS else spec
