"""Numbers as people write them. The decimal mark is decided from every value of a column."""

from dataclasses import dataclass

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets import limits
from kmexp.datasets.importing.columns import Conversion, matches, narrow_digits, replaced, says_missing
from kmexp.datasets.importing.options import DECIMAL_MARKS, NeedsChoice

_CODES = (
    "USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|NZD|HKD|SGD|INR|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|CZK|kr\\.?|zł|Kč|Rs\\.?|Rp|元|円"
)
_CURRENCY = rf"(?i)(?:(?:US|CA|AU|NZ|HK|CN|[RCA])?\p{{Sc}}|{_CODES})"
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
    filled: int = 0
    point_only: int = 0
    comma_only: int = 0
    either: int = 0
    doubtful: str | None = None  # a value such as 1,234, which the two marks read differently
    currencies: tuple[str, ...] = ()
    typed: bool = False

    @property
    def readable_share(self) -> float:
        return 1.0 if self.typed else (self.either + self.point_only + self.comma_only) / max(self.filled, 1)

    @property
    def mark(self) -> str | None:
        return None if self.point_only == self.comma_only else "." if self.point_only > self.comma_only else ","


def survey(connection: sql.Connection, cell: str, name: str, typed: bool) -> Survey:
    if typed:
        return Survey(cell, name, typed=True)
    *counts, doubtful, currencies = sql.one_row(
        connection,
        f"""SELECT sum(n), sum(n) FILTER (point AND NOT comma), sum(n) FILTER (comma AND NOT point),
                   sum(n) FILTER (point AND comma),
                   min(text) FILTER (point AND comma AND {matches("bare", ".*[.,].*")}),
                   list(DISTINCT sign ORDER BY sign) FILTER (sign <> '' AND (point OR comma))
            FROM (SELECT *, {_bare("text")} AS bare, {_valid("bare", ".")} AS point, {_valid("bare", ",")} AS comma,
                         upper(regexp_extract(text, {sql.literal(_CURRENCY)})) AS sign
                  FROM (SELECT {cell} AS text, count(*) AS n
                        FROM body WHERE NOT {says_missing(cell)} GROUP BY text))""",
    )
    filled, point_only, comma_only, either = (count or 0 for count in counts)
    return Survey(cell, name, filled, point_only, comma_only, either, doubtful, tuple(currencies or ()))


def choose_marks(surveys: list[Survey], chosen: str | None, separator: str | None) -> list[str]:
    """Each column's decimal mark: the user's, else what its own values prove, else what the other columns prove."""
    if chosen is not None:
        return [DECIMAL_MARKS.get(chosen, chosen)] * len(surveys)
    proven = {column.mark for column in surveys} - {None}
    # Whoever separates cells with commas writes decimal points, unless the values say otherwise.
    shared = proven.pop() if len(proven) == 1 else "." if not proven and separator == "comma" else None
    for column in surveys:
        if column.point_only and column.comma_only and (column.doubtful or not column.mark):
            raise NeedsChoice(
                f"{column.name} mixes decimal points and decimal commas. Fix it, or choose one.", Option("decimal")
            )
        if column.doubtful and not (column.mark or shared):
            raise NeedsChoice(
                f"{column.doubtful!r} in {column.name} could have a decimal mark or a thousands separator. "
                "Say which mark the file uses for decimals.",
                Option("decimal", "point"),
                Option("decimal", "comma"),
            )
    return [column.mark or shared or "." for column in surveys]


def _one_currency(signs: tuple[str, ...]) -> bool:
    """Whether some one currency goes by all of these signs. Several go by $, and two by ¥."""
    meanings = [set(_SIGNS.get(sign, sign).split()) for sign in signs]
    return len(signs) < 2 or bool(set.intersection(*meanings))


def convert_number(column: Survey, mark: str) -> Conversion:
    if not _one_currency(column.currencies):
        raise InputError(f"{column.name} mixes the currencies {' and '.join(column.currencies)}. Convert them to one.")
    cell = column.cell
    if column.typed:
        number = f"{cell}::DOUBLE"
    else:
        digits = replaced("bare", rf"^[-+(]|[-)%]$|[ '{',' if mark == '.' else '.'}]")
        signed = f"TRY_CAST(replace({digits}, ',', '.') AS DOUBLE) * if({matches('bare', '[-(].*|.*-')}, -1, 1)"
        spelled = f"CASE WHEN {_valid('bare', mark)} THEN {signed} / if(bare LIKE '%\\%' ESCAPE '\\', 100, 1) END"
        number = (
            f"CASE WHEN {matches(cell, f'-?[0-9]+([{mark}][0-9]+)?')} THEN "
            f"TRY_CAST(replace({cell}, ',', '.') AS DOUBLE) "
            f"ELSE list_transform([{_bare(cell)}], lambda bare: {spelled})[1] END"
        )
    value = f"list_transform([{number}], lambda number: if(abs(number) < {limits.LARGEST_NUMBER}, number, NULL))[1]"
    return Conversion(
        cell, value, f"is not a number below {limits.LARGEST_NUMBER:.0e} with {mark!r} as its decimal mark"
    )
