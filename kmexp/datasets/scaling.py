"""From original units to the space in which distances are measured."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kmexp.base.arrays import Floats

Theta = str | float

SCALINGS = {
    "default": "the feature set's own",
    "none": "original units",
    "standard": "mean 0, standard deviation 1",
    "robust": "median 0, interquartile range 1",
    "log": "sign(x) · log(1 + |x|)",
    "log-standard": "log, then standard",
}
THETA_RULES = ("item-mean", "global-mean")


@dataclass(frozen=True)
class Scaling:
    """Take the logarithm, fill the zeros, subtract the centre, divide by the unit. Fitted once, it can be saved."""

    log: bool
    fills: list[float] | None
    centres: list[float]
    units: list[float]

    def apply(self, values: Floats) -> Floats:
        """Scale in place, a block at a time: a feature matrix can be too large to copy."""
        size = max(1, 65536 // values.shape[1])
        for start in range(0, len(values), size):
            block = values[start : start + size]
            if self.log:
                block[:] = signed_log(block)
            if self.fills is not None:
                np.copyto(block, self.fills, where=block == 0)
            block -= self.centres
            block /= self.units
        return values

    def of_first_columns(self, count: int | None) -> "Scaling":
        return Scaling(self.log, self.fills and self.fills[:count], self.centres[:count], self.units[:count])

    def invert(self, scaled: Floats) -> Floats:
        values: Floats = scaled * self.units + self.centres
        return np.copysign(np.expm1(np.abs(values)), values) if self.log else values


def signed_log(values: Floats) -> Floats:
    """Returns make amounts negative, so the logarithm keeps the sign."""
    return np.copysign(np.log1p(np.abs(values)), values)


def fit_scaling(values: Floats, name: str, *, log: bool = False, theta: Theta | None = None) -> Scaling:
    """Fit a scaling other than "default". `log` forces the logarithm, and `theta` fills a pool's unrated entries."""
    return fit_scaling_by_column(lambda index: values[:, index], values.shape[1], name, log=log, theta=theta)


def fit_scaling_by_column(
    original: Callable[[int], Floats], width: int, name: str, *, log: bool, theta: Theta | None
) -> Scaling:
    if not log and name.startswith("log"):
        log = True
        if not isinstance(theta, str | None):  # θ is a rating. Only for counts is a rating already a logarithm.
            theta = float(signed_log(np.array(theta)))

    def column(index: int) -> Floats:
        return signed_log(original(index)) if log else np.ascontiguousarray(original(index))

    fills = _fills(column, width, theta)
    centres = [0.0] * width
    units = [1.0] * width
    if name.endswith(("standard", "robust")):
        for index in range(width):
            values = column(index)
            if fills is not None:
                values = np.where(values == 0, fills[index], values)
            centres[index], units[index] = _centre_and_unit(values, is_robust=name == "robust")
    return Scaling(log, fills, centres, units)


def _fills(column: Callable[[int], Floats], width: int, theta: Theta | None) -> list[float] | None:
    """What stands for an unrated entry in each column."""
    if not isinstance(theta, str):
        return [float(theta)] * width if theta else None
    sums, counts = np.array([(rated.sum(), np.count_nonzero(rated)) for rated in map(column, range(width))]).T
    if theta == "item-mean":
        return [float(mean) for mean in sums / np.maximum(counts, 1)]
    return [float(sums.sum() / max(counts.sum(), 1))] * width


def _centre_and_unit(values: Floats, is_robust: bool) -> tuple[float, float]:
    if is_robust:
        low, centre, high = np.quantile(values, [0.25, 0.5, 0.75])
        # A column that is mostly one value has no interquartile range.
        unit = high - low or np.abs(values - centre).mean()
    else:
        centre = values.mean()
        unit = values.std()
    varies = np.ptp(values) > 0
    return float(centre), float(unit) if varies else 1.0
