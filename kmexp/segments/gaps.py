"""A gap costs no row: it is filled for the fit, and the row's segment follows from the values that it has."""

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Floats

_DONORS, _BLOCK = 500, 4096


def fill_gaps(points: Floats) -> None:
    """In place, from the most similar of a sample of rows. One value for all would pile them into a false cluster."""
    gaps = np.isnan(points).sum(axis=1)
    if not gaps.any():
        return
    shuffled = np.random.default_rng(0).permutation(len(points))
    donors = points[shuffled[np.argsort(gaps[shuffled], kind="stable")[:_DONORS]]]
    donors = donors[~np.isnan(donors).any(axis=1)] if (gaps == 0).mean() > 0.25 else donors
    for donated, column in zip(donors.T, points.T, strict=True):
        if (lacking := np.isnan(donated)).any():
            filled = column[~np.isnan(column)]
            donated[lacking] = np.median(filled) if len(filled) else 0
    rows = np.flatnonzero(gaps)
    lacking_points = points[rows]
    nearest, _ = nearest_despite_gaps(lacking_points, donors)
    points[rows] = np.where(np.isnan(lacking_points), donors[nearest], lacking_points)


def nearest_despite_gaps(points: Floats, centres: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Each point's nearest centre and squared distance, over the coordinates that are not NaN."""
    middle = centres.mean(axis=0)
    centres = centres - middle  # keeps the products small, and so exact
    nearest, squared = np.empty(len(points), np.int64), np.empty(len(points))
    for start in range(0, len(points), _BLOCK):
        rows = slice(start, start + _BLOCK)
        known, block = ~np.isnan(points[rows]), np.nan_to_num(points[rows] - middle)
        counted = known | ~known.any(axis=1, keepdims=True)  # a row with no value at all stands in the middle
        nearest[rows] = (np.hstack([counted, block]) @ np.hstack([centres**2, -2 * centres]).T).argmin(axis=1)
        squared[rows] = ((block - centres[nearest[rows]]) ** 2 * known).sum(axis=1)
    return nearest, squared
