"""The words for each sort of measure, and what each word asks of a row."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

from kmexp.segments.wording.claims import MOST, NEARLY_ALL, Slot
from kmexp.segments.wording.headers import WORDS, ColumnLabel

LATELY = 30  # days
LAPSED_AFTER = 60  # days
NEW_FOR = 90  # days
MANY = 3  # the least count that may be called many
DAYS_AGO = "{} days ago"
LEAST_DAYS, LEAST_YEARS = 14, 2  # a smaller difference does not matter


class Level(Enum):
    """Where a row lies among all rows."""

    VERY_LOW = auto()  # in the bottom fifth
    LOW = auto()  # below the median
    MIDDLE = auto()  # in the middle three fifths
    UPPER = auto()  # in the top three fifths
    HIGH = auto()
    VERY_HIGH = auto()
    ANY = auto()


@dataclass(frozen=True)
class Word:
    """Most of a segment's rows must be at the level, and a share `required_share` of them from `least` to `most`."""

    text: str  # {} stands for the column
    level: Level
    slot: Slot = Slot.TRAIT
    weight: float = 1
    least: float = -math.inf
    most: float = math.inf
    required_share: float = MOST
    in_sentence: str = ""  # in a sentence, where that differs


@dataclass(frozen=True)
class Scale:
    """The words for one sort of measure, from low to high, and how its values are written."""

    words: tuple[Word, ...]
    subject: str = ""  # in place of the header
    unit: str = "{}"  # around a value
    least_difference: float | None = None  # in the column's units, where a ratio would mean nothing
    style: str = "number"  # or year, or percent


def _graded(low: str, high: str, middle: str = "medium {}") -> tuple[Word, ...]:
    return (
        Word(low, Level.LOW),
        Word(high, Level.HIGH),
        Word(f"very {low}", Level.VERY_LOW, weight=0.6),
        Word(f"very {high}", Level.VERY_HIGH, weight=0.7),
        Word(middle, Level.MIDDLE, weight=0.55),
    )


def _relative(text: str, level: Level, in_sentence: str, slot: Slot = Slot.ADJECTIVE, **test: float) -> Word:
    return Word(text, level, slot, in_sentence=in_sentence, **test)


def _absolute(
    text: str, level: Level, in_sentence: str, slot: Slot = Slot.ADJECTIVE, weight: float = 1.25, **test: float
) -> Word:
    return Word(text, level, slot, weight, required_share=NEARLY_ALL, in_sentence=in_sentence, **test)


_NONE = Word("no {}", Level.LOW, weight=1.05, least=0, most=0, required_share=NEARLY_ALL)
AMOUNT = Scale((*_graded("low {}", "high {}"), _NONE))
COUNT = Scale(
    (
        _NONE,
        Word("few {}", Level.LOW),
        Word("very few {}", Level.VERY_LOW, weight=0.6),
        Word("some {}", Level.MIDDLE, weight=0.55),
        Word("more {}", Level.HIGH, weight=0.8),
        Word("many {}", Level.HIGH, least=MANY),
        Word("very many {}", Level.VERY_HIGH, weight=0.6, least=2 * MANY),
    )
)
LENGTH = Scale(_graded("short {}", "long {}"))
AGE = Scale(
    (
        _relative("younger", Level.LOW, "younger"),
        _relative("older", Level.HIGH, "older"),
        Word("medium {}", Level.MIDDLE, weight=0.4, in_sentence="neither young nor old"),
    ),
    unit="age {}",
)
BIRTH_YEAR = Scale(
    (_relative("older", Level.LOW, "older"), _relative("younger", Level.HIGH, "younger")),
    unit="born {}",
    least_difference=LEAST_YEARS,
    style="year",
)
YEAR = Scale((Word("earlier {}", Level.LOW), Word("later {}", Level.HIGH)), least_difference=1, style="year")
# A date is a number of days before the last day.
BIRTH_DATE = Scale(AGE.words[:2], unit="born {}", least_difference=LEAST_YEARS * 365)
RECENCY = Scale(
    (
        _relative("recent", Level.LOW, "seen lately", most=NEW_FOR),
        _relative("very recent", Level.VERY_LOW, "seen lately", most=LATELY, weight=0.6),
        _relative("more recent", Level.LOW, "seen more lately", weight=0.7),
        _relative("active", Level.ANY, f"seen within {NEW_FOR} days", most=NEW_FOR, weight=0.6),
        _relative("less recent", Level.UPPER, "not seen lately", least=LATELY, weight=0.9),
        _absolute("lapsed", Level.UPPER, "not seen lately", least=LAPSED_AFTER),
        _absolute("long-lapsed", Level.VERY_HIGH, "not seen lately", least=3 * LAPSED_AFTER, weight=0.7),
    ),
    subject="days away",
    unit=DAYS_AGO,
    least_difference=LEAST_DAYS,
)
SPEND = Scale(
    (
        _relative("small spenders", Level.LOW, "low spend", Slot.NOUN, weight=1.1),
        _relative("big spenders", Level.HIGH, "high spend", Slot.NOUN, weight=1.2),
        _relative("top spenders", Level.VERY_HIGH, "very high spend", Slot.NOUN, weight=0.8),
        _relative("tiny spenders", Level.VERY_LOW, "very low spend", Slot.NOUN, weight=0.6),
        _relative("mid spenders", Level.MIDDLE, "medium spend", Slot.NOUN, weight=0.8),
    ),
    subject="spend",
)
_VISITS = Scale(
    (
        Word("returns only", Level.ANY, Slot.WHOLE, weight=10, most=0, required_share=1, in_sentence="no visit"),
        Word("mostly returns only", Level.ANY, Slot.WHOLE, weight=9, most=0, in_sentence="no visit"),
        _absolute("one-time", Level.ANY, "one visit", least=1, most=1),
        _relative("occasional", Level.LOW, "few visits", weight=0.8),
        _relative("repeat", Level.UPPER, "more visits", least=2, weight=0.8),
        _relative("frequent", Level.HIGH, "many visits", least=4),
    ),
    subject="visits",
)
_NEW = _absolute("new", Level.LOW, "first seen lately", most=NEW_FOR)
_TENURE = Scale(
    (
        Word("a later first visit", Level.LOW, weight=0.6, in_sentence="first seen later"),
        Word("an early first visit", Level.HIGH, weight=0.6, in_sentence="first seen early"),
    ),
    subject="tenure",
    unit=DAYS_AGO,
    least_difference=LEAST_DAYS,
)
_SHARE = Scale(AMOUNT.words, least_difference=0.03, style="percent")


