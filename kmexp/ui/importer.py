"""The Data page's import: upload, check, correct and save. The browser sends contents, and never names a path."""

from dataclasses import dataclass, replace
from pathlib import Path

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.base.home import scratch_path, write_atomically
from kmexp.datasets import library, overview
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.importing import dates, workbook
from kmexp.datasets.importing.delimited import ENCODINGS
from kmexp.datasets.importing.draft import build_draft
from kmexp.datasets.importing.options import DECIMAL_MARKS, LAYOUTS, SEPARATORS, ImportOptions, NeedsChoice
from kmexp.datasets.importing.plan import Plan, is_parquet, is_workbook, make_plan
from kmexp.datasets.importing.roles import ROLES
from kmexp.ui import catalogue, frame
from kmexp.ui.pickers import kept
from kmexp.ui.text import for_page, literal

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


@dataclass
class _Upload:
    """The uploaded file on disk, and the last attempt at importing it."""

    id: str
    name: str
    path: Path
    options: ImportOptions | None = None
    draft: Dataset | None = None
    problem: InputError | None = None

    def attempt(self, options: ImportOptions) -> None:
        if options != self.options or (self.draft and not self.draft.path.exists()):
            self._drop_draft()
            try:
                with st.spinner("Reading every row"):
                    self.draft = build_draft(self.path, options)
            except InputError as error:
                self.problem = error
            self.options = options

    def discard(self) -> None:
        self._drop_draft()
        self.path.unlink(missing_ok=True)

    def _drop_draft(self) -> None:
        if self.draft:
            self.draft.path.unlink(missing_ok=True)
        self.options = self.draft = self.problem = None


def has_upload() -> bool:
    return st.session_state.get("upload") is not None


def show() -> None:
    """The upload is kept until it is saved or discarded, so that a visit to another page does not lose it."""
    upload: _Upload | None = st.session_state.get("upload")
    if upload is None or not upload.path.exists():
        _ask_for_file()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        frame.heading(upload.name)
        st.button("Discard", icon=":material/close:", on_click=_close)
    reading, roles = st.columns([2, 3], border=True)
    with reading:
        options = _reading_options(upload)
    try:
        with roles:
            options = _role_options(upload, options, make_plan(upload.path, options))
    except InputError as error:
        st.error(for_page(error.message))
        return
    upload.attempt(options)
    if upload.draft is None:
        assert upload.problem
        show_problem = st.warning if isinstance(upload.problem, NeedsChoice) else st.error
        show_problem(for_page(upload.problem.message))
        return
    about = upload.draft.about
    with reading:
        frame.notes(
            [f"In use: {'; '.join(f'{name} {value}' for name, value in about.formats.items())}."] * bool(about.formats)
        )
    frame.heading("Check these against your books")
    catalogue.show_totals(upload.draft)
    _save(upload.draft, upload.name.split(".")[0], upload.id)
    st.dataframe(overview.first_rows(upload.draft), hide_index=True, placeholder="")


def _ask_for_file() -> None:
    st.session_state["upload"] = None
    hint = "CSV, TSV or other delimited text (gzipped too), Excel or Parquet. For larger files, use `kmexp import`."
    if file := st.file_uploader("Add a file", help=hint, key=f"upload after {st.session_state.get('last upload')}"):
        upload = _Upload(file.file_id, file.name, scratch_path())
        write_atomically(upload.path, file.getvalue())
        st.session_state["upload"] = upload
        st.session_state["last upload"] = upload.id
        st.rerun()


def _close() -> None:
    if upload := st.session_state.pop("upload", None):
        upload.discard()


def _reading_options(upload: _Upload) -> ImportOptions:
    st.markdown("**How to read the file**")
    places = iter(st.columns(2) * 4)

    def choice(label: str, options: list[str], names: dict[str, str] | None = None, free: bool = False) -> str | None:
        return next(places).selectbox(
            label,
            options,
            None,
            lambda option: (names or {}).get(option, option),
            placeholder="Automatic",
            accept_new_options=free,
            **kept(f"{upload.id} {label}"),
        )

    options = ImportOptions(layout=choice("Layout", list(LAYOUTS), LAYOUTS))
    if is_workbook(upload.path):
        options = replace(options, sheet=choice("Sheet", workbook.sheet_names(upload.path)))
    elif not is_parquet(upload.path):
        options = replace(
            options, encoding=choice("Encoding", ENCODINGS, free=True), separator=choice("Separator", list(SEPARATORS))
        )
    decimal, date_format = (
        choice("Decimal mark", list(DECIMAL_MARKS)),
        choice("Date format", list(_DATE_FORMATS), _DATE_FORMATS, free=True),
    )
    header = next(places).number_input(
        "Header line",
        0,
        None,
        None,
        placeholder="Automatic",
        help="0 means that there is no header.",
        **kept(f"{upload.id} header"),
        disabled=is_parquet(upload.path),
    )
    return replace(options, decimal=decimal, date_format=date_format, header_row=header)


def _role_options(upload: _Upload, options: ImportOptions, plan: Plan) -> ImportOptions:
    st.markdown(f"**Column roles** · {LAYOUTS[plan.layout].lower()}")
    if plan.layout == "baskets":
        st.caption("Each line is a basket and each cell an item, so there are no roles to set.")
        return options
    if plan.layout == "table":
        st.caption(
            "Every column of numbers can be a feature. If these are sales lines, set Layout to Transaction lines."
        )
    roles, choices = {}, [_UNUSED, *plan.columns]
    for place, role in zip(
        st.columns(3) * 4, ROLES if plan.layout == "transactions" else ["customer", "label"], strict=False
    ):
        key = f"{upload.id} {role} {hash((plan.layout, *plan.columns))}"
        column = place.selectbox(
            role.capitalize(),
            choices,
            choices.index(plan.roles.get(role, _UNUSED)),
            help=_ROLE_HELP.get(role),
            **kept(key),
        )
        roles[role] = "" if column == _UNUSED else column
    return replace(options, roles=roles, layout=plan.layout)


def _save(draft: Dataset, proposed: str, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Dataset name", proposed, width=380, **kept(f"{key} name"))
        taken = name.strip() in library.names() and not library.is_built_in(name.strip())
        overwrite = taken and st.checkbox(literal(f"Replace the existing “{name}”"), key=f"{key} replace {name}")
        save = st.button("Save dataset", type="primary", icon=":material/save:")
    if save:
        with frame.showing_errors():
            saved = library.save_draft(draft, name, replace=overwrite)
            _close()
            st.query_params["dataset"] = st.session_state["just saved"] = saved.name
            st.rerun()
