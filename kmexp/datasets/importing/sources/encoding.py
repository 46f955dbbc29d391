"""A text file's encoding, from its values that are not plain ASCII. They are also what a user checks it by."""

import codecs
import re
from collections.abc import Iterable

import chardet

from kmexp.base.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"]
_ENOUGH_VALUES = 2000


def telling_values(blocks: Iterable[bytes]) -> list[bytes]:
    values: dict[bytes, None] = {}
    for block in blocks:
        if not block.isascii():
            values |= dict.fromkeys(cell for cell in re.split(rb"[,;\t\r\n]", block) if not cell.isascii())
        if len(values) >= _ENOUGH_VALUES:
            break
    return list(values)[:_ENOUGH_VALUES]


def detected(values: list[bytes]) -> str | None:
    return chardet.detect(b" ".join(values), include_encodings=ENCODINGS, max_bytes=10**6)["encoding"]


def checked(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise InputError(f"Unknown encoding {name!r}. Common ones are: {', '.join(ENCODINGS)}.") from error
    return codecs.lookup(name).name.removesuffix("-sig")
