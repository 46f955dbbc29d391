"""`kmexp.import_data`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from kmexp.base.errors import InputError, writing_to
from kmexp.base.home import scratch_path
from kmexp.datasets import library, overview
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.importing.options import ImportOptions

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Imported:
    name: str
    layout: str
    roles: dict[str, str]
    totals: dict[str, Any]
    notes: list[str]
    rejected: pd.DataFrame


def import_data(
    source: Location | Sequence[Location] | pd.DataFrame,
    name: str | None = None,
    *,
    replace: bool = False,
    **options: Any,
) -> Imported:
    """Import one or more files, or a data frame. The options are the command's, such as `customer="Card No"`."""
    chosen = ImportOptions.of(options)
    if isinstance(source, pd.DataFrame):
        dataset = _import_frame(source, name, chosen, replace)
    else:
        paths = [source] if isinstance(source, str | os.PathLike) else source
        dataset = library.import_files([Path(path) for path in paths], name, chosen, replace=replace)
    about = dataset.about
    notes = list(map(str, about.notes))
    return Imported(dataset.name, about.layout, about.roles, about.totals, notes, overview.rejected_rows(dataset))


def _import_frame(frame: pd.DataFrame, name: str | None, options: ImportOptions, replace: bool) -> Dataset:
    if name is None:
        raise InputError("A data frame needs a name to be stored under.", about="name")
    if any(frame.index.names):
        frame = frame.reset_index()
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"The data frame has two columns named {frame.columns[frame.columns.duplicated()][0]!r}.")
    mixed = [column for column in frame.columns if frame[column].dtype == object]
    path = scratch_path(".parquet")
    try:
        with writing_to(path):
            frame.astype(dict.fromkeys(mixed, "str")).to_parquet(path, index=False)
        return library.import_files([path], name, options, replace=replace)
    finally:
        path.unlink(missing_ok=True)
