"""`kmexp app`, changed so that one process can serve many tests. Starting a process takes longer than most of them.

Each line of its input names the home to use from then on, and it answers with an empty line. It ends with its input.
"""

import os
import sys
import threading

import streamlit as st

from kmexp.cli import main
from kmexp.experiments.running import worker
from kmexp.experiments.running.run import Runner
from kmexp.experiments.storage import records

SCRIPT_THREAD = "ScriptRunner.scriptThread"  # Streamlit's name for the thread that runs a page


def launch_in_a_thread(attempt):
    """In place of a worker process, which would import everything and load the kernels again."""
    is_held = threading.Event()

    def work():
        with attempt.held():
            is_held.set()
            experiment = next(one for one in records.experiments() if one.attempt == attempt)
            Runner(experiment).run()

    threading.Thread(target=work, daemon=True).start()
    is_held.wait()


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
