"""The number boxes of the Segments page, and its choices about columns."""

import re
from typing import Any

import streamlit as st

from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.table_columns import column_kinds
from kmexp.ui.common import pickers, state, widgets
from kmexp.ui.common.field_errors import FieldErrors
from kmexp.ui.common.text import spoken
from kmexp.ui.segments.displayed import KIND, WEIGHT

Form = dict[str, Any]  # what was chosen, with None or nothing for a default

_MOST_WEIGHT_BOXES = 15
_MOST_WEIGHT = 1000
_BOX_WIDTH = 160


def whole_number(label: str, name: str, least: int, most: int, errors: FieldErrors, **more: Any) -> int | None:
    """A text box, because Streamlit's number box drops commas and letters in silence. Its error needs a room."""
    typed = widgets.text(label, name, **more).strip()
    if re.fullmatch("[0-9]{1,9}", typed) and least <= int(typed) <= most:
        return int(typed)
    if typed:
        errors.add(f"Give one whole number from {least} to {most:,}, not “{typed}”.", about=name)
    return None


def column_choices() -> list[str]:
    """The names in the page's state that hold for one dataset's columns."""
    return ["columns", "also", "weighted", *(name for name in state.names() if name.startswith((WEIGHT, KIND)))]


def pick_columns(dataset: Dataset, features: str, errors: FieldErrors) -> Form:
    if features == "columns":
        return _pick_table_columns(dataset, errors)
    return _pick_weights(dataset, features, errors)


def _pick_table_columns(dataset: Dataset, errors: FieldErrors) -> Form:
    """A table can have dozens of columns, so only those that are picked get boxes."""
    judged = column_kinds(dataset)

    def pick(label: str, name: str, options: list[str], placeholder: str) -> list[str]:
        def with_kind(column: str) -> str:
            return f"{column} ({judged.get(column, 'not in this table')})"

        return widgets.choices(label, name, options, [], format_func=with_kind, placeholder=placeholder)

    labels = [column for column, kind in judged.items() if kind in (ColumnKind.FLAG, ColumnKind.CATEGORY)]
    with st.container(horizontal=True):
        form: Form = {"columns": pick("Columns that define the segments", "columns", list(judged), "The usual ones")}
        added = pick("Flags and categories to add", "also", labels, "None")
        changed = pick("Change the kind or weight of", "weighted", list(judged), "None")
    form |= {WEIGHT + column: "1" for column in added}
    for column in changed:
        if column not in judged:
            continue
        row = st.container(horizontal=True, vertical_alignment="center")
        errors.leave_room(WEIGHT + column)
        with row:
            st.text(column, width=_BOX_WIDTH)
            look: dict[str, Any] = {"label_visibility": "collapsed", "width": _BOX_WIDTH}
            kind = widgets.choice(spoken(f"Kind of {column}"), KIND + column, list(ColumnKind), judged[column], **look)
            form[KIND + column] = None if kind == judged[column] else kind.value
            weight = _weight(column, errors, placeholder="Weight; 0 leaves it out", width=200)
        form[WEIGHT + column] = weight or form.get(WEIGHT + column)
    return form


def _pick_weights(dataset: Dataset, features: str, errors: FieldErrors) -> Form:
    form: Form = {"columns": pickers.pick_table_columns(dataset)}
    columns = pickers.feature_columns(dataset, features, form["columns"])
    st.caption("The larger its weight, the more a column counts. A weight of 0 leaves the column out.")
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
        errors.add(f"Give one number from 0 to {_MOST_WEIGHT}, such as 1.5, not “{typed}”.", about=name)
    return None
