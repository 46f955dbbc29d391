"""Finished trials on their way to the store. A transaction per trial would cost more than small fits do."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from kmexp.base.errors import writing_to
from kmexp.base.sql import Connection, literal
from kmexp.experiments.storage.attempts import Attempt
from kmexp.methods.parameters import Value


@with_config(ConfigDict(extra="forbid", ser_json_inf_nan="constants"))
@dataclass(frozen=True)
class FitResult:
    """What is kept of one fit. Each field is a column of the store's `fits`."""

    fit: int
    repeat: int
    algorithm: str
    settings: dict[str, Value]
    host: str
    runtime_s: float | None = None
    plain_runtime_s: float | None = None
    iterations: int | None = None
    converged: bool | None = None
    distances: int | None = None
    beta: float | None = None
    threads: int | None = None
    scores: dict[str, float] = field(default_factory=dict)
    centres: list[float] = field(default_factory=list)
    objectives: list[float] = field(default_factory=list)
    shifts: list[float] = field(default_factory=list)
    error: str | None = None
    given: str | None = None  # the parameters that an outside algorithm really had
    labels: str | None = None  # an outside algorithm's, from `labels.packed`
    score_error: str | None = None  # what a user's own score raised


_LINE = TypeAdapter(list[FitResult])


def append(attempt: Attempt, results: list[FitResult]) -> None:
    path = attempt.file("journal")
    with writing_to(path), path.open("ab") as file:
        file.write(_LINE.dump_json(results) + b"\n")


def read(attempt: Attempt) -> list[FitResult]:
    """A line that is torn or damaged is skipped, and resuming does its trial again."""
    results: dict[int, FitResult] = {}
    for line in lines(attempt):
        with suppress(ValidationError):
            results |= {result.fit: result for result in _LINE.validate_json(line)}
    return list(results.values())


def lines(attempt: Attempt) -> list[bytes]:
    try:
        return attempt.file("journal").read_bytes().splitlines()
    except FileNotFoundError:
        return []


def clear(attempt: Attempt) -> None:
    attempt.file("journal").unlink(missing_ok=True)


def unsaved(connection: Connection, experiment_id: str, attempt: Attempt) -> str | None:
    """A query for the journal's fits that the store lacks, with the columns of `fits`. None if the journal is empty."""
    results = read(attempt)
    if not results:
        return None
    schema = connection.sql("SELECT * EXCLUDE experiment FROM fits LIMIT 0").to_arrow_table().schema
    assert set(schema.names) == set(vars(results[0])), "FitResult and the store must have the same fields"
    rows = [vars(result) | {"settings": json.dumps(result.settings)} for result in results]
    connection.register("journal", pa.Table.from_pylist(rows, schema))
    own = literal(experiment_id)
    return f"SELECT {own}, * FROM journal WHERE fit NOT IN (SELECT fit FROM fits WHERE experiment = {own})"
