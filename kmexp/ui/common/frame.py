"""What every page shares. Each page opens the frame itself, because a deep link does not run app.py."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from kmexp.base.errors import InputError
from kmexp.base.messages import Message
from kmexp.experiments.running import worker
from kmexp.experiments.storage import records
from kmexp.reports.style import chart_config
from kmexp.ui.common import state, widgets
from kmexp.ui.common.text import for_page, literal
from kmexp.ui.server import stay_offline

PAGES = {
    "Compare": ("app.py", "compare_arrows"),
    "Sweep": ("pages/Sweep.py", "grid_on"),
    "Results": ("pages/Results.py", "monitoring"),
    "Segments": ("pages/Segments.py", "groups"),
    "Data": ("pages/Data.py", "database"),
    "How it works": ("pages/How_it_works.py", "school"),
}

_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3rem 3rem 4rem; max-width: 1500px }
[data-testid="stHeader"] { background: transparent; pointer-events: none }
[data-testid="stHeader"] button { pointer-events: auto }
[data-testid="stToolbar"] { pointer-events: none }
[data-testid="stCaptionContainer"] { opacity: 0.78 }
.st-key-navigation { border-bottom: 1px solid rgba(128, 128, 128, 0.3); padding-bottom: 0.5rem; margin-top: -2.6rem }
.st-key-answer p { font-size: 1.15rem; font-weight: 600; line-height: 1.4 }
.st-key-page-title { flex-wrap: nowrap }
.st-key-page-title h1 { padding: 0; white-space: nowrap }
.st-key-page-title > :first-child { flex-shrink: 0 }
@media (max-width: 1200px) {
    [data-testid="stMainBlockContainer"] { padding-inline: 1.5rem }
}
[class*="st-key-unseen"], div:has(> [class*="st-key-unseen"]) {
    position: absolute; visibility: hidden; height: 0; overflow: hidden
}
</style>"""
_CLICK = """<script>(function click(tries) {
    const target = document.querySelector(".st-key-unseen-TOKEN :is(button, a)");
    if (target && !window.clicked_TOKEN) { window.clicked_TOKEN = true; target.click(); }
    else if (!target && tries) setTimeout(click, 30, tries - 1);
})(1000)</script>"""


@contextmanager
def page(title: str, lead: str) -> Iterator[None]:
    stay_offline()
    st.set_page_config(page_title=f"{title} · kmexp", page_icon="🎯", layout="wide")
    st.html(_STYLE)
    state.open_page(title)
    with st.container(horizontal=True, vertical_alignment="center", key="navigation"):
        st.markdown("**kmexp**", width="content")
        for name, (path, icon) in PAGES.items():
            st.page_link(path, label=name, icon=f":material/{icon}:")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium", key="page-title"):
        st.title(title, anchor=False, width="content")
        st.markdown(lead, width="stretch")
    with showing_errors():
        yield
    state.show_in_address()
    with suppress(InputError):
        if not any(one.is_active for one in records.experiments()):  # it would take time from their fits
            worker.keep_one_spare()
    # Reading the state stops a run that a newer one has replaced. If it ended by itself, Streamlit would drop the newer
    # one's fragments, and a progress bar would stand still. So nothing that can wait may come after this.
    state.names()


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


def click_unseen(draw: Callable[[str], object]) -> None:
    """Draw a button or link out of sight, given a key, and have the browser click it once."""
    token = uuid.uuid4().hex
    with st.container(key=f"unseen-{token}"):
        draw(token)
        st.html(_CLICK.replace("TOKEN", token), unsafe_allow_javascript=True)


def go_to(name: str, /, **query: str | list[str]) -> None:
    """By a link. `st.switch_page` would leave a step in the history with this page's path and the next one's query."""
    click_unseen(lambda _: st.page_link(PAGES[name][0], label=name, query_params=query))


def link_to(name: str, label: str, **query: str | list[str]) -> None:
    st.page_link(PAGES[name][0], label=label, icon=f":material/{PAGES[name][1]}:", query_params=query)


def heading(text: str, **more: Any) -> None:
    st.subheader(literal(text), anchor=False, **more)


def notes(lines: Sequence[Message | str]) -> None:
    if lines:
        st.caption(" ".join(map(for_page, lines)))


def explained(choices: Mapping[str, str]) -> str:
    """Help text that lists the choices of a field."""
    return "\n".join(f"- **{literal(name)}**: {literal(meaning)}" for name, meaning in choices.items())


def chart(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=chart_config(key))


def confirmed(label: str, question: str, key: str) -> bool:
    """A button that asks once more before something is lost for good."""
    with st.popover(label, icon=":material/delete:", key=f"ask {key}"):
        st.markdown(literal(question))
        return st.button("Yes, delete it", type="primary", key=f"confirm {key}")


def renamed(current: str, key: str) -> str | None:
    with (
        st.popover("Rename", icon=":material/edit:", key=f"ask rename {key} {current}"),
        st.form(f"rename {key}", border=False),
    ):
        name = st.text_input("New name", current, key=f"name {key}")
        return name if st.form_submit_button("Save name") else None
