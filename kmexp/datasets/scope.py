"""The part of a dataset that counts: a period, and filters on its columns."""

import calendar
import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, timedelta

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import counted
from kmexp.datasets.catalogue import About, Dataset

Filter = tuple[str, str]  # a column and a value
MOST_MONTHS = 1200
_DAY = timedelta(1)
_TEXT_ROLES = ("category", "item", "description", "customer", "basket", "label")
_NUMBER_ROLES = ("quantity", "amount", "discount", "rating")


@dataclass(frozen=True)
class Period:
    first: date
    last: date

    @property
    def days(self) -> int:
        return max(0, (self.last - self.first).days + 1)

    def __str__(self) -> str:
        return " to ".join(f"{day.day} {day:%B %Y}" for day in (self.first, self.last))


@dataclass(frozen=True)
class Scope:
    """The period ends on `as_of`, or the dataset's last day. With no length, it begins on the dataset's first."""

    as_of: date | None = None
    months: int | None = None
    only: tuple[Filter, ...] = ()  # a line must have one of the values of each column named here
    without: tuple[Filter, ...] = ()
    days: int | None = None  # a length for a period that was not given in months

    def __post_init__(self) -> None:
        if self.months is not None and (type(self.months) is not int or not 1 <= self.months <= MOST_MONTHS):
            raise InputError(f"Give a whole number from 1 to {MOST_MONTHS:,}, not {self.months!r}.", about="months")

    @property
    def has_length(self) -> bool:
        return bool(self.months or self.days)

    def period(self, dataset: Dataset) -> Period | None:
        """None for a dataset with no dates."""
        whole = whole_period(dataset.about)
        if whole is None:
            if self.has_length or (self.as_of and dataset.about.layout != "table"):  # its dates count from `as_of`
                raise InputError(f"A period needs a date column, and {dataset.name!r} has none.")
            return None
        last = self.as_of or whole.last
        if self.months:
            return Period(_months_before(last + _DAY, self.months), last)
        if self.days:
            return Period(last - timedelta(self.days - 1), last)
        return Period(min(whole.first, last), last)

    def covered(self, dataset: Dataset) -> Period | None:
        """The part of the period that lies within the dataset's dates."""
        period = self.period(dataset)
        whole = whole_period(dataset.about)
        if period is None or whole is None:
            return None
        return Period(max(period.first, whole.first), min(period.last, whole.last))

    def gaps(self, dataset: Dataset) -> list[str]:
        """A note, if the period reaches beyond the data."""
        period = self.period(dataset)
        covered = self.covered(dataset)
        if period is None or covered is None or covered == period:
            return []
        return [f"The dataset covers only {covered.days:,} of the period's {period.days:,} days, {covered}."]

    def during(self, period: Period) -> "Scope":
        return replace(self, as_of=period.last, months=None, days=period.days)

    def filters_in_words(self) -> str:
        phrases = []
        for word, filters in (("only", self.only), ("without", self.without)):
            for column, values in _by_column(filters).items():
                phrases.append(f"{word} {column} = {' or '.join(values)}")
        return "; ".join(phrases)

    def in_words(self, dataset: Dataset) -> str:
        period = self.period(dataset)
        length = f" ({counted(self.months, 'month')})" if self.months else ""
        return "; ".join(filter(None, [f"{period}{length}" if period else "", self.filters_in_words()]))

    @contextmanager
    def connect(self, dataset: Dataset) -> Iterator[sql.Connection]:
        """A connection in which `lines` holds only what is in scope."""
        tests = self._tests(dataset)
        with dataset.connect() as connection:
            if tests:
                connection.execute(f"CREATE TEMP VIEW lines AS FROM data.main.lines WHERE {' AND '.join(tests)}")
                if not connection.execute("SELECT 1 FROM lines LIMIT 1").fetchall():
                    raise self._nothing_left(dataset)
            yield connection

    def _tests(self, dataset: Dataset) -> list[str]:
        """SQL that a line must pass."""
        tests = []
        period = self.period(dataset)
        if period and (self.as_of or self.has_length):
            tests.append(f"date >= DATE '{period.first}' AND date < DATE '{period.last + _DAY}'")
        for negation, filters in (("", self.only), ("NOT ", self.without)):
            stored = [(stored_column(dataset, column), value) for column, value in filters]
            tests += [f"{negation}{_matches(column, values)}" for column, values in _by_column(stored).items()]
        return tests

    def _nothing_left(self, dataset: Dataset) -> InputError:
        if self.period(dataset) is None:
            return InputError(f"{dataset.name!r} has no rows left by the filters: {self.filters_in_words()}.")
        return InputError(
            f"{dataset.name!r} has no lines in the period {self.in_words(dataset)}. "
            f"Its dates run from {whole_period(dataset.about)}."
        )

    def check_values(self, dataset: Dataset) -> None:
        """A mistyped value would silently filter nothing."""
        for column, value in (*self.only, *self.without):
            with dataset.connect() as connection:
                test = _matches(stored_column(dataset, column), [value])
                found = connection.execute(f"SELECT 1 FROM lines WHERE {test} LIMIT 1").fetchall()
            if not found:
                known = common_values(dataset, column)
                offered = difflib.get_close_matches(value, known, 5, 0.5) or known[:5]
                raise InputError(
                    f"No line of {dataset.name!r} has {value!r} in {column}. It has {', '.join(map(repr, offered))}."
                )


