"""One action for a double click. Streamlit runs the page for each click, and the two runs can overlap."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from streamlit.runtime.scriptrunner import get_script_run_ctx

T = TypeVar("T")
_SAME_CLICK_S = 1.5

_lock = threading.Lock()
_done: dict[tuple[str, str], tuple[float, Any]] = {}


def once(subject: str, action: Callable[[], T]) -> T:
    """The action's result, or that of the same action in this tab a moment ago. It must not draw anything."""
    context = get_script_run_ctx()
    key = (context.session_id if context else "", subject)
    with _lock:
        for earlier, (finished_at, _) in list(_done.items()):
            if time.monotonic() - finished_at > _SAME_CLICK_S:
                del _done[earlier]
        if key not in _done:
            result = action()
            _done[key] = time.monotonic(), result
        found: T = _done[key][1]
        return found
