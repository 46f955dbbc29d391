"""The feature tables of a bundle, which stand in for its datasets. They are stored scaled, as the fits saw them."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from kmexp.base.errors import InputError
from kmexp.base.frames import with_leading_columns
from kmexp.base.home import home
from kmexp.datasets import limits
from kmexp.datasets.scaling import Scaling
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.tables import ScaledTable

INDEX = "data/tables.json"
_PREFIX = "bundle:"  # of a source's dataset id; the rest names the folder


@dataclass(frozen=True)
class TableEntry:
    dataset: str
    features: str
    scaling: str
    columns: list[str]
    fitted_scaling: Scaling
    draw: int = 0  # of a table that was too large for memory: the repeat whose rows these are


ENTRIES = TypeAdapter(list[TableEntry])


def file_of(place: int) -> str:
    return f"data/table-{place + 1}.parquet"


def folder_of(digest: str) -> Path:
    return home() / "bundles" / digest


def id_of(folder: Path) -> str:
    return _PREFIX + folder.name


def is_from_a_bundle(source: Source) -> bool:
    return source.dataset_id.startswith(_PREFIX)


def discard(source: Source) -> None:
    shutil.rmtree(folder_of(source.dataset_id.removeprefix(_PREFIX)), ignore_errors=True)


def as_parquet(table: ScaledTable, rows: int) -> bytes:
    """The first rows, each with its place and its class by number, and no id."""
    assert table.identity is not None
    leading: dict[str, Any] = {"row": table.identity["row"][:rows]}
    if table.truth is not None:
        leading["truth"] = table.truth[:rows]
    return with_leading_columns(leading, table.values[:rows], table.columns).to_parquet(index=False)


def table_of(source: Source, scaling: str, draw: int) -> ScaledTable:
    return read_table(folder_of(source.dataset_id.removeprefix(_PREFIX)), source, scaling, draw)


def read_table(folder: Path, source: Source, scaling: str, draw: int) -> ScaledTable:
    try:
        entries = ENTRIES.validate_json((folder / INDEX).read_bytes())
        keys = [(entry.dataset, entry.features, entry.scaling, entry.draw) for entry in entries]
        place = keys.index((source.dataset, source.features, scaling, draw))
        return _read(folder / file_of(place), entries[place])
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise InputError(f"The bundle's table for {source.dataset!r} is missing or damaged.") from error


def _read(path: Path, entry: TableEntry) -> ScaledTable:
    shape = pq.read_metadata(path)
    if shape.num_rows * (shape.num_columns - 2) > limits.FEATURE_CELLS:
        raise ValueError("larger than any slice")
    stored = pd.read_parquet(path)
    leading = stored.shape[1] - len(entry.columns)
    values = np.ascontiguousarray(stored.iloc[:, leading:].to_numpy(float))
    if leading not in (1, 2) or not np.isfinite(values).all():
        raise ValueError("not a feature table")
    identity = stored[["row"]]
    truth = None
    if leading == 2:
        truth = stored["truth"].to_numpy(np.int64)
        identity = identity.assign(truth=stored["truth"].astype("Int64").where(truth >= 0))
    return ScaledTable(entry.columns, values, entry.fitted_scaling, truth, [], identity)
