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

    def of(self, rows: Floats, labels: NDArray[np.int64], truth: NDArray[np.int64] | None) -> float | None:
        """None where the function says that it does not apply. It gets copies, since it may write to them."""
        value = self.function(rows.copy(), labels.copy(), None if truth is None else truth.copy())
        if value is None:
            return None
        if not isinstance(value, Real | np.bool_):
            raise TypeError(f"it gave a {type(value).__name__}, and not one number")
        return float(value) if math.isfinite(value) else None
