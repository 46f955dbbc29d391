"""The rough grammar of numbers, which reads one cell to weigh roles and find headers. `numbers` has the exact one."""

import re
import unicodedata
from collections.abc import Sequence

from kmexp.datasets.importing.columns import CURRENCY_CODES

_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_CURRENCY = re.compile(rf"(?i)(US|CA|AU|NZ|HK|CN|[RCA])?[$¢-¥\u20a0-\u20cf฿￥￡]|{CURRENCY_CODES}")
_NUMBER = re.compile(r"['`]?(?P<sign>[-+(]{0,2})(?P<digits>[.,]?\d[\d.,']*([eE][-+]?\d+)?)(?P<end>[-)%]?)")
_SAME_SIGNS = str.maketrans("−–’．，（）－", "--'.,()-")
_SHAPE = re.compile(
    r"[-+(]?(?P<before>\D{0,3}?)[-+(]?"
    r"\d{1,3}(?:(?P<thousands>\D)\d{3})*\d*(?P<decimals>[.,]\d+)?"
    r"[-)]?(?P<after>\D{0,3}?)[-)]?"
)
_IDEOGRAPHS = range(0x3400, 0xD800)  # these can belong to the number, as 万 does


def rough_number(cell: str) -> float | None:
    """The last point or comma is the decimal mark, unless it comes twice, or is a comma before thousands."""
    if _PLAIN.fullmatch(cell):
        return float(cell)
    found = _NUMBER.fullmatch("".join(_CURRENCY.sub("", cell).split()).translate(_SAME_SIGNS))
    if found is None:
        return None
    digits = found["digits"].replace("'", "")
    mark = max(".,", key=digits.rfind)
    is_grouped = digits.count(mark) > 1 or re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits)
    separators = ".," if is_grouped else ".,".replace(mark, "")
    try:
        number = float(re.sub(f"[{separators}]", "", digits).replace(",", "."))
    except ValueError:
        return None
    return -number if found["sign"].strip("+") or found["end"] == "-" else number


def stray_marks(values: Sequence[str], is_money: bool) -> str:
    """The characters of the one mark that stands by the digits all down a column, if it is no sign that we know.

    A lone £, € or hard space tells too little about a file's encoding, so it may be read as any character.
    Whole numbers need a header that speaks of money, because Ж12 could as well be an id.
    """
    if all(map(str.isascii, values)):
        return ""
    attempts = (_SHAPE.fullmatch(value.replace(" ", "")) for value in values)
    shapes = [found.groupdict("") for found in attempts if found]
    has_decimals = any(shape["decimals"] for shape in shapes)
    if 2 * len(shapes) <= len(values) or not (is_money or has_decimals):
        return ""
    beside = [shape["before"] + shape["after"] for shape in shapes if shape["before"] or shape["after"]]
    between = {shape["thousands"] for shape in shapes if _is_stray(shape["thousands"])}
    if len(set(beside)) > 1 or len(between) > 1:
        return ""
    mark = beside[0] if 2 * len(beside) > len(shapes) else ""
    return "".join(sorted(between | set(filter(_is_stray, _CURRENCY.sub("", mark)))))


def _is_stray(character: str) -> bool:
    if character.isascii() or character.isspace() or ord(character) in _SAME_SIGNS:
        return False
    is_ideograph = ord(character) in _IDEOGRAPHS
    return not is_ideograph and unicodedata.category(character) not in ("No", "Nl", "Sm")  # nor is it ½ or ×
