"""What kind of thing each column of a customer table holds. Values are judged first, and headers second."""

import re
from enum import StrEnum

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.datasets.importing.vocabulary import header_says, meaning, names_an_id


class ColumnKind(StrEnum):
    MEASURE = "measure"  # an amount, a count or an age
    FLAG = "flag"  # one of two values
    CATEGORY = "category"
    DATE = "date"
    ID = "id"  # a key, a row counter, or free text
    CONSTANT = "constant"


_ENOUGH_VALUES = 12  # for their pattern to be more than chance
_UNLIKELY_REPEATS = 10  # so many would occur by chance, if the numbers were measurements
_UNTICKED = 0.25  # the share of empty cells from which a column with one value is a tick box
_KEY_DIGITS = 7
_CALENDAR = {"day": (7, 30, 31), "weekday": (7,), "month": (12,)}  # the last value of each
_MOST_SMALL_CODES = 4  # from 1 to 5 is usually a rating


def kind_of_text(distinct: int, filled: int, rows: int) -> ColumnKind:
    if distinct == 1 and filled <= (1 - _UNTICKED) * rows:
        return ColumnKind.FLAG
    if distinct <= 2:
        return ColumnKind.FLAG if distinct == 2 else ColumnKind.CONSTANT
    is_rarely_shared = distinct == filled or distinct > max(filled / 2, _ENOUGH_VALUES)
    return ColumnKind.ID if is_rarely_shared else ColumnKind.CATEGORY


def kind_of_numbers(header: str, numbers: Floats) -> ColumnKind:
    """`numbers` are in the file's order, with NaN for a gap."""
    filled = numbers[~np.isnan(numbers)]
    distinct = np.unique(filled)
    as_labels = kind_of_text(len(distinct), len(filled), len(numbers))
    if len(distinct) <= 2:
        return as_labels
    if (distinct % 1).any():
        return ColumnKind.MEASURE
    if _counts_rows(filled):
        return ColumnKind.ID
    if _is_day_or_month(header, filled):
        return ColumnKind.CATEGORY
    if _names_a_measure(header, filled):
        return ColumnKind.MEASURE
    if _is_key(filled, distinct):
        return ColumnKind.ID
    return as_labels if _names_a_code(header) or _are_codes(filled, distinct) else ColumnKind.MEASURE


def _counts_rows(filled: Floats) -> bool:
    return filled[0] in (0, 1) and bool((np.diff(filled) == 1).all())


def _is_day_or_month(header: str, filled: Floats) -> bool:
    """The 31st is no more than the 1st. "Visits last month" runs from 1 to 12 only by chance, and then tails off."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower())
    last_values = {last for word in words for last in _CALENDAR.get(word, ())}
    is_count = header_says(" ".join(word for word in words if word not in _CALENDAR), "measure") or "per" in words
    return filled.min() == 1 and filled.max() in last_values and not is_count and not _tails_off(filled)


def _is_key(filled: Floats, distinct: Floats) -> bool:
    if len(distinct) < max(_ENOUGH_VALUES, 0.9 * len(filled)) or distinct[0] < 0:
        return False
    is_sorted = bool((np.diff(filled) > 0).all())
    is_long = _digits(distinct) >= _KEY_DIGITS
    return _avoids_repeats(filled, distinct) or ((is_sorted or is_long) and not _thins_out(distinct))


def _avoids_repeats(filled: Floats, distinct: Floats) -> bool:
    """Measurements that lie this close together would often be equal. Keys never are, in whatever order they come."""
    steps = np.diff(distinct)
    neighbours = np.count_nonzero(steps == _common_step(distinct))  # a repeat is half as likely as a neighbour
    repeats = len(filled) - len(distinct)
    is_unbroken_run = neighbours == len(steps) and not repeats
    return bool(is_unbroken_run or neighbours / 2 >= _UNLIKELY_REPEATS * (repeats + 1))


def _thins_out(distinct: Floats) -> bool:
    """Measurements grow rare towards an end of their range, while keys are handed out evenly or in blocks."""
    steps = np.diff(distinct)
    tenth = max(3, len(steps) // 10)
    return bool(max(np.median(steps[:tenth]), np.median(steps[-tenth:])) > 2.5 * np.median(steps))


def _are_codes(filled: Floats, distinct: Floats) -> bool:
    """A few numbers from 1, as for regions, or scattered ones of one length that many rows share, as for postcodes."""
    if len(filled) < max(_ENOUGH_VALUES, 4 * len(distinct)):
        return False
    if distinct[0] == 1 and distinct[-1] == len(distinct) <= _MOST_SMALL_CODES:
        return True
    is_scattered = np.ptp(distinct) > 10 * len(distinct) and _common_step(distinct) == 1
    return bool(_digits(distinct) >= 3 and is_scattered and np.median(np.diff(distinct)) > 1)


def _common_step(distinct: Floats) -> int:
    return int(np.gcd.reduce(np.diff(distinct).astype(np.int64)))


def _digits(distinct: Floats) -> int:
    """How many every number has, or 0 if they differ."""
    fewest, most = (len(f"{number:.0f}") for number in distinct[[0, -1]])
    return most if fewest == most and distinct[0] > 0 else 0


def _names_a_measure(header: str, filled: Floats) -> bool:
    if re.match(r"(?i:n|no|nr|nb|num|number|#)(?:[\W_]+\w|[A-Z][a-z])", header):  # "No. of orders" is no order's number
        return not meaning(header).ideas <= {"id", "customer"} or bool(meaning(header).unknown)
    # "Sales region" and "visits by mobile" name both, so their values decide.
    return header_says(header, "measure") and (not _names_a_code(header) or _tails_off(filled))


def _tails_off(filled: Floats) -> bool:
    """As counts do, whose highest values are all rare."""
    counts = np.unique(filled, return_counts=True)[1]
    return bool(filled.min() <= 1 and 4 * counts[-2:].max() < counts.max())


def _names_a_code(header: str) -> bool:
    return names_an_id(header) or header_says(header, "code", at_end=True)
