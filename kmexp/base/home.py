"""Where things are kept on disk. Naming a place never creates it, so that reading needs no write."""

import contextlib
import os
import shutil
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import platformdirs

from kmexp.base.errors import StorageError, writing_to

Content = bytes | Callable[[BinaryIO], None]  # of a file, or what writes one that is too large for memory

_SCRATCH_LIFETIME_S = 24 * 3600
_DRAFT_LIFETIME_S = 60  # a draft is written in one go, so one that has been still for this long is an orphan
_DRAFT_PATTERN = f".{'[0-9a-f]' * 32}.part"


def home() -> Path:
    return Path(os.environ.get("KMEXP_HOME") or platformdirs.user_data_dir("kmexp")).expanduser().absolute()


def made_folder(name: str = "") -> Path:
    """The home, or a folder in it, created if need be."""
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        (home() / name).mkdir(exist_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot write in {home()}: {error.strerror}. Make room, or set KMEXP_HOME to a writable folder."
        ) from error
    return home() / name


def app_root() -> Path:
    """The folder that holds app.py, pages/ and data/: inside an installed package, or else the checkout."""
    package = Path(__file__).parents[1]
    return package / "_app" if (package / "_app").is_dir() else package.parent


def scratch_path(suffix: str = "") -> Path:
    """An unused path on the same disk as the store, so that a finished file can be renamed into place."""
    return made_folder("scratch") / f"{uuid.uuid4().hex}{suffix}"


def clear_old_scratch() -> None:
    """Remove what killed imports and abandoned previews left behind."""
    _clear_older(home() / "scratch", "*", _SCRATCH_LIFETIME_S)


def write_atomically(path: Path, content: Content) -> None:
    """An earlier file of that name is replaced whole or not at all."""
    _clear_older(path.parent, _DRAFT_PATTERN, _DRAFT_LIFETIME_S)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with writing_to(path):
            with draft.open("wb") as file:
                if callable(content):
                    content(file)
                else:
                    file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _clear_older(folder: Path, pattern: str, seconds: float) -> None:
    for path in folder.glob(pattern):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime < seconds:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
