"""Choosing k and the algorithm: clear clusters if the data has them, and otherwise useful slices."""

from dataclasses import dataclass

import pandas as pd

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.segments.clear_clusters import ALWAYS_TRIED, DOMINANT, CandidateFit, clear_k, search
from kmexp.segments.recipe import MOST_SUGGESTED
from kmexp.segments.sample_fits import RowSample, SampleCentres, SampleFit
from kmexp.segments.slicing import FEWEST_SLICES, MOST_SLICES, WORTH, best_slices, slices


@dataclass(frozen=True)
class Advice:
    """The suggested k, and every sentence that the page and the report say about it."""

    table: pd.DataFrame  # k, scatter, silhouette and stability
    k: int
    clear: bool  # whether the data has clear clusters
    reason: str  # one short line
    explanation: str
    rows: int  # in the sample
    start: SampleCentres  # the segments that were judged

    @property
    def method(self) -> str:
        """How the chart of `table` was measured."""
        return (
            f"Measured with {self.start.algorithm} on {self.rows:,} rows. The elbow leaves out the farthest 5%. "
            "Stability is the agreement with fits on random 70% subsets. The dashed line is the suggestion."
        )


def advise(points: Floats, seed: int = 0, most: int = MOST_SUGGESTED) -> Advice:
    sample = RowSample(points, seed)
    most = min(most, sample.rows.count // 3, len(sample.rows.first_distinct(most)))
    if most < 2:
        raise InputError("There are too few distinct rows to compare values of k. Choose k yourself.", Option("k"))
    trials = search(sample, most)
    clear = clear_k(trials)
    best = trials[clear].fit if clear else best_slices(sample, most)
    largest_shown = best.k + 2 if clear and best.k + 2 > ALWAYS_TRIED else ALWAYS_TRIED
    shown = [sample.fit(best.algorithm, k) for k in sorted(trials) if k <= largest_shown]
    table = pd.DataFrame(
        {"k": fit.k, "scatter": fit.scatter, "silhouette": fit.silhouette, "stability": fit.stability} for fit in shown
    )
    reason, explanation = _why_clear(best, most) if clear else _why_unclear(best.k, most)
    return Advice(table, best.k, bool(clear), reason, explanation, sample.rows.count, best.start)


def start_for(points: Floats, k: int, seed: int) -> SampleCentres:
    """What `auto` makes of a k that the user gives."""
    sample = RowSample(points, seed, k)
    trial = CandidateFit(sample.fit("robust", k))
    return (trial.fit if trial.is_clustered else slices(sample, k)).start


def _why_clear(fit: SampleFit, most: int) -> tuple[str, str]:
    explanation = (
        f"The suggested k = {fit.k} is the largest whose segments are really apart, "
        "with few rows in the gaps between them."
    )
    reason = f"The data falls into {fit.k} groups that are really apart"
    if (share := fit.shares.max()) > DOMINANT:
        explanation += f" One segment holds {share:.0%} of the rows. A larger k cuts it into slices."
    if fit.k == most:
        explanation += " It is also the largest k tried, so there may be more."
        reason += ", and there may be more"
    return f"{reason}.", explanation


def _why_unclear(k: int, most: int) -> tuple[str, str]:
    explanation = (
        f"Up to k = {most}, segments run into each other, or are parted only by the step between two values, such as "
        "one visit and two. This is usual for customers, and any k that you can act on is a fair choice. "
        f"From {FEWEST_SLICES} to {MOST_SLICES} segments are weighed: each further one must remove {WORTH:.0%} of the "
        f"scatter, and tiny or dominant ones count against it. That gives k = {k}."
    )
    return f"The data has no clear clusters, so k = {k} is a practical choice.", explanation
