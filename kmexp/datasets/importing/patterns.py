"""Patterns in a column's values that tell ids, counters and dates apart, whatever the header says."""

import re
from collections import defaultdict
from itertools import pairwise

from kmexp.datasets.importing.evidence import SampledColumn

UNIQUE_SHARE = 0.98  # a list of customers may have a few twice
_MANY_REPEATS = 20  # which a sample of a large file can show while nearly all its values differ
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?")
_SERIAL_DAYS = (36_526, 55_153)  # the years 2000 to 2050, as spreadsheets count days
_UNIX_SECONDS = (946_684_800, 2_556_144_000)
_UNIX_MILLISECONDS = (946_684_800_000, 2_556_144_000_000)


def is_numeric(column: SampledColumn) -> bool:
    return column.number_share > 0.9


def often_repeats(column: SampledColumn) -> bool:
    """More often than the odd row that was entered twice explains."""
    return column.distinct < UNIQUE_SHARE * len(column.values) or len(column.groups) >= _MANY_REPEATS


def holds_codes(column: SampledColumn) -> bool:
    """Values such as C017, e-mail addresses, or whole numbers of one length from three digits."""
    if not column.values or column.has_fractions:
        return False
    if is_numeric(column):
        lengths = {len(value.removesuffix(".0")) for value in column.values}
        return len(lengths) == 1 and min(lengths) >= 3
    return all(re.fullmatch(r"[\w#./-]*\d[\w./-]*|\S+@\S+", value) for value in column.values[:200])


def holds_clock_times(column: SampledColumn) -> bool:
    return all(re.match(r"\d\d?:\d\d", value) for value in column.values[:200])


def holds_compact_dates(column: SampledColumn) -> bool:
    return bool(column.values) and all(map(_COMPACT_DATE.fullmatch, column.values))


def holds_counted_dates(column: SampledColumn) -> bool:
    """Serial days or Unix times, within ten years or so of each other."""
    if not is_numeric(column):
        return False
    first, last = min(column.present_numbers), max(column.present_numbers)
    scales = (_SERIAL_DAYS, _UNIX_SECONDS, _UNIX_MILLISECONDS)
    return any(start <= first < last <= end and last - first < (end - start) / 5 for start, end in scales)


def counts_rows(column: SampledColumn) -> bool:
    steps = [later - earlier for earlier, later in pairwise(column.present_numbers)]
    return bool(steps) and steps.count(1) >= 0.9 * len(steps)


def has_each_day_once(date: SampledColumn) -> bool:
    """As a daily series of measurements has."""
    return len(set(date.days)) == len(date.days)


def has_equal_values_together(column: SampledColumn) -> bool:
    together = [rows[-1] - rows[0] == len(rows) - 1 for rows in column.groups]
    return sum(together) >= 0.9 * len(together)


def numbers_lines(column: SampledColumn, basket: SampledColumn | None) -> bool:
    """Whether it counts 1, 2, 3 or 10, 20, 30 from the start in each basket."""
    if basket is None or not basket.groups or column.number_share < 1 or column.distinct < 2:
        return False
    first, second = sorted(set(column.present_numbers) | {float("inf")})[:2]
    if first not in (0, second - first):
        return False
    lines = defaultdict(list)
    for order, number in zip(basket.cells, column.numbers, strict=True):
        if number is not None:
            lines[order].append((number - first) / (second - first))
    counted = [sorted(places) == list(range(len(places))) for places in lines.values()]
    return sum(counted) >= 0.8 * len(counted)


def is_heading(column: SampledColumn, date: SampledColumn | None) -> bool:
    """Whether it is filled only on rows of its own, above the lines that it applies to."""
    if date is None or not column.values or column.number_share > 0.5:
        return False
    return not any(cell and day for cell, day in zip(column.cells, date.cells, strict=True))
