"""The Sweep form's fields for the parameters of outside algorithms."""

from contextlib import suppress

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.experiments.design.algorithm_list import loaded, names_of
from kmexp.experiments.design.ranges import check_separators
from kmexp.methods.outside import settable
from kmexp.ui.common import state, widgets
from kmexp.ui.common.field_errors import FieldErrors
from kmexp.ui.common.text import literal

_FIELDS_PER_ROW = 3


def outside_fields(algorithms: list[str], errors: FieldErrors) -> dict[str, str]:
    """What has been typed, by names such as `Class.parameter`. Only what is on offer is loaded."""
    estimators: dict[str, object] = {}
    with suppress(InputError):  # the form says what is wrong when it is read as a whole
        estimators = loaded(algorithms, may_import=False)
    given: dict[str, str] = {}
    for name, estimator in zip(names_of(list(estimators)), estimators.values(), strict=True):
        # A spec can bring further ones, such as a pipeline's step, which must not be dropped out of sight.
        brought = [one.removeprefix(f"{name}.") for one in state.names() if one.startswith(f"{name}.")]
        placeholders = settable(estimator)
        placeholders |= {path: "" for path in brought if path not in placeholders}
        if placeholders:
            with st.container(border=True):
                st.markdown(f"**Parameters of {literal(name)}**")
                st.caption("Give a value, or several to sweep. An empty field keeps what it shows in grey.")
                given |= _fields(name, placeholders, errors)
    return given


def _fields(algorithm: str, placeholders: dict[str, str], errors: FieldErrors) -> dict[str, str]:
    paths = list(placeholders)
    given = {}
    for first in range(0, len(paths), _FIELDS_PER_ROW):
        names = {path: f"{algorithm}.{path}" for path in paths[first : first + _FIELDS_PER_ROW]}
        for (path, name), column in zip(names.items(), st.columns(_FIELDS_PER_ROW), strict=False):
            with column:
                given[name] = widgets.text(literal(path), name, placeholder=_as_typed(placeholders[path]))
        errors.leave_room(*names.values())
    for name, typed in given.items():
        with errors.catching():
            check_separators(name, typed, whole=False)
    return {name: typed for name, typed in given.items() if typed.strip()}


def _as_typed(value: str) -> str:
    """Words are typed without quotes."""
    return value.strip("'")
