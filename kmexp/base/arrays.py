"""Names for the kinds of array that the packages pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Reals = NDArray[np.floating[Any]]  # in either precision
Labels = NDArray[np.int32]
Indices = NDArray[np.int64]
Unsigned = NDArray[np.uint32]
Words = NDArray[np.int32]
Flags = NDArray[np.bool_]

Index = int | np.integer[Any]  # kernels choose a width and a sign where that saves a check
