"""The step between two values, such as a flag, one visit or two, or no spend and some, is no gap between clusters."""

import numpy as np

from kmexp.base.arrays import Flags, Floats, Labels
from kmexp.clustering.splitting import members_of
from kmexp.clustering.valleys import valleys_between

NEARLY_CONSTANT = 0.8  # the share of a cluster's rows that have one value
SLIGHT = 0.1  # a share of the squared distance between two centres


def jitter(points: Floats, rng: np.random.Generator) -> Floats:
    """Each value spread over the step to its neighbours, since the gap between one visit and two is no valley."""
    jittered = points.copy()
    for column in jittered.T:
        values, value_of_row = np.unique(column, return_inverse=True)
        if len(values) <= 3:
            continue
        steps = np.diff(values)
        step_below = np.append(steps[0], steps)
        step_above = np.append(steps, steps[-1])
        # A value moves no further than its narrower step, so a real gap beside it stays open.
        narrower = np.minimum(np.append(steps[1], steps), np.append(steps, steps[-2]))
        down = np.minimum(step_below / 2, narrower)
        up = np.minimum(step_above / 2, narrower)
        column += rng.uniform(-down[value_of_row], up[value_of_row])
    return jittered


def rests_on_a_step(points: Floats, jittered: Floats, centres: Floats, labels: Labels) -> bool:
    """Whether some cluster is no longer apart from another in the columns in which its own rows vary.

    The column that parts them most is left out too, since a step has echoes: two visits cost twice as much as one.
    """
    members = members_of(labels, len(centres))
    for cluster, rows in enumerate(members):
        is_constant = _nearly_constant_columns(points[rows])
        varying = np.flatnonzero(~is_constant)
        squares = (centres - centres[cluster]) ** 2
        differs_by_a_step = squares[:, is_constant].sum(axis=1) > SLIGHT * squares.sum(axis=1)
        for other in np.flatnonzero(differs_by_a_step):
            kept = varying[np.argsort(squares[other, varying])[:-1]]
            if not kept.size:
                return True
            both = np.concatenate([rows, members[other]])
            two_centres = centres[np.array([cluster, other])]
            two_labels = (labels[both] == other).astype(np.int32)
            if not valleys_between(jittered[both][:, kept], two_centres[:, kept], two_labels).apart[0]:
                return True
    return False


def _nearly_constant_columns(rows: Floats) -> Flags:
    # A value that most rows have is their median.
    return np.asarray((rows == np.median(rows, axis=0)).mean(axis=0) >= NEARLY_CONSTANT)
