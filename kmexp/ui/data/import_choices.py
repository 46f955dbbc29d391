"""What the user has chosen about an upload: kept in the page's address, put into words, and undone.

A choice is an `Option`, whether it was made in a field or by answering a question.
"""

from collections.abc import Sequence
from dataclasses import fields

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets.importing import dates
from kmexp.datasets.importing.options import ALL_SHEETS, LAYOUTS, ImportOptions
from kmexp.datasets.importing.vocabulary import ALL_ROLES
from kmexp.ui.common import state
from kmexp.ui.common.text import label_of, literal
from kmexp.ui.data.upload import Upload

# These stay with the upload, so that a link can name no path and no query.
_NOT_IN_ADDRESS = ("roles", "label_file", "query")
_DEFAULTS = {one.name: one.default for one in fields(ImportOptions) if one.name not in _NOT_IN_ADDRESS}
NAMES = (*_DEFAULTS, *ALL_ROLES)
_LISTS = [name for name, default in _DEFAULTS.items() if default == ()]
SWITCHES = [name for name, default in _DEFAULTS.items() if default is False]

LABELS = {
    "header_row": "Header line",
    "join": "Look-up table",
    "on": "Join on",
    "missing": "Marks for missing values",
    "guest": "Placeholders for guests",
    "not_guest": "Real customers who look like guests",
    "amount_per": "The amount is",
    "discount_as": "The discount is",
    "only_currency": "Only this currency",
    "keep_cancelled": "Keep cancelled and refunded orders",
    "skip_bad_rows": "Keep the good rows, however many are bad",
}
VALUES = {
    "layout": LAYOUTS,
    "sheet": {ALL_SHEETS: "All sheets"},
    "header_row": {"0": "none"},
    "decimal": {"point": "Point (1,234.50)", "comma": "Comma (1.234,50)"},
    "date_format": {
        dates.DAY_FIRST: "Day first (31/12/2024)",
        dates.MONTH_FIRST: "Month first (12/31/2024)",
        dates.YEAR_FIRST: "Year first (24/12/31)",
        "%d/%m/%y": "Day first (31/12/24)",
        "%m/%d/%y": "Month first (12/31/24)",
    },
    "amount_per": {"line": "Each line's own amount", "basket": "The basket's total"},
    "discount_as": {"money": "A sum of money", "percent": "A percentage"},
}


def label(name: str) -> str:
    return LABELS.get(name) or label_of(name)


def value_in_words(option: Option) -> str:
    return VALUES.get(option.name, {}).get(option.value or "", option.value) or "none"


def in_words(option: Option) -> str:
    if option.name == "on":
        return f"{label('on')} {': '.join(value_in_words(option).rsplit(':', 1))}"
    return label(option.name) + ("" if option.value is None else f": {value_in_words(option)}")


def made() -> list[Option]:
    choices = []
    for name in NAMES:
        if name in SWITCHES:
            if state.get(name) == "on":
                choices.append(Option(name))
        elif name in _LISTS:
            choices += [Option(name, value) for value in dict.fromkeys(state.get_all(name))]
            if state.get(none_of(name)) == "on":
                choices.append(Option(name, ""))
        elif state.get(name).strip() or (name in ALL_ROLES and state.has(name)):
            choices.append(Option(name, state.get(name)))
    return choices


def none_of(name: str) -> str:
    """The switch that stands for "" in a list, since an address cannot tell that from an empty list."""
    return f"no_{name}"


def make(option: Option) -> None:
    state.update(_changes(option, is_made=True))


def undo(option: Option) -> None:
    state.update(_changes(option, is_made=False))
    if option.name == "join":
        forget_key(option.value or "")


def forget_key(lookup: str) -> None:
    state.update({"on": keys_besides(lookup) or None})


def keys_besides(lookup: str) -> list[str]:
    return [key for key in state.get_all("on") if not key.startswith(f"{lookup}:")]


def _changes(option: Option, is_made: bool) -> state.Changes:
    name = option.name
    value = "on" if option.value is None else option.value
    if name not in _LISTS:
        return {name: value if is_made else None}
    if not value:
        return {none_of(name): "on" if is_made else None}
    others = [one for one in state.get_all(name) if one != value]
    values = [*others, value] if is_made else others
    return {name: values or None}


def options_of(upload: Upload, choices: Sequence[Option]) -> ImportOptions:
    given: dict[str, object] = {one.name: True if one.value is None else one.value for one in choices}
    lists = {name: [one.value for one in choices if one.name == name] for name in _LISTS}
    lists["join"] = list(dict.fromkeys([*lists["join"], *(file.name for file in upload.files("lookup"))]))
    given |= lists
    if "header_row" in given:
        given["header_row"] = _line_number(str(given["header_row"]))
    if query := upload.query():  # as a subquery, it can only be a SELECT
        given |= {"table": None, "query": f"SELECT * FROM (\n{query.rstrip('; ')}\n)"}
    if labels := upload.labels():  # it stands in for any label column that was chosen before it
        given |= {"label_file": labels.name, "label": None, "layout": "table"}
    return ImportOptions.of(given)


def _line_number(text: str) -> int:
    if not text.strip().isdecimal():
        raise InputError("Give a line number, or 0 for none.", about="header_row")
    return int(text)


def show_made() -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="choices"):  # always, so that nothing moves
        if choices := made():
            st.caption("Press one of your choices to undo it.", width="content")
            for option in choices:
                st.button(
                    literal(in_words(option)), f"undo {option}", icon=":material/undo:", on_click=undo, args=(option,)
                )
