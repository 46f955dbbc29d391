"""A pattern of effects in plain words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from kmexp.experiments.analysis.estimates import Interval
from kmexp.experiments.analysis.patterns import Part, Trend
from kmexp.experiments.analysis.summary import format_value, noun
from kmexp.methods.scores import Measure

SAME = "the same, to within 5%"
UNKNOWN = "no clear difference: too few repeats to know"


def verb(measure: Measure, sign: int) -> str:
    lower, higher = measure.words or ("is better", "is worse")[:: 1 if measure.better == "lower" else -1]
    return lower if sign < 0 else higher


def claim(part: Part, measure: Measure) -> str | None:
    """What the challenger does, such as "is slower". None where nothing is clear."""
    if part.trend:
        return _trend_claim(part.trend, measure)
    if not part.effect.sign:
        return None
    return verb(measure, part.effect.sign) + (", by under 5%" if is_close(part, measure) else "")


def _trend_claim(trend: Trend, measure: Measure) -> str:
    small, large = trend.signs
    even = f"; a tie at about {float(f'{trend.even_at:.2g}'):,.0f} rows" if trend.even_at else ""
    if small and large == -small:
        return f"{verb(measure, small)} on small slices and {verb(measure, large).split()[-1]} on large ones{even}"
    if small and large:
        return f"{verb(measure, small)}, more so on {'large' if trend.slope.sign == small else 'small'} slices"
    if small:
        return f"{verb(measure, small)} on small slices, and the gap closes as they grow{even}"
    if large:
        return f"{verb(measure, large)} on large slices, but not clearly on small ones{even}"
    improves = (trend.slope.sign < 0) == (measure.better == "lower")
    return f"{'gains' if improves else 'loses'} ground as slices grow{even}"


def is_close(part: Part, measure: Measure) -> bool:
    return part.trend is None and part.cells.is_close(part.effect, measure.ratio)


def no_claim(part: Part, measure: Measure) -> str:
    return SAME if is_close(part, measure) else UNKNOWN


def figures(part: Part, measure: Measure, baseline: str) -> str:
    relation = f" that of {baseline}" if measure.ratio else f"{measure.unit} against {baseline}"
    if part.trend is None:
        return f"{number(part.effect.middle, measure)}{relation} ({_range(part.effect, measure, '95% interval ')})."
    sizes, (small, large) = part.cells.settings["n_rows"], part.trend.ends
    return (
        f"Along the trend, {number(small.middle, measure)}{relation} at {sizes.min():,} rows "
        f"({_range(small, measure, '95% interval ')}) and {number(large.middle, measure)} at {sizes.max():,} "
        f"({_range(large, measure)}): {number(part.trend.slope.middle, measure)} for each tenfold rise in rows "
        f"({_range(part.trend.slope, measure)})."
    )


def _range(interval: Interval, measure: Measure, title: str = "") -> str:
    if math.isnan(interval.low):
        return "one repeat gives no interval"
    return title + " to ".join(number(end, measure).removesuffix("×") for end in (interval.low, interval.high))


def number(value: float, measure: Measure) -> str:
    """A paired value as a ratio or a difference, with enough digits to show which side of a tie it is on."""
    if not measure.ratio:
        return f"{value:+.1e}" if 1e-9 < abs(value) < 0.001 else f"{round(value, 3) + 0.0:+.3f}"
    ratio = math.exp(min(value, 700))
    if not 0.1 <= ratio < 1e6:
        return f"{ratio:.2g}×"
    return f"{ratio:.3f}×" if 0 < abs(ratio - 1) < 0.01 else f"{ratio:,.2f}×"


def setting_in_words(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{noun(name)} = {format_value(value)}" for name, value in values.items())


def listed(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
