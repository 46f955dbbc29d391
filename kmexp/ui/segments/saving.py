"""Taking a segmentation away: as files, or saved under a name."""

from functools import partial

import streamlit as st

from kmexp.segments import saved
from kmexp.ui.common import downloads, elements
from kmexp.ui.common.clicks import once
from kmexp.ui.common.text import literal
from kmexp.ui.segments.displayed import DisplayedSegments
from kmexp.ui.segments.forms import follow_saved
from kmexp.workflows.segment_request import OUTPUTS


def files_of(shown: DisplayedSegments) -> dict[str, downloads.Download]:
    files: dict[str, downloads.Download] = {}
    for name in shown.result.outputs:
        output, make = OUTPUTS[name], partial(shown.result.file, name)
        if len(output.kinds) > 1:
            files |= downloads.formats(output.label, shown.title, make)
        else:
            (kind,) = output.kinds
            files[output.label] = downloads.file(f"{shown.title} {name}", kind, partial(make, kind))
    return files


def offer_to_save(shown: DisplayedSegments, is_named: bool) -> None:
    model = shown.result.segmented.model
    with st.popover("Save", icon=":material/save:", disabled=not is_named), elements.showing_errors():
        with st.form("save segmentation", border=False):
            st.markdown("Save these segments, so that you can apply them to other data.")
            title = st.text_input("Name", f"{shown.title[:100]} {model.features}")
            overwrite = st.checkbox("Replace a saved one of this name")
            pressed = st.form_submit_button("Save segmentation")
        if pressed and is_named:
            once(f"save {title} {model.names}", lambda: saved.save(title, model, replace=overwrite))
            follow_saved(title.strip())
            st.success(literal(f"Saved “{title}”."))
