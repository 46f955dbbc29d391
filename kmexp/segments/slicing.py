"""Slices of a continuum: a few segments of useful sizes, for data that has no clear clusters."""

from kmexp.segments.sample_fits import RowSample, SampleFit

FEWEST_SLICES, MOST_SLICES = 3, 8
WORTH = 0.07  # the share of the whole scatter that one more segment must remove
TINY, LARGE = 0.04, 0.5  # shares of the rows
TINY_COST, LARGE_COST = 0.4, 1.0  # as shares of the whole scatter: of an empty segment, and of one with every row


def slices(sample: RowSample, k: int) -> SampleFit:
    """Ordinary k-means, since robust spends centres on small tight groups, unless wild rows take its centres."""
    ordinary = sample.fit("standard", k)
    if _unevenness(ordinary) < TINY_COST / 4:
        return ordinary
    robust = sample.fit("robust", k)
    return robust if _unevenness(robust) < _unevenness(ordinary) / 2 else ordinary


def best_slices(sample: RowSample, most: int) -> SampleFit:
    """Every term changes smoothly with the rows, so that a few more of them seldom change k."""
    whole = sample.fit("standard", 1).scatter or 1.0
    fits = [slices(sample, k) for k in range(min(FEWEST_SLICES, most), min(MOST_SLICES, most) + 1)]
    return min(fits, key=lambda fit: fit.scatter / whole + WORTH * fit.k + _unevenness(fit))


def _unevenness(fit: SampleFit) -> float:
    """What tiny segments and a dominant one cost. It is 0 if there are none."""
    tiny = (1 - fit.shares / (TINY * min(1, MOST_SLICES / fit.k))).clip(0).sum()
    dominant = max(0, fit.shares.max() - LARGE) / (1 - LARGE)
    return float(TINY_COST * tiny + LARGE_COST * dominant)
