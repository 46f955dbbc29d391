"""The process that runs one experiment for the dashboard, and outlives it.

Loading or compiling the kernels takes seconds, so the dashboard keeps a spare worker that has done so in advance.
A spare that is never given an experiment ends with the dashboard.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from kmexp.base.errors import InputError, writing_to
from kmexp.base.home import home
from kmexp.experiments.running.console import apart_from_the_console
from kmexp.experiments.storage.attempts import Attempt

_spares: list["subprocess.Popen[str]"] = []
_handing_over = threading.Lock()


def keep_one_spare() -> None:
    with _handing_over:
        if not _spares:
            _spares.append(_spawn("warm"))


def launch(attempt: Attempt) -> None:
    with writing_to(home() / "worker.log"):
        (home() / "worker.log").touch()
    with _handing_over:
        spare = _spares.pop() if _spares else None
    worker = spare if spare and spare.poll() is None else _spawn("cold")
    assert worker.stdin and worker.stdout
    with worker.stdin, worker.stdout:
        task = {"attempt": attempt.id, "home": str(home()), "scheduler": os.environ.get("KMEXP_SCHEDULER")}
        print(json.dumps(task), file=worker.stdin, flush=True)
        if not worker.stdout.readline():
            raise InputError(f"The worker process could not start. See {home() / 'worker.log'}, then resume.")


def _spawn(readiness: str) -> "subprocess.Popen[str]":
    search_path = [str(Path(__file__).parents[3]), *filter(None, [os.environ.get("PYTHONPATH")])]
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, readiness],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # scikit-learn's threads would spin while they wait, on cores that a browser is drawing with.
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path), "PYTHONUTF8": "1", "OMP_WAIT_POLICY": "passive"},
        start_new_session=True,
        creationflags=apart_from_the_console(),
    )
    threading.Thread(target=worker.wait, daemon=True).start()
    return worker


def _prepare() -> None:
    from kmexp.experiments.design.spec import parse_spec
    from kmexp.experiments.running import run, timing, warmup  # noqa: F401

    warmup.warm_up(parse_spec({}))


def _work(readiness: str) -> None:
    preparing = threading.Thread(target=_prepare if readiness == "warm" else None, daemon=True)
    preparing.start()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # which a server in the background does not hand down
    line = sys.stdin.readline()
    if not line:
        os._exit(0)  # without waiting for the compiler
    task = json.loads(line)
    os.environ["KMEXP_HOME"] = task["home"]
    attempt = Attempt(task["attempt"])
    with (home() / "worker.log").open("ab") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    with attempt.held(disposable=True):
        print("holding", flush=True)  # `launch` waits for this, so it comes before the slow imports
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        preparing.join()

        from kmexp.experiments.running.run import Runner
        from kmexp.experiments.storage import records

        experiment = next(one for one in records.experiments() if one.attempt == attempt)
        Runner(experiment, task["scheduler"]).run()


if __name__ == "__main__":
    _work(sys.argv[1])
