"""Reading an experiment's fits, from the store and from the journal of its last attempt."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError
from kmexp.base.sql import Connection, literal, one_row
from kmexp.experiments.storage import journal
from kmexp.experiments.storage.database import reading
from kmexp.experiments.storage.labels import unpacked
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.algorithms import ALGORITHMS, EVERYDAY, RESTARTS
from kmexp.methods.parameters import Choice
from kmexp.methods.scores import MEASURES, SCORES

_SLICE_COLUMNS = ["dataset", "features", "scaling", "n_rows", "outliers", "k"]
_LAST_COLUMNS = ["threads", "host", "given", "score_error", "error"]
_FIT_NUMBERS = range(2**31)  # those that the column can hold


@dataclass(frozen=True)
class FitDetail:
    fit: int
    dataset: str
    features: str
    scaling: str
    algorithm: str
    converged: bool | None
    centres: Floats
    objectives: Floats
    shifts: Floats


@contextmanager
def _own_fits(experiment: Experiment) -> Iterator[Connection]:
    with reading() as connection:
        parts = [f"FROM fits WHERE experiment = {literal(experiment.id)}"]
        if unsaved := journal.unsaved(connection, experiment.id, experiment.attempt):
            parts.append(unsaved)
        connection.execute(f"CREATE TEMP VIEW own_fits AS {' UNION ALL '.join(parts)}")
        yield connection


def fits_table(experiment: Experiment) -> pd.DataFrame:
    """One row per fit, in the order of the grid. The columns between `fit` and `repeat` are its settings."""
    with _own_fits(experiment) as connection:
        table = _results_table(connection)
    settings = _settings_table(table.pop("settings"))
    settings.insert(len(_SLICE_COLUMNS), "algorithm", table.pop("algorithm"))
    settings[RESTARTS.column] = _restarts(settings)
    return pd.concat([table.pop("fit"), settings, table], axis=1)


def _results_table(connection: Connection) -> pd.DataFrame:
    """With a column for each score, and the settings still as JSON."""
    scores = _score_names(connection)
    score_columns = ", ".join(f"scores[{literal(name)}]" for name in scores)
    last = ", ".join(_LAST_COLUMNS)
    table: pd.DataFrame = connection.sql(
        f"""SELECT * EXCLUDE (experiment, scores, centres, objectives, shifts, labels, {last}), {score_columns}, {last}
            FROM own_fits ORDER BY fit"""
    ).df()
    # Named here and not in SQL, where two names that differ only in case would clash.
    leading = table.columns[: -len(scores) - len(_LAST_COLUMNS)]
    table.columns = [*leading, *scores, *_LAST_COLUMNS]
    table = table.drop(columns=[name for name in ("given", "score_error") if table[name].isna().all()])
    whole = {name: "Int64" for name, measure in MEASURES.items() if measure.whole and name in table}
    return table.astype(whole | {"threads": "Int64", "converged": "boolean", "error": "str"})


def _score_names(connection: Connection) -> list[str]:
    """Ours in their usual order, and then the user's own."""
    rows = connection.sql("SELECT DISTINCT unnest(map_keys(scores)) FROM own_fits").fetchall()
    stored = {name for (name,) in rows}
    ours = [name for name, score in SCORES.items() if name in stored or not score.optional]
    return [*ours, *sorted(stored - set(ours))]


def _restarts(settings: pd.DataFrame) -> "pd.Series[int]":
    """Fits that were stored before there were restarts had one run."""
    restartable = [name for name, algorithm in ALGORITHMS.items() if RESTARTS in algorithm.parameters]
    restarts = settings[RESTARTS.column].astype("Int64")
    return restarts.mask(restarts.isna() & settings["algorithm"].isin(restartable), 1)


