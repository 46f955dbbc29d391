"""The error that users are shown."""

from collections.abc import Collection

LONGEST_NAME = 120


class InputError(ValueError):
    """Bad input. The message names the cause and the fix, and is shown as it is, without a traceback."""


def check_choice(what: str, value: object, known: Collection[str]) -> None:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(known)}.")


def checked_name(name: object) -> str:
    """A name for a dataset, experiment or segmentation. Any printable text will do: names never become paths."""
    if not isinstance(name, str) or not name.strip() or len(name) > LONGEST_NAME or any(c < " " for c in name):
        raise InputError(f"A name must be one line of 1 to {LONGEST_NAME} characters.")
    return name.strip()
