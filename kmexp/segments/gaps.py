"""A gap costs no row: it is filled for the fit, and the row's segment follows from the values that it has."""

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Floats

_DONORS = 500  # the rows from which gaps are filled
_BLOCK = 4096  # rows at a time


def fill_gaps(points: Floats) -> None:
    """Hot-deck imputation, in place: each gap takes its value from the most similar of some donor rows.

    One value for all gaps would pile their rows into a false cluster.
    """
    gaps = np.isnan(points).sum(axis=1)
    if not gaps.any():
        return
    donors = _donors(points, gaps)
    rows = np.flatnonzero(gaps)
    incomplete = points[rows]
    nearest, _ = nearest_despite_gaps(incomplete, donors)
    points[rows] = np.where(np.isnan(incomplete), donors[nearest], incomplete)


def _donors(points: Floats, gaps: NDArray[np.int64]) -> Floats:
    """A fixed sample of the rows with the fewest gaps. Any gaps of their own get the column's median."""
    shuffled = np.random.default_rng(0).permutation(len(points))
    fewest_gaps_first = shuffled[np.argsort(gaps[shuffled], kind="stable")]
    donors = points[fewest_gaps_first[:_DONORS]]
    if (gaps == 0).mean() > 0.25:  # there are enough complete rows
        donors = donors[~np.isnan(donors).any(axis=1)]
    for donated, column in zip(donors.T, points.T, strict=True):
        lacking = np.isnan(donated)
        if lacking.any():
            known = column[~np.isnan(column)]
            donated[lacking] = np.median(known) if len(known) else 0
    return donors


def nearest_despite_gaps(points: Floats, centres: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Each point's nearest centre and squared distance, over the coordinates that are not NaN."""
    middle = centres.mean(axis=0)
    centres = centres - middle  # keeps the products small, and so exact
    nearest = np.empty(len(points), np.int64)
    squared = np.empty(len(points))
    for start in range(0, len(points), _BLOCK):
        rows = slice(start, start + _BLOCK)
        known = ~np.isnan(points[rows])
        block = np.nan_to_num(points[rows] - middle)
        counted = known | ~known.any(axis=1, keepdims=True)  # a row with no value at all stands in the middle
        # The sum of c² − 2xc over the counted coordinates. The missing x² is the same for every centre.
        distances = np.hstack([counted, block]) @ np.hstack([centres**2, -2 * centres]).T
        nearest[rows] = distances.argmin(axis=1)
        squared[rows] = ((block - centres[nearest[rows]]) ** 2 * known).sum(axis=1)
    return nearest, squared
