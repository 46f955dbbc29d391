"""Slices of a continuum: a few segments of useful sizes, for data that has no clear clusters."""

from kmexp.segments.sample_fits import RowSample, SampleFit

FEWEST_SLICES, MOST_SLICES = 3, 8
SLICE_COST = 0.07  # the share of the whole scatter that one more segment must remove
TINY, LARGE = 0.04, 0.5  # shares of the rows
TINY_COST = 0.4  # of an empty segment, as a share of the whole scatter
LARGE_COST = 1.0  # of a segment with every row


def slices(sample: RowSample, k: int) -> SampleFit:
    """Ordinary k-means, since robust spends centres on small tight groups, unless wild rows take its centres."""
    ordinary = sample.fit("standard", k)
    if _unevenness(ordinary) < TINY_COST / 4:
        return ordinary
    robust = sample.fit("robust", k)
    return robust if _unevenness(robust) < _unevenness(ordinary) / 2 else ordinary


def best_slices(sample: RowSample, max_k: int) -> SampleFit:
    """Every term of the cost changes smoothly with the rows, so that a few more of them seldom change k."""
    total_scatter = sample.fit("standard", 1).scatter or 1.0

    def cost(fit: SampleFit) -> float:
        return fit.scatter / total_scatter + SLICE_COST * fit.k + _unevenness(fit)

    fewest = min(FEWEST_SLICES, max_k)
    most = min(MOST_SLICES, max_k)
    return min((slices(sample, k) for k in range(fewest, most + 1)), key=cost)


def _unevenness(fit: SampleFit) -> float:
    """What tiny segments and a dominant one cost. It is 0 if there are none."""
    tiny_below = TINY * min(1, MOST_SLICES / fit.k)  # many segments must each be smaller
    tiny = (1 - fit.shares / tiny_below).clip(0).sum()
    dominant = max(0, fit.shares.max() - LARGE) / (1 - LARGE)
    return float(TINY_COST * tiny + LARGE_COST * dominant)
