"""Taming a measure, so that neither its long tail nor a wild value decides the segments."""

import numpy as np

from kmexp.datasets.scaling import Floats, signed_log

_BODY = np.linspace(0.025, 0.975, 96)  # the quantiles that show a column's shape
_SKEWED = 0.75
_VOID = 0.3  # the share of the upper half's range that lies empty before a group of its own
_FENCE = 3.0  # times the range of the middle 80%, beyond that range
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
    low, high = np.quantile(numbers, [0.1, 0.9], method="nearest")
    reach = _FENCE * (high - low)
    return numbers[(numbers >= low - reach) & (numbers <= high + reach)] if reach else numbers


def drawn_in(scaled: Floats) -> Floats:
    """What lies beyond FAR counts by its logarithm. Cutting it off would merge a far group with the nearest rows."""
    near: Floats = scaled.clip(-FAR, FAR)
    return near + signed_log(scaled - near)


def let_out(drawn: Floats) -> Floats:
    near = drawn.clip(-FAR, FAR)
    scaled: Floats = near + np.copysign(np.expm1(np.abs(drawn - near)), drawn)
    return scaled
