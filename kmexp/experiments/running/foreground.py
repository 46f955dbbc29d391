"""Running an experiment in this process, with a progress bar."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from kmexp.experiments.design.plan import Plan
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import TableCache
from kmexp.experiments.running import queue
from kmexp.experiments.running.pace import time_left_in_words
from kmexp.experiments.running.run import Runner
from kmexp.experiments.storage import records
from kmexp.experiments.storage.attempts import Attempt
from kmexp.experiments.storage.records import Experiment, State

_REDRAW_S = 0.2


def run(spec: Spec, scheduler: str | None = None, *, disposable: bool = False) -> Experiment:
    cache = TableCache()
    enqueue = partial(queue.start, spec, cache=cache)
    return _in_this_process(enqueue, spec, scheduler, cache, disposable)


def run_planned(planned: Plan, scheduler: str | None = None, *, disposable: bool = False) -> Experiment:
    enqueue = partial(queue.start_planned, planned)
    return _in_this_process(enqueue, planned.spec, scheduler, TableCache(), disposable)


def resume(
    experiment: Experiment,
    scheduler: str | None = None,
    more_repeats: int = 0,
    again: Mapping[str, object] | None = None,
    *,
    disposable: bool = False,
) -> Experiment:
    experiment = records.current(experiment.id)
    if experiment.state == State.FINISHED and not more_repeats:
        return experiment
    spec = queue.runnable_spec(experiment, may_import=True, again=again)
    enqueue = partial(queue.resume, experiment.id, more_repeats=more_repeats, spec=spec)
    return _in_this_process(enqueue, spec, scheduler, TableCache(), disposable)


def _in_this_process(
    enqueue: Callable[[queue.Launch], Experiment],
    spec: Spec,
    scheduler: str | None,
    cache: TableCache,
    disposable: bool,
) -> Experiment:
    with ExitStack() as stack:

        def launch(attempt: Attempt) -> None:
            stack.enter_context(attempt.held(disposable))
            stack.enter_context(_stopping_on_ctrl_c(attempt))

        experiment = enqueue(launch)
        if experiment.is_active:
            _run_with_progress(experiment, spec, scheduler, cache)
    return records.current(experiment.id)


@contextmanager
def _stopping_on_ctrl_c(attempt: Attempt) -> Iterator[None]:
    """At first only a request to stop, so that the fits in flight are kept. It is repeated if they do not end."""
    again = threading.Timer(queue.GRACE_S, os.kill, [os.getpid(), signal.SIGINT])

    def stop(*_: object) -> None:
        if attempt.should_stop():
            again.cancel()
            raise KeyboardInterrupt
        attempt.ask_to_stop()
        if sys.platform != "win32":  # there, this signal would end the process
            again.start()

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                previous_handler = signal.signal(number, stop)
                restore.callback(signal.signal, number, previous_handler)
        restore.callback(again.cancel)
        yield


def _run_with_progress(experiment: Experiment, spec: Spec, scheduler: str | None, cache: TableCache) -> None:
    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("fits {task.description}", markup=False))
    # Drawn between fits, since a thread of its own would run during the timed ones.
    with Progress(*columns, console=console, auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task("", total=experiment.total, completed=experiment.done)
        said = {""}
        drawn_at = 0.0

        def show(done: int, message: str, seconds_left: float | None) -> None:
            nonlocal drawn_at
            if message not in said:
                said.add(message)
                console.print(message, markup=False, highlight=False, soft_wrap=True)
            bar.update(task, completed=done, description=time_left_in_words(seconds_left))
            if time.monotonic() - drawn_at > _REDRAW_S:
                bar.refresh()
                drawn_at = time.monotonic()

        Runner(experiment, scheduler, cache, show, spec).run()
