"""The Segments page's forms: find segments, or apply saved ones."""

from itertools import count
from pathlib import PurePath
from urllib.parse import parse_qs, urlencode

import streamlit as st

from kmexp.datasets import library, scope
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.scaling import SCALINGS
from kmexp.datasets.table_columns import column_kinds
from kmexp.experiments.design.ranges import check_separators
from kmexp.segments import saved
from kmexp.segments.model import from_json
from kmexp.segments.recipe import MOST_SEGMENTS, SEGMENT_ALGORITHMS
from kmexp.ui.common import elements, pickers, state, widgets
from kmexp.ui.common.field_errors import FieldErrors
from kmexp.ui.segments import displayed, typed_names
from kmexp.ui.segments.displayed import USUAL, DisplayedSegments
from kmexp.ui.segments.fields import Form, column_choices, pick_columns, whole_number

_FIND = "Find segments"
_APPLY = "Apply a saved segmentation"
_MOST_FILTER_COLUMNS = 12
_MOST_FILTER_VALUES = 300
_LABELS = {"k": "Segments (k)", "max_k": "Largest k to try"}
_APPLYING = "applied "  # before the names of the Apply tab's filters, which are not the Find tab's


def current_segments() -> DisplayedSegments | None:
    if state.has("fit"):
        if st.button("Find other segments", icon=":material/arrow_back:"):
            state.replace()
            st.rerun()
        return displayed.of_fit(state.get("experiment"), state.get("fit"))
    label, tab = widgets.open_tab("form", [_FIND, _APPLY])
    errors = FieldErrors()
    errors.labels |= _LABELS
    with tab, errors.catching():
        form, pressed = _find_form(errors) if label == _FIND else _apply_form(errors)
        filled_in = {name: value for name, value in form.items() if value not in (None, "", [])}
        sent = urlencode(filled_in, doseq=True)
        if pressed and not errors.messages:
            typed_names.switch_to(sent)
        elif state.has("made") and (errors.messages or sent != state.get("made")):
            button = _FIND if label == _FIND else "Apply"
            st.info(f"The settings above have been changed. Press {button} to bring the segments below up to date.")
    if state.has("made"):
        state.show_in_address()  # before the wait, so that a reload during it loses nothing
        with errors.catching():
            return displayed.of_form(state.get("made"))
    return None


def follow_saved(name: str) -> None:
    """After the segmentation on show has been saved over, or deleted."""
    made = parse_qs(state.get("made"))
    if made.get("saved") != [name]:
        return
    if name in saved.names():
        made["digest"] = [displayed.digest_of(name)]
        state.update({"made": urlencode(made, doseq=True)})
    else:
        state.update({"made": None})


def _pick_dataset() -> tuple[Dataset, Form]:
    resets = ["features", "as_of", "months", *_filter_names(), *_filter_names(_APPLYING), *column_choices()]
    dataset = pickers.opened(pickers.pick_dataset_name(resets=resets))
    return dataset, {"dataset": library.id_of(dataset.name)}


def _filter_names(prefix: str = "") -> list[str]:
    return [prefix + "only", prefix + "without"]


def _pick_last_day(dataset: Dataset) -> Form:
    whole = scope.whole_period(dataset.about)
    if whole:
        usual = str(whole.last)
        hint = f"Give the period's last day, as year-month-day. The dataset runs from {whole}."
    elif ColumnKind.DATE in column_kinds(dataset).values():
        usual = "Latest"
        hint = "A date counts as the number of days before this one. Write it as year-month-day."
    else:
        return {}
    return {"as_of": widgets.text("As of", "as_of", placeholder=usual, help=hint, width=115).strip()}


def _find_form(errors: FieldErrors) -> tuple[Form, bool]:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    errors.leave_room("dataset", "features", "months", "as_of", "k")
    with row:
        dataset, form = _pick_dataset()
        form["features"] = pickers.pick_features(dataset, "rfm", resets=column_choices(), width=135)
        if scope.whole_period(dataset.about):
            hint = "Only the sales of this many months count, up to the day under As of."
            form["months"] = whole_number(
                "Months", "months", 1, scope.MOST_MONTHS, errors, placeholder="All", help=hint, width=85
            )
        form |= _pick_last_day(dataset)
        form["k"] = whole_number(_LABELS["k"], "k", 1, MOST_SEGMENTS, errors, placeholder="Suggest", width=110)
        pressed = st.button(_FIND, type="primary", icon=":material/play_arrow:")
    with errors.folded("Filters, columns and method", "more"):
        form |= _pick_filters(dataset, errors)
        form |= pick_columns(dataset, form["features"], errors)
        form |= _pick_method(form["features"], errors)
    return form, pressed


