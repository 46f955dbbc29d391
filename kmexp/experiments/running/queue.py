"""Starting, resuming and cancelling experiments. They run one at a time, so that timings stay fair."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product

import psutil

from kmexp.base import locks
from kmexp.base.errors import BusyError, InputError
from kmexp.datasets import library
from kmexp.datasets.catalogue import Dataset
from kmexp.experiments.design.grid import Source, count_fits
from kmexp.experiments.design.plan import Plan, plan
from kmexp.experiments.design.spec import Spec, parse_spec
from kmexp.experiments.design.tables import ScaledTable, TableCache, scaled_table
from kmexp.experiments.running.environment import describe_environment
from kmexp.experiments.storage import bundled_tables, records
from kmexp.experiments.storage.attempts import Attempt
from kmexp.experiments.storage.code import keep_code
from kmexp.experiments.storage.database import locked
from kmexp.experiments.storage.records import Experiment, State
from kmexp.experiments.storage.samples import has_changed
from kmexp.methods.loading import INSTANCE, class_name
from kmexp.methods.outside import is_of_format_2
from kmexp.methods.portable.gathering import PortableCode, gather

GRACE_S = 3.0

Launch = Callable[[Attempt], None]  # sees to it that a process holds the attempt by the time it returns


def start(spec: Spec, launch: Launch, cache: TableCache | None = None) -> Experiment:
    records.check_name_free(spec.name)  # before the planning, which reads the data
    return start_planned(plan(spec, cache), launch)


def start_planned(planned: Plan, launch: Launch) -> Experiment:
    spec = planned.spec
    attempt = Attempt()
    code = _portable_code(spec) if spec.code else None
    # Under the lock, so that nobody sees the experiment before it has a process and takes it for dead.
    with locked():
        experiment_id = records.create(planned, describe_environment() | spec.code, attempt)
        if code:
            keep_code(experiment_id, code)
        launch(attempt)
        return records.current(experiment_id)


def _portable_code(spec: Spec) -> PortableCode:
    scores = zip(spec.scores, spec.own_scores, strict=True)
    functions = [score.function for reference, score in scores if reference.startswith(INSTANCE)]
    return gather([*spec.algorithms, *spec.scores], [*spec.handed_over, *functions])


def resume(experiment_id: str, launch: Launch, more_repeats: int = 0, spec: Spec | None = None) -> Experiment:
    """Queue what is left of an experiment. A finished one stays as it is, unless it gets more repeats.

    `spec` is from `runnable_spec`. Without it, the experiment can use only the algorithms that are on offer.
    """
    experiment = records.current(experiment_id)
    if experiment.state == State.FINISHED and not more_repeats:
        return experiment
    spec = spec or runnable_spec(experiment)
    count_fits(replace(spec, repeats=spec.repeats + more_repeats), experiment.sources)
    for source, scaling in product(experiment.sources, experiment.spec.scaling):
        if more_repeats and source.is_redrawn and bundled_tables.is_from_a_bundle(source):
            raise InputError(
                f"The bundle holds only the rows of {source.dataset!r} that its own repeats drew, so none can be added."
            )
        next(same_tables(experiment, source, scaling, [0]))  # refuses a table that has changed
    with locked():
        experiment = records.current(experiment_id)
        if experiment.is_active:
            raise InputError(f"{experiment.name!r} is already {experiment.state}.")
        attempt = Attempt()
        records.requeue(experiment, attempt, more_repeats)
        launch(attempt)
        return records.current(experiment_id)


def same_tables(
    experiment: Experiment, source: Source, scaling: str, draws: Iterable[int], identified: bool = False
) -> Iterator[ScaledTable]:
    """The table that an experiment ran on, in each of these draws. One that has changed since is refused."""
    if bundled_tables.is_from_a_bundle(source):
        return (bundled_tables.table_of(source, scaling, draw) for draw in draws)
    table = scaled_table(dataset_of(source), experiment.spec, source.features, scaling, identified)
    size = max(source.sizes)
    width = max(experiment.spec.widths, default=None)
    first = table.draw(size, 0, width)
    if experiment.done and has_changed(experiment, source, scaling, first):
        raise InputError(
            f"The feature table {source.features} of {source.dataset!r} has changed since {experiment.name!r} "
            "began, and fits on two tables must not be mixed. Its results stay readable; run it again as a new "
            "experiment."
        )
    return (table.draw(size, draw, width) if draw else first for draw in draws)


def runnable_spec(experiment: Experiment, may_import: bool = False, again: Mapping[str, object] | None = None) -> Spec:
    """The stored spec with its algorithms and scores, which must be the very ones that ran.

    `again` holds the fields that were handed over in Python.
    """
    fields = {**experiment.spec.as_dict(), **(again or {})}
    spec = parse_spec(fields, may_import=may_import, in_format_2=is_of_format_2(experiment.environment))
    stored_scores = list(map(class_name, experiment.spec.scores))
    if list(map(class_name, spec.scores)) != stored_scores:
        raise InputError(f"It ran with {', '.join(stored_scores) or 'none'}.", about="scores")
    if spec.names != experiment.spec.names:
        raise InputError(f"It ran {', '.join(experiment.spec.names)}, in that order.", about="algorithms")
    for what, now in spec.code.items():
        if experiment.environment.get(what) != now:
            raise InputError(
                f"The {what} has changed since {experiment.name!r} began, and fits of two versions must not be mixed. "
                "Restore it, or start a new experiment."
            )
    return spec


def cancel(experiment: Experiment) -> Experiment:
    """The fits in flight get a moment to finish. Then their process is interrupted and, if it is ours, ended."""
    if experiment.is_active and not _stop(experiment.attempt):
        blocker = locks.who_blocks(experiment.attempt.file("lock"))
        raise BusyError(f"{experiment.name!r} has been asked to stop, and is still in a fit. {blocker}")
    return records.current(experiment.id)


def _stop(attempt: Attempt) -> bool:
    """Whether it has stopped."""
    attempt.ask_to_stop()
    if _ends_soon(attempt):
        return True
    _tell_holder(attempt, lambda process: process.send_signal(signal.SIGINT))
    if _ends_soon(attempt):
        return True
    if attempt.is_disposable():
        _tell_holder(attempt, psutil.Process.kill)
    return _ends_soon(attempt)


def _ends_soon(attempt: Attempt) -> bool:
    deadline = time.monotonic() + GRACE_S
    while attempt.is_alive() and time.monotonic() < deadline:
        time.sleep(0.05)
    return not attempt.is_alive()


def _tell_holder(attempt: Attempt, send: Callable[[psutil.Process], None]) -> None:
    with suppress(psutil.Error, ValueError):  # it may have ended, and Windows cannot interrupt
        if process := locks.holder_of(attempt.file("lock")):
            send(process)


def ahead_of(experiment: Experiment) -> list[Experiment]:
    """The active experiments with an earlier turn, the one that is running first."""
    earlier = [one for one in records.experiments() if one.is_active and one.turn < experiment.turn]
    return sorted(earlier, key=lambda one: one.turn)


def waiting_message(blocker: Experiment) -> str:
    return f"Waiting for {blocker.name!r}. Experiments run one at a time, so that timings stay fair."


def dataset_of(source: Source) -> Dataset:
    if bundled_tables.is_from_a_bundle(source):
        raise InputError("This experiment came from a bundle, which holds its feature tables and not their datasets.")
    dataset = library.find_by_id(source.dataset_id)
    if dataset is None:
        raise InputError(
            f"The dataset {source.dataset!r} has been deleted or replaced since this experiment began. "
            "Its results stay readable; start a new experiment to go on."
        )
    return dataset


def spec_to_repeat(experiment: Experiment) -> Spec:
    """An experiment's spec under a new name, on the very same datasets even if they have been renamed."""
    names = []
    for source in experiment.sources:
        dataset = dataset_of(source)
        if library.open_dataset(dataset.name).id != dataset.id:
            raise InputError(f"It ran on the built-in {dataset.name!r}, and a dataset of yours now has that name.")
        names.append(dataset.name)
    changes = {"name": records.free_name(experiment.name), "dataset": names}
    return parse_spec(experiment.spec.as_dict() | changes)
