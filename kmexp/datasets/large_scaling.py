"""The figures of `scaling.fit_scaling`, for the rows `complete` in DuckDB. They do not depend on its threads."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kmexp.base import sql
from kmexp.base.arrays import Floats
from kmexp.datasets.scaling import Scaling, Theta, fit_scaling_by_column

_QUARTILES = (0.25, 0.5, 0.75)
_FIXED_POINT = 2.0**61  # a number of up to 2 in size then fits a BIGINT


def fit_dense_scaling(connection: sql.Connection, columns: Sequence[str], rows: int, name: str) -> Scaling:
    log = name.startswith("log")
    if not name.endswith(("standard", "robust")):
        return Scaling(log, fills=None, centres=[0.0] * len(columns), units=[1.0] * len(columns))
    values = [_signed_log(column) if log else column for column in columns]
    extremes = _of_all(connection, (f"min({value}), max({value})" for value in values))
    lows, highs = np.reshape(extremes, (-1, 2)).T
    ranges = np.where(highs > lows, highs - lows, 1.0)
    if name == "robust":
        lower, centres, upper = np.array([_quartiles(connection, value, rows) for value in values]).T
        distances = [f"abs{offset}" for offset in _shrunk(values, centres, ranges)]
        deviations = ranges * _means(connection, distances, rows)
        spreads = np.where(upper > lower, upper - lower, deviations)  # as for a column that is mostly one value
    else:
        sizes = np.maximum(np.abs(lows), np.abs(highs)).clip(np.finfo(float).tiny)
        centres = sizes * _means(connection, _shrunk(values, np.zeros(len(values)), sizes), rows)
        squares = [f"{offset} * {offset}" for offset in _shrunk(values, centres, ranges)]
        spreads = ranges * np.sqrt(_means(connection, squares, rows))
    units = np.where(highs > lows, spreads, 1.0)
    return Scaling(log, fills=None, centres=centres.tolist(), units=units.tolist())


def fit_sparse_scaling(
    connection: sql.Connection, cells: str, shape: tuple[int, int], name: str, log: bool, theta: Theta
) -> Scaling:
    """A pool is large by its width, so one column at a time fits in memory."""
    connection.execute(f"CREATE TEMP TABLE cells AS SELECT position, value FROM ({cells}) ORDER BY position")
    rows, width = shape

    def column(index: int) -> Floats:
        filled = connection.sql(f"SELECT value FROM cells WHERE position = {index} ORDER BY value").fetchnumpy()
        return np.pad(np.asarray(filled["value"], float), (0, rows - len(filled["value"])))

    return fit_scaling_by_column(column, width, name, log=log, theta=theta)


def _signed_log(column: str) -> str:
    """DuckDB has no log1p, and 1 + x rounds a tiny x away."""
    size = f"abs({column})"
    return f"(sign({column}) * if({size} < 1e-3, 2 * atanh({size} / (2 + {size})), ln(1 + {size})))"


def _shrunk(values: Sequence[str], centres: Floats, units: Floats) -> list[str]:
    """A number is cast from its text, which keeps its every bit."""
    return [
        f"(({value} - '{centre!r}'::DOUBLE) / '{unit!r}'::DOUBLE)"
        for value, centre, unit in zip(values, centres.tolist(), units.tolist(), strict=True)
    ]


def _means(connection: sql.Connection, values: Sequence[str], rows: int) -> Floats:
    """Of numbers of up to 2 in size. They are added in fixed point, since parallel float sums differ between runs."""
    sums = _of_all(connection, (f"sum(({one} * {_FIXED_POINT:.0f}::DOUBLE)::BIGINT)" for one in values))
    return np.array([total / rows / _FIXED_POINT for total in sums])


def _quartiles(connection: sql.Connection, value: str, rows: int) -> list[float]:
    """Interpolated, as NumPy's are. DuckDB's own quantiles would hold the whole column in memory."""
    places = [share * (rows - 1) for share in _QUARTILES]
    picks = [f"{_at_rank(math.floor(place))}, {_at_rank(math.ceil(place))}" for place in places]
    counted = f"SELECT {value} AS x, count(*) AS n FROM complete GROUP BY 1"
    running = f"SELECT x, sum(n) OVER (ORDER BY x ROWS UNBOUNDED PRECEDING) AS up_to FROM ({counted})"
    below, above = np.reshape(sql.one_row(connection, f"SELECT {', '.join(picks)} FROM ({running})"), (-1, 2)).T
    return list(below + (above - below) * np.mod(places, 1))


def _at_rank(rank: int) -> str:
    return f"min(x) FILTER (up_to > {rank})"


def _of_all(connection: sql.Connection, aggregates: Iterable[str]) -> tuple[Any, ...]:
    return sql.one_row(connection, f"SELECT {', '.join(aggregates)} FROM complete")
