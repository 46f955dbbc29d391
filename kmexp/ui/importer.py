"""The Data page's import: upload, check, correct and save."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets import library, overview
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.importing import dates
from kmexp.datasets.importing.options import (
    ALL_SHEETS,
    CHOICES,
    DECIMAL_MARKS,
    LAYOUTS,
    SEPARATORS,
    ImportOptions,
    NeedsChoice,
)
from kmexp.datasets.importing.plan import Plan
from kmexp.datasets.importing.rejecting import TooManyBadRows
from kmexp.datasets.importing.sources.database_files import table_names
from kmexp.datasets.importing.sources.workbook import Workbook
from kmexp.datasets.importing.staging import kind_of
from kmexp.datasets.importing.vocabulary import ALL_ROLES, ROLES
from kmexp.ui import catalogue, downloads, frame, state, widgets
from kmexp.ui.text import for_page, label_of, literal
from kmexp.ui.upload import Upload, find_upload, new_upload

_COMMON_ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac_roman", "gb18030", "big5", "cp932", "cp949"]
_UNUSED = "(none)"
_DATE_FORMATS = {
    dates.DAY_FIRST: "Day first (31/12/2024)",
    dates.MONTH_FIRST: "Month first (12/31/2024)",
    dates.YEAR_FIRST: "Year first (24/12/31)",
}
_ROLE_HELP = {
    "label": "The true class of each row. It is never a feature.",
    "basket": "An order, invoice or receipt. With none, it is one customer's purchases on one day.",
    "description": "A readable name for the item, shown in recommendations.",
    "amount": "The line's total. With none, it is quantity × price.",
    "rating": "With ratings, the pool uses them in place of purchases.",
}


_ANSWERS = {
    ("amount_per", "line"): "Each line's own amount",
    ("amount_per", "basket"): "The basket's total",
    ("guest", ""): "It is a real customer",
}
_MOST_READINGS, _BAD_ROWS_SHOWN = 4, 500


def current_upload() -> Upload | None:
    return find_upload(state.get("upload"))


def show(upload: Upload | None) -> None:
    if upload is None:
        _ask_for_files()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        frame.heading(", ".join(file.name for file in upload.files()))
        st.button("Discard", f"discard {upload.id}", icon=":material/close:", on_click=_close, args=(upload,))
    outcome = st.container()
    reading, roles = st.columns([2, 3], border=True)
    with reading:
        options = _reading_options(upload)
    with st.spinner("Reading every row"):
        draft = upload.draft(options)
    with roles, suppress(InputError):  # the outcome says what is wrong
        _show_roles(upload.plan(options), options)
    with outcome:
        if isinstance(draft, Dataset):
            frame.heading("Check these against your books")
            catalogue.show_totals(draft)
            _save(upload, draft)
        elif isinstance(draft, NeedsChoice):
            _ask(upload, options, draft)
        else:
            _refuse(upload, draft)
    if isinstance(draft, Dataset):
        st.dataframe(overview.first_rows(draft), hide_index=True, placeholder="")


def _ask_for_files() -> None:
    if state.get("upload"):
        st.info("The upload in this link has been saved or discarded.")
    hint = (
        "CSV or other delimited text (gzipped too), Excel, OpenDocument, Parquet, .npy, ARFF, DuckDB or SQLite. "
        "Several files with the same headers are stacked. A file of labels comes in the next step. For larger files, "
        "use `kmexp import`."
    )
    edition = st.session_state.setdefault("uploads", 0)
    if files := st.file_uploader("Add a file", accept_multiple_files=True, help=hint, key=f"files {edition}"):
        st.session_state["uploads"] += 1
        state.replace(upload=new_upload(files).id)
        st.rerun()


def _close(upload: Upload) -> None:
    upload.discard()
    state.replace()


def _reading_options(upload: Upload) -> ImportOptions:
    """From the page's address. It can name no path and no query."""
    st.markdown("**How to read the file**")
    places, path = cycle(st.columns(2)), upload.files()[0].path
    given: dict[str, object] = {}

    def choice(name: str, options: Sequence[str], names: Mapping[str, str] | None = None, free: bool = False) -> None:
        with next(places):
            given[name] = widgets.optional(label_of(name), name, options, names or {}, "Automatic", free)

    kind = kind_of(path)
    choice("layout", list(LAYOUTS), LAYOUTS)
    if kind == "workbook":
        choice("sheet", [*_contents(upload.id, kind, path), ALL_SHEETS])
    elif kind in ("duckdb", "sqlite"):
        choice("table", _contents(upload.id, kind, path))
    elif kind == "text":
        choice("encoding", _COMMON_ENCODINGS, free=True)
        choice("separator", list(SEPARATORS))
    choice("decimal", list(DECIMAL_MARKS))
    choice("date_format", list(_DATE_FORMATS), _DATE_FORMATS, free=True)
    with st.expander("True labels", expanded=upload.labels() is not None):
        given |= _label_options(upload)
    with st.expander("More"):
        given |= _more_options(upload, has_header=kind in ("text", "workbook"))
    given |= {role: state.get(role) for role in ALL_ROLES if state.has(role)}
    if given["label_file"]:  # it stands in for any label column that was chosen before it
        given |= {"label": None, "layout": "table"}
    return ImportOptions.of(given)


