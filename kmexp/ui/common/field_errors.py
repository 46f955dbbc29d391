"""A form's errors, each shown by the field that it is about."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kmexp.base.errors import InputError
from kmexp.base.messages import Message
from kmexp.ui.common import state
from kmexp.ui.common.text import label_of, literal

_OUTLINE = "outline: 2px solid #ff4b4b; outline-offset: 3px; border-radius: 0.25rem"


class FieldErrors:
    """A form leaves room for errors as it is drawn, since some are found only once all its fields have been read."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.faulty: list[str] = []  # the fields that have a message by them
        self.labels: dict[str, str] = {}  # of fields that this form has its own words for
        self._rooms: dict[str, list[DeltaGenerator]] = {}
        self._covers: dict[str, str] = {}
        self._fold: tuple[str, DeltaGenerator] | None = None

    def leave_room(self, *names: str) -> None:
        """For the errors of these fields, here. A field that can be hidden needs a second room, in plain sight."""
        room = st.container()
        for name in names:
            self._rooms.setdefault(name, []).append(room)
            if self._fold:
                self._covers[name], in_sight = self._fold
                self._rooms[name].append(in_sight)

    @contextmanager
    def folded(self, label: str, key: str) -> Iterator[None]:
        """An expander. The rooms that are left in it get a second one below it."""
        cover = st.container(key=key)
        self._fold = key, st.container()
        try:
            with cover.expander(label):
                yield
        finally:
            self._fold = None

    def cover(self, key: str, *names: str) -> None:
        """The element with this key hides these fields, and is marked along with them."""
        self._covers |= dict.fromkeys(names, key)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """An error that is about no field of the form is shown in place."""
        try:
            yield
        except InputError as error:
            self._show(error.message)

    def add(self, text: str, about: str) -> None:
        self._show(InputError(text, about=about).message)

    def _show(self, message: Message) -> None:
        self.messages.append(message)
        name = message.about or next((option.name for option in message.options), "")
        text = message.worded(lambda about: self.labels.get(about) or label_of(about))
        for room in self._rooms.get(name) or [st.container()]:
            room.error(literal(text), icon=":material/error:")
        if name in self._rooms:
            self.faulty.append(name)
            _outline(state.key_of(name))
            _outline(self._covers.get(name))


def _outline(key: str | None) -> None:
    if key:
        css_class = re.sub(r"[^a-zA-Z0-9_-]", "-", key)  # as Streamlit makes it
        st.html(f"<style>.st-key-{css_class} {{ {_OUTLINE} }}</style>")
