"""Taming a measure, so that neither its long tail nor a wild value decides the segments."""

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Floats
from kmexp.datasets.scaling import signed_log

_BODY = np.linspace(0.025, 0.975, 96)  # the quantiles that show a column's shape
_SKEWED = 0.75
_VOID = 0.3  # the share of the upper half's range that lies empty before a group of its own
FAR = 4.0  # standard deviations


def log_unit_of(numbers: Floats) -> float | None:
    """For a column with a long tail, the size from which its logarithm sets in. A far group is no tail."""
    body = np.quantile(numbers, _BODY)
    if not np.ptp(body):
        return None
    body = body if body.sum() > 0 else -body[::-1]  # debts may be written as negative
    # A strong logarithm would tear a column with both signs apart at zero.
    unit = float(np.quantile(np.abs(body[body != 0]), 0.5 if body[0] < 0 else 0.1))
    upper = signed_log(body[len(body) // 2 :] / unit)
    has_void = np.diff(upper).max() > _VOID * np.ptp(upper)
    return unit if _skew(body) > _SKEWED and not has_void else None


def _skew(numbers: Floats) -> float:
    return float((((numbers - numbers.mean()) / numbers.std()) ** 3).mean())


def core_of(numbers: Floats) -> Floats:
    """Without the wild values, which would swell the standard deviation and so flatten the column."""
    # A placeholder such as 9999 counts once, however many rows have it. Many different values far out are more likely
    # small groups than errors, unless they are absurdly far.
    is_stray = _is_beyond(numbers, np.unique(numbers), share=0.02, ranges=3)
    is_absurd = _is_beyond(numbers, numbers, share=0.1, ranges=100)
    return numbers[~(is_stray | is_absurd)]


def _is_beyond(numbers: Floats, reference: Floats, share: float, ranges: float) -> NDArray[np.bool_]:
    """Whether each lies so many ranges outside the range that the reference has without `share` at either end."""
    low, high = np.quantile(reference, share, method="higher"), np.quantile(reference, 1 - share, method="lower")
    reach = ranges * (high - low) if high > low else np.inf
    return (numbers < low - reach) | (numbers > high + reach)


def drawn_in(scaled: Floats) -> Floats:
    """What lies beyond FAR counts by its logarithm. Cutting it off would merge a far group with the nearest rows."""
    near: Floats = scaled.clip(-FAR, FAR)
    return near + signed_log(scaled - near)


def let_out(drawn: Floats) -> Floats:
    near = drawn.clip(-FAR, FAR)
    scaled: Floats = near + np.copysign(np.expm1(np.abs(drawn - near)), drawn)
    return scaled
