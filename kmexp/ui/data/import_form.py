"""The Data page's fields, one for each option of `kmexp import`. They edit the choices in the page's address."""

from collections.abc import Callable, Sequence
from itertools import cycle

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from kmexp.datasets.importing.joining import keys_of, sides_of
from kmexp.datasets.importing.options import ALL_SHEETS, CHOICES, DECIMAL_MARKS, LAYOUTS, SEPARATORS, ImportOptions
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.sources import database_files
from kmexp.datasets.importing.staging import Staged
from kmexp.datasets.importing.vocabulary import ROLES
from kmexp.ui.common import state, widgets
from kmexp.ui.common.text import literal
from kmexp.ui.data import import_choices
from kmexp.ui.data.import_choices import SWITCHES, VALUES, label, none_of
from kmexp.ui.data.upload import Upload

_COMMON_ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac_roman", "gb18030", "big5", "cp932", "cp949"]
_UNUSED = "(none)"
_TYPED_TOO = ("encoding", "separator", "date_format")
_ROLE_HELP = {
    "label": "This column holds the true class of each row. It is never a feature.",
    "basket": "A basket is an order or a receipt. With no such column, it is what a customer bought on one day.",
    "description": "Recommendations show this readable name of the item.",
    "amount": "The amount is the line's total. With no such column, it is quantity × price.",
    "rating": "If there are ratings, the feature set pool uses them in place of purchases.",
}


def reading_choices(upload: Upload) -> dict[str, Sequence[str]]:
    """The options that are picked from a list, for this kind of file."""
    offers: dict[str, Sequence[str]] = {"layout": list(LAYOUTS)}
    if "workbook" in upload.kinds:
        offers["sheet"] = list(dict.fromkeys([*upload.contents, ALL_SHEETS]))
    if _has_database(upload):
        offers["table"] = upload.contents
    if "text" in upload.kinds:
        offers |= {"encoding": _COMMON_ENCODINGS, "separator": list(SEPARATORS)}
    return offers | {"decimal": list(DECIMAL_MARKS), "date_format": list(VALUES["date_format"])}


def _has_database(upload: Upload) -> bool:
    return any(kind in database_files.KINDS for kind in upload.kinds)


def show_reading(upload: Upload) -> Callable[[Staged], None]:
    """What it returns adds the keys of the look-ups, once their columns are known."""
    st.markdown("**How to read the file**")
    for place, (name, values) in zip(cycle(st.columns(2)), reading_choices(upload).items(), strict=False):
        with place:
            _pick(name, values, disabled=name == "table" and bool(upload.query()))
    if _has_database(upload):
        with st.expander("Query", expanded=bool(upload.query())):
            _query(upload)
    with st.expander("Look-up tables", expanded=bool(upload.files("lookup") or state.get_all("join"))):
        _lookups(upload)
        keys = st.container()
    with st.expander("True labels", expanded=upload.labels() is not None):
        _labels(upload)
    with st.expander("More"):
        _more(upload)

    def add_keys(staged: Staged) -> None:
        with keys:
            _keys(staged)

    return add_keys


def _pick(name: str, values: Sequence[str], disabled: bool = False) -> None:
    widgets.optional(
        label(name), name, values, VALUES.get(name, {}), "Automatic", name in _TYPED_TOO, disabled=disabled
    )


def _query(upload: Upload) -> None:
    key = f"query {upload.id}"
    st.session_state[key] = upload.query()  # another tab may have changed it
    st.text_area(
        "A SELECT, in place of a table",
        key=key,
        placeholder="SELECT * FROM sales WHERE year = 2024",
        on_change=lambda: upload.set_query(st.session_state[key]),
    )


def _added_file(name: str, upload: Upload, hint: str) -> UploadedFile | None:
    """The box is empty again on the next run."""
    edition = st.session_state.setdefault("uploads", 0)
    file = st.file_uploader(name, help=hint, key=f"{name} {upload.id} {edition}")
    if file is not None:
        st.session_state["uploads"] += 1
    return file


