"""Reading an experiment's fits, and what is kept of its data so that results outlive their dataset."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kmexp.datasets.errors import InputError
from kmexp.datasets.scaling import Floats, Scaling
from kmexp.experiments.database import reading, writing
from kmexp.experiments.planning import Space
from kmexp.experiments.scores import SCORES

SAMPLE_ROWS, SAMPLE_VALUES = 2000, 500_000
_ONLY_WHERE_MEASURED = ["adjusted_rand", "centroid_index", "centre_shift", "label_agreement"]


@dataclass(frozen=True)
class FitDetail:
    fit: int
    features: str
    scaling: str
    algorithm: str
    converged: bool
    centres: Floats
    objectives: Floats
    shifts: Floats


def fits_table(experiment_id: str) -> pd.DataFrame:
    """One row per fit, in the order of the grid."""
    scores = ", ".join(f"scores['{name}'] AS {name}" for name in SCORES)
    with reading() as connection:
        table = connection.execute(
            f"""SELECT * EXCLUDE (experiment, scores, centres, objectives, shifts, host, error), {scores}, host, error
                FROM fits WHERE experiment = ? ORDER BY fit""",
            [experiment_id],
        ).df()
    whole = dict.fromkeys(["max_iter", "iterations", "distances", "smallest_cluster", "centroid_index"], "Int64")
    table = table.astype(whole | {"converged": "boolean"} | dict.fromkeys(["init", "search", "error"], "str"))
    return table.drop(columns=[name for name in _ONLY_WHERE_MEASURED if table[name].isna().all()])


def finished_fits(experiment_id: str) -> set[int]:
    with reading() as connection:
        return {
            fit
            for (fit,) in connection.execute("SELECT fit FROM fits WHERE experiment = ?", [experiment_id]).fetchall()
        }


def fit_details(experiment_id: str, fits: Sequence[int]) -> list[FitDetail]:
    with reading() as connection:
        rows = connection.execute(
            """SELECT fit, features, scaling, algorithm, converged, k, centres, objectives, shifts FROM fits
               WHERE experiment = ? AND error ISNULL AND fit IN (SELECT unnest(?::INTEGER[])) ORDER BY fit""",
            [experiment_id, [int(fit) for fit in fits]],
        ).fetchall()
    return [
        FitDetail(
            fit,
            features,
            scaling,
            algorithm,
            converged,
            np.reshape(centres, (k, -1)),
            np.array(objectives, float),
            np.array(shifts, float),
        )
        for fit, features, scaling, algorithm, converged, k, centres, objectives, shifts in rows
    ]


def fit_detail(experiment_id: str, fit: int) -> FitDetail:
    details = fit_details(experiment_id, [fit]) if 0 <= fit < 2**31 else []
    if not details:
        raise InputError(f"There is no successful fit number {fit}. The `fit` column of the table gives the numbers.")
    return details[0]


def keep_space(experiment_id: str, features: str, scaling: str, space: Space, rows: int) -> None:
    """Store the column names, the fitted scaling and an even sample of the largest slice."""
    size = min(rows, SAMPLE_ROWS, SAMPLE_VALUES // len(space.columns))
    sample = space.values[np.linspace(0, rows - 1, size).astype(int)].ravel()
    key = [experiment_id, features, scaling]
    with writing() as connection:
        connection.register("sampled", pa.table({"sample": pa.ListArray.from_arrays([0, len(sample)], sample)}))
        connection.execute("DELETE FROM spaces WHERE (experiment, features, scaling) = (?, ?, ?)", key)
        connection.execute(
            "INSERT INTO spaces SELECT ?, ?, ?, ?, ?, sample FROM sampled",
            [*key, json.dumps(space.columns), json.dumps(asdict(space.scaling))],
        )


def kept_space(experiment_id: str, features: str, scaling: str) -> Space:
    with reading() as connection:
        found = connection.execute(
            "SELECT columns, fitted_scaling, sample FROM spaces WHERE (experiment, features, scaling) = (?, ?, ?)",
            [experiment_id, features, scaling],
        ).fetchnumpy()
    if not len(found["sample"]):
        raise InputError("This experiment has been deleted.")
    columns = json.loads(found["columns"][0])
    sample = np.array(found["sample"][0], float).reshape(-1, len(columns))
    return Space(columns, sample, Scaling(**json.loads(found["fitted_scaling"][0])), None, [])


def centres_table(experiment_id: str, fit: int) -> pd.DataFrame:
    detail = fit_detail(experiment_id, fit)
    space = kept_space(experiment_id, detail.features, detail.scaling)
    centres = centres_in_units(detail.centres, space.scaling, detail.features)
    return with_leading_columns({"cluster": range(1, len(centres) + 1)}, centres, space.columns)


def centres_in_units(centres: Floats, scaling: Scaling, features: str) -> Floats:
    """Centres in original units. Those of the pool stay ratings, as in the paper."""
    return (replace(scaling, log=False) if features == "pool" else scaling).invert(centres)


def with_leading_columns(leading: dict[str, Any], values: Floats, columns: Sequence[str]) -> pd.DataFrame:
    """A table of our own columns and then the user's, which are renamed if they clash with ours."""
    return pd.concat([pd.DataFrame(leading), pd.DataFrame(values, columns=unclashed(columns, leading))], axis=1)


def unclashed(columns: Sequence[str], reserved: Collection[str]) -> list[str]:
    taken = {name.casefold() for name in reserved}
    names = []
    for name in columns:
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        names.append(name)
    return names
