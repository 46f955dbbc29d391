"""Locks between processes. The system drops a lock however its holder ends, and nobody waits for one in silence."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from kmexp.base.errors import BusyError, unwritable
from kmexp.base.home import home, made_folder

PATIENCE_S = 8.0


@contextmanager
def locked(name: str, *, to_read: bool = False) -> Iterator[None]:
    """Re-entrant. A reader goes ahead without the lock where it cannot be made, as on a read-only or full disk."""
    if to_read and not home().is_dir():
        yield
        return
    path = (home() if to_read else made_folder()) / f"{name}.lock"
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path, is_singleton=True).acquire(PATIENCE_S, poll_interval=0.01))
        except Timeout as error:
            raise BusyError(f"Waited {PATIENCE_S:g} s for {path}. {who_blocks(path)}") from error
        except OSError as error:
            if not to_read:
                raise unwritable(path, error.strerror or str(error)) from error
        yield


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # nobody runs anything on a read-only disk
        return False


def holder_of(path: Path) -> psutil.Process | None:
    """The other process that keeps a lock file open. One that is only waiting opens it for an instant at a time."""
    wanted = str(path.resolve())
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            looks = (any(file.path == wanted for file in process.open_files()) for _ in range(3))
            if process.pid != os.getpid() and all(looks):
                return process
    return None


def who_blocks(path: Path) -> str:
    with suppress(psutil.Error):
        if process := holder_of(path):
            words = " ".join([process.name(), *process.cmdline()[1:]]).split()
            holder = f"Process {process.pid} ({' '.join(words)[:100]})"
            if process.status() == psutil.STATUS_STOPPED:
                return f"{holder} holds it and is suspended. Resume it with fg, or end it."
            return f"{holder} holds it. Try again when it has finished, or end it."
    return "Another process holds it. Try again when it has finished."