def _lookups(upload: Upload) -> None:
    def remove(name: str) -> None:
        upload.remove_lookup(name)
        import_choices.forget_key(name)

    if len(upload.contents) > 1:
        _own_lookups(upload)
    for lookup in upload.files("lookup"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(literal(lookup.name))
            st.button("Remove", f"remove look-up {lookup.name} {upload.id}", on_click=remove, args=(lookup.name,))
    hint = "Its columns are added to the lines. It replaces a look-up of the same name."
    if file := _added_file("Add a look-up table, such as products", upload, hint):
        upload.add_lookup(file)
        st.rerun()


def _own_lookups(upload: Upload) -> None:
    joined = list(dict.fromkeys(state.get_all("join")))

    def changes(picked: list[str]) -> state.Changes:
        gone = tuple(f"{name}:" for name in joined if name not in picked)
        keys = [key for key in state.get_all("on") if not key.startswith(gone)]
        return {"join": picked or None, "on": keys or None}

    st.multiselect(
        "Join another table" if _has_database(upload) else "Join another sheet",
        list(dict.fromkeys([*upload.contents, *joined])),
        joined,
        key=state.key_for("join", joined, changes, upload.id),
        placeholder="From this file",
        select_all=False,
    )


def _keys(staged: Staged) -> None:
    ours = list(staged.tables[0].columns)
    keys = keys_of([lookup.name for lookup in staged.lookups], state.get_all("on"))
    for lookup, key in zip(staged.lookups, keys, strict=True):
        sides = sides_of(key, ours)
        places = st.columns(2, vertical_alignment="bottom")
        for side, (place, columns) in enumerate(zip(places, (ours, lookup.columns), strict=True)):
            with place:
                _key(lookup.name, sides, side, columns)
        ours = list(dict.fromkeys([*ours, *lookup.columns]))


def _key(lookup: str, sides: tuple[str, str], side: int, columns: Sequence[str]) -> None:
    """Side 0 is the key's column in the lines, and side 1 its column in the look-up."""

    def changes(column: str | None) -> state.Changes:
        new = [column or "" if place == side else old for place, old in enumerate(sides)]
        keys = import_choices.keys_besides(lookup)
        if any(new):
            keys.append(f"{lookup}:{'='.join(new)}")
        return {"on": keys or None}

    value = sides[side] or None
    key = state.key_for(f"key {side} of {lookup}", value, changes, list(columns))
    st.session_state.setdefault(key, value)  # given as the index, it could not be cleared
    name = f"Key in {lookup}" if side else f"Key in the lines for {lookup}"
    offered = list(dict.fromkeys([*columns, value] if value else columns))
    st.selectbox(literal(name), offered, None, key=key, placeholder="Automatic")


def _labels(upload: Upload) -> None:
    hint = "The file has one label for each row, in the same order. It can be text, gzipped text or .npy."
    if labels := upload.labels():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(literal(labels.name))
            st.button("Remove", f"remove labels {upload.id}", on_click=upload.set_labels, args=(None,))
    elif file := _added_file("Add a file of labels", upload, hint):
        upload.set_labels(file)
        st.rerun()
    hint = "Its rows stay in the data, and belong to no class. The labels −1 and “noise” are treated so already."
    widgets.words("Noise", "noise", placeholder="A label, such as 0", help=hint)
    widgets.switch("−1 and “noise” are classes", none_of("noise"))


def _more(upload: Upload) -> None:
    if {"text", "workbook"} & set(upload.kinds):
        widgets.text(label("header_row"), "header_row", placeholder="Automatic", help="Give 0 if there is no header.")
    widgets.words(label("missing"), "missing", placeholder="Such as ERROR, UNKNOWN")
    widgets.words(label("guest"), "guest", placeholder="Such as 0, Walk-in")
    widgets.words(label("not_guest"), "not_guest", placeholder="Such as 999")
    widgets.switch("No customer stands for guests", none_of("guest"))
    for name in ("amount_per", "discount_as"):
        _pick(name, CHOICES[name])
    widgets.text(label("only_currency"), "only_currency", placeholder="Such as EUR")
    for name in SWITCHES:
        widgets.switch(label(name), name)


def show_roles(plan: ImportPlan | None, options: ImportOptions | None) -> None:
    st.markdown("**Column roles**" + (f" · {LAYOUTS[plan.layout].lower()}" if plan else ""))
    if plan is None or options is None:
        st.caption("You can set the roles once you have dealt with the message above.")
        return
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
                label(role),
                role,
                ["", *plan.columns],
                plan.roles.get(role, ""),
                lambda column: column or _UNUSED,
                pinned=True,
                help=_ROLE_HELP.get(role),
            )
