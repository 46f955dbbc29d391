"""The number boxes of the Segments page, and its choices about columns."""

import re
from typing import Any

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.datasets.catalogue import Dataset
from kmexp.ui import pickers, widgets
from kmexp.ui.field_errors import FieldErrors
from kmexp.ui.segment_work import WEIGHT
from kmexp.ui.text import spoken

Form = dict[str, Any]  # what was chosen, with None or nothing for a default

_MOST_WEIGHT_BOXES, _MOST_WEIGHT = 15, 1000
_BOX_WIDTH = 160


def whole_number(label: str, name: str, least: int, most: int, errors: FieldErrors, **more: Any) -> int | None:
    """A text box, because Streamlit's number box drops commas and letters in silence. Its error needs a room."""
    typed = widgets.text(label, name, **more).strip()
    if re.fullmatch("[0-9]{1,9}", typed) and least <= int(typed) <= most:
        return int(typed)
    if typed:
        with errors.catching():
            raise InputError(f"Give one whole number from {least} to {most:,}, not “{typed}”.", about=name)
    return None


def pick_columns(dataset: Dataset, features: str, errors: FieldErrors) -> Form:
    form: Form = {"columns": pickers.pick_table_columns(dataset)}
    columns = pickers.shape_of(dataset, features, form["columns"])[1]
    st.caption("A weight multiplies a column after scaling. 0 leaves the column out.")
    if len(columns) > _MOST_WEIGHT_BOXES:
        columns = widgets.choices("Columns to weigh or leave out", "weighted", columns, [])
    row = st.container(horizontal=True)
    errors.leave_room(*(WEIGHT + column for column in columns))
    for column in columns:
        with row, st.container(width=_BOX_WIDTH, gap="xxsmall"):
            st.text(column)
            form[WEIGHT + column] = _weight(column, errors, placeholder="1")
    return form


def _weight(column: str, errors: FieldErrors, **more: Any) -> str | None:
    name = WEIGHT + column
    errors.labels[name] = f"Weight of {column}"
    typed = widgets.text(spoken(errors.labels[name]), name, label_visibility="collapsed", **more).strip()
    if re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", typed) and float(typed) <= _MOST_WEIGHT:
        return typed
    if typed:
        with errors.catching():
            raise InputError(f"Give one number from 0 to {_MOST_WEIGHT}, such as 1.5, not “{typed}”.", about=name)
    return None
