"""A text file's encoding, from its values that are not plain ASCII. They are also what a user checks it by."""

import codecs
import re
from collections.abc import Iterable
from itertools import islice

import chardet

from kmexp.base.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"]
_ENOUGH_BLOCKS, _ENOUGH_VALUES = 2, 2000
_PLAIN_WORDS = b"customer date item amount"  # with no letters near it, a lone £ or € passes for Cyrillic


def telling_values(blocks: Iterable[bytes]) -> list[bytes]:
    """Values that differ only in their digits count once, or a column of prices would drown the words."""
    text = b"".join(islice((block for block in blocks if not block.isascii()), _ENOUGH_BLOCKS))
    cells = (cell for cell in dict.fromkeys(re.split(rb"[,;\t\r\n]", text)) if not cell.isascii())
    return list({cell.translate(None, b"0123456789"): cell for cell in cells}.values())[:_ENOUGH_VALUES]


def detected(values: list[bytes]) -> str | None:
    text = b"\n".join([*values, _PLAIN_WORDS]) if values else b""
    return chardet.detect(text, include_encodings=ENCODINGS, max_bytes=10**6)["encoding"]


def checked(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise InputError(f"Unknown encoding {name!r}. Common ones are: {', '.join(ENCODINGS)}.") from error
    return codecs.lookup(name).name.removesuffix("-sig")
