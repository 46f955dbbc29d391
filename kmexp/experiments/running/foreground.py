"""Running an experiment in this process, with a progress bar."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import TableCache
from kmexp.experiments.running import queue
from kmexp.experiments.running.pace import time_left_in_words
from kmexp.experiments.running.run import Run
from kmexp.experiments.storage import records
from kmexp.experiments.storage.attempts import Attempt
from kmexp.experiments.storage.records import Experiment


def run(spec: Spec, scheduler: str | None = None) -> Experiment:
    cache = TableCache()
    return _in_this_process(lambda launch: queue.start(spec, launch, cache), scheduler, cache)


def resume(experiment: Experiment, scheduler: str | None = None, more_repeats: int = 0) -> Experiment:
    return _in_this_process(lambda launch: queue.resume(experiment.id, launch, more_repeats), scheduler, TableCache())


def _in_this_process(
    enqueue: Callable[[queue.Launch], Experiment], scheduler: str | None, cache: TableCache
) -> Experiment:
    with ExitStack() as stack:

        def launch(attempt: Attempt) -> None:
            stack.enter_context(attempt.held())
            stack.enter_context(_stopping_on_ctrl_c(attempt))

        experiment = enqueue(launch)
        if experiment.is_active:
            _run_with_progress(experiment, scheduler, cache)
    return records.current(experiment.id)


@contextmanager
def _stopping_on_ctrl_c(attempt: Attempt) -> Iterator[None]:
    """A request to stop, and not an exception, which could land inside compiled code or a transaction."""

    def stop(number: int, _: object) -> None:
        attempt.ask_to_stop()
        signal.signal(number, signal.SIG_DFL)  # a second Ctrl-C ends it at once

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                restore.callback(signal.signal, number, signal.signal(number, stop))
        yield


def _run_with_progress(experiment: Experiment, scheduler: str | None, cache: TableCache) -> None:
    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("fits {task.description}", markup=False))
    # Drawn between fits, since a thread of its own would run during the timed ones.
    with Progress(*columns, console=console, auto_refresh=False) as bar:
        task = bar.add_task("", total=experiment.total, completed=experiment.done)
        said = {""}

        def show(done: int, message: str, seconds_left: float | None) -> None:
            if message not in said:
                said.add(message)
                console.print(message, markup=False, highlight=False, soft_wrap=True)
            bar.update(task, completed=done, description=time_left_in_words(seconds_left), refresh=True)

        Run(experiment, scheduler, cache, show).to_the_end()
