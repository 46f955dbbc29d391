"""Choosing k and the algorithm: clear clusters if the data has them, and otherwise useful slices."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.segments.clear_clusters import ALWAYS_TRIED, DOMINANT, CandidateFit, clear_k, search
from kmexp.segments.recipe import MOST_SUGGESTED
from kmexp.segments.sample_fits import RowSample, SampleCentres, SampleFit
from kmexp.segments.slicing import FEWEST_SLICES, MOST_SLICES, SLICE_COST, best_slices, slices


@dataclass(frozen=True)
class Advice:
    """The suggested k, and every sentence that the page and the report say about it."""

    best: SampleFit
    clear: bool  # whether the data has clear clusters
    reason: str  # one short line
    explanation: str
    charted: list[int]  # the values of k in `table`

    @property
    def k(self) -> int:
        return self.best.k

    @property
    def start(self) -> SampleCentres:
        return self.best.start

    @cached_property
    def table(self) -> pd.DataFrame:
        """Stability takes three more fits for each k and decides nothing, so this waits until a chart asks for it."""
        fits = [self.best.sample.fit(self.best.algorithm, k) for k in self.charted]
        return pd.DataFrame(
            {"k": fit.k, "scatter": fit.scatter, "silhouette": fit.silhouette, "stability": fit.stability}
            for fit in fits
        )

    @property
    def method(self) -> str:
        """How `table` was measured."""
        return (
            f"Measured with {self.best.algorithm} on {self.best.sample.rows.count:,} rows. "
            "The elbow leaves out the farthest 5%. "
            "Stability is the agreement with fits on random 70% subsets. The dashed line is the suggestion."
        )


def advise(points: Floats, seed: int = 0, max_k: int = MOST_SUGGESTED) -> Advice:
    sample = RowSample(points, seed)
    distinct_rows = len(sample.rows.first_distinct(max_k))
    max_k = min(max_k, sample.rows.count // 3, distinct_rows)
    if max_k < 2:
        raise InputError("There are too few distinct rows to compare values of k. Choose k yourself.", Option("k"))
    candidates = search(sample, max_k)
    k = clear_k(candidates)
    if k is None:
        best = best_slices(sample, max_k)
        reason, explanation = _why_unclear(best.k, max_k)
        largest_charted = ALWAYS_TRIED
    else:
        best = candidates[k].fit
        reason, explanation = _why_clear(best, max_k)
        largest_charted = max(ALWAYS_TRIED, k + 2)
    charted = [tried for tried in sorted(candidates) if tried <= largest_charted]
    return Advice(best, clear=k is not None, reason=reason, explanation=explanation, charted=charted)


def start_for(points: Floats, k: int, seed: int) -> SampleCentres:
    """What `auto` makes of a k that the user gives."""
    sample = RowSample(points, seed, k)
    robust = sample.fit("robust", k)
    if CandidateFit(robust).is_clustered:
        return robust.start
    return slices(sample, k).start


def _why_clear(fit: SampleFit, max_k: int) -> tuple[str, str]:
    explanation = (
        f"The suggested k = {fit.k} is the largest whose segments are really apart, "
        "with few rows in the gaps between them."
    )
    reason = f"The data falls into {fit.k} groups that are really apart"
    share = fit.shares.max()
    if share > DOMINANT:
        explanation += f" One segment holds {share:.0%} of the rows. A larger k cuts it into slices."
    if fit.k == max_k:
        explanation += " It is also the largest k tried, so there may be more."
        reason += ", and there may be more"
    return f"{reason}.", explanation


def _why_unclear(k: int, max_k: int) -> tuple[str, str]:
    explanation = (
        f"Up to k = {max_k}, segments run into each other, or are parted only by the step between two values, such as "
        "one visit and two. This is usual for customers, and any k that you can act on is a fair choice. "
        f"From {FEWEST_SLICES} to {MOST_SLICES} segments are weighed: "
        f"each further one must remove {SLICE_COST:.0%} of the scatter, "
        f"and tiny or dominant ones count against it. That gives k = {k}."
    )
    return f"The data has no clear clusters, so k = {k} is a practical choice.", explanation
