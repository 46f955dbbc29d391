"""The conditions that a rule is made of. Each can test rows, and can be written in words and in SQL."""

import math
import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

from kmexp.base.arrays import Flags, Floats, Indices
from kmexp.datasets.kinds import ColumnKind
from kmexp.segments.columns import SegmentColumn

_SMALL_COUNT = 12  # up to which "2 to 4" reads better than "2 to under 5"


@dataclass(frozen=True, eq=False)
class Variable:
    """What a tree can split on: a column of numbers or dates, or whether a column has one of its values."""

    column: SegmentColumn
    value: Any = None  # of a flag or a category
    fill: float | None = None  # what a gap counts as, if there are any
    is_integer: bool = False
    least: float = -math.inf
    wording: str = "{title} {range}"

    @property
    def opposite(self) -> str:
        """Of two values, the other is named: "is Yes" reads better than "is not No"."""
        others = self.column.values[self.column.values != self.value].drop_duplicates()
        return str(others.iloc[0]) if len(others) == 1 and not others.hasnans else f"not {self.value}"

    def numbers(self, rows: Indices | slice) -> Floats:
        values = self.column.values.iloc[rows]
        if self.value is not None:
            return np.asarray(values == self.value, float)
        return np.asarray(values.fillna(self.fill or 0), float)


class _DayBound(NamedTuple):
    words: str
    operator: str
    day: date


@dataclass(frozen=True)
class Condition:
    """The variable is at least `low`, and under `high`."""

    variable: Variable
    low: float = -math.inf
    high: float = math.inf

    def holds(self, numbers: Floats) -> Flags:
        return (self.low <= numbers) & (numbers < self.high)

    def narrowed(self, other: "Condition") -> "Condition":
        return replace(self, low=max(self.low, other.low), high=min(self.high, other.high))

    @property
    def has_the_value(self) -> bool:
        return self.variable.value is not None and self.low > 0

    @property
    def _takes_gaps(self) -> bool:
        return self.variable.fill is not None and self.low <= self.variable.fill < self.high

    def in_words(self) -> str:
        variable = self.variable
        title = variable.column.title
        if variable.value is not None:
            return f"{title} is {variable.value if self.has_the_value else variable.opposite}"
        if variable.column.kind == ColumnKind.DATE:
            bounds = [f"{bound.words} {bound.day}" for bound in self._days()]
            words = f"{title} {' and '.join(bounds)}"
        else:
            words = variable.wording.format(title=title, range=self._range())
            words = re.sub(r"^(at most|exactly) 1 visits$", r"\1 1 visit", words)
        return words + (" (or unknown)" if self._takes_gaps else "")

    def _range(self) -> str:
        low, high = _shown(self.low), _shown(self.high)
        if self.high == math.inf:
            return f"{low} or more"
        if not self.variable.is_integer or abs(self.high) > _SMALL_COUNT:
            return f"under {high}" if self.low == -math.inf else f"{low} to under {high}"
        most = _shown(self.high - 1)
        if self.low == -math.inf:
            return f"exactly {most}" if self.high - 1 == self.variable.least else f"at most {most}"
        return f"exactly {low}" if low == most else f"{low} to {most}"

    def _days(self) -> list[_DayBound]:
        """A date's numbers are days before its last day, so fewer of them is later."""
        last_day = self.variable.column.last_day
        assert last_day is not None
        bounds = []
        if math.isfinite(self.high):
            bounds.append(_DayBound("after", ">", last_day - timedelta(self.high)))
        if math.isfinite(self.low):
            bounds.append(_DayBound("on or before", "<=", last_day - timedelta(self.low)))
        return bounds

    def in_sql(self) -> str:
        variable = self.variable
        name = _quoted(variable.column.name, '"')
        if variable.value is not None:
            operator = "=" if self.has_the_value else "IS DISTINCT FROM"
            return f"{name} {operator} {_literal(variable.value)}"
        if variable.column.kind == ColumnKind.DATE:
            tests = [f"CAST({name} AS DATE) {bound.operator} DATE '{bound.day}'" for bound in self._days()]
        else:
            bounds = {">=": self.low, "<": self.high}
            tests = [f"{name} {sign} {_literal(bound)}" for sign, bound in bounds.items() if math.isfinite(bound)]
        test = " AND ".join(tests)
        return f"({test} OR {name} IS NULL)" if self._takes_gaps else test


def _shown(number: float) -> str:
    """A threshold in the thousands could be a year, so only larger ones get separators."""
    return f"{number:,.12g}" if abs(number) >= 10_000 else f"{number:.12g}"


def _literal(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return _quoted(value, "'") if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark
