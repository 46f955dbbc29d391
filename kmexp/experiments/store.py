"""Experiments and their states. `results` reads their fits."""

import json
import uuid
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

import pyarrow as pa

from kmexp.datasets.errors import InputError, checked_name
from kmexp.datasets.sql import Connection, one_row
from kmexp.experiments import journal, tickets
from kmexp.experiments.database import locked, reading, writing
from kmexp.experiments.environment import describe_environment
from kmexp.experiments.planning import Plan
from kmexp.experiments.spec import Spec, parse_spec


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
    dataset_id: str
    sizes: dict[str, list[int]]
    notes: list[str]
    environment: dict[str, str]
    total: int
    done: int
    state: State
    message: str  # what the worker is busy with, or why it stopped
    seconds_left: float | None
    ticket: str
    turn: int  # its place in the queue

    @property
    def is_active(self) -> bool:
        return self.state in (State.QUEUED, State.RUNNING)


def experiments() -> list[Experiment]:
    """All experiments, newest first. One whose worker has died is marked as interrupted, with its last trials saved."""
    with locked():
        found = _select()
        dead = [one for one in found if one.is_active and not tickets.is_held(one.ticket)]
        for one in dead:
            finish(one, State.INTERRUPTED, "Its worker process ended unexpectedly.")
        return _select() if dead else found


def get(experiment_id: str) -> Experiment | None:
    return next((one for one in experiments() if one.id == experiment_id), None)


def named(name: str) -> Experiment:
    known = experiments()
    found = next((one for one in known if one.name == name.strip()), None)
    if found is None:
        raise InputError(f"There is no experiment named {name!r}. `kmexp list` shows the {len(known)} that there are.")
    return found


def check_name_free(name: str) -> None:
    if any(one.name == name for one in _select()):
        raise InputError(f"An experiment named {name!r} already exists. Choose another name (--name), or resume it.")


def free_name(base: str) -> str:
    taken = {one.name for one in _select()}
    base = base[:110].strip()
    return next(name for n in range(1, len(taken) + 2) if (name := base if n == 1 else f"{base} ({n})") not in taken)


def create(plan: Plan, ticket: str) -> str:
    spec, experiment_id = plan.spec, uuid.uuid4().hex[:12]
    documents = {
        "spec": spec.as_dict(),
        "sizes": plan.sizes,
        "notes": plan.notes,
        "environment": describe_environment(),
    }
    with locked():
        name = spec.name or free_name(f"{spec.dataset} {' '.join(spec.features)}")
        check_name_free(name)
        with writing() as connection:
            connection.execute(
                "INSERT INTO experiments (id, name, created, dataset_id, total, done) VALUES (?, ?, ?, ?, ?, 0)",
                [experiment_id, name, datetime.now(), plan.dataset.id, plan.total],
            )
            _set(connection, experiment_id, **{column: json.dumps(value) for column, value in documents.items()})
            _queue(connection, experiment_id, ticket)
    return experiment_id


def requeue(experiment_id: str, ticket: str) -> None:
    with writing() as connection:
        _queue(connection, experiment_id, ticket)


def _queue(connection: Connection, experiment_id: str, ticket: str) -> None:
    (turn,) = one_row(connection, "SELECT coalesce(max(turn), 0) + 1 FROM experiments")
    _set(connection, experiment_id, state=State.QUEUED, message="", ticket=ticket, turn=turn)


def save(experiment: Experiment, **changes: Any) -> None:
    """Move the journal into the store, along with changes to the experiment's row. Repeating it doubles nothing."""
    with writing() as connection:
        if results := journal.read(experiment.ticket):
            schema = connection.sql("SELECT * EXCLUDE experiment FROM fits LIMIT 0").to_arrow_table().schema
            connection.register("journal", pa.Table.from_pylist(results, schema))
            connection.execute(
                "INSERT INTO fits SELECT $id, * FROM journal "
                "WHERE fit NOT IN (SELECT fit FROM fits WHERE experiment = $id)",
                {"id": experiment.id},
            )
        [(done,)] = connection.execute("SELECT count(*) FROM fits WHERE experiment = ?", [experiment.id]).fetchall()
        if done == experiment.total:
            changes |= {"state": State.FINISHED, "message": ""}
        _set(connection, experiment.id, done=done, **changes)
    journal.clear(experiment.ticket)


def finish(experiment: Experiment, state: State, message: str = "") -> None:
    with locked():
        save(experiment, state=state, message=message, seconds_left=None)
        tickets.discard(experiment.ticket)


def rename(experiment: Experiment, name: str) -> None:
    with locked():
        if (name := checked_name(name)) != experiment.name:
            check_name_free(name)
        with writing() as connection:
            _set(connection, experiment.id, name=name)


def delete(experiment_id: str) -> None:
    with locked():
        if (experiment := get(experiment_id)) and experiment.is_active:
            raise InputError(f"{experiment.name!r} is {experiment.state}. Cancel it before deleting it.")
        with writing() as connection:
            for table, column in (("fits", "experiment"), ("spaces", "experiment"), ("experiments", "id")):
                connection.execute(f"DELETE FROM {table} WHERE {column} = ?", [experiment_id])


def _set(connection: Connection, experiment_id: str, **changes: Any) -> None:
    assignments = ", ".join(f"{column} = ?" for column in changes)
    connection.execute(f"UPDATE experiments SET {assignments} WHERE id = ?", [*changes.values(), experiment_id])


def _select() -> list[Experiment]:
    with reading() as connection:
        cursor = connection.execute("FROM experiments ORDER BY created DESC")
        names = [column[0] for column in cursor.description]
        rows = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
    for row in rows:
        row |= {column: json.loads(row[column]) for column in ("spec", "sizes", "notes", "environment")}
        row |= {"spec": parse_spec(row["spec"] | {"name": row["name"]}), "state": State(row["state"])}
    return [Experiment(**row) for row in rows]
