"""Each experiment's record: its spec, its name and its state."""

import json
import re
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter

from kmexp.base.errors import InputError, checked_name
from kmexp.base.messages import Option
from kmexp.base.sql import Connection, one_row
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.plan import Plan
from kmexp.experiments.design.ranges import MOST_FITS
from kmexp.experiments.design.spec import Spec, check_baseline, has_several_datasets, unchecked_spec
from kmexp.experiments.storage import bundled_tables, journal
from kmexp.experiments.storage.attempts import Attempt
from kmexp.experiments.storage.database import locked, reading, writing

_SOURCES = TypeAdapter(list[Source])
_NUMBERED_NAME = re.compile(r"(?P<stem>.+) \((?P<number>[1-9]\d{0,2})\)")  # four digits are more likely a year
_LONGEST_STEM = 110  # leaves room for a number within the limit on names


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Experiment:
    id: str
    name: str
    created: datetime
    spec: Spec
    sources: list[Source]
    rounds: list[int]  # the repeats that it had before each time that some were added
    notes: list[str]
    environment: dict[str, str]
    total: int
    done: int
    state: State
    message: str  # what its process is busy with, or why it stopped
    seconds_left: float | None
    attempt: Attempt
    turn: int  # its place in the queue

    @property
    def is_active(self) -> bool:
        return self.state in (State.QUEUED, State.RUNNING)

    @property
    def room_for_repeats(self) -> int:
        """How many more it can be given within the limit on fits."""
        fits_per_repeat = self.total // self.spec.repeats
        return (MOST_FITS - self.total) // fits_per_repeat

    def against(self, baseline: str) -> "Experiment":
        """The same experiment, to be read with another baseline."""
        check_baseline(baseline, self.spec.names)
        return replace(self, spec=replace(self.spec, baseline=baseline or self.spec.baseline))


def experiments() -> list[Experiment]:
    """All experiments, newest first."""
    with reading() as connection:
        rows = connection.sql("FROM experiments ORDER BY created DESC").to_arrow_table().to_pylist()
        return [_as_it_stands(connection, _from_row(row)) for row in rows]


def find(experiment_id: str) -> Experiment | None:
    return next((one for one in experiments() if one.id == experiment_id), None)


def current(experiment_id: str) -> Experiment:
    experiment = find(experiment_id)
    if experiment is None:
        raise InputError("This experiment has been deleted.")
    return experiment


def named(name: str) -> Experiment:
    known = experiments()
    found = next((one for one in known if one.name == name.strip()), None)
    if found is None:
        latest = ", ".join(repr(one.name) for one in known[:5]) or "none"
        raise InputError(f"There is no experiment named {name!r}. The latest ones: {latest}.")
    return found


def check_name_free(name: str) -> None:
    if name and any(one.name == name for one in experiments()):
        raise InputError(
            f"An experiment named {name!r} already exists. Resume it, or choose another name.", Option("name")
        )


def free_name(wanted: str) -> str:
    """If the name is taken, "x" becomes "x (2)" and "x (3)" becomes "x (4)", or the next that is free."""
    taken = {one.name for one in experiments()}
    if numbered := _NUMBERED_NAME.fullmatch(wanted):
        stem = numbered["stem"][:_LONGEST_STEM].strip()
        number = int(numbered["number"])
        name = f"{stem} ({number})"
    else:
        stem = wanted[:_LONGEST_STEM].strip()
        number = 1
        name = stem
    while name in taken:
        number += 1
        name = f"{stem} ({number})"
    return name


def _default_name(spec: Spec) -> str:
    if has_several_datasets(spec.dataset):
        return " ".join(spec.dataset)
    return " ".join([*spec.dataset, *spec.features])


def create(plan: Plan, environment: Mapping[str, str], attempt: Attempt) -> str:
    spec = plan.spec
    experiment_id = uuid.uuid4().hex[:12]
    documents = {
        "spec": spec.as_dict(),
        "sources": [asdict(source) for source in plan.sources],
        "rounds": list(plan.rounds),
        "notes": plan.notes,
        "environment": environment,
    }
    with locked():
        check_name_free(spec.name)
        name = spec.name or free_name(_default_name(spec))
        with writing() as connection:
            connection.execute(
                "INSERT INTO experiments (id, name, created, total, done) VALUES (?, ?, ?, ?, 0)",
                [experiment_id, name, datetime.now(), plan.total],
            )
            _set(connection, experiment_id, **{column: json.dumps(value) for column, value in documents.items()})
            _queue(connection, experiment_id, attempt)
    return experiment_id


