"""Numbers as people write them. The decimal mark is decided from every value of a column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Option, joined
from kmexp.datasets import limits
from kmexp.datasets.importing.columns import CURRENCY_CODES, Conversion, matches, narrow_digits, replaced, says_missing
from kmexp.datasets.importing.options import DECIMAL_MARKS, NeedsChoice
from kmexp.datasets.importing.plan import ImportPlan

_CURRENCY = rf"(?i)(?:(?:US|CA|AU|NZ|HK|CN|[RCA])?\p{{Sc}}|{CURRENCY_CODES})"
_SIGNS = {
    "$": "USD CAD AUD NZD HKD SGD MXN",
    "US$": "USD",
    "€": "EUR",
    "£": "GBP",
    "¥": "CNY JPY",
    "￥": "CNY JPY",
    "元": "CNY",
    "RMB": "CNY",
    "円": "JPY",
    "₹": "INR",
    "RS": "INR",
    "RS.": "INR",
    "KR.": "KR",
}
_TOO_LARGE = "is too large: a number can have at most 18 digits before its decimal mark"
_FEW_COLUMNS = 16
_PLAIN = r"-?\d{1,17}([.,]\d+)?"
_UNMISTAKABLE = r"-?(\d{1,17}(\.(\d\d?|\d{4,}))?|0\.\d+)"  # plain, and with no three decimals that could be thousands
_MAGNITUDE = {
    ".": r"(([1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|\d+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?",
    ",": r"(([1-9]\d{0,2}([. ']\d{3})+|\d+)(,\d*)?|,\d+)([eE][-+]?\d+)?",
}


def _bare(cell: str) -> str:
    """The cell without a currency sign before or after its digits."""
    before = replaced(narrow_digits(cell), rf"^['`]?([-+(]?) *{_CURRENCY}? *([-+(]?) *", r"\1\2")
    after = replaced(before, rf" *{_CURRENCY}? *([-)%]?) *{_CURRENCY}?$", r"\1")
    return f"if({says_missing(cell)}, NULL, {replaced(after, r'^-[?]*$', '0')})"  # accountants write zero as $ -


def _valid(bare: str, mark: str) -> str:
    magnitude = _MAGNITUDE[mark]
    return matches(bare, rf"[-+]?{magnitude}%?|{magnitude}-|\({magnitude}\)")


@dataclass(frozen=True)
class Survey:
    """How the filled cells of a column can be read."""

    cell: str
    name: str
    text: str  # SQL for the cell without its stray marks
    filled: int = 0
    point_only: int = 0
    comma_only: int = 0
    either: int = 0
    doubtful: str | None = None  # a value such as 1,234, which the two marks read differently
    currencies: tuple[str, ...] = ()
    is_plain: bool = True  # whether every value is digits with at most a sign and a decimal mark, or says missing
    typed: str | None = None  # the staged numbers, if the source has types

    @property
    def readable_share(self) -> float:
        return 1.0 if self.typed else (self.either + self.point_only + self.comma_only) / max(self.filled, 1)

    @property
    def mark(self) -> str | None:
        if self.point_only == self.comma_only:
            return None
        return "." if self.point_only > self.comma_only else ","


def survey(connection: sql.Connection, plan: ImportPlan, names: Sequence[str]) -> list[Survey]:
    """One query for all the columns, however many. Plain numbers are told apart only by their form."""
    surveys = {}
    for name in names:
        cell = plan.cell_of(name)
        surveys[cell] = Survey(cell, name, _text(plan, name), typed=plan.typed_number(name))
    untyped = [column for column in surveys.values() if not column.typed]
    if not untyped:
        return list(surveys.values())
    found = connection.execute(
        f"""WITH counted AS (
                SELECT cell, if({matches("text", _UNMISTAKABLE)}, if(contains(text, '.'), '0.5', '1'), text) AS text,
                       sum(n) AS n
                FROM ({_stacked(untyped)}) GROUP BY ALL)
            SELECT cell, sum(n), sum(n) FILTER (point AND NOT comma), sum(n) FILTER (comma AND NOT point),
                   sum(n) FILTER (point AND comma),
                   min(text) FILTER (point AND comma AND {matches("bare", ".*[.,].*")}),
                   list(DISTINCT sign ORDER BY sign) FILTER (sign <> '' AND (point OR comma)),
                   bool_and({matches("text", _PLAIN)})
            FROM (SELECT *, {_valid("bare", ".")} AS point, {_valid("bare", ",")} AS comma,
                         upper(regexp_extract(text, {sql.literal(_CURRENCY)})) AS sign
                  FROM (SELECT *, {_bare("text")} AS bare FROM counted WHERE NOT {says_missing("text")}))
            GROUP BY cell"""
    ).fetchall()
    for cell, filled, point_only, comma_only, either, doubtful, signs, is_plain in found:
        surveys[cell] = replace(
            surveys[cell],
            filled=filled,
            point_only=point_only or 0,
            comma_only=comma_only or 0,
            either=either or 0,
            doubtful=doubtful,
            currencies=tuple(signs or ()),
            is_plain=is_plain,
        )
    return list(surveys.values())


def _stacked(columns: list[Survey]) -> str:
    """A query for (cell, text, n): the texts of all these columns, and how often each comes."""
    if len(columns) <= _FEW_COLUMNS:  # column by column, DuckDB can count straight from the staged dictionaries
        return " UNION ALL ".join(
            f"SELECT '{column.cell}' AS cell, {column.text} AS text, count(*) AS n FROM body GROUP BY {column.cell}"
            for column in columns
        )
    cells = ", ".join(column.cell for column in columns)
    texts = ", ".join(f"{column.text} AS {column.cell}" for column in columns)
    return f"SELECT *, 1 AS n FROM (SELECT {texts} FROM body) UNPIVOT (text FOR cell IN ({cells}))"


def _text(plan: ImportPlan, name: str) -> str:
    cell = plan.cell_of(name)
    marks = plan.sample[name].stray_marks
    return f"trim(translate({cell}, {sql.literal(marks)}, '{' ' * len(marks)}'))" if marks else cell


def convert(
    surveys: list[Survey], chosen: str | None, separator: str | None
) -> tuple[list[Conversion], dict[str, str]]:
    """With the formats to show."""
    marks = _choose_marks(surveys, chosen, separator)
    used = {mark for column, mark in zip(surveys, marks, strict=True) if not column.typed}
    names = [name for name, mark in DECIMAL_MARKS.items() if mark in used]
    formats = {"decimal mark": joined(names)} if names else {}
    return [_convert(column, mark) for column, mark in zip(surveys, marks, strict=True)], formats


def _choose_marks(surveys: list[Survey], chosen: str | None, separator: str | None) -> list[str]:
    """Each column's decimal mark: the user's, else what its own values prove, else what the other columns prove."""
    if chosen is not None:
        return [DECIMAL_MARKS.get(chosen, chosen)] * len(surveys)
    shared = _mark_of_the_file(surveys, separator)
    for column in surveys:
        if column.point_only and column.comma_only and (column.doubtful or not column.mark):
            raise NeedsChoice(
                f"{column.name} mixes decimal points and decimal commas. Fix it, or choose one.",
                Option("decimal", "point"),
                Option("decimal", "comma"),
            )
        if column.doubtful and not (column.mark or shared):
            raise NeedsChoice(
                f"{column.doubtful!r} in {column.name} could have a decimal mark or a thousands separator. "
                "Say which mark the file uses for decimals.",
                Option("decimal", "point"),
                Option("decimal", "comma"),
            )
    return [column.mark or shared or "." for column in surveys]


def _mark_of_the_file(surveys: list[Survey], separator: str | None) -> str | None:
    proven = {column.mark for column in surveys} - {None}
    if len(proven) == 1:
        return proven.pop()
    # Whoever separates cells with commas writes decimal points, unless the values say otherwise.
    return "." if not proven and separator == "comma" else None


def _one_currency(signs: tuple[str, ...]) -> bool:
    """Whether some one currency goes by all of these signs. Several go by $, and two by ¥."""
    meanings = [set(_SIGNS.get(sign, sign).split()) for sign in signs]
    return len(signs) < 2 or bool(set.intersection(*meanings))


def _convert(column: Survey, mark: str) -> Conversion:
    if not _one_currency(column.currencies):
        raise InputError(f"{column.name} mixes the currencies {joined(column.currencies)}. Convert them to one.")
    cell = column.text
    has_other_mark = column.comma_only if mark == "." else column.point_only
    has_thousands = column.doubtful and mark not in column.doubtful
    if column.typed or (column.is_plain and not has_other_mark and not has_thousands):
        digits = cell if mark == "." else f"replace({cell}, ',', '.')"
        number = column.typed or f"TRY_CAST({digits} AS DOUBLE)"
        value = f"if(abs({number}) < {limits.LARGEST_NUMBER}, {number}, NULL)"  # which also leaves out NaN
        return Conversion(column.name, column.cell, value, _TOO_LARGE if column.typed else None)
    thousands = "," if mark == "." else "."
    digits = replaced("bare", rf"^[-+(]|[-)%]$|[ '{thousands}]")
    signed = f"TRY_CAST(replace({digits}, ',', '.') AS DOUBLE) * if({matches('bare', '[-(].*|.*-')}, -1, 1)"
    spelled = f"CASE WHEN {_valid('bare', mark)} THEN {signed} / if(bare LIKE '%\\%' ESCAPE '\\', 100, 1) END"
    number = (
        f"CASE WHEN {matches(cell, f'-?[0-9]+([{mark}][0-9]+)?')} THEN "
        f"TRY_CAST(replace({cell}, ',', '.') AS DOUBLE) "
        f"ELSE list_transform([{_bare(cell)}], lambda bare: {spelled})[1] END"
    )
    value = f"list_transform([{number}], lambda number: if(abs(number) < {limits.LARGEST_NUMBER}, number, NULL))[1]"
    return Conversion(column.name, column.cell, value, "is not a number", causes=_causes(cell, mark))


def _causes(cell: str, mark: str) -> tuple[tuple[str, str], ...]:
    """Why a cell that looks like a number has no value."""
    own, other = ("point", "comma") if mark == "." else ("comma", "point")
    wrong_mark = f"has a decimal {other}, but the column is read with a decimal {own}"
    return (_is_spelt_with(cell, mark), _TOO_LARGE), (_is_spelt_with(cell, DECIMAL_MARKS[other]), wrong_mark)


def _is_spelt_with(cell: str, mark: str) -> str:
    return f"list_transform([{_bare(cell)}], lambda bare: {_valid('bare', mark)})[1]"
