"""A text file's encoding, from its values that are not plain ASCII. They are also what a user checks it by."""

import codecs
import re
from collections.abc import Iterable
from itertools import islice

import chardet

from kmexp.base.errors import InputError

_ENOUGH_BLOCKS, _ENOUGH_VALUES = 2, 2000


def telling_values(blocks: Iterable[bytes]) -> list[bytes]:
    """Values that differ only in their digits count once, or a column of prices would drown the words."""
    text = b"".join(islice((block for block in blocks if not block.isascii()), _ENOUGH_BLOCKS))
    cells = (cell for cell in dict.fromkeys(re.split(rb"[,;\t\r\n]", text)) if not cell.isascii())
    return list({cell.translate(None, b"0123456789"): cell for cell in cells}.values())[:_ENOUGH_VALUES]


def detected(first_line: bytes, values: list[bytes]) -> str | None:
    """The header shows the language. Under MS-DOS's code pages, the hard spaces of Windows would pass for á."""
    text = b"\n".join([first_line, *values]) if values else b""
    return chardet.detect(text, encoding_era=~chardet.EncodingEra.DOS, prefer_superset=True)["encoding"]


def checked(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise InputError(f"Unknown encoding {name!r}. Give a name such as utf-8, cp1252 or gb18030.") from error
    return codecs.lookup(name).name.removesuffix("-sig")
