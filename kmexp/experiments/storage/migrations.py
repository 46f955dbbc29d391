"""The formats of the results file. Step n turns format n − 1 into format n, and a new file takes every step.

A released step never changes. To change the format, add one, with a test on a home that the last release made.
"""

import json
from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa

from kmexp.base.sql import Connection
from kmexp.experiments.storage import journal
from kmexp.experiments.storage.attempts import Attempt


def _format_1(connection: Connection) -> None:
    connection.execute(
        """
        CREATE TABLE meta AS SELECT 1 AS schema_version;
        CREATE TABLE experiments (
            id VARCHAR, name VARCHAR, created TIMESTAMP, spec JSON, dataset_id VARCHAR, sizes JSON, notes JSON,
            environment JSON, total INTEGER, done INTEGER, state VARCHAR, message VARCHAR, seconds_left DOUBLE,
            ticket VARCHAR, turn BIGINT
        );
        CREATE TABLE fits (
            experiment VARCHAR, fit INTEGER, features VARCHAR, scaling VARCHAR, n_rows BIGINT, outliers DOUBLE,
            k INTEGER, algorithm VARCHAR, init VARCHAR, search VARCHAR, beta_multiple DOUBLE, tol DOUBLE,
            max_iter INTEGER, repeat INTEGER, runtime_s DOUBLE, iterations BIGINT, converged BOOLEAN, distances BIGINT,
            beta DOUBLE, scores MAP(VARCHAR, DOUBLE), centres DOUBLE[], objectives DOUBLE[], shifts DOUBLE[],
            host VARCHAR, error VARCHAR
        );
        CREATE TABLE spaces (
            experiment VARCHAR, features VARCHAR, scaling VARCHAR, columns JSON, fitted_scaling JSON, sample DOUBLE[]
        );
        """
    )


def _format_2(connection: Connection) -> None:
    """Settings become names and values, and an experiment can have several datasets."""
    _save_format_1_journals(connection)
    connection.execute(
        """
        CREATE OR REPLACE TABLE fits AS
        SELECT experiment, fit, repeat, algorithm,
               json_object('dataset', spec ->> 'dataset', 'features', features, 'scaling', scaling, 'n_rows', n_rows,
                           'outliers', outliers, 'k', k,
                           'init', init, 'search', search, 'beta_multiple', beta_multiple, 'tol', tol,
                           'max_iter', max_iter)::VARCHAR AS settings,
               host, runtime_s, NULL::DOUBLE AS plain_runtime_s, iterations, converged, distances, beta,
               NULL::INTEGER AS threads, scores, centres, objectives, shifts, error
        FROM fits JOIN experiments ON experiment = id;

        CREATE TABLE samples AS
        SELECT experiment, spec ->> 'dataset' AS dataset, features, scaling, columns, fitted_scaling, sample
        FROM spaces JOIN experiments ON experiment = id;
        DROP TABLE spaces;

        CREATE OR REPLACE TABLE experiments AS
        SELECT id, name, created, spec,
               to_json([{'dataset': spec ->> 'dataset', 'dataset_id': dataset_id, 'features': features,
                         'sizes': sizes -> features} FOR features IN json_keys(sizes)]) AS sources,
               '[]'::JSON AS rounds, notes, environment, total,
               (SELECT count(*) FROM fits WHERE experiment = id)::INTEGER AS done,
               state, message, seconds_left, ticket AS attempt, turn
        FROM experiments;
        """
    )


def _save_format_1_journals(connection: Connection) -> None:
    """The last trials of a run that was killed."""
    schema = connection.sql("SELECT * EXCLUDE experiment FROM fits LIMIT 0").to_arrow_table().schema
    for experiment, ticket in connection.execute("SELECT id, ticket FROM experiments").fetchall():
        trials = []
        for line in journal.lines(Attempt(ticket)):
            with suppress(ValueError, TypeError, AttributeError, OverflowError):
                trials.append(pa.Table.from_pylist(json.loads(line), schema))
        if trials:
            connection.register("unsaved", pa.concat_tables(trials))
            connection.execute(
                """INSERT INTO fits SELECT DISTINCT ON (fit) $id, * FROM unsaved
                   WHERE algorithm NOTNULL AND fit NOT IN (SELECT fit FROM fits WHERE experiment = $id)""",
                {"id": experiment},
            )


def _format_3(connection: Connection) -> None:
    """What an outside algorithm was given, the labels that it found, and its code for a bundle."""
    connection.execute(
        """
        ALTER TABLE fits ADD COLUMN given VARCHAR;
        ALTER TABLE fits ADD COLUMN labels VARCHAR;
        ALTER TABLE fits ADD COLUMN score_error VARCHAR;
        CREATE TABLE code (experiment VARCHAR, content JSON);
        """
    )


STEPS: tuple[Callable[[Connection], None], ...] = (_format_1, _format_2, _format_3)
FORMAT = len(STEPS)


def migrate(connection: Connection, stored_format: int) -> None:
    """Each step is one transaction, so a process that is killed leaves one whole format or the next."""
    for number, step in enumerate(STEPS[stored_format:], start=stored_format + 1):
        connection.begin()
        step(connection)
        connection.execute("UPDATE meta SET schema_version = ?", [number])
        connection.commit()
