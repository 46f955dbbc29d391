"""Dates as people write them. The order of day and month is decided from every value of the column."""

import re
from collections.abc import Sequence
from dataclasses import replace

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.columns import Conversion, matches, narrow_digits, replaced, says_missing
from kmexp.datasets.importing.evidence import SampledColumn
from kmexp.datasets.importing.options import NeedsChoice

DAY_FIRST = "%d/%m/%Y"
MONTH_FIRST = "%m/%d/%Y"
YEAR_FIRST = "%y/%m/%d"

# Formats of the date without its time, once its separators are dashes.
# Two-digit years come first: %Y would read 22 as 22 AD.
_NAMED_SHORT_YEAR = ["%d-%b-%y", "%b-%d-%y"]
_ORDERS = {
    DAY_FIRST: ["%d-%m-%y", "%d-%m-%Y", *_NAMED_SHORT_YEAR],
    MONTH_FIRST: ["%m-%d-%y", "%m-%d-%Y", *_NAMED_SHORT_YEAR],
    YEAR_FIRST: ["%y-%m-%d", "%y-%b-%d"],
}
_WITH_MONTH_NAME = ["%d-%b-%Y", "%b-%d-%Y", "%d%b%y", "%d%b%Y", "%Y-%b-%d"]
# Other ways to write a time, as ways that _CLOCK reads.
_RESPELLINGS = {
    "^[`']| *(星期|周)[一二三四五六日天]": "",
    r" *(\d\d?)[时点](\d\d)分?$": r" \1:\2",
    r" *(\d\d?)[时点](\d\d)分(\d\d)秒$": r" \1:\2:\3",
    r"([-/.]\d{2,4}) (\d\d?)\.(\d\d)$": r"\1 \2:\3",
    r"^(\d\d[A-Za-z]{3}\d+):": r"\1 ",
    r"^(.*) (\d\d:\d\d:\d\d)(?: [A-Z]{3,4})? (\d{4})$": r"\1 \3 \2",
}
# A zone is dropped, so that a line keeps the day and hour on which it was written.
_CLOCK = (
    r"(?i)(?:T|[ ,_]+(?:at )?)(上午|下午)? ?(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? *([ap]\.?m\.?)?"
    r" *(?:Z|[a-z]{3,4})? *(?:[-+]\d\d(?::?\d\d)?)?$"
)
_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* +"
_SUMS_TO_DATE = {"amount", "sales", "total", "quantity", "price", "paid"}  # as in "Spend to date"
_MONTH = r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# What programs write for "no date": days on which their calendars begin or end, and zeros.
_EPOCHS = ("1900-01-01", "1901-01-01", "1904-01-01", "1969-12-31", "1970-01-01", "2099-12-31")
_BEYOND_THE_CALENDAR = (
    r"((0001|1753|1899|2999|9999)(\D\d\d?){2}|(\d\d?\D){2}(0001|1753|1899|2999|9999)|99991231|00010101"
    r"|(1900\D0?1\D0?0|0?0\D0?1\D1900|0?1\D0?0\D1900)|0[-0/.:]*)([ T].*)?"
)
_LONELY_DAYS = 730  # with no other date this near, such a day is no real one


def looks_like_dates(header: str, sample: Sequence[str]) -> bool:
    """A number can be a date only as year, month and day, or under a header that says so."""
    column = SampledColumn(header, sample)
    if not column.values:
        return False
    compact = all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d|\d{4}-[01]\d", value) for value in column.values)
    is_named = "date" in column.ideas and not column.ideas & _SUMS_TO_DATE
    return column.date_share > 0.25 or compact or is_named


def read_dates(name: str, texts: pa.Array, chosen: str | None) -> pa.ChunkedArray:
    """Null where a text is no date."""
    with sql.connect() as connection:
        connection.register("body", pa.table({"cell": pc.unique(texts)}))
        convert_dates(connection, "cell", name, chosen)
        dates = connection.sql("FROM dates").to_arrow_table()
    return dates["moment"].take(pc.index_in(texts, dates["text"].cast(texts.type)))


def convert_dates(connection: sql.Connection, cell: str, name: str, chosen: str | None) -> tuple[Conversion, str]:
    """Builds `dates(text, moment)`, a row per distinct spelling. Returns the conversion and the format in use."""
    iso = "NULL::TIMESTAMP" if chosen else f"if({matches('text', _ISO)}, TRY_CAST(text AS TIMESTAMP), NULL)"
    connection.execute(
        f"""CREATE TEMP TABLE written AS SELECT text, {iso} AS iso FROM (SELECT DISTINCT {cell} AS text FROM body)
            WHERE NOT {says_missing("text")};
            CREATE TEMP TABLE dates AS SELECT text, {_if_in_calendar("iso")} AS moment FROM written WHERE iso NOTNULL"""
    )
    (others,) = sql.one_row(connection, "SELECT count(*) FROM written WHERE iso ISNULL")
    order = _add_other_spellings(connection, name, chosen) if others or chosen is not None else None
    connection.execute("DROP TABLE written")
    problem = f"is not a date in the format {order}" if order else "is not a date in any known format"
    return Conversion(name, cell, "dates.moment", problem), order or "evident from the values"


