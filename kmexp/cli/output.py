"""Writing files and tables for the terminal."""

import codecs
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
from rich.cells import cell_len

from kmexp.base.home import write_atomically

FILE = click.Path(dir_okay=False, path_type=Path, readable=False)
INTERRUPTED = 130  # what a shell reports after Ctrl-C
SPELL_OUT = "kmexp-spell-out"  # for characters that the output's encoding lacks

_SPELLINGS = {"β": "beta", "θ": "theta", "−": "-", "×": "x", "≈": "~"}


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _SPELLINGS.get(character, character.encode("ascii", "backslashreplace").decode()), error.start + 1


codecs.register_error(SPELL_OUT, _spell_out)


def write_file(path: Path, content: bytes) -> None:
    write_atomically(path, content)
    click.echo(f"Wrote {path}", err=True)


def echo_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        )
