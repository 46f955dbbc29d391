"""What happened in a replay, in words. Every sentence is worked out from the run."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from kmexp.base.messages import counted, joined
from kmexp.methods.examples import Ending, Replay, Scene

LEAST_PIECE = 0.1  # of a group. Fewer of its points in a cluster that others fill are strays, not a piece.


def title(replay: Replay) -> str:
    if replay.swaps is None:
        parts = [counted(replay.steps, "iteration")]
    else:
        parts = [counted(replay.steps, "step"), counted(replay.swaps, "swap") if replay.swaps else "no swaps"]
    if not replay.converged:
        parts.append("not converged")
    return f"{replay.algorithm}: {', '.join(parts)}"


def caption(scene: Scene, replay: Replay) -> str:
    detail = _offset if _finds_groups(scene, replay.ending) else _cause
    sentences = (_outcome(scene, replay), detail(scene, replay), _outliers_weight(scene, replay), _own_steps(replay))
    return " ".join(filter(None, sentences))


def legend(replays: Sequence[Replay]) -> str:
    key = "A point's size is its weight, diamonds are centres and grey lines their trails."
    is_shared = all(replay.swaps is None for replay in replays)
    return f"{key} Step 0 is the {'shared ' if is_shared else ''}start."


def _outcome(scene: Scene, replay: Replay) -> str:
    counts = _counts(scene, replay.ending)
    pieces = _pieces(counts)
    events = _mistakes(scene, pieces)
    if not events:
        strays = int(counts[:-1][~pieces].sum())
        exception = f", apart from {counted(strays, 'point')}" if strays else ""
        events = [f"gives each group a cluster of its own{exception}"]
    is_mostly_outliers = counts.argmax(axis=0) == len(scene.groups)
    spent = int((is_mostly_outliers & ~pieces.any(axis=0)).sum())
    if spent:
        events.append(f"spends {counted(spent, 'centre')} on outliers")
    return f"{replay.algorithm} {joined(events, last=', and ')}."


def _counts(scene: Scene, ending: Ending) -> NDArray[np.int64]:
    """Points by group and cluster. The last row is the outliers'."""
    counts = np.zeros((len(scene.groups) + 1, ending.labels.max() + 1), np.int64)
    np.add.at(counts, (scene.truth, ending.labels), 1)
    return counts


def _pieces(counts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Group × cluster: whether the cluster has a fair share of the group, or more of it than of anything else."""
    is_fair_share = counts[:-1] >= LEAST_PIECE * counts[:-1].sum(axis=1, keepdims=True)
    is_most = (counts[:-1] == counts.max(axis=0)) & (counts[:-1] > 0)
    pieces: NDArray[np.bool_] = is_fair_share | is_most
    return pieces


def _mistakes(scene: Scene, pieces: NDArray[np.bool_]) -> list[str]:
    cuts = [f"{group} in {count}" for group, count in zip(scene.groups, pieces.sum(axis=1), strict=True) if count > 1]
    mistakes = [f"cuts {joined(cuts)}"] if cuts else []
    mixtures = [tuple(np.flatnonzero(cluster)) for cluster in pieces.T if cluster.sum() > 1]
    for groups in dict.fromkeys(mixtures):
        first, *others = (scene.groups[group] for group in groups)
        mistakes.append(f"mixes {first} with {joined(others)}")
    return mistakes


def _finds_groups(scene: Scene, ending: Ending) -> bool:
    return not _mistakes(scene, _pieces(_counts(scene, ending)))


def _offset(scene: Scene, replay: Replay) -> str:
    farthest = cdist(scene.middles, replay.centres[-1]).min(axis=1).max()
    bound = np.floor(farthest * 10 + 1) / 10  # the next tenth above
    return f"Every group has a centre within {bound:.1f} of its middle."


def _cause(scene: Scene, replay: Replay) -> str:
    """Whether k, the loss or the search is to blame for missing the groups."""
    k = replay.centres.shape[1]
    reached = replay.ending
    ideal = replay.ending_from_middles
    if k != len(scene.groups):
        return f"It has {counted(k, 'centre')} for {len(scene.groups)} groups."
    if not _finds_groups(scene, ideal):
        return "Its loss misses the groups even from a start in the middle of each."
    figures = f"the objective is {reached.objective:,.1f} here, and {ideal.objective:,.1f} with a centre on each group"
    if reached.objective <= ideal.objective:
        return f"Its own loss prefers this to the true groups: {figures}."
    if replay.converged:
        return f"It is stuck in a local optimum: {figures}."
    return f"It ran out of iterations: {figures}."


def _outliers_weight(scene: Scene, replay: Replay) -> str:
    if not scene.is_outlier.any():
        return ""
    weights = replay.assignment(scene.points, replay.steps)[1]
    share = weights[scene.is_outlier].sum() / weights.sum()
    return f"Outliers are {scene.is_outlier.mean():.1%} of the points, and end with {share:.1%} of the weight."


def _own_steps(replay: Replay) -> str:
    if replay.swaps is None:
        return ""
    opening = "It makes its own start, which settles in step 1."
    if replay.swaps == 0:
        return f"{opening} It keeps no swap."
    steps = "Step 2 is a swap" if replay.swaps == 1 else f"Steps 2 to {replay.swaps + 1} are swaps"
    return f"{opening} {steps}: a centre is moved elsewhere, and all settle again."
