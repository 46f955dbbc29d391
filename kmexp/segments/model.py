"""A segmentation: all that is needed to put the rows of any matching dataset into segments. It is saved as JSON."""

import codecs
import json
from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np
from pydantic import TypeAdapter, ValidationError

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError, checked_name
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.scaling import Scaling
from kmexp.datasets.scope import MOST_MONTHS, Filter
from kmexp.segments.encoding import Encoding, by_coordinate, to_original, to_scaled
from kmexp.segments.recipe import MOST_SEGMENTS

FORMAT = "kmexp-segmentation"
VERSION = 3
_LARGEST = 1e100  # of a stored number, so that its square is finite


@dataclass(frozen=True)
class Segmentation:
    features: str
    columns: list[str]
    basis: str  # what the columns count, so that units are never mistaken for money
    scaling: Scaling
    weights: list[float]  # each scaled column is multiplied by its weight
    centres: list[list[float]]
    outlier_radii: list[float]
    names: list[str]
    algorithm: str
    # Version 1 has none of these.
    months: int | None = None
    days: int | None = None  # that its data covered
    only: tuple[Filter, ...] = ()
    without: tuple[Filter, ...] = ()
    # Version 3 has these for a plain table that was read by kinds. `columns` are then the encodings' coordinates.
    encodings: tuple[Encoding, ...] = ()
    kinds: tuple[tuple[str, ColumnKind], ...] = ()  # the user's changes

    def transform(self, values: Floats) -> Floats:
        """Rows in original units, as points among the centres."""
        if self.encodings:
            points = to_scaled(values, self.encodings, self.scaling)
        else:
            points = self.scaling.apply(values.copy())
        points *= self.weights
        return points

    def original_centres(self) -> Floats:
        """A date is in days, and each value of a flag or a category is its share of the segment."""
        scaled = np.array(self.centres) / self.weights
        if self.encodings:
            return to_original(scaled, self.encodings, self.scaling)
        return self.scaling.invert(scaled)

    def renamed(self, names: list[str]) -> "Segmentation":
        names = [checked_name(name) for name in names]
        if len(names) != len(self.centres) or len(set(names)) != len(names):
            raise InputError(f"Give {len(self.centres)} different names, one for each segment.")
        return replace(self, names=names)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, ensure_ascii=False, indent=1)


@dataclass(frozen=True)
class _FileHeader:
    format: Literal["kmexp-segmentation"]
    version: int


def from_json(content: bytes) -> Segmentation:
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        if TypeAdapter(_FileHeader).validate_json(content).version > VERSION:
            raise InputError("This segmentation was saved by a newer version of kmexp. Upgrade kmexp to use it.")
        model = TypeAdapter(Segmentation).validate_json(content, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise _not_whole(" ".join([*map(str, first["loc"]), first["msg"]])) from error
    if fault := _fault_of(model):
        raise _not_whole(fault)
    return model.renamed(model.names)


def _not_whole(fault: str) -> InputError:
    return InputError(f"This is not a whole segmentation file from kmexp ({fault}). Save it again.")


def _fault_of(model: Segmentation) -> str | None:
    scaling = model.scaling
    per_column = [model.weights, scaling.centres, scaling.units, scaling.fills or scaling.units, *model.centres]
    if model.features not in FEATURE_SETS or not 0 < len(set(model.columns)) == len(model.columns):
        return "its features or columns are not valid"
    if not 0 < len(model.centres) == len(model.outlier_radii) <= MOST_SEGMENTS:
        return "its number of segments is not valid"
    if any(len(values) != len(model.columns) for values in per_column):
        return "it does not have a number for each column"
    if not (np.abs(np.concatenate([*per_column, model.outlier_radii])) < _LARGEST).all():
        return "it has invalid numbers"
    if min(*scaling.units, *model.outlier_radii) <= 0:
        return "a unit or radius is not positive"
    if not 0 <= (model.months or 0) <= MOST_MONTHS or (model.days or 0) < 0:
        return "its period is not valid"
    if model.encodings and not _encodings_fit(model):
        return "its encodings do not fit its columns"
    return None


def _encodings_fit(model: Segmentation) -> bool:
    if model.features != "columns" or len(by_coordinate(model.encodings)) != len(model.columns):
        return False
    return all(_is_valid(encoding) for encoding in model.encodings)


def _is_valid(encoding: Encoding) -> bool:
    if encoding.log_unit is not None and not 0 < encoding.log_unit < _LARGEST:
        return False
    if encoding.levels:
        return encoding.kind in (ColumnKind.FLAG, ColumnKind.CATEGORY)
    return encoding.kind in (ColumnKind.MEASURE, ColumnKind.DATE)
