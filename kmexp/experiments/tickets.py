"""A ticket stands for one attempt at running an experiment.

Its process holds a file lock for as long as it lives. The system drops the lock however the process ends, so there
are no heartbeats to time out and no process ids to be reused.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kmexp.datasets.places import home


def new() -> str:
    return uuid.uuid4().hex


def file_of(ticket: str, kind: str) -> Path:
    return home("jobs") / f"{ticket}.{kind}"


@contextmanager
def holding(ticket: str) -> Iterator[None]:
    with FileLock(file_of(ticket, "lock")):
        yield


def is_held(ticket: str) -> bool:
    if not file_of(ticket, "lock").exists():
        return False
    try:
        with FileLock(file_of(ticket, "lock"), blocking=False):
            return False
    except Timeout:
        return True


def ask_to_stop(ticket: str) -> None:
    file_of(ticket, "stop").touch()


def should_stop(ticket: str) -> bool:
    return file_of(ticket, "stop").exists()


def discard(ticket: str) -> None:
    for path in home("jobs").glob(f"{ticket}.*"):
        try:
            path.unlink(missing_ok=True)
        except PermissionError:  # Windows keeps a file that is still open
            continue
