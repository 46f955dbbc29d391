"""Lists and ranges of numbers as people type them: `4, 8`, `2..10`, `2..20:2` or `0.25..4*2`."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal

from kmexp.base.errors import InputError

MOST_FITS = 100_000
RANGE_HELP = "A list or a range: 4, 8 or 2..10, or 2..20:2 with a step, or 1..16*2 with a factor."

_NUMBER = r"[-+]?(?:\d[\d_]*(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,3})?[k%]?"
_CONSTANTS = {"true": True, "false": False, "none": None}
_RANGE = re.compile(rf"(?P<first>{_NUMBER})(?:\.\.|-|–)(?P<last>{_NUMBER})(?:(?P<sign>[:*x×])(?P<step>{_NUMBER}))?")
_SPACED_SIGN = re.compile(r"\s*(\.\.|[:*×–%])\s*(?<!%\s)")  # a space after % still separates two values
_DOTTED_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}(\.\d{3})+(?![\dkKeE]|\.\d)")
_DIGITS_WITH_COMMAS = re.compile(r"(?<![\d.,])\d+(?:,\d+)+(?![\d,]|\.\d)")
_SUFFIXES = {"k": Decimal(1000), "%": Decimal("0.01")}
_ROUNDING = Decimal("1e-20")  # of the logarithms, which must not cost a range its last value


def as_list(given: object) -> list[object]:
    """A single value stands for a list of one."""
    return list(given) if isinstance(given, list | tuple) else [given]


def expand(field: str, given: object) -> list[object]:
    """The single values in a number, a text or a list of them. Words pass through, for the caller to judge."""
    values: list[object] = []
    for part in as_list(given):
        if not isinstance(part, str):
            values.append(part)
            continue
        closed_up = _SPACED_SIGN.sub(r"\1", part.lower())
        for piece in re.split(r"[,;\s]+", closed_up):
            values.extend(_values_in(field, piece, room=MOST_FITS - len(values)))
    return values


def _values_in(field: str, piece: str, room: int) -> Iterator[object]:
    if re.fullmatch(r"0\d+", piece):
        raise InputError(
            "Write numbers without thousands separators or decimal commas, like 10000 or 0.05.", about=field
        )
    if re.fullmatch(_NUMBER, piece):
        yield _plain(_decimal(piece))
    elif match := _RANGE.fullmatch(piece):
        yield from _range(field, match, room)
    elif piece:
        yield piece


def _range(field: str, match: re.Match[str], room: int) -> Iterator[int | float]:
    first = _decimal(match["first"])
    last = _decimal(match["last"])
    step = _decimal(match["step"] or "1")
    multiplies = match["sign"] not in (None, ":")
    steps_up = (first > 0 and step > 1) if multiplies else step > 0
    if last < first or not steps_up:
        raise InputError(f"The range {match[0]} does not rise. {RANGE_HELP}", about=field)
    steps = (last / first).ln() / step.ln() if multiplies else (last - first) / step
    if steps >= room:
        raise InputError(
            f"{match[0]} alone passes the limit of {MOST_FITS:,} fits in a sweep. Use fewer values.", about=field
        )
    for i in range(math.floor(steps + _ROUNDING) + 1):
        yield _plain(first * step**i if multiplies else first + step * i)


def _decimal(text: str) -> Decimal:
    return Decimal(text.rstrip("k%").replace("_", "")) * _SUFFIXES.get(text[-1], 1)


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() and abs(number) < 2**63 else float(number)


def expand_free(field: str, parts: list[object]) -> list[object]:
    """For a parameter of unknown type: numbers and ranges, True, False and None, and other words as they are."""
    values: list[object] = []
    for part in parts:
        if not isinstance(part, str):
            values.append(part)
            continue
        for piece in map(str.strip, part.split(",")):
            if piece.lower() in _CONSTANTS:
                values.append(_CONSTANTS[piece.lower()])
            elif re.fullmatch(r"[-+]?\d+\.0+", piece):
                values.append(float(piece))  # to scikit-learn, 1.0 is often a share and 1 a count
            elif re.fullmatch(_NUMBER, piece) or _RANGE.fullmatch(piece):
                values += expand(field, piece)
            elif piece:
                values.append(piece)
    return values


def check_separators(field: str, typed: str, whole: bool) -> None:
    """For forms, where people write 1,500 or 1,5 or 10.000 and mean one number."""
    dotted = _DOTTED_THOUSANDS.search(typed)
    if whole and dotted:
        raise InputError(f"Write “{dotted[0]}” without separators, as {dotted[0].replace('.', '')}.", about=field)
    for run in _DIGITS_WITH_COMMAS.findall(typed):
        if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", run):
            single = run.replace(",", "")
        elif run.count(",") == 1 and not whole:
            single = run.replace(",", ".")
        else:
            continue
        raise InputError(
            f"Is “{run}” one number or a list? Write {single} for one number, or put a space after each comma.",
            about=field,
        )
