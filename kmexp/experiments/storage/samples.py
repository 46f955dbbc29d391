"""What is kept of an experiment's feature tables, so that its results outlive their dataset."""

import json
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from kmexp.base.errors import InputError
from kmexp.base.frames import with_leading_columns
from kmexp.datasets.features import centres_in_units
from kmexp.datasets.scaling import Floats, Scaling
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.tables import ScaledTable
from kmexp.experiments.storage.database import reading, writing
from kmexp.experiments.storage.fits import FitDetail, fit_detail
from kmexp.experiments.storage.records import Experiment

SAMPLE_ROWS, SAMPLE_VALUES = 2000, 500_000
_MATCHES = "(experiment, dataset, features, scaling) = (?, ?, ?, ?)"


@dataclass(frozen=True)
class Sample:
    columns: list[str]
    values: Floats
    scaling: Scaling


def keep_sample(experiment: Experiment, source: Source, scaling: str, table: ScaledTable) -> None:
    """Store the column names, the fitted scaling and an even sample of the largest slice."""
    rows = max(source.sizes)
    size = min(rows, SAMPLE_ROWS, SAMPLE_VALUES // len(table.columns))
    sample = table.values[np.linspace(0, rows - 1, size).astype(int)].ravel()
    key = [experiment.id, source.dataset, source.features, scaling]
    with writing() as connection:
        connection.register("sampled", pa.table({"sample": pa.ListArray.from_arrays([0, len(sample)], sample)}))
        connection.execute(f"DELETE FROM samples WHERE {_MATCHES}", key)
        connection.execute(
            "INSERT INTO samples SELECT ?, ?, ?, ?, ?, ?, sample FROM sampled",
            [*key, json.dumps(table.columns), json.dumps(asdict(table.scaling))],
        )


def sample_of(experiment: Experiment, fit: FitDetail) -> Sample:
    with reading() as connection:
        found = connection.execute(
            f"SELECT columns, fitted_scaling, sample FROM samples WHERE {_MATCHES}",
            [experiment.id, fit.dataset, fit.features, fit.scaling],
        ).fetchnumpy()
    if not len(found["sample"]):
        raise InputError("This experiment has been deleted.")
    columns = json.loads(str(found["columns"][0]))
    values = np.array(found["sample"][0], float).reshape(-1, len(columns))
    return Sample(columns, values, Scaling(**json.loads(str(found["fitted_scaling"][0]))))


def centres_table(experiment: Experiment, fit: int) -> pd.DataFrame:
    detail = fit_detail(experiment, fit)
    sample = sample_of(experiment, detail)
    centres = centres_in_units(detail.centres, sample.scaling, detail.features)
    return with_leading_columns({"cluster": range(1, len(centres) + 1)}, centres, sample.columns)
