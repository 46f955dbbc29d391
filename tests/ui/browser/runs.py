"""Waiting for Streamlit to run a page, which it does after each action.

The page gives no sign of a run that it has asked for until the server has begun it. So the tests follow the messages
between the two, and need no pause that would be too long on a quiet machine and too short on a busy one.
"""

import os
import time
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

PATIENCE_MS = int(os.environ.get("PATIENCE_MS", 180_000))  # the first test may have to compile the kernels

# A widget sends its value from a timer, which an effect may set after the next frame.
_AFTER_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))"
# A skeleton stands in for an element whose script is still loading.
_DRAWN = "[data-testid=stApp][data-test-script-state=notRunning]:not(:has([data-testid=stSkeleton]))"
_runs_of = WeakKeyDictionary()


class _Runs:
    """The runs of a whole page in one tab. Those of a fragment, such as a progress bar, are left out."""

    def __init__(self):
        self.requests = 0
        self.state = "finished"

    def listen_to(self, socket):
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)

    def _sent(self, frame):
        message = BackMsg.FromString(frame)
        if message.HasField("rerun_script") and not message.rerun_script.fragment_id:
            self.requests += 1
            self.state = "requested"

    def _received(self, frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("new_session") and self.state == "requested":  # one is sent as each run begins
            self.state = "running"
        has_finished = message.HasField("script_finished") and message.script_finished == message.FINISHED_SUCCESSFULLY
        if has_finished and self.state == "running":
            self.state = "finished"


def follow_runs(page):
    """Call this on a new tab, before it opens a page."""
    runs = _runs_of[page] = _Runs()
    page.on("websocket", lambda socket: runs.listen_to(socket))


def settle(page):
    """Wait until the run that the last action started, if it started one, is over and drawn."""
    page.evaluate(_AFTER_TWO_FRAMES)
    _wait(page, lambda: _runs_of[page].state == "finished")
    page.locator(_DRAWN).wait_for()


@contextmanager
def starting_a_run(page):
    """For an action that asks for its run only later, as an upload does once the file has arrived."""
    runs = _runs_of[page]
    before = runs.requests
    yield
    _wait(page, lambda: runs.requests > before)


def _wait(page, condition):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        page.wait_for_timeout(40)  # and not `sleep`, in which Playwright would deliver no messages
