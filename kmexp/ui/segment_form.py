"""The Segments page's forms: find segments, or apply saved ones."""

from contextlib import suppress
from itertools import count
from pathlib import PurePath
from typing import Any
from urllib.parse import parse_qs, urlencode

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.datasets import library, scope
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.scaling import SCALINGS
from kmexp.experiments.design.ranges import check_separators
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.segments import saved
from kmexp.segments.model import from_json
from kmexp.segments.recipe import MOST_SEGMENTS, MOST_SUGGESTED
from kmexp.ui import frame, pickers, segment_work, state, widgets
from kmexp.ui.segment_work import WEIGHT, Work
from kmexp.ui.text import literal

NAME = "name "
_FIND, _APPLY = "Find segments", "Apply a saved segmentation"
_MOST_WEIGHT_BOXES = 15
_MOST_FILTER_COLUMNS, _MOST_FILTER_VALUES = 12, 300

Form = dict[str, Any]  # what was chosen, with None or nothing for a default


def current_work() -> Work | None:
    if state.has("fit"):
        if st.button("Find other segments", icon=":material/arrow_back:"):
            state.replace()
            st.rerun()
        return segment_work.of_fit(state.get("experiment"), state.get("fit"))
    label, tab = widgets.open_tab("form", [_FIND, _APPLY])
    with tab, frame.showing_errors():
        form, pressed = _find_form() if label == _FIND else _apply_form()
        sent = urlencode({name: value for name, value in form.items() if value not in (None, "", [])}, doseq=True)
        if pressed:
            _send(sent)
        elif state.has("made") and sent != state.get("made"):
            st.info("The settings above have been changed. The segments below are from before that.")
    if not state.has("made"):
        return None
    state.show_in_address()  # before the wait, so that a reload during it loses nothing
    return segment_work.of_form(state.get("made"))


def _send(sent: str) -> None:
    """Typed names stay if the new segments are much the same as the old."""
    named, typed = state.get("named", state.get("made")), [name for name in state.names() if name.startswith(NAME)]
    state.update({"made": sent, "named": named if typed else None, "segment": None, "customer": None})
    if not typed:
        return
    try:
        found = segment_work.of_form(sent).result.segmented
    except InputError:
        return  # the names wait for a form that works
    state.update({"named": None})
    with suppress(InputError):
        if found.is_like(segment_work.of_form(named).result.segmented):
            return
    state.update(dict.fromkeys(typed))


def follow_saved(name: str) -> None:
    """After the segmentation on show has been saved over, or deleted."""
    made = parse_qs(state.get("made"))
    if made.get("saved") == [name]:
        made["digest"] = [segment_work.digest_of(name)] if name in saved.names() else []
        state.update({"made": urlencode(made, doseq=True) if made["digest"] else None})


def _pick_dataset() -> tuple[Dataset, Form]:
    resets = ["features", "columns", "as_of", "months", "only", "without", *_weighted()]
    dataset = pickers.opened(pickers.pick_dataset_name(resets=resets))
    return dataset, {"dataset": library.id_of(dataset.name)}


def _weighted() -> list[str]:
    return [name for name in state.names() if name.startswith(WEIGHT) or name == "weighted"]


def _pick_last_day(dataset: Dataset) -> Form:
    whole = scope.whole_period(dataset.about)
    if whole is None:
        return {}
    hint = f"The period's last day, as year-month-day. The dataset runs from {whole}."
    return {"as_of": widgets.text("As of", "as_of", placeholder=str(whole.last), help=hint, width=115).strip()}


def _find_form() -> tuple[Form, bool]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        dataset, form = _pick_dataset()
        form["features"] = pickers.pick_features(dataset, "rfm", resets=["columns", *_weighted()], width=135)
        if scope.whole_period(dataset.about):
            form["months"] = widgets.number(
                "Months", "months", None, placeholder="All", width=85, min_value=1, max_value=scope.MOST_MONTHS
            )
        form |= _pick_last_day(dataset)
        form["k"] = widgets.number(
            "Segments (k)", "k", None, placeholder="Suggest", width=110, min_value=1, max_value=MOST_SEGMENTS
        )
        pressed = st.button(_FIND, type="primary", icon=":material/play_arrow:")
    with st.expander("Filters, columns and method"):
        form |= _pick_filters(dataset)
        form["columns"] = pickers.pick_table_columns(dataset)
        form |= _pick_weights(pickers.shape_of(dataset, form["features"], form["columns"])[1])
        with st.container(horizontal=True):
            form |= _pick_method(form["features"])
    return form, pressed


