"""A form's widget for any parameter, drawn from its definition."""

from contextlib import suppress
from typing import Any

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.experiments.analysis.summary import format_value
from kmexp.experiments.design.ranges import RANGE_HELP, check_separators, expand
from kmexp.experiments.design.spec import Spec, fields, parse_field, parse_spec
from kmexp.methods.parameters import Choice, Number, Parameter, Text
from kmexp.ui.common import widgets
from kmexp.ui.common.elements import explained
from kmexp.ui.common.field_errors import FieldErrors
from kmexp.ui.common.text import literal

_VALUES_SHOWN = 8


def field(parameter: Parameter, default: Any, *, single: bool = False) -> object:
    """What the user has typed or chosen. With `single`, a choice that could be swept takes one value."""
    kind, label, name = parameter.kind, parameter.label, parameter.name
    values = list(default) if isinstance(default, tuple | list) else [default]
    many = parameter.many and not single
    if isinstance(kind, Choice):
        choices = list(kind.meanings)
        hint = f"{literal(parameter.help)}\n{explained(kind.meanings)}"
        if many:
            return widgets.choices(label, name, choices, values, help=hint)
        return widgets.choice(label, name, choices, values[0], help=hint)
    if isinstance(kind, Text):
        return widgets.text(label, name, default, help=literal(parameter.help))
    hint = f"{parameter.help} {RANGE_HELP}" if many else parameter.help
    typed = number_box(parameter, values, hint)
    with suppress(InputError):  # the form says what is wrong when it is read as a whole
        _check_typed(parameter, typed)
        _show_reading(typed, expand(name, typed))
    return typed


def number_box(parameter: Parameter, default: object, hint: str, **more: Any) -> str:
    """A text box, because Streamlit's number box drops commas and letters in silence."""
    return widgets.text(parameter.label, parameter.name, as_typed(default), help=literal(hint) or None, **more)


def as_typed(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    return ", ".join(str(part).removesuffix(".0") for part in parts)


def spec_from_form(given: dict[str, Any], errors: FieldErrors) -> Spec | None:
    """None if there are errors. The fields are first read one by one, so that all the bad ones are marked at once."""
    known = fields()
    for name, typed in given.items():
        if name in known and isinstance(typed, str):
            with errors.catching():
                _check_typed(known[name], typed)
                parse_field(known[name], typed)
    if not errors.messages:
        with errors.catching():
            return parse_spec(given)
    return None


def _check_typed(parameter: Parameter, typed: str) -> None:
    if not isinstance(parameter.kind, Text | Choice):
        whole = isinstance(parameter.kind, Number) and parameter.kind.whole
        check_separators(parameter.name, typed, whole)


def _show_reading(typed: str, values: list[object]) -> None:
    shown = list(map(format_value, values))
    if len(shown) > _VALUES_SHOWN:
        shown[_VALUES_SHOWN - 2 : -1] = ["…"]
    if len(values) > 1:
        st.caption(literal(f"{len(values):,} values: {' · '.join(shown)}"))
    elif values and as_typed(values) != typed.strip():
        st.caption(literal(f"Read as {shown[0]}"))
