"""The labels of an outside algorithm's fit. Those of ours follow from the centres, and are not stored."""

import base64
import io
import zlib

import numpy as np
from numpy.typing import NDArray


def packed(labels: NDArray[np.int64]) -> str:
    """As text, so that they can pass through the journal."""
    smallest_signed_type = np.min_scalar_type(-int(np.abs(labels).max()) - 1)
    file = io.BytesIO()
    np.save(file, labels.astype(smallest_signed_type))
    return base64.b64encode(zlib.compress(file.getvalue(), 1)).decode()


def unpacked(text: str) -> NDArray[np.int64]:
    labels: NDArray[np.int64] = np.load(io.BytesIO(zlib.decompress(base64.b64decode(text)))).astype(np.int64)
    return labels