def _if_in_calendar(moment: str) -> str:
    return f"if(year({moment}) BETWEEN 1900 AND 2199, {moment}, NULL)"


def _add_other_spellings(connection: sql.Connection, name: str, chosen: str | None) -> str | None:
    """Adds to `dates` those that are not in ISO's form. Returns the format, if they need one."""
    _split_day_from_time(connection)
    if chosen is None:
        order = _choose_order(connection, name)
        in_order = _parse("day", _ORDERS[order]) if order else "NULL"
        moment = f"coalesce(evident, {in_order}) + time"
    else:
        order = chosen
        moment = _as_chosen(chosen)
    try:
        connection.execute(
            f"""INSERT INTO dates SELECT text, {_if_in_calendar("parsed")}
                FROM (SELECT spellings.text, {moment} AS parsed FROM spellings JOIN days USING (day));
                DROP TABLE spellings; DROP TABLE days"""
        )
    except (duckdb.InvalidInputException, duckdb.BinderException, duckdb.NotImplementedException) as error:
        raise InputError(f"{chosen!r} is not a format. Write it like {DAY_FIRST}.", about="date_format") from error
    return order


def _split_day_from_time(connection: sql.Connection) -> None:
    """Builds `spellings(text, day, time)`, and `days`, in which `evident` is a day's only reading if it has one."""
    clean = narrow_digits("text")
    for pattern, replacement in _RESPELLINGS.items():
        clean = replaced(clean, pattern, replacement)
    day = replaced("clean", _CLOCK)
    day = replaced(day, _WEEKDAY)
    day = replaced(day, _MONTH, r"\1")
    day = replaced(day, r"(\d)(st|nd|rd|th)\b", r"\1")
    day = replaced(day, "[-/., 年月日년월일]+", "-")
    connection.execute(
        f"""CREATE TEMP TABLE spellings AS
            SELECT text, trim({day}, '-') AS day, {_time_of_day("clock")} AS time
            FROM (SELECT *, regexp_extract(clean, {sql.literal(_CLOCK)}, ['half', 'h', 'm', 's', 'mark']) AS clock
                  FROM (SELECT text, {clean} AS clean FROM written WHERE iso ISNULL));
            CREATE TEMP TABLE days AS
            SELECT day, min(text) AS text, {_self_evident("day")} AS evident FROM spellings GROUP BY day"""
    )


def without_placeholders(connection: sql.Connection, dates: Conversion, notes: list[Message]) -> Conversion:
    """Empties the placeholders in `dates`, such as 1970-01-01 among recent days. Their rows are kept."""
    epochs = ", ".join(f"DATE '{day}'" for day in _EPOCHS)
    doubtful = f"SELECT count(*) FROM dates WHERE moment ISNULL OR moment::DATE IN ({epochs})"
    if not sql.one_row(connection, doubtful)[0]:
        return dates
    connection.execute(
        f"""CREATE TEMP TABLE placeholders AS
            WITH days AS (SELECT DISTINCT moment::DATE AS day FROM dates),
                 others AS (FROM days WHERE day NOT IN ({epochs})),
                 lonely AS (SELECT day FROM days WHERE day IN ({epochs})
                            AND (SELECT min(abs(others.day - days.day)) FROM others) > {_LONELY_DAYS})
            SELECT text FROM dates WHERE moment::DATE IN (FROM lonely)
            UNION ALL SELECT text FROM dates WHERE moment ISNULL AND {matches("text", _BEYOND_THE_CALENDAR)}
                                             AND EXISTS (FROM others)"""
    )
    (example,) = sql.one_row(connection, "SELECT min(text) FROM placeholders")
    if example is None:
        return dates
    connection.execute("UPDATE dates SET moment = NULL WHERE text IN (FROM placeholders)")
    notes.append(Message(f"{example!r} in {dates.name} is far from the other dates, so it is taken for no date."))
    return replace(dates, needed=f"{dates.cell} NOT IN (FROM placeholders)")


