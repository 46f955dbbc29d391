"""How a table's columns become coordinates: tails tamed, and a flag or a category as one indicator for each value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kmexp.base.arrays import Floats
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.scaling import Scaling, fit_scaling, signed_log
from kmexp.datasets.table_columns import TableColumn
from kmexp.segments.tails import compress_tails, expand_tails, log_unit_of, without_extremes

MOST_LEVELS = 20  # of a category; its rarer values count as one
_EVEN_FLAG = 0.5  # the variance of its indicators. No flag is stretched further, however rare it is.


@dataclass(frozen=True)
class Encoding:
    """Of one column that defines the segments."""

    column: str
    kind: ColumnKind
    levels: tuple[str, ...] = ()  # of a flag or a category
    log_unit: float | None = None  # x becomes sign(x) · log(1 + |x| / log_unit)
    draws_in: bool = False  # whether `compress_tails` follows the scaling

    @property
    def coordinates(self) -> list[str]:
        return [f"{self.column} = {level}" for level in self.levels] or [self.column]

    def values_of(self, column: TableColumn) -> Floats:
        """Row × coordinate, in original units, with NaN for a gap."""
        if not self.levels:
            return column.numbers()[:, None]
        texts = np.array(_as_text(column.cells.cat.categories), object)
        indicators = (texts[:, None] == np.array(self.levels, object)).astype(float)
        gap = np.full(len(self.levels), np.nan if len(self.levels) > 1 else 0.0)  # an unticked box is no gap
        values: Floats = np.vstack([indicators, gap])[column.cells.cat.codes]
        return values

    def unseen_in(self, column: TableColumn) -> list[str]:
        """Where rare values were left out of the levels, it cannot be told."""
        if not 0 < len(self.levels) < MOST_LEVELS:
            return []
        present = column.cells.cat.remove_unused_categories().cat.categories
        return sorted(set(_as_text(present)) - set(self.levels))


class FittedEncoding(NamedTuple):
    """An encoding, with the centre and the unit that scale each of its coordinates."""

    encoding: Encoding
    centre: float
    unit: float


def fit_encoding(column: TableColumn, scaling: str) -> FittedEncoding:
    return _fit_numbers(column, scaling) if column.is_quantity else _fit_indicators(column)


def _fit_numbers(column: TableColumn, scaling: str) -> FittedEncoding:
    """The scaling "default" tames the tails."""
    numbers = column.numbers()
    numbers = numbers[~np.isnan(numbers)]
    tames = scaling == "default"
    log_unit = None
    if tames:
        log_unit = log_unit_of(numbers)
    elif scaling.startswith("log"):
        log_unit = 1.0
    if log_unit:
        numbers = signed_log(numbers / log_unit)
    if tames:
        fitted = fit_scaling(without_extremes(numbers)[:, None], "standard")
    else:
        fitted = fit_scaling(numbers[:, None], scaling.removeprefix("log"))
    encoding = Encoding(column.name, column.kind, log_unit=log_unit, draws_in=tames)
    return FittedEncoding(encoding, fitted.centres[0], fitted.units[0])


def _fit_indicators(column: TableColumn) -> FittedEncoding:
    """Together they get a variance of at most 1, and so count as one measure does."""
    counts = column.cells.value_counts()
    levels = _as_text(counts.index[counts > 0][:MOST_LEVELS])
    shares = counts / max(counts.sum(), 1)
    variance = max(1 - (shares**2).sum(), _EVEN_FLAG)
    encoding = Encoding(column.name, column.kind, tuple(sorted(levels)))
    return FittedEncoding(encoding, centre=0.0, unit=float(variance**0.5))


def _as_text(values: "pd.Index[Any]") -> list[str]:
    """One file may hold as numbers what another holds as text."""
    return [value if isinstance(value, str) else str(value).removesuffix(".0") for value in values.tolist()]


def by_coordinate(encodings: Sequence[Encoding]) -> list[Encoding]:
    """The encoding of each coordinate. That of a category stands once for each of its values."""
    return [encoding for encoding in encodings for _ in encoding.coordinates]


def scaling_of(fitted: Sequence[FittedEncoding]) -> Scaling:
    centres: list[float] = []
    units: list[float] = []
    for encoding, centre, unit in fitted:
        centres += [centre] * len(encoding.coordinates)
        units += [unit] * len(encoding.coordinates)
    return Scaling(log=False, fills=None, centres=centres, units=units)


def to_scaled(values: Floats, encodings: Sequence[Encoding], scaling: Scaling) -> Floats:
    scaled = np.empty(values.shape)
    for index, encoding in enumerate(by_coordinate(encodings)):
        column = values[:, index]
        if encoding.log_unit:
            column = signed_log(column / encoding.log_unit)
        column = (column - scaling.centres[index]) / scaling.units[index]
        if encoding.draws_in:
            column = compress_tails(column)
        scaled[:, index] = column
    return scaled


def to_original(scaled: Floats, encodings: Sequence[Encoding], scaling: Scaling) -> Floats:
    values = np.empty(scaled.shape)
    for index, encoding in enumerate(by_coordinate(encodings)):
        column = scaled[:, index]
        if encoding.draws_in:
            column = expand_tails(column)
        column = column * scaling.units[index] + scaling.centres[index]
        if encoding.log_unit:
            column = np.copysign(np.expm1(np.abs(column)), column) * encoding.log_unit
        values[:, index] = column
    return values
