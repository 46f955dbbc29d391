"""Stopping an import, which may be deep inside a query that never ends.

A page keeps one `Cancellation` for each upload, and does its work inside it:

    with cancellation.watching():
        draft = draft_of(stage(files, options), options)

Any other thread, such as the one that handles Discard, calls `cancellation.cancel()`. It must do so before it takes a
lock that the work holds. The work then raises `Cancelled`, and so does all later work inside that cancellation.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from kmexp.base.errors import InputError

Returned = TypeVar("Returned")
_POLL_SECONDS = 0.05


class Cancelled(InputError):
    """The work was stopped from another thread."""


class Cancellation:
    def __init__(self) -> None:
        self._is_cancelled = False
        self._interrupts: list[Callable[[], None]] = []
        self._lock = threading.Lock()

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._check()
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def cancel(self) -> None:
        """Returns once no query of the work is running."""
        self._is_cancelled = True
        while self._interrupt():  # again and again, because an interrupt between two queries is lost
            time.sleep(_POLL_SECONDS)

    def _interrupt(self) -> bool:
        with self._lock:
            for interrupt in self._interrupts:
                interrupt()
            return bool(self._interrupts)

    def _check(self) -> None:
        if self._is_cancelled:
            raise Cancelled("The import was cancelled.")

    @contextmanager
    def _using(self, interrupt: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._check()
            self._interrupts.append(interrupt)
        try:
            yield
        except Exception:
            self._check()
            raise
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


@contextmanager
def stopped_by(interrupt: Callable[[], None]) -> Iterator[None]:
    """Goes around the use of a connection, with the method that stops its query from another thread."""
    with (_current.get() or Cancellation())._using(interrupt):
        yield


def heeding_ctrl_c(work: Callable[[], Returned]) -> Returned:
    """Python sees no Ctrl-C while a database is computing, so the work gets a thread and this one waits."""
    cancellation = _current.get() or Cancellation()

    def watched() -> Returned:
        with cancellation.watching():
            return work()

    with ThreadPoolExecutor(1) as thread:
        try:
            future = thread.submit(watched)
            while not future.done():
                wait([future], _POLL_SECONDS)
        except BaseException:
            cancellation.cancel()
            raise
    return future.result()