def size_scale(small: str, large: str) -> Scale:
    return Scale(
        (
            _relative(small, Level.LOW, "low spend", weight=1.1),
            _relative(large, Level.HIGH, "high spend", weight=1.1),
            _relative("medium", Level.MIDDLE, "medium spend", weight=0.55),
            _relative(f"very {small}", Level.VERY_LOW, "very low spend", weight=0.6),
            _relative(f"very {large}", Level.VERY_HIGH, "very high spend", weight=0.8),
        )
    )


_OF_SALES = {
    "recency": RECENCY,
    "frequency": _VISITS,
    "monetary": SPEND,
    "tenure": _TENURE,
    "average basket": Scale(_graded("small baskets", "large baskets", "medium baskets"), unit="{} a visit"),
    "discount share": replace(_SHARE, subject="discounts"),
    "return share": replace(_SHARE, subject="returns"),
    "spend": size_scale("small", "large"),
    "time of day": Scale(
        (Word("an earlier hour", Level.LOW), Word("a later hour", Level.HIGH)), "hour", least_difference=1
    ),
}


def scale_of_sales(column: str, from_the_start: bool) -> Scale:
    """Somebody first seen late in a period may have bought before it, so only all of the data shows who is new."""
    if column == "tenure" and from_the_start:
        return replace(_TENURE, words=(*_TENURE.words, _NEW))
    return _OF_SALES.get(column, COUNT if column.split()[-1] in WORDS["counted"] else AMOUNT)


def scale_of_date(label: ColumnLabel, behind: int) -> Scale:
    """The column's last day is `behind` days before the last day of the whole table."""
    if set(label.words) & set(WORDS["births"]):
        return BIRTH_DATE
    words = (
        Word("recent {}", Level.LOW, most=NEW_FOR - behind),
        Word("later {}", Level.LOW, weight=0.8),
        Word("{} long ago", Level.HIGH, least=NEW_FOR - behind),
        Word("earlier {}", Level.HIGH, weight=0.8),
    )
    return Scale(words, least_difference=LEAST_DAYS)


def scale_of_header(label: ColumnLabel, lowest: float, highest: float, is_integer: bool) -> Scale:
    """The values must bear the header out: a recency of 1 to 5 is a score, and not days."""
    words = label.words
    text = label.full.casefold()
    if lowest >= 1850 and highest <= 2100 and set(words) & {"year", *WORDS["births"]}:
        return BIRTH_YEAR if set(words) & set(WORDS["births"]) else YEAR
    if text in ("recency", "recency days") and highest > LAPSED_AFTER:
        return RECENCY
    if text in WORDS["ages"]:
        return AGE
    if text in WORDS["spend"]:
        return SPEND
    if words[0] in WORDS["lasting"] or words[-1] in WORDS["lasting"]:
        return LENGTH
    if words[:2] == ["days", "since"]:
        return replace(COUNT, words=COUNT.words[1:], least_difference=LEAST_DAYS)
    ends_in_things = words[-1] in WORDS["counted"] and not set(words) & {*WORDS["money"], "per", "of"}
    if "%" in label.full + label.unit and lowest >= -1 and highest <= 1:
        return replace(AMOUNT, style="percent")
    is_money = words[-1] in WORDS["counted_or_paid"] and not is_integer
    return COUNT if label.counts or (ends_in_things and not is_money) else AMOUNT
