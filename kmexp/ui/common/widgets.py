"""Widgets that show and edit the page's state. A value that is the default stays out of the address."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kmexp.ui.common import state

T = TypeVar("T")


def text(label: str, name: str, default: str = "", **more: Any) -> str:
    value = state.get(name, default)
    key = state.key_for(name, value, lambda typed: {name: None if typed == default else typed})
    st.text_input(label, value, key=key, **more)
    return value


def slider(label: str, name: str, options: Sequence[T], default: T, **more: Any) -> T:
    value = chosen(name, options, default)
    key = state.key_for(name, value, lambda option: {name: None if option == default else str(option)})
    st.select_slider(label, options, value, "{:g}".format, key, **more)
    return value


def switch(label: str, name: str, default: bool = False, **more: Any) -> bool:
    value = state.get(name) == "on" if state.has(name) else default

    def changes(is_on: bool) -> state.Changes:
        word = "on" if is_on else "off"
        return {name: None if is_on == default else word}

    key = state.key_for(name, value, changes)
    st.checkbox(label, value, key=key, **more)
    return value


def chosen(name: str, options: Sequence[T], default: T) -> T:
    """What the state says, if that is among the options."""
    if not state.has(name):
        return default
    by_text = {str(option): option for option in options}
    return by_text.get(state.get(name), default)


def choice(
    label: str,
    name: str,
    options: Sequence[T],
    default: T,
    describe: Callable[[Any], str] = str,
    *,
    pinned: bool = False,
    resets: Sequence[str] = (),
    **more: Any,
) -> T:
    """A `pinned` choice is kept even if it is the default, which may change. `resets` names what depends on it."""
    value = chosen(name, options, default)

    def changes(option: T) -> state.Changes:
        return dict.fromkeys(resets) | {name: None if option == default and not pinned else str(option)}

    key = state.key_for(name, value, changes, list(map(describe, options)))
    st.selectbox(label, options, options.index(value), describe, key, **more)
    return value


def buttons(label: str, name: str, names: Mapping[str, str], default: str, **more: Any) -> str:
    value = chosen(name, list(names), default)
    key = state.key_for(name, value, lambda option: {name: None if option == default else option}, dict(names))
    st.segmented_control(
        label, list(names), default=value, required=True, format_func=names.__getitem__, key=key, **more
    )
    return value


def optional(
    label: str,
    name: str,
    options: Sequence[str],
    names: Mapping[str, str],
    placeholder: str,
    free: bool = False,
    **more: Any,
) -> str | None:
    """A choice that can be left empty. With `free`, any text can be typed too."""
    value = state.get(name) if free or state.get(name) in options else ""
    offered = list(dict.fromkeys([*options, value] if value else options))
    key = state.key_for(name, value or None, lambda option: {name: option}, (list(options), dict(names)))
    st.session_state.setdefault(key, value or None)  # given as the index, it could not be cleared
    st.selectbox(
        label,
        offered,
        None,
        lambda option: names.get(option, option),
        key,
        placeholder=placeholder,
        accept_new_options=free,
        **more,
    )
    return value or None


def choices(
    label: str, name: str, options: Sequence[str], default: Sequence[str], resets: Sequence[str] = (), **more: Any
) -> list[str]:
    """What the state names is shown even if it is not on offer, so that nothing is dropped out of sight."""
    value = list(dict.fromkeys(state.get_all(name) if state.has(name) else default))

    def changes(picked: list[str]) -> state.Changes:
        return dict.fromkeys(resets) | {name: None if picked == list(default) else picked}

    key = state.key_for(name, value, changes, list(map(more.get("format_func", str), options)))
    st.multiselect(label, list(dict.fromkeys([*options, *value])), value, key=key, wrap=True, **more)
    return value


def words(label: str, name: str, **more: Any) -> None:
    """A list in the state, typed with commas between."""

    def changes(typed: str) -> state.Changes:
        return {name: [word.strip() for word in typed.split(",") if word.strip()] or None}

    value = ", ".join(state.get_all(name))
    st.text_input(label, value, key=state.key_for(name, value, changes), **more)


def open_tab(name: str, labels: Sequence[str]) -> tuple[str, DeltaGenerator]:
    """The label of the open tab, and its container."""
    value = chosen(name, labels, labels[0])
    key = state.key_for(name, value, lambda label: {name: None if label == labels[0] else label}, list(labels))
    st.session_state.setdefault(key, value)  # a changing default would make the tabs anew, and lose the keyboard focus
    return value, st.tabs(labels, key=key, on_change="rerun")[labels.index(value)]
