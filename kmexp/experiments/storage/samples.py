"""What is kept of an experiment's feature tables, so that its results outlive their dataset."""

import json
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError
from kmexp.base.frames import with_leading_columns
from kmexp.datasets.scaling import Scaling
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.tables import ScaledTable
from kmexp.experiments.storage.database import reading, writing
from kmexp.experiments.storage.fits import FitDetail, fit_detail
from kmexp.experiments.storage.records import Experiment

SAMPLE_ROWS = 2000
SAMPLE_VALUES = 500_000
_MATCHES = "(experiment, dataset, features, scaling) = (?, ?, ?, ?)"


@dataclass(frozen=True)
class StoredSample:
    columns: list[str]
    values: Floats
    scaling: Scaling


def keep_sample(experiment: Experiment, source: Source, scaling: str, table: ScaledTable) -> None:
    """Store the column names, the fitted scaling and an even sample of the largest slice."""
    sample = _even_sample(source, table).ravel()
    key = [experiment.id, source.dataset, source.features, scaling]
    with writing() as connection:
        connection.register("sampled", pa.table({"sample": pa.ListArray.from_arrays([0, len(sample)], sample)}))
        connection.execute(f"DELETE FROM samples WHERE {_MATCHES}", key)
        connection.execute(
            "INSERT INTO samples SELECT ?, ?, ?, ?, ?, ?, sample FROM sampled",
            [*key, json.dumps(table.columns), json.dumps(asdict(table.scaling))],
        )


def _even_sample(source: Source, table: ScaledTable) -> Floats:
    rows = min(max(source.sizes), len(table.values))
    size = min(rows, SAMPLE_ROWS, SAMPLE_VALUES // len(table.columns))
    return table.values.take(np.linspace(0, rows - 1, size).astype(int), axis=0)


def has_changed(experiment: Experiment, source: Source, scaling: str, table: ScaledTable) -> bool:
    """Whether a table differs from the one that the experiment ran on, as it can after an upgrade."""
    kept = _kept(experiment, source.dataset, source.features, scaling)
    if kept is None:
        return False
    now = _even_sample(source, table)
    if kept.columns != table.columns or kept.values.shape != now.shape:
        return True
    before = [*kept.scaling.centres, *kept.scaling.units]
    after = [*table.scaling.centres, *table.scaling.units]
    return not (np.allclose(kept.values, now, rtol=1e-9) and np.allclose(before, after, rtol=1e-9))


def sample_of(experiment: Experiment, fit: FitDetail) -> StoredSample:
    sample = _kept(experiment, fit.dataset, fit.features, fit.scaling)
    if sample is None:
        raise InputError("This experiment has been deleted.")
    width = fit.centres.shape[1]
    return StoredSample(sample.columns[:width], sample.values[:, :width], sample.scaling.of_first_columns(width))


def scalings_of(experiment: Experiment) -> dict[tuple[str, str, str], Scaling]:
    """By dataset, feature set and the spec's name for it, for each table that has been used."""
    with reading() as connection:
        rows = connection.execute(
            "SELECT dataset, features, scaling, fitted_scaling FROM samples WHERE experiment = ?", [experiment.id]
        ).fetchall()
    return {(dataset, features, name): Scaling(**json.loads(fitted)) for dataset, features, name, fitted in rows}


def _kept(experiment: Experiment, dataset: str, features: str, scaling: str) -> StoredSample | None:
    with reading() as connection:
        found = connection.execute(
            f"SELECT columns, fitted_scaling, sample FROM samples WHERE {_MATCHES}",
            [experiment.id, dataset, features, scaling],
        ).fetchnumpy()
    if not len(found["sample"]):
        return None
    columns = json.loads(str(found["columns"][0]))
    values = np.array(found["sample"][0], float).reshape(-1, len(columns))
    return StoredSample(columns, values, Scaling(**json.loads(str(found["fitted_scaling"][0]))))


def centres_table(experiment: Experiment, fit: int) -> pd.DataFrame:
    detail = fit_detail(experiment, fit)
    sample = sample_of(experiment, detail)
    centres = sample.scaling.invert(detail.centres)
    return with_leading_columns({"cluster": range(1, len(centres) + 1)}, centres, sample.columns)
