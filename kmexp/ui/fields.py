"""A form's widget for any parameter, drawn from its definition."""

from typing import Any

import streamlit as st

from kmexp.experiments.design.ranges import RANGE_HELP
from kmexp.methods.parameters import Choice, Name, Parameter
from kmexp.ui.frame import explained
from kmexp.ui.pickers import kept
from kmexp.ui.text import literal


def field(parameter: Parameter, value: Any, key: str, *, single: bool = False) -> object:
    """What the user has typed or chosen. With `single`, a choice that could be swept takes one value."""
    kind, label = parameter.kind, literal(parameter.label)
    values = list(value) if isinstance(value, tuple) else [value]
    many = parameter.many and not single
    if isinstance(kind, Choice):
        choices, hint = list(kind.meanings), f"{literal(parameter.help)}\n{explained(kind.meanings)}"
        if many:
            return st.multiselect(label, choices, values, help=hint, **kept(key))
        return st.selectbox(label, choices, choices.index(values[0]), help=hint, **kept(key))
    if isinstance(kind, Name):
        return st.text_input(label, value, placeholder=parameter.help, **kept(key))
    typed = ", ".join(str(part).removesuffix(".0") for part in values)
    hint = f"{parameter.help} {RANGE_HELP}" if many else parameter.help
    return st.text_input(label, typed, help=literal(hint), **kept(key))
