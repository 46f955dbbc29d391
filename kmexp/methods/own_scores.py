"""A user's own scores: functions of the rows, the labels and the true labels."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError

LARGEST_SCORE = 1e50  # the intervals take fourth powers of differences, which must not overflow


@dataclass(frozen=True)
class OwnScore:
    name: str
    function: Callable[..., object]
    digest: str  # of its code

    def __post_init__(self) -> None:
        try:
            inspect.signature(self.function).bind("X", "labels", "truth")
        except TypeError as error:
            raise InputError(f"{self.name} must take three arguments: X, labels and truth.", about="scores") from error

    def of(self, rows: Floats, labels: NDArray[np.int64], truth: NDArray[np.int64] | None) -> float:
        """Raises unless the function gives a number that can be compared, so that the user is told."""
        # It gets copies, since it may write to them.
        value = self.function(rows.copy(), labels.copy(), None if truth is None else truth.copy())
        if value is None:
            raise TypeError("it gave None, and not a number")
        if not isinstance(value, Real | np.bool_):
            raise TypeError(f"it gave a {type(value).__name__}, and not one number")
        score = float(value)
        if math.isnan(score) or abs(score) > LARGEST_SCORE:
            raise ValueError(
                f"it gave {score:g}, and a score must lie between {-LARGEST_SCORE:g} and {LARGEST_SCORE:g}"
            )
        return score
