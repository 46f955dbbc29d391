"""The dashboard's server, in a process of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager

from benchmarks.ports import free_port, is_listening
from kmexp.experiments.running import queue
from kmexp.experiments.storage import records
from tests.helpers import ROOT, wait_until
from tests.ui.browser.shared_app import HOLD


class Server:
    """The real `kmexp app`, with its worker processes."""

    module = "kmexp"

    def __init__(self, home, *options):
        self.home = home
        self._options = options
        self.port = free_port()
        self.address = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [sys.executable, "-m", self.module, "app", "--port", str(self.port), *self._options]
        self.process = subprocess.Popen(command, cwd=self.home.parent, env=self._environment(), **self._pipes())
        wait_until(self._answers)

    def stop(self):
        self.process.kill()
        self.process.communicate()

    def end_experiments(self):
        for experiment in records.experiments():
            queue.cancel(experiment)

    def _environment(self):
        return os.environ | {"KMEXP_HOME": str(self.home), "STREAMLIT_SERVER_HEADLESS": "true"}

    def _pipes(self):
        return {}

    def _answers(self):
        assert self.process.poll() is None, "the server has ended"
        return is_listening(self.port)


class SharedServer(Server):
    """One that serves many tests, each with a home of its own. See shared_app.py."""

    module = "tests.ui.browser.shared_app"

    def use_home(self, home):
        self.home = home
        print(home, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline(), "the server has ended"

    @contextmanager
    def holding_experiments(self):
        """An experiment stands still after its first fits, so that it is running for as long as the test needs."""
        signal = self.home.parent / HOLD
        signal.touch()
        try:
            yield
        finally:
            signal.unlink()

    def end_experiments(self):
        """By asking alone. Cancelling would go on to interrupt their process, which is the server."""
        for experiment in records.experiments():
            if experiment.is_active:
                experiment.attempt.ask_to_stop()
        wait_until(lambda: not any(one.is_active for one in records.experiments()))

    def _environment(self):
        # Idle threads of a fit spin, on the cores that the browser needs.
        one_thread = {"NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        return super()._environment() | one_thread | {"PYTHONPATH": str(ROOT)}

    def _pipes(self):
        return {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
