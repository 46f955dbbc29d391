"""Small pieces that every page draws in the same way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kmexp.base.errors import InputError
from kmexp.base.messages import Message
from kmexp.reports.style import chart_config
from kmexp.ui.common import widgets
from kmexp.ui.common.text import for_page, literal


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show bad input as a message, and go on with the rest of the page."""
    try:
        yield
    except InputError as error:
        st.error(for_page(error.message), icon=":material/error:")


@contextmanager
def working(text: str) -> Iterator[None]:
    """A spinner for work that uses the kernels. It says so if they have to be compiled first."""
    notice = st.empty()
    with st.spinner(text):
        from kmexp.clustering.machinery.compiling import COMPILING, when_compiling

        try:
            with when_compiling(lambda: notice.info(COMPILING)):
                yield
        finally:
            notice.empty()


def tabbed(views: Mapping[str, Callable[..., None]], *arguments: Any) -> None:
    """A tab for each view. Only the open one is computed."""
    label, tab = widgets.open_tab("view", list(views))
    with tab, showing_errors():
        views[label](*arguments)


def heading(text: str, **more: Any) -> None:
    st.subheader(literal(text), anchor=False, **more)


def notes(lines: Sequence[Message | str]) -> None:
    """One caption. Empty lines are left out."""
    if said := [for_page(line) for line in lines if line]:
        st.caption(" ".join(said))


def explained(choices: Mapping[str, str]) -> str:
    """Help text that lists the choices of a field."""
    return "\n".join(f"- **{literal(name)}**: {literal(meaning)}" for name, meaning in choices.items())


def chart(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=chart_config(key))


def table_height(table: pd.DataFrame, at_most: int) -> int:
    """In pixels, with no empty rows."""
    header, row = 38, 35
    return min(at_most, header + row * len(table))


def confirmed(label: str, question: str, key: str) -> bool:
    """A button that asks once more before something is lost for good."""
    with st.popover(label, icon=":material/delete:", key=f"ask {key}"):
        st.markdown(literal(question))
        return st.button("Yes, delete it", type="primary", key=f"confirm {key}")


def renamed(current: str, key: str) -> str | None:
    """The new name, in the run in which it is saved."""
    with (
        st.popover("Rename", icon=":material/edit:", key=f"ask rename {key} {current}"),
        st.form(f"rename {key}", border=False),
    ):
        name = st.text_input("New name", current, key=f"name {key}")
        return name if st.form_submit_button("Save name") else None
