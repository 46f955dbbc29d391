"""Starting, resuming and cancelling experiments, in a worker process or in this one."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from kmexp.datasets import catalogue
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.errors import InputError
from kmexp.datasets.places import home
from kmexp.experiments import store, tickets
from kmexp.experiments.database import locked
from kmexp.experiments.planning import Plan
from kmexp.experiments.store import Experiment, State

Claim = Callable[[str], None]  # sees to it that a ticket is held by the time it returns


def submit(plan: Plan, claim: Claim) -> Experiment:
    # Under the lock, so that nobody sees the experiment before its ticket is held and takes it for dead.
    with locked():
        ticket = tickets.new()
        experiment_id = store.create(plan, ticket)
        claim(ticket)
        return current(experiment_id)


def resume(experiment_id: str, claim: Claim) -> Experiment:
    """Queue what is left of an experiment. A finished one stays as it is."""
    with locked():
        experiment = current(experiment_id)
        if experiment.is_active:
            raise InputError(f"{experiment.name!r} is already {experiment.state}.")
        if experiment.state != State.FINISHED:
            dataset_of(experiment)
            ticket = tickets.new()
            store.requeue(experiment_id, ticket)
            claim(ticket)
        return current(experiment_id)


def cancel(experiment: Experiment) -> None:
    """The fits in flight finish first."""
    tickets.ask_to_stop(experiment.ticket)


def dataset_of(experiment: Experiment) -> Dataset:
    dataset = catalogue.find_by_id(experiment.dataset_id)
    if dataset is None:
        raise InputError(
            f"The dataset {experiment.spec.dataset!r} has been deleted or replaced since this experiment began. "
            "Its results stay readable; start a new experiment to go on."
        )
    return dataset


def in_background(ticket: str) -> None:
    """Hand a ticket to a new worker process, which outlives this one."""
    search_path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    with (home() / "worker.log").open("ab") as log:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "kmexp.experiments.worker", ticket],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path), "KMEXP_HOME": str(home())},
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    assert worker.stdout
    with worker.stdout:
        worker.stdout.readline()
    threading.Thread(target=worker.wait, daemon=True).start()


def current(experiment_id: str) -> Experiment:
    experiment = store.get(experiment_id)
    if experiment is None:
        raise InputError("This experiment has been deleted.")
    return experiment
