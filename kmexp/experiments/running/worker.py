"""The process that runs one experiment for the dashboard, and outlives it."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from kmexp.base.errors import writing_to
from kmexp.base.home import home
from kmexp.experiments.storage.attempts import Attempt


def launch(attempt: Attempt) -> None:
    search_path = [str(Path(__file__).parents[3]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {"PYTHONPATH": os.pathsep.join(search_path), "KMEXP_HOME": str(home()), "PYTHONUTF8": "1"}
    log_path = home() / "worker.log"
    with writing_to(log_path), log_path.open("ab") as log:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, attempt.id],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | environment,
            start_new_session=True,
            creationflags=_apart_from_the_console(),
        )
    assert worker.stdout
    with worker.stdout:
        worker.stdout.readline()
    threading.Thread(target=worker.wait, daemon=True).start()


def _apart_from_the_console() -> int:
    """On Windows: no window of its own, and out of reach of the server's Ctrl-C."""
    if sys.platform == "win32":
        return subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return 0


def _work(attempt: Attempt) -> None:
    with attempt.held():
        print("holding", flush=True)  # `launch` waits for this, so it comes before the slow imports
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

        from kmexp.experiments.running.run import Run
        from kmexp.experiments.storage import records

        experiment = next(one for one in records.experiments() if one.attempt == attempt)
        Run(experiment, os.environ.get("KMEXP_SCHEDULER")).to_the_end()


if __name__ == "__main__":
    _work(Attempt(sys.argv[1]))
