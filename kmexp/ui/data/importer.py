"""The Data page's import: upload, check, correct and save."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets import library, overview
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.importing.columns import NoSuchColumn
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.rejecting import TooManyBadRows
from kmexp.datasets.importing.vocabulary import ALL_ROLES
from kmexp.ui.common import downloads, elements, state, widgets
from kmexp.ui.common.text import literal
from kmexp.ui.data import catalogue, import_answers, import_choices, import_form
from kmexp.ui.data.upload import Upload, find_upload, new_upload

_BAD_ROWS_SHOWN = 500


@dataclass(frozen=True)
class _ImportAttempt:
    outcome: Dataset | InputError
    options: ImportOptions | None = None
    unfit: Sequence[Option] = ()  # roles that were chosen for another sheet, table or header


def current_upload() -> Upload | None:
    return find_upload(state.get("upload"))


def show(upload: Upload | None) -> None:
    if upload is None:
        _ask_for_files()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        elements.heading(", ".join(file.name for file in upload.files()))
        st.button("Discard", f"discard {upload.id}", icon=":material/close:", on_click=_close, args=(upload,))
    import_choices.show_made()
    outcome = st.container()
    fields, roles = st.columns([2, 3], border=True)
    with fields:
        add_keys = import_form.show_reading(upload)
    with outcome, st.spinner("Reading every row"):
        attempt = _read(upload, import_choices.made())
    plan = None
    if attempt.options:
        with suppress(InputError):  # the outcome says what is wrong
            if attempt.options.join:
                add_keys(upload.staged(attempt.options))
            plan = upload.plan(attempt.options)
    with roles:
        import_form.show_roles(plan, attempt.options)
    with outcome:
        _show_outcome(upload, attempt, plan)
    if isinstance(attempt.outcome, Dataset):
        st.dataframe(overview.first_rows(attempt.outcome), hide_index=True, placeholder="")


def _read(upload: Upload, choices: Sequence[Option], unfit: Sequence[Option] = ()) -> _ImportAttempt:
    """A role that cannot be had here is worked out instead. It stays chosen, for a sheet that has its column."""
    try:
        options = import_choices.options_of(upload, [one for one in choices if one not in unfit])
    except InputError as error:
        return _ImportAttempt(error)
    outcome = upload.draft(options)
    if isinstance(outcome, NoSuchColumn) and outcome.message.about in options.roles:
        at_fault = [one for one in choices if one.name == outcome.message.about]
        return _read(upload, choices, [*unfit, *at_fault])
    return _ImportAttempt(outcome, options, unfit)


def _show_outcome(upload: Upload, attempt: _ImportAttempt, plan: ImportPlan | None) -> None:
    outcome = attempt.outcome
    offers = import_form.reading_choices(upload) | dict.fromkeys(ALL_ROLES, plan.columns if plan else [])
    for role in attempt.unfit:
        st.info(literal(f"There is no column {role.value} here, so your choice of the {role.name} does not apply."))
    if isinstance(outcome, Dataset):
        with st.container():  # so that Save keeps its place, however many notes there are
            elements.heading("Check these against your books")
            catalogue.show_totals(outcome, partial(import_answers.show_notes, offers=offers))
        _save(upload, outcome)
    elif isinstance(outcome, NeedsChoice):
        made = import_choices.made()
        import_answers.ask(outcome.message, offers, lambda answer: _read(upload, [*made, answer]).outcome)
    else:
        _refuse(upload, outcome, offers)


def _ask_for_files() -> None:
    if state.get("upload"):
        st.info("The upload in this link has been saved or discarded.")
    hint = (
        "kmexp reads CSV and other delimited text (gzipped too), Excel, OpenDocument, Parquet, .npy, ARFF, DuckDB "
        "and SQLite. Several files with the same headers are stacked. You can add a file of labels in the next step. "
        "For larger files, use `kmexp import`."
    )
    edition = st.session_state.setdefault("uploads", 0)
    if files := st.file_uploader("Add a file", accept_multiple_files=True, help=hint, key=f"files {edition}"):
        st.session_state["uploads"] += 1
        state.replace(upload=new_upload(files).id)
        st.rerun()


def _close(upload: Upload) -> None:
    upload.discard()
    state.replace()


def _refuse(upload: Upload, error: InputError, offers: import_answers.Offers) -> None:
    st.error(import_answers.worded(error.message), icon=":material/error:")
    import_answers.offer(error.message.options, offers, "refusal")
    if isinstance(error, TooManyBadRows):
        st.dataframe(error.rejected.head(_BAD_ROWS_SHOWN), hide_index=True, height=240)
        downloads.offer(downloads.table("Bad rows", upload.files()[0].name, lambda: error.rejected), upload.id)


def _save(upload: Upload, draft: Dataset) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        proposed = upload.files()[0].name.split(".")[0]
        name = widgets.text("Dataset name", "name", proposed, width=380).strip()
        taken = name in library.names() and not library.is_built_in(name)
        overwrite = taken and st.checkbox(literal(f"Replace the existing “{name}”"), key=f"{upload.id} replace {name}")
        save = st.button("Save dataset", f"save {upload.id}", type="primary", icon=":material/save:")
    if save:
        with elements.showing_errors():
            saved = library.save_draft(draft, name, replace=overwrite)
            upload.discard()
            state.replace(dataset=saved.id, saved="on")
            st.rerun()