EVERYTHING = Scope()


def whole_period(about: About) -> Period | None:
    if "date" not in about.fields:
        return None
    return Period(*(date.fromisoformat(about.totals[end]) for end in ("first_date", "last_date")))


def filter_columns(about: About) -> dict[str, str]:
    """The name that users know a column by → the stored one."""
    roles = {about.roles.get(role, role): role for role in _TEXT_ROLES + _NUMBER_ROLES if role in about.fields}
    if about.layout == "table":
        roles = {about.key_column: "id"} if about.key_column else {}
        roles |= {about.roles["label"]: "label"} if "label" in about.roles else {}
    kept = {name: f"k{place}" for place, name in enumerate(about.kept_columns)}
    return kept | roles | {name: f"v{place}" for place, name in enumerate(about.numeric_columns)}


def holds_numbers(stored: str) -> bool:
    return stored.startswith("v") or stored in _NUMBER_ROLES


def stored_column(dataset: Dataset, name: str) -> str:
    """By its header or its role, in any letter case."""
    known = filter_columns(dataset.about)
    roles = {role: role for role in known.values() if role in _TEXT_ROLES + _NUMBER_ROLES}
    folded = roles | {header.casefold(): stored for header, stored in known.items()}
    if stored := known.get(name) or folded.get(name.strip().casefold()):
        return stored
    raise InputError(
        f"{dataset.name!r} has no column {name!r} to filter on. It has: {', '.join(list(known)[:50]) or 'none'}."
    )


def common_values(dataset: Dataset, column: str, most: int = 5000) -> list[str]:
    stored = stored_column(dataset, column)
    with dataset.connect() as connection:
        query = f"SELECT {stored} FROM lines WHERE {stored} NOTNULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {most}"
        values = [value for (value,) in connection.execute(query).fetchall()]
    return [value if isinstance(value, str) else str(value).removesuffix(".0") for value in values]


def parse_day(given: str | date | None) -> date | None:
    if given is None or given == "":
        return None
    try:
        day = date.fromisoformat(given.strip()) if isinstance(given, str) else date(given.year, given.month, given.day)
    except (ValueError, AttributeError):
        day = date.min
    if not 1200 < day.year < 9000:
        raise InputError(f"Write the day as year-month-day, such as 2024-11-30, not {given!r}.", about="as_of")
    return day


def parse_filters(given: Sequence[str], about: str) -> tuple[Filter, ...]:
    filters = []
    for text in given:
        if "=" not in text[1:]:
            raise InputError(f"Write a filter as COLUMN=VALUE, such as Country=France, not {text!r}.", about=about)
        column, _, value = text.partition("=")
        filters.append((column.strip(), value.strip()))
    return tuple(filters)


def _months_before(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 - months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _by_column(filters: Sequence[Filter]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for column, value in filters:
        grouped.setdefault(column, []).append(value)
    return grouped


def _matches(stored: str, values: Sequence[str]) -> str:
    """Never null. An empty value stands for an empty cell."""
    if holds_numbers(stored):
        numbers = ", ".join(f"TRY_CAST({sql.literal(one)} AS DOUBLE)" for one in values)
        return f"coalesce({stored} IN ({numbers}), false)"
    texts = ", ".join(f"lower(trim({sql.literal(one)}))" for one in values)
    return f"(lower(trim(coalesce({stored}, ''))) IN ({texts}))"
