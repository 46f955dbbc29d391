"""Starting, resuming and cancelling experiments. They run one at a time, so that timings stay fair."""

import time
from collections.abc import Callable
from dataclasses import replace

from kmexp.base import locks
from kmexp.base.errors import BusyError, InputError
from kmexp.datasets import catalogue
from kmexp.datasets.catalogue import Dataset
from kmexp.experiments.design.grid import Source, count_fits
from kmexp.experiments.design.plan import plan
from kmexp.experiments.design.spec import Spec, parse_spec
from kmexp.experiments.design.tables import TableCache
from kmexp.experiments.running.environment import describe_environment
from kmexp.experiments.storage import records
from kmexp.experiments.storage.attempts import Attempt
from kmexp.experiments.storage.database import locked
from kmexp.experiments.storage.records import Experiment, State

Launch = Callable[[Attempt], None]  # sees to it that a process holds the attempt by the time it returns


def start(spec: Spec, launch: Launch, cache: TableCache | None = None) -> Experiment:
    records.check_name_free(spec.name)  # before the planning, which reads the data
    planned, attempt = plan(spec, cache), Attempt()
    # Under the lock, so that nobody sees the experiment before it has a process and takes it for dead.
    with locked():
        experiment_id = records.create(planned, describe_environment(), attempt)
        launch(attempt)
        return records.current(experiment_id)


def resume(experiment_id: str, launch: Launch, more_repeats: int = 0) -> Experiment:
    """Queue what is left of an experiment. A finished one stays as it is, unless it gets more repeats."""
    experiment = records.current(experiment_id)
    if experiment.state == State.FINISHED and not more_repeats:
        return experiment
    with locked():
        experiment, attempt = records.current(experiment_id), Attempt()
        if experiment.is_active:
            raise InputError(f"{experiment.name!r} is already {experiment.state}.")
        # Its algorithms must still be known, and the limit on fits still holds.
        spec = parse_spec(experiment.spec.as_dict() | {"repeats": experiment.spec.repeats + more_repeats})
        count_fits(spec, sum(len(source.sizes) for source in experiment.sources))
        for source in experiment.sources:
            dataset_of(source)
        records.requeue(experiment, attempt, more_repeats)
        launch(attempt)
        return records.current(experiment_id)


def cancel(experiment: Experiment) -> None:
    """The fits in flight finish first."""
    if experiment.is_active:
        experiment.attempt.ask_to_stop()


def cancel_and_wait(experiment: Experiment) -> Experiment:
    cancel(experiment)
    deadline = time.monotonic() + locks.PATIENCE_S
    while experiment.attempt.is_alive():
        if time.monotonic() > deadline:
            blocker = locks.who_blocks(experiment.attempt.file("lock"))
            raise BusyError(f"{experiment.name!r} has been asked to stop, and has not let go of its turn. {blocker}")
        time.sleep(0.05)
    return records.current(experiment.id)


def ahead_of(experiment: Experiment) -> list[Experiment]:
    """The active experiments with an earlier turn, the one that is running first."""
    earlier = [one for one in records.experiments() if one.is_active and one.turn < experiment.turn]
    return sorted(earlier, key=lambda one: one.turn)


def waiting_message(blocker: Experiment) -> str:
    return f"Waiting for {blocker.name!r}. Experiments run one at a time, so that timings stay fair."


def dataset_of(source: Source) -> Dataset:
    dataset = catalogue.find_by_id(source.dataset_id)
    if dataset is None:
        raise InputError(
            f"The dataset {source.dataset!r} has been deleted or replaced since this experiment began. "
            "Its results stay readable; start a new experiment to go on."
        )
    return dataset


def spec_to_repeat(experiment: Experiment) -> Spec:
    """An experiment's spec under a new name, on the same dataset even if that has been renamed."""
    spec = parse_spec(experiment.spec.as_dict())
    dataset = catalogue.name_of(experiment.sources[0].dataset_id) or spec.dataset
    return replace(spec, name=records.free_name(experiment.name), dataset=dataset)
