"""The errors that users are shown, without a traceback."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kmexp.base.messages import Message, Option

LONGEST_NAME = 120


class InputError(ValueError):
    """Something that the user can put right. The message names the cause and the fix."""

    def __init__(self, text: str, *options: Option, about: str = "") -> None:
        super().__init__(text)
        self.message = Message(text, options, about)

    def __str__(self) -> str:
        return str(self.message)


class StorageError(InputError):
    """A file cannot be read or written."""


class BusyError(StorageError):
    """Another process has held a lock for too long."""


def damaged(path: Path, way_out: str) -> StorageError:
    return StorageError(f"{path} is damaged, and has been left as it is. {way_out}")


def unwritable(path: Path, cause: str) -> StorageError:
    return StorageError(
        f"Cannot write {path}: {cause.rstrip('.')}. Make room on the disk, or choose a folder that you can write to."
    )


def too_new(path: Path) -> StorageError:
    return StorageError(f"{path} was stored by a newer version of kmexp. Upgrade kmexp to use it.")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unwritable(path, error.strerror or str(error)) from error


@contextmanager
def blaming(setting: str) -> Iterator[None]:
    """Bad input that names no setting is about this one."""
    try:
        yield
    except InputError as error:
        if not error.message.about and not isinstance(error, StorageError):
            error.message = replace(error.message, about=setting)
        raise


def check_choice(what: str, value: object, known: Collection[str]) -> None:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(known)}.")


def checked_name(name: object) -> str:
    """A name for a dataset, experiment or segmentation. Any printable text will do: names never become paths."""
    if isinstance(name, str) and name.strip() and len(name) <= LONGEST_NAME:
        has_control_character = any(character < " " for character in name)
        if not has_control_character:
            return name.strip()
    raise InputError(f"A name must be one line of 1 to {LONGEST_NAME} characters.")
