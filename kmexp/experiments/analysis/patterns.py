"""How an effect varies over the settings: not at all, with the size, or with something else.

One reading makes several claims at once: an overall effect, and a dependence on each swept setting. They share the
5% risk, so that with no effect at all, one experiment in twenty says anything.
"""

from dataclasses import dataclass

import numpy as np

from kmexp.datasets.scaling import Floats
from kmexp.experiments.analysis.estimates import Cells, Interval, Mask


@dataclass(frozen=True)
class Trend:
    """A straight line through the effects, against the logarithm of the rows."""

    slope: Interval  # for each tenfold rise in rows
    ends: tuple[Interval, Interval]  # the line at the smallest and the largest size
    signs: tuple[int, int]  # at those ends: 0 unless the line is clear there, and the fits of that size agree
    even_at: float | None  # the rows at which the line crosses no effect, if it does within the sizes run


@dataclass(frozen=True)
class Part:
    """Settings that can be summed up together."""

    cells: Cells
    effect: Interval
    trend: Trend | None  # where it is clear

    def where(self, sign: int) -> Mask:
        """The settings at which an effect of this sign is claimed."""
        sizes = self.cells.log_sizes
        if self.trend is None:
            return np.full(len(sizes), self.effect.sign == sign)
        if sign not in self.trend.signs:
            return np.zeros(len(sizes), bool)
        small, large = (end.middle for end in self.trend.ends)
        line: Floats = np.interp(sizes, [sizes.min(), sizes.max()], [small, large])
        return sign * line > 0


@dataclass(frozen=True)
class Pattern:
    split_by: list[str]  # the settings whose values have different effects
    parts: list[Part]  # one for each of their values


def claims_of(cells: Cells) -> int:
    return 1 + len(cells.varied)


def pattern_of(cells: Cells) -> Pattern:
    claims = claims_of(cells)
    others = [name for name in cells.varied if name != "n_rows"]
    split_by = [name for name in others if _differs(cells, name, claims)]
    parts = _parts(cells, split_by, claims)
    # Effects that turn back, or that depend on two settings together, show in no trend and no single setting.
    for finer in (others, [*split_by, "n_rows"], cells.varied):
        if any(part.trend is None and _has_opposites(part.cells, finer, len(parts)) for part in parts):
            return Pattern(finer, _parts(cells, finer, claims))
    return Pattern(split_by, parts)


def _differs(cells: Cells, name: str, claims: int) -> bool:
    deviations = cells.means([name]).from_their_mean()
    values = len(deviations.values)
    tests = values if values > 2 else 1  # two values deviate from their mean alike
    return any(interval.sign for interval in deviations.intervals(claims * tests))


def _has_opposites(cells: Cells, by: list[str], claims: int) -> bool:
    means = cells.means(by)
    return {-1, 1} <= {interval.sign for interval in means.intervals(claims * len(means.values))}


def _parts(cells: Cells, by: list[str], claims: int) -> list[Part]:
    groups = cells.groups(by)
    count = int(groups.max()) + 1
    if count == 1:
        return [Part(cells, cells.means().intervals(claims)[0], _trend(cells, claims))]
    claims = count * (2 if "n_rows" in cells.varied and "n_rows" not in by else 1)
    pieces = (cells.only(groups == group) for group in range(count))
    effects = cells.means(by).intervals(claims)
    return [Part(piece, effect, _trend(piece, claims)) for piece, effect in zip(pieces, effects, strict=True)]


def _trend(cells: Cells, claims: int) -> Trend | None:
    weights = cells.trend_weights()
    if weights is None:
        return None
    [slope] = cells.weighted(weights).intervals(claims)
    if not slope.sign:
        return None
    by_size = cells.means(["n_rows"])
    sizes, seen = cells.log_sizes, by_size.values
    small, large = (
        cells.weighted(1 / len(sizes) + (end - sizes.mean()) * weights).intervals(claims)[0]
        for end in (sizes.min(), sizes.max())
    )
    errors = np.sqrt((by_size.influences**2).sum(axis=1))
    signs = (_confirmed(small, seen[0], errors[0]), _confirmed(large, seen[-1], errors[-1]))
    crosses = small.middle * large.middle < 0 and seen[0] * seen[-1] < 0
    even_at = 10 ** (sizes.min() - small.middle / slope.middle) if crosses else None
    return Trend(slope, (small, large), signs, even_at)


def _confirmed(line: Interval, seen: float, error: float) -> int:
    """A straight line overshoots an effect that levels off, so the fits at its end must lean the same way too."""
    return line.sign if line.sign * seen > np.nan_to_num(error) else 0
