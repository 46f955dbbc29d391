"""Starting a process that the console does not control."""

import subprocess
import sys


def apart_from_the_console() -> int:
    """On Windows: no window of its own, and out of reach of the server's Ctrl-C."""
    if sys.platform == "win32":
        return subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return 0
