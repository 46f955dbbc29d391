"""Segmentations kept under a name, in one file in KMEXP_HOME."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from filelock import FileLock

from kmexp.datasets.errors import InputError, checked_name
from kmexp.datasets.places import home, write_atomically
from kmexp.segments.model import Segmentation, from_json


def names() -> list[str]:
    return sorted(_read(), key=str.casefold)


def load(name: str) -> Segmentation:
    stored = _read()
    if name not in stored:
        raise InputError(
            f"There is no saved segmentation or file named {name!r}. Saved ones: {', '.join(stored) or 'none'}."
        )
    return from_json(json.dumps(stored[name]).encode())


def check_name_free(name: str) -> None:
    if checked_name(name) in _read():
        raise InputError(
            f"A segmentation named {name!r} is already saved. Choose another name, or ask to replace it (--replace)."
        )


def save(name: str, model: Segmentation, *, replace: bool = False) -> None:
    with _editing() as stored:
        if not replace:
            check_name_free(name)
        stored[checked_name(name)] = json.loads(model.to_json())


def delete(name: str) -> None:
    with _editing() as stored:
        stored.pop(name, None)


def _read() -> dict[str, Any]:
    path = home() / "segmentations.json"
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


@contextmanager
def _editing() -> Iterator[dict[str, Any]]:
    with FileLock(home() / "segmentations.lock"):
        stored = _read()
        yield stored
        write_atomically(home() / "segmentations.json", json.dumps(stored))
