"""Checking the files that a user asks to have written. Do so before any work, so that no work is wasted."""

import os
from collections.abc import Collection
from pathlib import Path

from kmexp.base.errors import InputError


def kind_of(path: Path, kinds: Collection[str]) -> str:
    """The format that a file's ending asks for."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in kinds:
        endings = ", ".join(f".{known}" for known in kinds)
        raise InputError(f"Cannot tell what format {path.name!r} should have. End it in {endings}.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {path.parent} is missing or not writable.")
    return kind


def check_distinct(*paths: Path | None) -> None:
    resolved = [path.resolve() for path in paths if path]
    for path in resolved:
        if resolved.count(path) > 1:
            raise InputError(f"{path.name} is named twice, and would be overwritten. Give each file its own name.")
