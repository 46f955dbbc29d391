"""The link between a run and its supervisor, which ends with either of them."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

import psutil

_WAKE_EVERY_S = 0.5  # on Windows, Ctrl-C does not end a wait


class Channel:
    """A thread reads ahead, so that the end of the other side is noticed at any time."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], at_end: Callable[[], None] = lambda: None) -> None:
        self._outgoing = outgoing
        self._inbox: SimpleQueue[bytes | None] = SimpleQueue()
        threading.Thread(target=self._read, args=(incoming, at_end), daemon=True).start()

    def send(self, message: object) -> None:
        # Twice, so that the reading thread gets only bytes and imports nothing.
        with suppress(OSError):  # `receive` tells of the end
            pickle.dump(pickle.dumps(message), self._outgoing)
            self._outgoing.flush()

    def receive(self) -> Any:
        while True:
            with suppress(Empty):
                message = self._inbox.get(timeout=_WAKE_EVERY_S)
                if message is None:
                    raise EOFError
                return pickle.loads(message)

    def _read(self, incoming: IO[bytes], at_end: Callable[[], None]) -> None:
        with incoming, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._inbox.put(pickle.load(incoming))
        at_end()
        self._inbox.put(None)


def kill_family(leader: int) -> None:
    """A process that was started in a session of its own, and all that it has started."""
    with suppress(OSError, psutil.Error):  # they may have ended
        if sys.platform == "win32":
            for process in [*psutil.Process(leader).children(recursive=True), psutil.Process(leader)]:
                process.kill()
        else:
            os.killpg(leader, signal.SIGKILL)
