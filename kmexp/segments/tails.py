"""Taming a measure, so that neither its long tail nor a wild value decides the segments."""

import numpy as np

from kmexp.base.arrays import Flags, Floats
from kmexp.datasets.scaling import signed_log

_QUANTILES = np.linspace(0.025, 0.975, 96)  # the quantiles that show a column's shape
_SKEWED = 0.75
_WIDE_GAP = 0.3  # the share of the upper half's range that lies empty before a group of its own
FAR = 4.0  # standard deviations


def log_unit_of(numbers: Floats) -> float | None:
    """For a column with a long tail, the size from which its logarithm sets in. A far group is no tail."""
    quantiles = np.quantile(numbers, _QUANTILES)
    if not np.ptp(quantiles):
        return None
    if quantiles.sum() <= 0:  # debts may be written as negative
        quantiles = -quantiles[::-1]
    # A strong logarithm would tear a column with both signs apart at zero, so it gets a larger unit.
    has_both_signs = quantiles[0] < 0
    sizes = np.abs(quantiles[quantiles != 0])
    unit = float(np.quantile(sizes, 0.5 if has_both_signs else 0.1))
    upper_half = signed_log(quantiles[len(quantiles) // 2 :] / unit)
    has_far_group = np.diff(upper_half).max() > _WIDE_GAP * np.ptp(upper_half)
    return unit if _skew(quantiles) > _SKEWED and not has_far_group else None


def _skew(numbers: Floats) -> float:
    return float((((numbers - numbers.mean()) / numbers.std()) ** 3).mean())


def without_extremes(numbers: Floats) -> Floats:
    """Without the wild values, which would swell the standard deviation and so flatten the column."""
    # A placeholder such as 9999 counts once, however many rows have it. Many different values far out are more likely
    # small groups than errors, unless they are absurdly far.
    is_stray = _is_beyond(numbers, np.unique(numbers), share=0.02, ranges=3)
    is_absurd = _is_beyond(numbers, numbers, share=0.1, ranges=100)
    return numbers[~(is_stray | is_absurd)]


def _is_beyond(numbers: Floats, reference: Floats, share: float, ranges: float) -> Flags:
    """Whether each lies so many ranges outside the range that the reference has without `share` at either end."""
    low = np.quantile(reference, share, method="higher")
    high = np.quantile(reference, 1 - share, method="lower")
    reach = ranges * (high - low) if high > low else np.inf
    return (numbers < low - reach) | (numbers > high + reach)


def compress_tails(scaled: Floats) -> Floats:
    """What lies beyond FAR counts by its logarithm. Cutting it off would merge a far group with the nearest rows."""
    near: Floats = scaled.clip(-FAR, FAR)
    return near + signed_log(scaled - near)


def expand_tails(compressed: Floats) -> Floats:
    """The inverse of `compress_tails`."""
    near = compressed.clip(-FAR, FAR)
    scaled: Floats = near + np.copysign(np.expm1(np.abs(compressed - near)), compressed)
    return scaled
