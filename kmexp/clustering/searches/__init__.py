"""Nearest-centre searches. All are exact and break ties towards the lower index, so they give one clustering."""

from collections.abc import Callable

from kmexp.clustering.machinery.lanes import SINGLES
from kmexp.clustering.rows import Rows
from kmexp.clustering.searches.base import Search
from kmexp.clustering.searches.drift import BruteSearch, DriftSearch
from kmexp.clustering.searches.elkan import ElkanSearch
from kmexp.clustering.searches.kdtree import TreeSearch
from kmexp.clustering.searches.plain import PlainSearch
from kmexp.clustering.searches.rivals import RivalSearch

_MOST_BOUNDS = 64_000_000  # or twice as many as the rows have values


def _fastest(rows: Rows, k: int) -> Search:
    """With few columns or centres, keeping a bound for each centre costs more than the distances that it saves."""
    has_room = rows.count * k <= max(_MOST_BOUNDS, 2 * rows.values.size)
    saves_work = max(rows.width - 32, 0) * (k - 8) >= 400 * SINGLES
    return RivalSearch(rows, k) if has_room and saves_work else DriftSearch(rows, k)


SEARCHES: dict[str, Callable[[Rows, int], Search]] = {
    "auto": _fastest,
    "brute": BruteSearch,
    "kdtree": TreeSearch,
    "elkan": ElkanSearch,
    "plain": PlainSearch,
}
