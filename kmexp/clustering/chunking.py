"""How rows are split up: into chunks, which threads claim, and within a chunk into tiles, which fit in the cache."""

from functools import lru_cache

import numpy as np

from kmexp.base.arrays import Indices
from kmexp.clustering.machinery.compiling import also_compiled

TILE = 256  # rows handled at a time, so that their scratch values stay in the first-level cache
_MOST_CHUNKS = 64


@also_compiled
def chunk_count(count: int, smallest: int) -> int:
    """A power of two. It ignores the number of threads, so sums in chunk order are the same on any."""
    chunks = 1
    while chunks < _MOST_CHUNKS and 2 * chunks * smallest <= count:
        chunks *= 2
    return chunks


@lru_cache(maxsize=256)
def chunk_edges(count: int, smallest: int = 512) -> Indices:
    """Chunk c has the rows from `edges[c]` up to `edges[c + 1]`."""
    chunks = chunk_count(count, smallest)
    return np.arange(chunks + 1) * count // chunks