def _pick_method(features: str) -> Form:
    widgets.choice(
        "Algorithm", "algorithm", list(ALGORITHMS), segment_work.USUAL.algorithm, help=pickers.ALGORITHMS_HELP
    )
    widgets.choice("Scaling", "scaling", list(SCALINGS), "default", help=frame.explained(SCALINGS))
    widgets.number("Largest k to try", "max_k", MOST_SUGGESTED, min_value=2, max_value=MOST_SEGMENTS)
    names = ["algorithm", "scaling", "max_k"]
    if features == "pool":
        hint = "What fills unrated entries: item-mean, global-mean or a number."
        check_separators("theta", widgets.text("θ (for the pool)", "theta", "item-mean", help=hint), whole=False)
        names.append("theta")
    return {name: state.get(name) for name in names}


def _pick_filters(dataset: Dataset) -> Form:
    offered, form = _filters_on_offer(dataset.id, dataset), {}
    with st.container(horizontal=True):
        for name, hint in (("only", "Everything"), ("without", "Nothing")):
            form[name] = widgets.choices(
                name.capitalize(),
                name,
                offered,
                [],
                placeholder=hint,
                accept_new_options=True,
                help="Pick a value, or type COLUMN=VALUE.",
            )
    return form


@st.cache_data(max_entries=16, show_spinner=False)
def _filters_on_offer(dataset_id: str, _dataset: Dataset) -> list[str]:
    """The commonest values of the text columns, those with the fewest first."""
    columns = scope.filter_columns(_dataset.about)
    texts = [
        name
        for name, stored in columns.items()
        if stored not in ("customer", "basket", "id") and not scope.holds_numbers(stored)
    ]
    values = {name: scope.common_values(_dataset, name, _MOST_FILTER_VALUES) for name in texts[:_MOST_FILTER_COLUMNS]}
    return [f"{name}={value}" for name in sorted(values, key=lambda name: len(values[name])) for value in values[name]]


def _pick_weights(columns: list[str]) -> Form:
    st.caption("A weight multiplies a column after scaling. 0 leaves the column out.")
    if len(columns) > _MOST_WEIGHT_BOXES:
        columns = widgets.choices("Columns to weigh or leave out", "weighted", columns, [])
    box = {"min_value": 0.0, "max_value": 1000.0, "step": 0.5, "format": "%g", "width": 160}
    with st.container(horizontal=True):
        weights = {name: widgets.number(literal(name), WEIGHT + name, 1.0, float, **box) for name in columns}
    return {WEIGHT + name: weight for name, weight in weights.items() if weight != 1}


def _apply_form() -> tuple[Form, bool]:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with st.expander("Other filters, or a segmentation from a file"):
        filters = st.container()
        with frame.showing_errors():
            _take_upload()
    with row:
        name = widgets.optional("Saved segmentation", "saved", saved.names(), {}, "Choose one")
        dataset, form = _pick_dataset()
        form |= _pick_last_day(dataset)
        pressed = st.button("Apply", type="primary", disabled=not name)
        if name and frame.confirmed("Delete", f"Delete the saved segmentation “{name}” for good?", f"saved {name}"):
            saved.delete(name)
            follow_saved(name)
            state.update({"saved": None})
            st.rerun()
    with filters:
        form |= _pick_filters(dataset)
        st.caption("The saved filters hold, except on a column that is filtered here.")
    return form | {"saved": name, "digest": name and segment_work.digest_of(name)}, pressed


def _take_upload() -> None:
    """A file is saved under its own name, so that a link to its segments lasts."""
    file = st.file_uploader("A segmentation file", type="json", max_upload_size=20)
    if file and file.file_id != st.session_state.get("segmentation upload"):
        model, stem = from_json(file.getvalue()), PurePath(file.name).stem[:100]
        names = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
        name = next(name for name in names if name not in saved.names() or saved.load(name) == model)
        saved.save(name, model, replace=True)
        st.session_state["segmentation upload"] = file.file_id
        state.update({"saved": name})
