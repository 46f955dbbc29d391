"""Tables as lines of plain text."""

from collections.abc import Iterable

from rich.cells import cell_len


def aligned(header: Iterable[str], rows: Iterable[Iterable[object]]) -> list[str]:
    lines = [list(header)]
    lines += [list(map(str, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(_padded, line, widths)).rstrip() for line in lines]


def _padded(cell: str, width: int) -> str:
    """By the room that it takes on a terminal, where a Chinese character takes two places."""
    return cell + " " * (width - cell_len(cell))
