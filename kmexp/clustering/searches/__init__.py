"""Nearest-centre searches. All are exact and break ties towards the lower index, so they give one clustering."""

from kmexp.clustering.searches.base import Search
from kmexp.clustering.searches.elkan import ElkanSearch
from kmexp.clustering.searches.kdtree import TreeSearch
from kmexp.clustering.searches.plain import PlainSearch
from kmexp.clustering.searches.screened import BruteSearch, DriftSearch

SEARCHES: dict[str, type[Search]] = {
    "auto": DriftSearch,
    "brute": BruteSearch,
    "kdtree": TreeSearch,
    "elkan": ElkanSearch,
    "plain": PlainSearch,
}
