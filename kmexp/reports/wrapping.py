"""Long names on several lines. Cutting them short could make two read alike."""

import re
from collections.abc import Callable

# After a space or a joining sign, and before a capital that starts a word within a name.
_JOINTS = re.compile(r"(?<=[ _/-])(?! )|(?<=[a-z])(?=[A-Z])")


def wrapped(text: str, room: float, width: Callable[[str], float] = len) -> list[str]:
    """Lines that are no wider than `room`. A word is broken only if it would not fit on a line of its own."""
    lines = [""]
    for word in _JOINTS.split(text):
        pieces = [word] if width(word.rstrip()) <= room else list(word)
        for piece in pieces:
            if lines[-1] and width((lines[-1] + piece).rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]
