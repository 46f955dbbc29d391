"""Nearest-centre searches. All are exact and break ties towards the lower index, so they give one clustering."""

from collections.abc import Callable

from kmexp.clustering.lanes import SINGLES
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search
from kmexp.clustering.searches.blocks import BlockSearch
from kmexp.clustering.searches.elkan import ElkanSearch
from kmexp.clustering.searches.kdtree import TreeSearch
from kmexp.clustering.searches.plain import PlainSearch
from kmexp.clustering.searches.screened import BruteSearch, DriftSearch

# With fewer columns or centres than these, keeping a bound per block costs more than the distances that it saves.
WIDE, MANY_CENTRES = 128, 6 * SINGLES
_MOST_BLOCK_BOUNDS = 64_000_000


def _fastest(rows: Rows, k: int) -> Search:
    pays = rows.width >= WIDE and k >= MANY_CENTRES and rows.count * k <= SINGLES * _MOST_BLOCK_BOUNDS
    return BlockSearch(rows, k) if pays else DriftSearch(rows, k)


SEARCHES: dict[str, Callable[[Rows, int], Search]] = {
    "auto": _fastest,
    "brute": BruteSearch,
    "kdtree": TreeSearch,
    "elkan": ElkanSearch,
    "plain": PlainSearch,
}
