"""exp(−t) and 1 − exp(−t) together, in plain arithmetic that vectorises."""

import math

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.clustering.machinery.compiling import fused, reordered

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_LOG2_E = 1 / math.log(2)
_TAYLOR = tuple(1 / math.factorial(n) for n in range(1, 13))
_NEGLIGIBLE = 600.0  # weights past this are 0, which keeps slow subnormal numbers out of the sums


@fused
def decay(
    exponents: Floats,  # (count or more,)
    count: int,
    weights: Floats,  # (count or more,) OUT
    losses: Floats,  # (count or more,) OUT
) -> None:
    """weights = exp(−t) and losses = 1 − exp(−t) for t ≥ 0, both to a relative error below 1e-15.

    With −t = n·ln 2 + r, exp(−t) = 2ⁿ(1 + p), where p = eʳ − 1 comes from its Taylor series on |r| ≤ ln(2)/2.
    """
    for i in range(count):  # in two loops, since one long chain of results would leave the processor waiting
        t = min(exponents[i], _NEGLIGIBLE)
        shifted = _ROUNDER - t * _LOG2_E
        n = shifted - _ROUNDER
        losses[i] = -t - n * _LN2_HIGH - n * _LN2_LOW
        power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
        weights[i] = power if t < _NEGLIGIBLE else 0.0
    for i in range(count):
        power, r, c = weights[i], losses[i], _TAYLOR
        square = r * r
        low = c[0] + c[1] * r + (c[2] + c[3] * r) * square
        middle = c[4] + c[5] * r + (c[6] + c[7] * r) * square
        high = c[8] + c[9] * r + (c[10] + c[11] * r) * square
        scaled = power * r * (low + (middle + high * (square * square)) * (square * square))
        weights[i], losses[i] = power + scaled, (1 - power) - scaled


@reordered
def weighted_sum(
    values: Floats,  # (count or more,)
    count: int,
    weights: Floats,  # (count or more,)
) -> float:
    """Σ wᵢvᵢ over the first `count` values. Empty weights count as ones."""
    total = 0.0
    if len(weights):
        for i in range(count):
            total += values[i] * weights[i]
    else:
        for i in range(count):
            total += values[i]
    return total
