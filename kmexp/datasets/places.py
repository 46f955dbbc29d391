"""Where things are kept on disk."""

import contextlib
import os
import shutil
import time
import uuid
from pathlib import Path

import platformdirs

from kmexp.datasets.errors import InputError

_SCRATCH_LIFETIME_S = 24 * 3600


def home(*folder: str) -> Path:
    """KMEXP_HOME, or a folder in it, created if need be."""
    root = Path(os.environ.get("KMEXP_HOME") or platformdirs.user_data_dir("kmexp")).expanduser().absolute()
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        root.joinpath(*folder).mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {root} ({error.strerror}). Set KMEXP_HOME to a writable folder.") from error
    return root.joinpath(*folder)


def app_root() -> Path:
    """The folder that holds app.py, pages/ and data/: inside an installed package, or else the checkout."""
    package = Path(__file__).parents[1]
    return package / "_app" if (package / "_app").is_dir() else package.parent


def scratch_path(suffix: str = "") -> Path:
    """An unused path on the same disk as the store, so that a finished file can be renamed into place."""
    return home("scratch") / f"{uuid.uuid4().hex}{suffix}"


def clear_old_scratch() -> None:
    """Remove what killed imports and abandoned previews left behind."""
    for path in home("scratch").iterdir():
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _SCRATCH_LIFETIME_S:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def write_atomically(path: Path, content: str) -> None:
    draft = scratch_path()
    with draft.open("w", encoding="utf-8") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
