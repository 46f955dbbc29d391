"""Choosing a dataset and a feature set, the same way on every page."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.datasets import catalogue, library
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import FEATURE_SETS, default_feature_set, usable_feature_sets
from kmexp.datasets.features import feature_shape
from kmexp.ui.common import state, widgets
from kmexp.ui.common.elements import explained

FEATURES_HELP = explained({name: f"one row per {one.row}: {one.summary}" for name, one in FEATURE_SETS.items()})
GONE = "(gone)"


def dataset_names() -> dict[str, str]:
    """By id. The state holds ids, so another file of the same name never stands in."""
    return {library.id_of(name): name for name in library.names()}


def name_of(wanted: str) -> str | None:
    """None if the dataset is gone. An address that was typed by hand may give a name."""
    names = dataset_names()
    return names.get(wanted) or catalogue.name_of(wanted) or (wanted if wanted in names.values() else None)


def pick_dataset_name(
    default: str = library.SUPERMARKET, resets: Sequence[str] = ("features", "columns"), **more: Any
) -> str | None:
    """None if the dataset that the state names is gone."""
    names = dataset_names()
    wanted = state.get("dataset", default)
    found = name_of(wanted)
    if found and state.has("dataset"):
        state.update({"dataset": library.id_of(found)})
    if usual := name_of(default):
        default = library.id_of(usual)
    options = list(names) if found else [wanted, *names]
    hint = "You can add your own data on the Data page."
    shown = default if default in options else ""
    widgets.choice(
        "Dataset", "dataset", options, shown, lambda one: names.get(one, GONE), resets=resets, help=hint, **more
    )
    return found


def opened(name: str | None) -> Dataset:
    if name is None:
        raise InputError("The dataset that was chosen here has been deleted or replaced. Choose another.")
    with st.spinner("Opening the dataset"):
        return library.open_dataset(name)


def pick_features(dataset: Dataset, *preferred: str, resets: Sequence[str] = (), **more: Any) -> str:
    usable = usable_feature_sets(dataset.about)
    default = default_feature_set(dataset.about, *preferred)
    return widgets.choice("Features", "features", usable, default, resets=resets, help=FEATURES_HELP, **more)


def pick_table_columns(dataset: Dataset, given: Sequence[str] = ()) -> list[str]:
    """Empty for the usual ones. Only a plain table offers the choice, but one that was made elsewhere is shown."""
    if dataset.about.layout != "table" and not given and not state.get_all("columns"):
        return []
    usual = feature_columns(dataset, "columns") if dataset.about.layout == "table" else []
    options = dataset.about.numeric_columns or list(given)
    picked = widgets.choices("Columns", "columns", options, given or usual, placeholder="The usual ones")
    return [] if picked == usual else picked


def feature_columns(dataset: Dataset, features: str, columns: Sequence[str] = ()) -> list[str]:
    return _feature_columns(dataset.id, features, tuple(columns), dataset)


@st.cache_data(max_entries=64, show_spinner=False)
def _feature_columns(dataset_id: str, features: str, columns: tuple[str, ...], _dataset: Dataset) -> list[str]:
    _, names = feature_shape(_dataset, features, columns)
    return names
