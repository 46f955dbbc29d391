"""A small decision tree that imitates the segments, read off as one rule for each leaf."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from kmexp.base.arrays import Floats
from kmexp.segments.rules.conditions import Condition, Variable

Labels = NDArray[np.integer[Any]]

SEEN_SHARE = 0.7  # of the rows, on which the tree is grown
_ROUNDING_MAY_MOVE = 0.01  # of a node's rows
_GOOD_ENOUGH = 0.95
_WORTH_A_LEAF = 0.01  # of agreement
_LEAST_AGREEMENT = 0.8  # below which every leaf that helps is worth it
_LEAVES_PER_SEGMENT, _MOST_EXTRA_LEAVES = 5, 40


@dataclass(frozen=True)
class Leaf:
    segment: int
    conditions: tuple[Condition, ...]
    rows: int  # that it was grown on


def best_leaves(variables: Sequence[Variable], numbers: Floats, labels: Labels) -> list[Leaf]:
    """The fewest leaves that do about as well as more would. The size is judged on a quarter of these rows."""
    cut, segments = len(labels) * 3 // 4, len(np.unique(labels))
    most = min(_LEAVES_PER_SEGMENT * segments, segments + _MOST_EXTRA_LEAVES)
    agreements = {}
    for size in np.unique(np.geomspace(max(2, segments), max(2, most), 9).round().astype(int)).tolist():
        tree = _grown(numbers[:cut], labels[:cut], size)
        agreements[size] = tree.score(numbers[cut:], labels[cut:])
        if agreements[size] >= _GOOD_ENOUGH and len(set(tree.predict(numbers))) == segments:
            break
    passable = [size for size in agreements if agreements[size] >= min(_LEAST_AGREEMENT, max(agreements.values()))]
    size = max(passable, key=lambda size: agreements[size] - _WORTH_A_LEAF * size)
    tree, on_unseen = _grown(numbers, labels, size), agreements[size]
    while len(set(tree.predict(numbers))) < segments and size < most:  # every segment should have a rule
        size += 1
        tree = _grown(numbers, labels, size)
    # Segments that differ a little in many columns need a larger tree, or the rules would not rebuild them.
    needed = (_LEAST_AGREEMENT - (1 - SEEN_SHARE) * on_unseen) / SEEN_SHARE
    while tree.score(numbers, labels) < needed and size < segments + _MOST_EXTRA_LEAVES:
        size += 1 + size // 8
        tree = _grown(numbers, labels, size)
    return _TreeReader(tree.tree_, variables, numbers).leaves(0, np.arange(len(labels)), (), tree.classes_)


def _grown(numbers: Floats, labels: Labels, leaves: int) -> Any:
    # Rows of a small segment weigh somewhat more, or it would never get a leaf.
    weights = np.bincount(labels)[labels] ** -0.25
    return DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(numbers, labels, weights)


@dataclass(frozen=True)
class _TreeReader:
    tree: Any
    variables: Sequence[Variable]
    numbers: Floats

    def leaves(self, node: int, rows: NDArray[np.int64], path: tuple[Condition, ...], classes: Labels) -> list[Leaf]:
        """A split whose sides end in the same segment is no split."""
        tree = self.tree
        if tree.children_left[node] < 0:
            return [Leaf(int(classes[tree.value[node].argmax()]), path, len(rows))]
        variable, values = self.variables[tree.feature[node]], self.numbers[rows, tree.feature[node]]
        goes_left = values.astype(np.float32) <= tree.threshold[node]  # as the tree itself compares them
        cut = _round_cut(values, int(goes_left.sum()), variable.is_whole)
        left, right = _with(path, Condition(variable, high=cut)), _with(path, Condition(variable, low=cut))
        below = self.leaves(tree.children_left[node], rows[goes_left], left, classes)
        above = self.leaves(tree.children_right[node], rows[~goes_left], right, classes)
        segments = {leaf.segment for leaf in (*below, *above)}
        return [Leaf(segments.pop(), path, len(rows))] if len(segments) == 1 else [*below, *above]


def _with(path: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...]:
    """A variable stands once in a rule, and one value of a category says all about its others."""
    if new.has_the_value:
        return (*(one for one in path if one.variable.column is not new.variable.column), new)
    if any(one.variable is new.variable for one in path):
        return tuple(one.narrowed(new) if one.variable is new.variable else one for one in path)
    return (*path, new)


def _round_cut(values: Floats, below: int, is_whole: bool) -> float:
    """The roundest number that has about `below` of the values under it."""
    ordered, slack = np.sort(values), int(_ROUNDING_MAY_MOVE * len(values))
    low, high = ordered[max(0, below - 1 - slack)], ordered[min(len(ordered) - 1, below + slack)]
    middle = (ordered[below - 1] + ordered[below]) / 2
    for power in range(math.ceil(math.log10(max(abs(low), abs(high)))), -300, -1):
        for step in (10.0**power, 10.0**power / 2)[: 1 if is_whole and power <= 0 else 2]:
            nearest = (round(rounding(middle / step) * step, 1 - power) for rounding in (round, math.ceil, math.floor))
            if (cut := next((cut for cut in nearest if low < cut <= high), None)) is not None:
                return float(cut + 0.0)
    return float(high)
