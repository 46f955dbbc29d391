"""`kmexp app`, changed so that one process can serve many tests. Starting a process takes longer than most of them.

Each line of its input names the home to use from then on, and it answers with an empty line. It ends with its input.
"""

import os
import sys
import threading
import time

import streamlit as st

from kmexp.base.home import home
from kmexp.cli import main
from kmexp.experiments.running import worker
from kmexp.experiments.running.run import Runner
from kmexp.experiments.storage import records

HOLD = "hold"  # a file beside the home
SCRIPT_THREAD = "ScriptRunner.scriptThread"  # Streamlit's name for the thread that runs a page


def wait_while_held(fits_done, *_):
    while fits_done and (home().parent / HOLD).exists():
        time.sleep(0.05)


def launch_in_a_thread(attempt):
    """In place of a worker process, which would import everything and load the kernels again."""
    has_its_lock = threading.Event()

    def work():
        with attempt.held():
            has_its_lock.set()
            experiment = next(one for one in records.experiments() if one.attempt == attempt)
            Runner(experiment, progress=wait_while_held).run()

    threading.Thread(target=work, daemon=True).start()
    has_its_lock.wait()


def wait_for_earlier_pages():
    """A page that has been closed runs on for a moment, and must not write in the next test's home."""
    for thread in threading.enumerate():
        if thread.name == SCRIPT_THREAD:
            thread.join(timeout=60)


def switch_homes(answers):
    for line in sys.stdin:
        wait_for_earlier_pages()
        os.environ["KMEXP_HOME"] = line.rstrip("\n")
        st.cache_data.clear()
        st.cache_resource.clear()
        print(file=answers, flush=True)
    os._exit(0)


if __name__ == "__main__":
    worker.launch = launch_in_a_thread
    worker.keep_one_spare = lambda: None
    answers, sys.stdout = sys.stdout, sys.stderr
    threading.Thread(target=switch_homes, args=(answers,), daemon=True).start()
    main()
