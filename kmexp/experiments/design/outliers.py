"""Planted outliers. Each kind makes extra rows, in the scaled space of the rows that it is given."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.datasets.scaling import Scaling


@dataclass(frozen=True)
class OutlierKind:
    summary: str
    make: Callable[[Floats, int, Scaling, np.random.Generator], Floats]


def _uniform(rows: Floats, count: int, scaling: Scaling, rng: np.random.Generator) -> Floats:
    low, high = rows.min(axis=0), rows.max(axis=0)
    noise: Floats = (low + high) / 2 + rng.uniform(-5, 5, (count, rows.shape[1])) * (high - low)
    return noise


def _heavy_tails(rows: Floats, count: int, scaling: Scaling, rng: np.random.Generator) -> Floats:
    widths = np.array([column.std() for column in rows.T])
    copies = rows[rng.integers(len(rows), size=count)]
    noise: Floats = copies + rng.standard_cauchy((count, rows.shape[1])) * widths
    return noise


def _slipped_decimal(rows: Floats, count: int, scaling: Scaling, rng: np.random.Generator) -> Floats:
    copies = scaling.invert(rows[rng.integers(len(rows), size=count)])
    columns = (rng.random(copies.shape) * (np.abs(copies) > 1e-9)).argmax(axis=1)  # a zero cannot slip
    copies[np.arange(count), columns] *= rng.choice([10, 100], count)
    return scaling.apply(copies)


OUTLIER_KINDS = {
    "uniform": OutlierKind("far uniform noise, in a box ten times as wide as the data", _uniform),
    "heavy-tails": OutlierKind("copies of rows plus Cauchy noise", _heavy_tails),
    "slipped-decimal": OutlierKind("copies of rows with one value 10 or 100 times too large", _slipped_decimal),
}


def plant(rows: Floats, share: float, kind: str, scaling: Scaling, rng: np.random.Generator) -> Floats:
    """The rows, followed by `share` as many outliers."""
    if not share:
        return rows
    count = max(1, round(share * len(rows)))
    return np.vstack([rows, OUTLIER_KINDS[kind].make(rows, count, scaling, rng)])
