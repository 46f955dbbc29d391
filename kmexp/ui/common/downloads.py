"""One control for all of a view's files.

A download button holds a file from before the click, which misses what was typed last. Here the click runs the page,
that run makes the file from what it shows, and a hidden button then hands it to the browser.
"""

import mimetypes
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd
import streamlit as st

from kmexp.reports.files import file_name, table_bytes
from kmexp.ui.common.elements import showing_errors
from kmexp.ui.common.frame import click_unseen
from kmexp.ui.common.text import literal

FORMATS = {"csv": "CSV", "xlsx": "Excel", "parquet": "Parquet"}
_ICON = ":material/download:"


@dataclass(frozen=True)
class Download:
    name: str
    make: Callable[[], bytes | str]


def file(name: str, kind: str, make: Callable[[], bytes | str]) -> Download:
    return Download(file_name(name, f".{kind}"), make)


def formats(label: str, name: str, make: Callable[[str], bytes]) -> dict[str, Download]:
    """A table in each format. `make` gets the format."""
    return {
        f"{label} {title}": file(f"{name} {label.lower()}", kind, partial(make, kind))
        for kind, title in FORMATS.items()
    }


def table(label: str, name: str, make: Callable[[], pd.DataFrame]) -> dict[str, Download]:
    return formats(label, name, lambda kind: table_bytes({label: make()}, kind))


def offer(files: Mapping[str, Download], key: str, label: str = "Download", disabled: bool = False) -> None:
    """`key` names the subject. A single file gets a plain button."""
    asked = f"download asked of {key}"
    if len(files) > 1:
        chosen = st.menu_button(label, list(files), key=f"download {key}", icon=_ICON, disabled=disabled)
    else:
        pressed = st.button(label, f"download {key}", icon=_ICON, disabled=disabled)
        chosen = next(iter(files)) if pressed else None
    if chosen:
        st.session_state[asked] = chosen  # another click may cut this run short
    wanted = None if disabled else files.get(st.session_state.get(asked, ""))
    if wanted:
        with showing_errors():
            _hand_over(wanted)
    st.session_state.pop(asked, None)


def _hand_over(wanted: Download) -> None:
    with st.spinner(literal(f"Making {wanted.name}")):
        content = wanted.make()
    media_type = mimetypes.guess_type(wanted.name)[0] or "application/octet-stream"
    click_unseen(lambda key: st.download_button("File", content, wanted.name, media_type, key, on_click="ignore"))
