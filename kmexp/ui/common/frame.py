"""The frame of a page, and links between pages. Each page opens it, because a deep link does not run app.py."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.experiments.running import worker
from kmexp.experiments.storage import records
from kmexp.ui.common import state
from kmexp.ui.common.elements import showing_errors
from kmexp.ui.server import stay_offline

PAGES = {
    "Compare": ("app.py", "compare_arrows"),
    "Sweep": ("pages/Sweep.py", "grid_on"),
    "Results": ("pages/Results.py", "monitoring"),
    "Segments": ("pages/Segments.py", "groups"),
    "Data": ("pages/Data.py", "database"),
    "How it works": ("pages/How_it_works.py", "school"),
}

_STYLE = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
_SCRIPT = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
_CLICK = """<script>(function click(tries) {
    const target = document.querySelector(".st-key-unseen-TOKEN :is(button, a)");
    if (target && !window.clicked_TOKEN) { window.clicked_TOKEN = true; target.click(); }
    else if (!target && tries) setTimeout(click, 30, tries - 1);
})(1000)</script>"""


@contextmanager
def page(title: str, lead: str) -> Iterator[None]:
    stay_offline()
    st.set_page_config(page_title=f"{title} · kmexp", page_icon="🎯", layout="wide")
    st.html(f"<style>{_STYLE}</style>")
    with st.container(key="unseen-script"):
        st.html(f"<script>{{ {_SCRIPT} }}</script>", unsafe_allow_javascript=True)  # a block, so it can run twice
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