def _as_chosen(chosen: str) -> str:
    """The user's format. It may leave out the time, and need not match the file's separators or year length."""
    if not any(code in chosen for code in ("%Y", "%y")):
        raise InputError(
            f"{chosen!r} needs %Y or %y for the year, like {DAY_FIRST} or {MONTH_FIRST}.", about="date_format"
        )
    codes = "".join(code[:1] for code in chosen.replace("%b", "%m").split("%")[1:4])
    order = {"dmy": DAY_FIRST, "mdy": MONTH_FIRST, "ymd": YEAR_FIRST}.get(codes.replace("Y", "y"))
    exact = f"try_strptime(spellings.text, {sql.literal(chosen.replace('%z', '%Z'))})::TIMESTAMP"
    loose = _parse("day", _ORDERS[order] if order else _NAMED_SHORT_YEAR)
    return f"coalesce(if(year({exact}) >= 1900, {exact}, NULL), coalesce({loose}, evident) + time)"


def _parse(day: str, formats: list[str]) -> str:
    # One call per format, so that a format which gives an absurd year lets the next one try.
    tries = (f"try_strptime({day}, {sql.literal(form)})" for form in formats)
    plausible = ", ".join(f"if(year({attempt}) >= 1900, {attempt}, NULL)" for attempt in tries)
    return f"coalesce({plausible})"


def _self_evident(day: str) -> str:
    """The spellings that have one reading."""
    readings = {
        r"\d{4}-\d\d?-\d\d?": _parse(day, ["%Y-%m-%d"]),
        r"(19|20)\d\d-\d\d?": _parse(day, ["%Y-%m"]),
        r"(19|20)\d{6}(-0)?": _parse(f"{day}[:8]", ["%Y%m%d"]),
        r"(19|20)\d{6}[-T]?\d{6}Z?": _parse(replaced(day, r"\D"), ["%Y%m%d%H%M%S"]),
        r"[2-6]\d{4}(-\d+)?": f"TIMESTAMP '1899-12-30' + to_seconds(round(replace({day}, '-', '.')::DOUBLE * 86400))",
        r"([6-9]|1\d)\d{8}(-\d+)?": f"epoch_ms(split_part({day}, '-', 1)::BIGINT * 1000)",
        r"1\d{12}": f"epoch_ms({day}::BIGINT)",
        r".*[a-zA-Z].*": _parse(day, _WITH_MONTH_NAME),
    }
    cases = " ".join(f"WHEN {matches(day, pattern)} THEN {value}" for pattern, value in readings.items())
    return f"CASE {cases} END"


def _time_of_day(clock: str) -> str:
    hour = f"{clock}.h::INT"
    minute = f"{clock}.m::INT"
    second = f"coalesce(TRY_CAST(replace({clock}.s, ',', '.') AS DOUBLE), 0)"
    afternoon = f"({clock}.mark ILIKE 'p%' OR {clock}.half = '下午')::INT"
    hours = f"if({clock}.mark <> '' OR {clock}.half <> '', {hour} % 12 + 12 * {afternoon}, {hour})"
    return (
        f"CASE WHEN coalesce({clock}.h, '') = '' THEN INTERVAL 0 SECOND "
        f"WHEN {hour} <= 24 AND {minute} < 60 AND {second} < 61 "
        f"THEN to_seconds({hours} * 3600 + {minute} * 60 + {second}) END"
    )


def _choose_order(connection: sql.Connection, name: str) -> str | None:
    """The order that reads the spellings which are not self-evident, or None if there are none."""
    day_first, month_first, year_first = (_parse("day", formats) for formats in _ORDERS.values())
    either, only_day, only_month, as_year, example, year_example, span, year_span = sql.one_row(
        connection,
        f"""SELECT count(coalesce(d, m)),
                   count(*) FILTER (d NOTNULL AND m ISNULL), count(*) FILTER (m NOTNULL AND d ISNULL),
                   count(y), min(text) FILTER (d <> m), min(text) FILTER (y NOTNULL),
                   max(coalesce(d, m)) - min(coalesce(d, m)), max(y) - min(y)
            FROM (SELECT text, {day_first} AS d, {month_first} AS m, {year_first} AS y
                  FROM days WHERE evident ISNULL)""",
    )
    if not either and not as_year:
        return None
    # 24/03/05 is a date in all three orders. Year first is rare, so it is in doubt only if it fits more closely.
    if as_year > either or (as_year == either and year_span < span):
        raise NeedsChoice(
            f"Dates in {name}, such as {year_example!r}, could begin with the year or end with it. "
            "Choose the date format.",
            *(Option("date_format", order) for order in (YEAR_FIRST, "%d/%m/%y", "%m/%d/%y")),
        )
    fewer, more = sorted((only_day, only_month))
    if fewer > more / 20 or (example and not more):
        cause = "Some dates there have the day first and others the month" if more else f"{example!r} could be either"
        raise NeedsChoice(
            f"Day and month cannot be told apart in {name}. {cause}. Choose the date format.",
            Option("date_format", DAY_FIRST),
            Option("date_format", MONTH_FIRST),
        )
    return MONTH_FIRST if only_month > only_day else DAY_FIRST
