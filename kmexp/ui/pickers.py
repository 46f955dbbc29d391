"""Choosing a dataset and a feature set, the same way on every page."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from kmexp.datasets import catalogue, library
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import FEATURE_SETS, default_feature_set, usable_feature_sets
from kmexp.datasets.features import feature_shape
from kmexp.methods.algorithms import summaries
from kmexp.ui.frame import explained
from kmexp.ui.text import literal

FEATURES_HELP = explained({name: f"one row per {one.row}: {one.summary}" for name, one in FEATURE_SETS.items()})
ALGORITHMS_HELP = explained(summaries())


def kept(key: str) -> dict[str, Any]:
    """Arguments for a widget whose value survives a visit to another page."""
    return {"key": key, "persist_state": "session"}


def pick_dataset_name(key: str, label: str = "Dataset") -> str:
    """A link can choose the dataset, with ?dataset=NAME."""
    names = library.names()
    linked = st.query_params.pop("dataset", None)
    if linked in names:
        st.session_state[key] = linked
    elif st.session_state.get(key, names[0]) not in names:
        renamed = catalogue.name_of(st.session_state.get(f"{key} id", ""))
        if not renamed:
            st.toast(literal(f"“{st.session_state[key]}” has been deleted."))
        st.session_state[key] = renamed or names[0]
    return str(st.selectbox(label, names, help="Add your own on the Data page. The blobs are generated.", **kept(key)))


def pick_dataset(key: str, label: str = "Dataset") -> Dataset:
    name = pick_dataset_name(key, label)
    with st.spinner("Loading the dataset into DuckDB"):
        dataset = library.open_dataset(name)
    st.session_state[f"{key} id"] = dataset.id
    return dataset


def pick_features(dataset: Dataset, key: str, *preferred: str) -> str:
    usable = usable_feature_sets(dataset.about)
    index = usable.index(default_feature_set(dataset.about, *preferred))
    return str(st.selectbox("Features", usable, index, help=FEATURES_HELP, **kept(f"{key} {dataset.id}")))


def pick_table_columns(dataset: Dataset, key: str, chosen: Sequence[str] = ()) -> list[str]:
    """For a plain table, the columns to use. Other datasets have no such choice."""
    about = dataset.about
    if about.layout != "table":
        return []
    default = [name for name in about.numeric_columns if (name in chosen if chosen else name not in about.id_columns)]
    return st.multiselect(
        "Columns", about.numeric_columns, default, placeholder="All but the ids", **kept(f"{key} {dataset.id}")
    )


def shape_of(dataset: Dataset, features: str, columns: Sequence[str] = ()) -> tuple[int, list[str]]:
    return _shape(dataset.id, features, tuple(columns), dataset)


@st.cache_data(max_entries=64, show_spinner=False)
def _shape(dataset_id: str, features: str, columns: tuple[str, ...], _dataset: Dataset) -> tuple[int, list[str]]:
    return feature_shape(_dataset, features, columns)
