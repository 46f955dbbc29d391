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
_RANGE = re.compile(rf"({_NUMBER})(?:\.\.|-|–)({_NUMBER})(?:([:*x×])({_NUMBER}))?")


def expand(field: str, given: object) -> list[object]:
    """The single values in a number, a text or a list of them. Words pass through, for the caller to judge."""
    values: list[object] = []
    for part in given if isinstance(given, list | tuple) else [given]:
        if not isinstance(part, str):
            values.append(part)
            continue
        for piece in re.split(r"[,;\s]+", re.sub(r"\s*(\.\.|[:*×–%])\s*(?<!%\s)", r"\1", part.lower())):
            values.extend(_piece(field, piece, MOST_FITS - len(values)))
    return values


def _piece(field: str, piece: str, room: int) -> Iterator[object]:
    if re.fullmatch(r"0\d+", piece):
        raise InputError(
            "Write numbers without thousands separators or decimal commas, like 10000 or 0.05.", about=field
        )
    if re.fullmatch(_NUMBER, piece):
        yield _plain(_decimal(piece))
    elif match := _RANGE.fullmatch(piece):
        first, last, step = _decimal(match[1]), _decimal(match[2]), _decimal(match[4] or "1")
        multiplies = match[3] not in (None, ":")
        if last < first or (min(first, step - 1) if multiplies else step) <= 0:
            raise InputError(f"The range {piece} does not rise. {RANGE_HELP}", about=field)
        steps = (last / first).ln() / step.ln() if multiplies and step.ln() else (last - first) / step
        if steps >= room:
            raise InputError(
                f"{piece} alone passes the limit of {MOST_FITS:,} fits in a sweep. Use fewer values.", about=field
            )
        for i in range(math.floor(steps + Decimal("1e-20")) + 1):
            yield _plain(first * step**i if multiplies else first + step * i)
    elif piece:
        yield piece


def _decimal(text: str) -> Decimal:
    return Decimal(text.rstrip("k%").replace("_", "")) * {"k": Decimal(1000), "%": Decimal("0.01")}.get(text[-1], 1)


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() and abs(number) < 2**63 else float(number)


def expand_free(field: str, parts: list[object]) -> list[object]:
    """For a parameter of unknown type: numbers and ranges, True, False and None, and other words as they are."""
    values: list[object] = []
    for part in parts:
        for piece in [piece.strip() for piece in part.split(",")] if isinstance(part, str) else [part]:
            if not isinstance(piece, str):
                values.append(piece)
            elif piece.lower() in _CONSTANTS:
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
    if whole and (dotted := re.search(r"(?<![\d.])[1-9]\d{0,2}(\.\d{3})+(?![\dkKeE]|\.\d)", typed)):
        raise InputError(f"Write “{dotted[0]}” without separators, as {dotted[0].replace('.', '')}.", about=field)
    for run in re.findall(r"(?<![\d.,])\d+(?:,\d+)+(?![\d,]|\.\d)", typed):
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