def requeue(experiment: Experiment, attempt: Attempt, more_repeats: int = 0) -> None:
    with locked():
        finish(experiment, experiment.state, experiment.message)  # the earlier attempt may have left a journal
        with writing() as connection:
            if more_repeats:
                spec = replace(experiment.spec, repeats=experiment.spec.repeats + more_repeats)
                rounds = [*experiment.rounds, experiment.spec.repeats]
                total = experiment.total // experiment.spec.repeats * spec.repeats
                _set(connection, experiment.id, spec=json.dumps(spec.as_dict()), rounds=json.dumps(rounds), total=total)
            _queue(connection, experiment.id, attempt)


def save(experiment: Experiment, state: State, message: str = "", seconds_left: float | None = None) -> None:
    """Move the journal into the store, along with the state. Repeating it doubles nothing."""
    with locked():
        with writing() as connection:
            if unsaved := journal.unsaved(connection, experiment.id, experiment.attempt):
                connection.execute(f"INSERT INTO fits {unsaved}")
            (done,) = one_row(connection, "SELECT count(*) FROM fits WHERE experiment = ?", experiment.id)
            if done == experiment.total:
                state, message = State.FINISHED, ""
            _set(connection, experiment.id, done=done, state=state, message=message, seconds_left=seconds_left)
        journal.clear(experiment.attempt)


def finish(experiment: Experiment, state: State, message: str = "") -> None:
    with locked():
        save(experiment, state, message)
        experiment.attempt.discard()


def rename(experiment: Experiment, name: str) -> None:
    name = checked_name(name)
    with locked():
        if name != current(experiment.id).name:
            check_name_free(name)
        with writing() as connection:
            _set(connection, experiment.id, name=name)


def delete(experiment_id: str) -> None:
    with locked():
        experiment = find(experiment_id)
        if experiment is None:
            return
        if experiment.is_active:
            raise InputError(f"{experiment.name!r} is {experiment.state}. Cancel it before deleting it.")
        with writing() as connection:
            for table in ("fits", "samples", "code"):
                connection.execute(f"DELETE FROM {table} WHERE experiment = ?", [experiment_id])
            connection.execute("DELETE FROM experiments WHERE id = ?", [experiment_id])
        experiment.attempt.discard()
        in_use = {source.dataset_id for other in experiments() for source in other.sources}
        for source in experiment.sources:
            if bundled_tables.is_from_a_bundle(source) and source.dataset_id not in in_use:
                bundled_tables.discard(source)


def _queue(connection: Connection, experiment_id: str, attempt: Attempt) -> None:
    (turn,) = one_row(connection, "SELECT coalesce(max(turn), 0) + 1 FROM experiments")
    _set(connection, experiment_id, state=State.QUEUED, message="", attempt=attempt.id, turn=turn)


def _set(connection: Connection, experiment_id: str, **changes: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in changes)
    connection.execute(f"UPDATE experiments SET {assignments} WHERE id = ?", [*changes.values(), experiment_id])


def _from_row(row: dict[str, Any]) -> Experiment:
    parsed = {
        "spec": unchecked_spec(json.loads(row["spec"]) | {"name": row["name"]}),
        "sources": _SOURCES.validate_json(row["sources"]),
        "rounds": json.loads(row["rounds"]),
        "notes": json.loads(row["notes"]),
        "environment": json.loads(row["environment"]),
        "state": State(row["state"]),
        "attempt": Attempt(row["attempt"]),
    }
    return Experiment(**row | parsed)


def _as_it_stands(connection: Connection, experiment: Experiment) -> Experiment:
    """The record of an active experiment lags behind its journal, and does not know if its process has died."""
    if not experiment.is_active:
        return experiment
    alive = experiment.attempt.is_alive()
    if unsaved := journal.unsaved(connection, experiment.id, experiment.attempt):
        (more,) = one_row(connection, f"SELECT count(*) FROM ({unsaved})")
        experiment = replace(experiment, done=experiment.done + more)
    if alive:
        return experiment
    if experiment.done == experiment.total:
        state, message = State.FINISHED, ""
    elif experiment.attempt.should_stop():
        state, message = State.CANCELLED, ""
    else:
        state, message = State.INTERRUPTED, "Its process ended unexpectedly."
    return replace(experiment, state=state, message=message, seconds_left=None)
