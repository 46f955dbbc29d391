"""`kmexp.import_data`."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import is_list_like

from kmexp.base.errors import InputError, writing_to
from kmexp.base.home import scratch_path
from kmexp.datasets import library, overview
from kmexp.datasets.importing.addresses import is_address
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
    source: Location | Iterable[Location] | pd.DataFrame | ArrayLike,
    name: str | None = None,
    *,
    label: str | ArrayLike | None = None,
    replace: bool = False,
    **options: Any,
) -> Imported:
    """Import files, a data frame, an array, or a table or query from a database server's address.

    The options say how to read the source, such as `customer="Card No"` or `table="sales"`.
    `label` is a column's name, or the labels themselves in the order of the rows.
    """
    source = list(source) if isinstance(source, Iterator) else source
    paths = _paths_in(source)
    if paths is None and name is None:
        raise InputError("A data frame or an array needs a name to be stored under.", about="name")
    with _scratch_folder() as folder:
        if not is_list_like(label):
            options["label"] = label
        elif options.get("label_file"):
            raise InputError("Give the labels or a file of them, not both.", about="label_file")
        else:
            options["label_file"] = _save_labels(label, folder / "label")
        chosen = ImportOptions.of(options)
        if paths is None:
            save = _save_frame if isinstance(source, pd.DataFrame) else _save_array
            paths = [save(source, folder / "data")]
        if isinstance(source, str) and is_address(source):
            dataset = library.import_from_server(source, name, chosen, replace=replace)
        else:
            dataset = library.import_files(paths, name, chosen, replace=replace)
    about = dataset.about
    notes = list(map(str, about.notes))
    return Imported(dataset.name, about.layout, about.roles, about.totals, notes, overview.rejected_rows(dataset))


def _paths_in(source: Any) -> list[Path] | None:
    """None if the source is data itself."""
    if isinstance(source, str | os.PathLike):
        return [Path(source)]
    if not is_list_like(source) or getattr(source, "ndim", 1) != 1:
        return None
    if all(isinstance(one, str | os.PathLike) for one in source):
        return [Path(one) for one in source]
    return None


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    folder = scratch_path()
    with writing_to(folder):
        folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _save_frame(frame: Any, path: Path) -> Path:
    if any(frame.index.names):
        frame = frame.reset_index()
    frame = frame.rename(columns=str)
    repeated = frame.columns[frame.columns.duplicated()]
    if len(repeated):
        raise InputError(f"The data frame has two columns named {repeated[0]!r}.")
    mixed = [column for column in frame.columns if frame[column].dtype == object]
    with writing_to(path):
        frame.astype(dict.fromkeys(mixed, "str")).to_parquet(path, index=False)
    return path


def _save_array(values: Any, path: Path) -> Path:
    try:
        array = np.asanyarray(values)
        if array.dtype == object:
            array = np.where(pd.isna(array), np.nan, array).astype(float)
        if np.ma.isMaskedArray(array):
            array = np.ma.filled(array.astype(float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            "The data must be paths, a data frame, or a dense array of numbers whose rows have one length."
        ) from error
    return _save(array, path)


def _save_labels(labels: Any, path: Path) -> Path:
    array = np.array(list(labels) if isinstance(labels, Iterator) else labels, dtype=object)
    array[pd.isna(array) | np.ma.getmask(labels)] = ""
    return _save(np.vectorize(str, otypes=[object])(array).astype(str), path)


def _save(array: NDArray[Any], path: Path) -> Path:
    with writing_to(path), path.open("wb") as file:
        np.save(file, array, allow_pickle=False)
    return path
