"""Segmentations kept under a name, in one file in KMEXP_HOME."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from kmexp.base.documents import Document
from kmexp.base.errors import InputError, checked_name
from kmexp.base.messages import Option
from kmexp.segments.model import Segmentation, from_json

# Each is checked only when it is loaded, so that a bad one does not block the others.
_SAVED = Document(
    "segmentations",
    TypeAdapter(dict[str, Any]),
    "Restore it from a backup, or move it away to start with no saved segmentations.",
)


def names() -> list[str]:
    return sorted(_read(), key=str.casefold)


def load(name: str) -> Segmentation:
    stored = _read()
    if name not in stored:
        raise InputError(
            f"There is no saved segmentation or file named {name!r}. Saved ones: {', '.join(stored) or 'none'}."
        )
    return from_json(json.dumps(stored[name]).encode())


def is_file_name(name: str) -> bool:
    return name.lower().endswith(".json")


def load_name_or_file(name: str) -> Segmentation:
    return from_json(Path(name).read_bytes()) if is_file_name(name) and Path(name).is_file() else load(name)


def check_name_free(name: str) -> None:
    if checked_name(name) in _read():
        raise InputError(
            f"A segmentation named {name!r} is already saved. Choose another name, or ask to replace it.",
            Option("replace"),
        )


def save(name: str, model: Segmentation, *, replace: bool = False) -> None:
    with _SAVED.locked():
        if not replace:
            check_name_free(name)
        _SAVED.write(_read() | {checked_name(name): json.loads(model.to_json())})


def delete(name: str) -> None:
    with _SAVED.locked():
        _SAVED.write({other: model for other, model in _read().items() if other != name})


def _read() -> dict[str, Any]:
    return _SAVED.read() or {}