def _settings_table(texts: "pd.Series[str]") -> pd.DataFrame:
    """Repeats share their settings, so each distinct text is parsed once."""
    positions, distinct = pd.factorize(texts)
    parsed = [json.loads(text) for text in distinct]
    names = dict.fromkeys([*_SLICE_COLUMNS, *(one.column for one in EVERYDAY)])
    for settings in parsed:
        names |= dict.fromkeys(settings)
    table = pd.DataFrame({name: _column([settings.get(name) for settings in parsed]) for name in names})
    table = table.astype({one.column: "str" for one in EVERYDAY if isinstance(one.kind, Choice)})
    return table.take(positions).reset_index(drop=True)


def _column(values: list[object]) -> "pd.Series[str] | pd.Series[int] | pd.Series[float]":
    types = {type(value) for value in values if value is not None}
    if types == {int}:
        return pd.Series(values, dtype="Int64" if None in values else "int64")
    if types <= {int, float}:
        return pd.Series(values, dtype="float64")
    return pd.Series([None if value is None else str(value) for value in values], dtype="str")


def finished_fits(experiment: Experiment) -> set[int]:
    with _own_fits(experiment) as connection:
        return {fit for (fit,) in connection.sql("SELECT fit FROM own_fits").fetchall()}


def failed_counts(experiments: Sequence[Experiment]) -> dict[str, int]:
    """By id, for each experiment that has failed fits: how many. It loads no experiment's fits."""
    grouped = "SELECT experiment, count(*) FROM fits WHERE error NOTNULL GROUP BY experiment"
    with reading() as connection:
        counts = Counter(dict(connection.sql(grouped).fetchall()))
        for experiment in experiments:
            if unsaved := journal.unsaved(connection, experiment.id, experiment.attempt):
                counts[experiment.id] += one_row(connection, f"SELECT count(error) FROM ({unsaved})")[0]
    return {one.id: counts[one.id] for one in experiments if counts[one.id]}


def fit_details(experiment: Experiment, fits: Sequence[int]) -> list[FitDetail]:
    with _own_fits(experiment) as connection:
        rows = connection.execute(
            """SELECT fit, settings, algorithm, converged, centres, objectives, shifts, scores['clusters_found']
               FROM own_fits WHERE len(centres) > 0 AND fit IN (SELECT unnest(?::INTEGER[])) ORDER BY fit""",
            [[int(fit) for fit in fits]],
        ).fetchall()
    details = []
    for fit, text, algorithm, converged, centres, objectives, shifts, clusters_found in rows:
        settings = json.loads(text)
        clusters = int(clusters_found or settings["k"])
        details.append(
            FitDetail(
                fit,
                settings["dataset"],
                settings["features"],
                settings["scaling"],
                algorithm,
                converged,
                np.reshape(centres, (clusters, -1)),
                np.array(objectives, float),
                np.array(shifts, float),
            )
        )
    return details


def fit_detail(experiment: Experiment, fit: int) -> FitDetail:
    details = fit_details(experiment, [fit]) if int(fit) in _FIT_NUMBERS else []
    if not details:
        raise InputError(f"There is no fit number {fit} with centres. The `fit` column of the table gives the numbers.")
    return details[0]


@dataclass(frozen=True)
class LabelledFit:
    settings: dict[str, Any]
    repeat: int
    is_outside: bool
    centres: list[float]
    labels: NDArray[np.int64] | None  # only an outside algorithm's are stored


def labelled_fit(experiment: Experiment, fit: int) -> LabelledFit:
    with _own_fits(experiment) as connection:
        found = connection.execute(
            """SELECT settings, repeat, scores['clusters_found'] NOTNULL, centres, labels, error
               FROM own_fits WHERE fit = ?""",
            [fit if int(fit) in _FIT_NUMBERS else -1],
        ).fetchone()
    if found is None:
        raise InputError(f"There is no fit number {fit}. The `fit` column of the table gives the numbers.")
    settings, repeat, is_outside, centres, labels, error = found
    if error:
        raise InputError(f"Fit {fit} failed, so it has no labels. {error}")
    return LabelledFit(json.loads(settings), repeat, is_outside, centres, labels and unpacked(labels))
