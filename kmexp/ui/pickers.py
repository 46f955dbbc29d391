"""Choosing a dataset and a feature set, the same way on every page."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.datasets import catalogue, library
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import FEATURE_SETS, default_feature_set, usable_feature_sets
from kmexp.datasets.features import feature_shape
from kmexp.methods.algorithms import summaries
from kmexp.ui import state, widgets
from kmexp.ui.frame import explained

FEATURES_HELP = explained({name: f"one row per {one.row}: {one.summary}" for name, one in FEATURE_SETS.items()})
ALGORITHMS_HELP = explained(summaries())


def kept(key: str) -> dict[str, Any]:
    """Arguments for a widget whose value survives a visit to another page."""
    return {"key": key, "persist_state": "session"}


def pick_dataset_name(
    label: str = "Dataset", name: str = "dataset", resets: Sequence[str] = ("features", "columns"), **more: Any
) -> str | None:
    """None if the state's dataset is gone. The state holds an id, so another file of the same name never stands in."""
    names = {library.id_of(one): one for one in library.names()}
    wanted = state.get(name, library.SUPERMARKET)
    found = names.get(wanted) or catalogue.name_of(wanted) or (wanted if wanted in names.values() else None)
    if found and state.has(name):
        state.update({name: library.id_of(found)})
    options = list(names) if found else [wanted, *names]
    hint = "Add your own on the Data page. The blobs are generated."
    widgets.choice(
        label,
        name,
        options,
        library.SUPERMARKET,
        lambda one: names.get(one, "(gone)"),
        resets=resets,
        help=hint,
        **more,
    )
    return found


def opened(name: str | None) -> Dataset:
    if name is None:
        raise InputError("The dataset that was chosen here has been deleted or replaced. Choose another.")
    with st.spinner("Loading the dataset into DuckDB"):
        return library.open_dataset(name)


def pick_features(dataset: Dataset, *preferred: str, resets: Sequence[str] = ()) -> str:
    usable, default = usable_feature_sets(dataset.about), default_feature_set(dataset.about, *preferred)
    return widgets.choice("Features", "features", usable, default, resets=resets, help=FEATURES_HELP)


def pick_table_columns(dataset: Dataset) -> list[str]:
    """Only a plain table offers the choice, but one that was made elsewhere is shown."""
    about = dataset.about
    if about.layout != "table" and not state.get_all("columns"):
        return []
    default = [name for name in about.numeric_columns if name not in about.id_columns]
    return widgets.choices("Columns", "columns", about.numeric_columns, default, placeholder="All but the ids")


def shape_of(dataset: Dataset, features: str, columns: Sequence[str] = ()) -> tuple[int, list[str]]:
    return _shape(dataset.id, features, tuple(columns), dataset)


@st.cache_data(max_entries=64, show_spinner=False)
def _shape(dataset_id: str, features: str, columns: tuple[str, ...], _dataset: Dataset) -> tuple[int, list[str]]:
    return feature_shape(_dataset, features, columns)
