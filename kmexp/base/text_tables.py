"""Tables as lines of plain text."""

from collections.abc import Iterable

from rich.cells import cell_len


def aligned(header: Iterable[str], rows: Iterable[Iterable[object]]) -> list[str]:
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    padded = (
        [cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)] for line in lines
    )
    return ["  ".join(line).rstrip() for line in padded]
