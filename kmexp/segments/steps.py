"""The step between two values, such as a flag, one visit or two, or no spend and some, is no gap between clusters."""

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Floats, Labels
from kmexp.clustering.splitting import members_of
from kmexp.clustering.valleys import valleys_between

PILE = 0.8  # the share of a cluster's rows that have one value
SLIGHT = 0.1  # a share of the squared distance between two centres


def unstepped(points: Floats, rng: np.random.Generator) -> Floats:
    """Each value spread over the step to its neighbours, since the gap between one visit and two is no valley."""
    spread = points.copy()
    for column in spread.T:
        values, places = np.unique(column, return_inverse=True)
        if len(values) > 3:
            steps = np.diff(values)
            below, above = np.append(steps[0], steps), np.append(steps, steps[-1])
            narrower = np.minimum(np.append(steps[1], steps), np.append(steps, steps[-2]))
            low, high = (np.minimum(side / 2, narrower)[places] for side in (below, above))
            column += rng.uniform(-low, high)
    return spread


def rests_on_a_step(points: Floats, spread: Floats, centres: Floats, labels: Labels) -> bool:
    """Whether some cluster is no longer apart from another in the columns in which its own rows vary.

    The column that parts them most is left out too, since a step has echoes: two visits cost twice as much as one.
    `spread` holds the points with their steps spread out.
    """
    members = members_of(labels, len(centres))
    for one, ours in enumerate(members):
        piled = _piled_columns(points[ours])
        squares = (centres - centres[one]) ** 2
        for other in np.flatnonzero(squares[:, piled].sum(axis=1) > SLIGHT * squares.sum(axis=1)):
            varying = np.flatnonzero(~piled)
            kept = varying[np.argsort(squares[other, varying])[:-1]]
            if not kept.size:
                return True
            pair = np.concatenate([ours, members[other]])
            sides = (labels[pair] == other).astype(np.int32)
            if not valleys_between(spread[pair][:, kept], centres[np.array([one, other])][:, kept], sides).apart[0]:
                return True
    return False


def _piled_columns(rows: Floats) -> NDArray[np.bool_]:
    # A value that most rows have is their median.
    return np.asarray((rows == np.median(rows, axis=0)).mean(axis=0) >= PILE)
