"""Where a cluster could be cut in two, and whether it really is two."""

import numpy as np

from kmexp.base.arrays import Floats, Indices, Labels
from kmexp.clustering.machinery.compiling import reordered, subroutine

VALLEY_DEPTH = 2.0  # standard errors by which the rows between two humps must fall short of the lower hump
_POWER_ITERATIONS = 8
_TINY = 1e-300


def members_of(labels: Labels, k: int) -> list[Indices]:
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=k).cumsum()[:-1])


def principal_splits(X: Floats, pulls: Floats, labels: Labels, centres: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """Each cluster's widest axis, by power iteration from `axes`, and what a cut across it would gain.

    A cut puts centres at ± the mean absolute projection, and lowers Σw‖x − c‖² by Σw times its square.
    """
    mass, reach = np.zeros(len(centres)), np.zeros(len(centres))
    widest = _iterate_axes(X, pulls, labels, centres, axes, mass, reach)
    reach /= np.maximum(mass, _TINY)
    return widest * reach[:, None], mass * reach * reach


@reordered
def _iterate_axes(
    X: Floats,  # (rows, columns)
    pulls: Floats,  # (rows,)
    labels: Labels,  # (rows,)
    centres: Floats,  # (k, columns)
    axes: Floats,  # (k, columns) INOUT
    mass: Floats,  # (k,) OUT
    reach: Floats,  # (k,) OUT
) -> Floats:
    k, width = centres.shape
    current = np.empty((k, width))
    for _ in range(_POWER_ITERATIONS):
        for cluster in range(k):
            _move_as_unit_vector(axes[cluster], current[cluster])
            mass[cluster] = reach[cluster] = 0
        for row in range(len(X)):
            cluster, projection = labels[row], 0.0
            for column in range(width):
                projection += (X[row, column] - centres[cluster, column]) * current[cluster, column]
            for column in range(width):
                axes[cluster, column] += pulls[row] * projection * (X[row, column] - centres[cluster, column])
            mass[cluster] += pulls[row]
            reach[cluster] += pulls[row] * abs(projection)
    return current


@subroutine
def _move_as_unit_vector(
    axis: Floats,  # (columns,) INOUT, left at zero
    unit: Floats,  # (columns,) OUT
) -> None:
    largest, squared = _TINY, 0.0
    for value in axis:
        largest = max(largest, abs(value))
    for column in range(len(axis)):
        unit[column] = axis[column] / largest  # first, so that no square overflows
        squared += unit[column] * unit[column]
    for column in range(len(axis)):
        unit[column] /= max(np.sqrt(squared), _TINY)
        axis[column] = 0


def two_humps(positions: Floats, pulls: Floats) -> tuple[float, float, float]:
    """The two means of rows along a line and the weight of the lighter side, which is 0 unless a valley parts them.

    One bell, a flat stretch and a long tail all have no valley.
    """
    order = np.argsort(positions)
    mass, moment = np.cumsum(pulls[order]), np.cumsum((pulls * positions)[order])
    cuts = np.flatnonzero((mass >= 1) & (mass[-1] - mass >= 1))
    if not cuts.size:
        return 0.0, 0.0, 0.0
    left, right = mass[cuts], mass[-1] - mass[cuts]
    lows, highs = moment[cuts] / left, (moment[-1] - moment[cuts]) / right
    best = (left * right * (highs - lows) ** 2).argmax()
    low, high, lighter = lows[best], highs[best], min(left[best], right[best])
    return low, high, lighter if _has_valley(positions, low, high) else 0.0


def _has_valley(positions: Floats, low: float, high: float) -> bool:
    """Whether clearly fewer rows lie midway between two points on a line than around either of them."""
    window = (high - low) / 6
    valley = (np.abs(positions - (low + high) / 2) <= window).sum()
    hump = min((np.abs(positions - low) <= window).sum(), (np.abs(positions - high) <= window).sum())
    return bool(hump - valley > VALLEY_DEPTH * np.sqrt(hump + valley))
