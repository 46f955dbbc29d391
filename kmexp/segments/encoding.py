"""How a table's columns become coordinates: tails tamed, and a flag or a category as one indicator for each value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kmexp.base.arrays import Floats
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.scaling import Scaling, fit_scaling, signed_log
from kmexp.datasets.table_columns import TableColumn
from kmexp.segments.tails import core_of, drawn_in, let_out, log_unit_of

MOST_LEVELS = 20  # of a category; its rarer values count as one
_EVEN_FLAG = 0.5  # the variance of its indicators. No flag is stretched further, however rare it is.


@dataclass(frozen=True)
class Encoding:
    """Of one column that defines the segments."""

    column: str
    kind: ColumnKind
    levels: tuple[str, ...] = ()  # of a flag or a category
    log_unit: float | None = None  # x becomes sign(x) · log(1 + |x| / log_unit)
    draws_in: bool = False  # whether values far from the mean are drawn in after scaling

    @property
    def coordinates(self) -> list[str]:
        return [f"{self.column} = {level}" for level in self.levels] or [self.column]

    def values_of(self, column: TableColumn) -> Floats:
        """Row × coordinate, in original units, with NaN for a gap."""
        if not self.levels:
            return column.numbers()[:, None]
        spelt = np.array(_spelt(column.cells.cat.categories), object)
        indicators = (spelt[:, None] == np.array(self.levels, object)).astype(float)
        gap = np.full(len(self.levels), np.nan if len(self.levels) > 1 else 0.0)  # an unticked box is no gap
        values: Floats = np.vstack([indicators, gap])[column.cells.cat.codes]
        return values

    def unseen_in(self, column: TableColumn) -> list[str]:
        """Where rare values were left out of the levels, it cannot be told."""
        if not 0 < len(self.levels) < MOST_LEVELS:
            return []
        return sorted(set(_spelt(column.cells.cat.remove_unused_categories().cat.categories)) - set(self.levels))


def fit_encoding(column: TableColumn, scaling: str) -> tuple[Encoding, float, float]:
    """With the centre and the unit of its coordinates. The scaling "default" tames the tails."""
    if not column.is_quantity:
        counts = column.cells.value_counts()
        levels = _spelt(counts.index[counts > 0][:MOST_LEVELS])
        variance = 1 - ((counts / max(counts.sum(), 1)) ** 2).sum()
        return Encoding(column.name, column.kind, tuple(sorted(levels))), 0.0, float(max(variance, _EVEN_FLAG) ** 0.5)
    numbers, tames = column.numbers(), scaling == "default"
    numbers = numbers[~np.isnan(numbers)]
    log_unit = log_unit_of(numbers) if tames else 1.0 if scaling.startswith("log") else None
    if log_unit:
        numbers = signed_log(numbers / log_unit)
    if tames:
        numbers, scaling = core_of(numbers), "standard"
    fitted = fit_scaling(numbers[:, None], scaling.removeprefix("log"))
    return Encoding(column.name, column.kind, (), log_unit, tames), fitted.centres[0], fitted.units[0]


def _spelt(values: "pd.Index[Any]") -> list[str]:
    """One file may hold as numbers what another holds as text."""
    return [value if isinstance(value, str) else str(value).removesuffix(".0") for value in values.tolist()]


def by_coordinate(encodings: Sequence[Encoding]) -> list[Encoding]:
    return [encoding for encoding in encodings for _ in encoding.coordinates]


def to_scaled(values: Floats, encodings: Sequence[Encoding], scaling: Scaling) -> Floats:
    scaled = np.empty(values.shape)
    for place, encoding in enumerate(by_coordinate(encodings)):
        one = signed_log(values[:, place] / encoding.log_unit) if encoding.log_unit else values[:, place]
        one = (one - scaling.centres[place]) / scaling.units[place]
        scaled[:, place] = drawn_in(one) if encoding.draws_in else one
    return scaled


def to_original(scaled: Floats, encodings: Sequence[Encoding], scaling: Scaling) -> Floats:
    values = np.empty(scaled.shape)
    for place, encoding in enumerate(by_coordinate(encodings)):
        one = let_out(scaled[:, place]) if encoding.draws_in else scaled[:, place]
        one = one * scaling.units[place] + scaling.centres[place]
        values[:, place] = np.copysign(np.expm1(np.abs(one)), one) * encoding.log_unit if encoding.log_unit else one
    return values
