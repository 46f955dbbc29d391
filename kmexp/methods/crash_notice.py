"""A message for the user when their code ends the whole process, which no `except` can catch."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# It waits for a line. If its input ends without one, the process that started it has died.
_WATCHER = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
if not sys.stdin.readline():
    print(sys.argv[1], file=sys.stderr)
"""


@contextmanager
def notice_on_crash(message: str) -> Iterator[None]:
    """A small second process prints the message if this one dies inside the block."""
    watcher = subprocess.Popen([sys.executable, "-I", "-S", "-c", _WATCHER, message], stdin=subprocess.PIPE)
    try:
        yield
    finally:
        watcher.communicate(b"alive\n")
