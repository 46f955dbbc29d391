"""A small decision tree that imitates the segments, read off as one rule for each leaf."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from kmexp.base.arrays import Floats, Indices, Labels
from kmexp.segments.rules.conditions import Condition, Variable

TRAINING_SHARE = 0.7  # of the rows, on which the tree is grown
_ROUNDING_MAY_MOVE = 0.01  # of a node's rows
_GOOD_ENOUGH = 0.95  # an agreement at which no larger tree is tried
_WORTH_A_LEAF = 0.01  # of agreement
_LEAST_AGREEMENT = 0.8  # below which every leaf that helps is worth it
_LEAVES_PER_SEGMENT = 5
_MOST_EXTRA_LEAVES = 40  # beyond one for each segment


@dataclass(frozen=True)
class Leaf:
    segment: int
    conditions: tuple[Condition, ...]
    rows: int  # that it was grown on


def best_leaves(variables: Sequence[Variable], numbers: Floats, labels: Labels) -> list[Leaf]:
    """The fewest leaves that do about as well as more would. `numbers` is row × variable."""
    segments = len(np.unique(labels))
    hard_limit = segments + _MOST_EXTRA_LEAVES
    usual_limit = min(_LEAVES_PER_SEGMENT * segments, hard_limit)
    agreements = _agreement_by_size(numbers, labels, segments, usual_limit)
    least = min(_LEAST_AGREEMENT, max(agreements.values()))
    passable = [size for size in agreements if agreements[size] >= least]
    size = max(passable, key=lambda size: agreements[size] - _WORTH_A_LEAF * size)
    # What the training rows must reach, for all rows to reach the least agreement.
    needed = (_LEAST_AGREEMENT - (1 - TRAINING_SHARE) * agreements[size]) / TRAINING_SHARE

    tree = _fit_tree(numbers, labels, size)
    while len(set(tree.predict(numbers))) < segments and size < usual_limit:  # every segment should have a rule
        size += 1
        tree = _fit_tree(numbers, labels, size)
    # Segments that differ a little in many columns need a larger tree, or the rules would not rebuild them.
    while tree.score(numbers, labels) < needed and size < hard_limit:
        size += 1 + size // 8
        tree = _fit_tree(numbers, labels, size)
    reader = _TreeReader(tree.tree_, tree.classes_, variables, numbers)
    return reader.leaves(node=0, rows=np.arange(len(labels)), path=())


def _agreement_by_size(numbers: Floats, labels: Labels, segments: int, most_leaves: int) -> dict[int, float]:
    """For trees of growing size, each fitted on three quarters of these rows and validated on the rest."""
    split = len(labels) * 3 // 4
    sizes = np.geomspace(max(2, segments), max(2, most_leaves), 9).round().astype(int)
    agreements = {}
    for size in np.unique(sizes).tolist():
        tree = _fit_tree(numbers[:split], labels[:split], size)
        agreements[size] = tree.score(numbers[split:], labels[split:])
        if agreements[size] >= _GOOD_ENOUGH and len(set(tree.predict(numbers))) == segments:
            break
    return agreements


def _fit_tree(numbers: Floats, labels: Labels, leaves: int) -> Any:
    # Rows of a small segment weigh somewhat more, or it would never get a leaf.
    weights = np.bincount(labels)[labels] ** -0.25
    return DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(numbers, labels, weights)


@dataclass(frozen=True)
class _TreeReader:
    tree: Any  # scikit-learn's `tree_`
    classes: Labels
    variables: Sequence[Variable]
    numbers: Floats

    def leaves(self, node: int, rows: Indices, path: tuple[Condition, ...]) -> list[Leaf]:
        """The leaves under a node, which these rows reach by the conditions in `path`."""
        tree = self.tree
        if tree.children_left[node] < 0:
            segment = int(self.classes[tree.value[node].argmax()])
            return [Leaf(segment, path, len(rows))]
        variable = self.variables[tree.feature[node]]
        values = self.numbers[rows, tree.feature[node]]
        goes_left = values.astype(np.float32) <= tree.threshold[node]  # as the tree itself compares them
        cut = _round_cut(values, int(goes_left.sum()), variable.is_integer)
        left_path = _extended(path, Condition(variable, high=cut))
        right_path = _extended(path, Condition(variable, low=cut))
        leaves = self.leaves(tree.children_left[node], rows[goes_left], left_path)
        leaves += self.leaves(tree.children_right[node], rows[~goes_left], right_path)
        segments = {leaf.segment for leaf in leaves}
        if len(segments) == 1:  # a split whose sides end in the same segment is no split
            return [Leaf(segments.pop(), path, len(rows))]
        return leaves


def _extended(path: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...]:
    """A variable stands once in a rule, and one value of a category says all about its others."""
    if new.has_the_value:
        return (*(one for one in path if one.variable.column is not new.variable.column), new)
    if any(one.variable is new.variable for one in path):
        return tuple(one.narrowed(new) if one.variable is new.variable else one for one in path)
    return (*path, new)


def _round_cut(values: Floats, below: int, is_integer: bool) -> float:
    """The roundest number that has about `below` of the values under it."""
    ordered = np.sort(values)
    slack = int(_ROUNDING_MAY_MOVE * len(values))
    low = ordered[max(0, below - 1 - slack)]
    high = ordered[min(len(ordered) - 1, below + slack)]
    middle = (ordered[below - 1] + ordered[below]) / 2
    largest_power = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(largest_power, -300, -1):
        for cut in _round_numbers_near(middle, power, is_integer):
            if low < cut <= high:
                return float(cut + 0.0)  # which turns −0 into 0
    return float(high)


def _round_numbers_near(number: float, power: int, is_integer: bool) -> Iterator[float]:
    """The multiples of 10^power on either side, the nearer first, and then those of half that step."""
    steps = [10.0**power]
    if power > 0 or not is_integer:
        steps.append(10.0**power / 2)
    for step in steps:
        for rounding in (round, math.ceil, math.floor):
            yield round(rounding(number / step) * step, 1 - power)
