"""The rows on which the silhouette is measured. Its cost grows with the square of the rows, so it takes a sample."""

import numpy as np
from numpy.typing import NDArray

SILHOUETTE_SAMPLE = 2000


def silhouette_sample(row_count: int, seed: int) -> NDArray[np.int64]:
    """The places of the rows, in rising order."""
    rng = np.random.default_rng([seed, row_count])
    return np.sort(rng.choice(row_count, min(SILHOUETTE_SAMPLE, row_count), replace=False))
