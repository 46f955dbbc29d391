"""A page's one state: names with text values, which its address shows. Form, view and downloads all follow from it.

The session holds the working copy, because a quick second click arrives with the address as it was before the first.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

Value = str | Sequence[str] | None  # None takes the name out
Changes = Mapping[str, Value]


@dataclass
class _Widget:
    key: str
    value: object
    context: object
    changes: Callable[[Any], Changes]


@dataclass
class _Page:
    values: dict[str, list[str]] = field(default_factory=dict)
    addresses: set[str] = field(default_factory=set)  # those that it has had
    widgets: dict[str, _Widget] = field(default_factory=dict)
    keys_made: int = 0

    def apply(self, changes: Changes) -> None:
        for name, value in changes.items():
            if value is None:
                self.values.pop(name, None)
            elif isinstance(value, str):
                self.values[name] = [value]
            else:
                self.values[name] = list(value) or [""]  # an address cannot hold an empty list

    def take_edits(self) -> None:
        for widget in self.widgets.values():
            value = st.session_state.get(widget.key, widget.value)
            if value != widget.value:
                self.apply(widget.changes(value))
                widget.value = value


def _page(name: str | None = None) -> _Page:
    page: _Page = st.session_state.setdefault(f"state of {name or st.session_state['page']}", _Page())
    return page


def _went_back() -> bool:
    context = get_script_run_ctx()
    return context is not None and context.is_history_navigation


def _address() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def open_page(name: str) -> None:
    """A link or Back sets the state. A bare visit finds the page as it was left."""
    arrived = st.session_state.get("page") != name
    page = _page(name)
    address = _address()
    if arrived and "page" in st.session_state:
        _page().take_edits()  # of the page that is being left
    st.session_state["page"] = name
    if arrived:
        page.widgets.clear()
    page.take_edits()
    written = urlencode(address, doseq=True)
    followed_a_link = address and (arrived or written not in page.addresses)
    if followed_a_link or _went_back():
        page.values = address
    page.addresses.add(written)
    show_in_address()


def show_in_address() -> None:
    """A change can be a step in the browser's history, as page.js decides, so none is made on the way back."""
    page = _page()
    if page.values != _address() and not _went_back():
        page.addresses.add(urlencode(page.values, doseq=True))
        st.query_params.from_dict(page.values)


def has(name: str) -> bool:
    return name in _page().values


def get(name: str, default: str = "") -> str:
    return _page().values.get(name, [default])[-1]


def get_all(name: str) -> list[str]:
    return [value for value in _page().values.get(name, []) if value]


def names() -> list[str]:
    return list(_page().values)


def update(changes: Changes) -> None:
    _page().take_edits()
    _page().apply(changes)


def replace(**values: Value) -> None:
    update(dict.fromkeys(names()))
    update(values)


def key_of(name: str) -> str | None:
    """Of the widget that last showed this name."""
    widget = _page().widgets.get(name)
    return widget.key if widget else None


def key_for(name: str, value: object, changes: Callable[[Any], Changes], context: object = None) -> str:
    """The key of a widget that shows `value`, and whose edits make `changes`.

    When the state or the widget's context changes by any other way, the key is new, and so the widget starts afresh.
    """
    page = _page()
    known = page.widgets.get(name)
    if known is None or (known.value, known.context) != (value, context):
        page.keys_made += 1
        known = _Widget(f"{st.session_state['page']} {name} {page.keys_made}", value, context, changes)
    known.changes = changes
    page.widgets[name] = known
    return known.key