def _pick_method(features: str, errors: FieldErrors) -> Form:
    row = st.container(horizontal=True)
    errors.leave_room("algorithm", "scaling", "max_k", "theta")
    with row:
        explained = elements.explained(SEGMENT_ALGORITHMS)
        widgets.choice("Algorithm", "algorithm", list(SEGMENT_ALGORITHMS), USUAL.algorithm, help=explained)
        widgets.choice("Scaling", "scaling", list(SCALINGS), USUAL.scaling, help=elements.explained(SCALINGS))
        form: Form = {name: state.get(name) for name in ("algorithm", "scaling")}
        form["max_k"] = whole_number(_LABELS["max_k"], "max_k", 2, MOST_SEGMENTS, errors, placeholder=str(USUAL.max_k))
        if features == "pool":
            hint = "θ stands in for an item that a customer has not rated. Give item-mean, global-mean or a number."
            typed = widgets.text("θ (for the pool)", "theta", str(USUAL.theta), help=hint)
            with errors.catching():
                check_separators("theta", typed, whole=False)
            form["theta"] = state.get("theta")
    return form


def _pick_filters(dataset: Dataset, errors: FieldErrors, prefix: str = "") -> Form:
    offered = _filters_on_offer(dataset.id, dataset)
    form = {}
    with st.container(horizontal=True):
        for name, hint in (("only", "Everything"), ("without", "Nothing")):
            form[name] = widgets.choices(
                name.capitalize(),
                prefix + name,
                offered,
                [],
                placeholder=hint,
                accept_new_options=True,
                help="Pick a value, or type COLUMN=VALUE.",
            )
    errors.leave_room("only", "without")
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
    filters = []
    for name in sorted(values, key=lambda name: len(values[name])):
        filters += [f"{name}={value}" for value in values[name]]
    return filters


def _apply_form(errors: FieldErrors) -> tuple[Form, bool]:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    saved_filters = st.container(horizontal=True)
    errors.leave_room("dataset", "as_of", "drop_filters")
    with errors.folded("Other filters, or a segmentation from a file", "more"):
        filters = st.container()
        with elements.showing_errors():
            _take_upload()
    with row:
        name = widgets.optional("Saved segmentation", "saved", saved.names(), {}, "Choose one")
        dataset, form = _pick_dataset()
        form |= _pick_last_day(dataset)
        pressed = st.button("Apply", type="primary", disabled=not name)
        if name and elements.confirmed("Delete", f"Delete the saved segmentation “{name}” for good?", f"saved {name}"):
            saved.delete(name)
            follow_saved(name)
            state.update({"saved": None})
            st.rerun()
    with saved_filters:
        form["drop_filters"] = _pick_filters_to_drop(name) if name else []
    with filters:
        form |= _pick_filters(dataset, errors, _APPLYING)
        st.caption("The saved filters hold, except on a column that is filtered here.")
    return form | {"saved": name, "digest": name and displayed.digest_of(name)}, pressed


def _pick_filters_to_drop(name: str) -> list[str]:
    model = saved.load(name)
    columns = list(dict.fromkeys(column for column, _ in (*model.only, *model.without)))
    if not columns:
        return []

    def in_words(column: str) -> str:
        only = tuple((name, value) for name, value in model.only if name == column)
        without = tuple((name, value) for name, value in model.without if name == column)
        return scope.Scope(only=only, without=without).filters_in_words()

    hint = "Remove one to apply the segmentation without it."
    kept = widgets.choices(
        "Saved filters", f"filters of {name}", columns, columns, format_func=in_words, placeholder="None", help=hint
    )
    return [column for column in columns if column not in kept]


def _take_upload() -> None:
    """A file is saved under its own name, so that a link to its segments lasts."""
    file = st.file_uploader("A segmentation file", type="json", max_upload_size=20)
    if file and file.file_id != st.session_state.get("segmentation upload"):
        model = from_json(file.getvalue())
        stem = PurePath(file.name).stem[:100]
        names = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
        name = next(name for name in names if name not in saved.names() or saved.load(name) == model)
        saved.save(name, model, replace=True)
        st.session_state["segmentation upload"] = file.file_id
        state.update({"saved": name})