def _label_options(upload: Upload) -> dict[str, object]:
    labels = upload.labels()
    if labels:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(literal(labels.name))
            st.button("Remove", f"remove labels {upload.id}", on_click=upload.set_labels, args=(None,))
    else:
        hint = "One label for each row, in the same order: text, gzipped text or .npy."
        edition = st.session_state.setdefault("uploads", 0)
        if file := st.file_uploader("Add a file of labels", help=hint, key=f"labels {upload.id} {edition}"):
            st.session_state["uploads"] += 1
            upload.set_labels(file)
            st.rerun()
    hint = "Its rows stay in the data, and belong to no class. The labels −1 and “noise” are treated so already."
    noise = [widgets.text("Noise", "noise", placeholder="A label, such as 0", help=hint).strip()]
    no_usual = widgets.switch("−1 and “noise” are classes", "no_noise")
    return {"label_file": labels.name if labels else None, "noise": [*filter(None, noise), *[""] * no_usual]}


@st.cache_data(max_entries=8, show_spinner=False)
def _contents(upload_id: str, kind: str, _path: Path) -> list[str]:
    try:
        return Workbook(_path).names if kind == "workbook" else table_names(_path, kind)
    except InputError:  # reading it says why
        return []


def _more_options(upload: Upload, has_header: bool) -> dict[str, object]:
    given: dict[str, object] = {}
    if has_header:
        line = widgets.text("Header line", "header_row", placeholder="Automatic", help="0 means that there is none.")
        given["header_row"] = int(line) if line.strip().isdecimal() else None
    given["missing"] = widgets.words("Marks for missing values", "missing", "Such as ERROR or UNKNOWN")
    given["guest"] = widgets.words("Placeholders for guests", "guest", "Such as 0 or Walk-in")
    for name in ("amount_per", "discount_as"):
        given[name] = widgets.optional(label_of(name), name, CHOICES[name], {}, "Automatic")
    given["only_currency"] = widgets.text("Only this currency", "only_currency", placeholder="Such as EUR") or None
    given["keep_cancelled"] = widgets.switch("Keep cancelled and refunded orders", "keep_cancelled")
    given["skip_bad_rows"] = widgets.switch("Keep the good rows, however many are bad", "skip_bad_rows")
    lookups = upload.files("lookup")
    if file := st.file_uploader("Add a look-up table, such as products", key=f"lookup {upload.id} {len(lookups)}"):
        upload.add([file], "lookup")
        st.rerun()
    if lookups:
        given["join"] = [file.name for file in lookups]
        given["on"] = widgets.words("Keys to join on", "on", "The shared column, or OURS=THEIRS")
    return given


def _show_roles(plan: Plan, options: ImportOptions) -> None:
    st.markdown(f"**Column roles** · {LAYOUTS[plan.layout].lower()}")
    if plan.layout == "baskets":
        st.caption("Each line is a basket and each cell an item, so there are no roles to set.")
        return
    if plan.layout == "table":
        st.caption("Every column of numbers can be a feature. If these are sales, set Layout to Transaction lines.")
    shown = ROLES if plan.layout == "transactions" else ["customer", "label"]
    if options.label_file:
        shown = ["customer"]
    for place, role in zip(cycle(st.columns(3)), shown, strict=False):
        with place:
            widgets.choice(
                role.capitalize(),
                role,
                ["", *plan.columns],
                plan.roles.get(role, ""),
                lambda column: column or _UNUSED,
                pinned=True,
                help=_ROLE_HELP.get(role),
            )


def _ask(upload: Upload, options: ImportOptions, question: NeedsChoice) -> None:
    """Each reading with the totals that it gives."""
    st.warning(for_page(question.message), icon=":material/help:")
    readings = [option for option in question.message.options if option.value is not None][:_MOST_READINGS]
    for place, reading in zip(st.columns(max(2, len(readings))), readings, strict=False):
        with place.container(border=True, height="stretch"), st.spinner("Trying this reading"):
            draft = upload.draft(options.answered(reading))
            st.button(literal(_answer(reading)), f"answer {reading}", on_click=_choose, args=(reading,))
            if isinstance(draft, Dataset):
                totals = overview.totals_in_words(draft.about)
                st.markdown("  \n".join(f"{name.capitalize()}: **{value}**" for name, value in totals.items()))
            else:
                frame.notes([draft.message])


def _answer(reading: Option) -> str:
    value = _DATE_FORMATS.get(reading.value or "", reading.value)
    return _ANSWERS.get((reading.name, value or "")) or f"{label_of(reading.name)}: {value or 'none'}"


def _choose(reading: Option) -> None:
    state.update({reading.name: reading.value or ""})


def _refuse(upload: Upload, error: InputError) -> None:
    st.error(for_page(error.message), icon=":material/error:")
    if isinstance(error, TooManyBadRows):
        st.dataframe(error.rejected.head(_BAD_ROWS_SHOWN), hide_index=True, height=240)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Keep the good rows", on_click=state.update, args=({"skip_bad_rows": "on"},))
            downloads.offer(downloads.table("Bad rows", upload.files()[0].name, lambda: error.rejected), upload.id)


def _save(upload: Upload, draft: Dataset) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = widgets.text("Dataset name", "name", upload.files()[0].name.split(".")[0], width=380).strip()
        taken = name in library.names() and not library.is_built_in(name)
        overwrite = taken and st.checkbox(literal(f"Replace the existing “{name}”"), key=f"{upload.id} replace {name}")
        save = st.button("Save dataset", f"save {upload.id}", type="primary", icon=":material/save:")
    if save:
        with frame.showing_errors():
            saved = library.save_draft(draft, name, replace=overwrite)
            upload.discard()
            state.replace(dataset=saved.id, saved="on")
            st.rerun()
