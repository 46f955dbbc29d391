"""Writing files and tables for the terminal."""

import codecs
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from kmexp.base.home import Content, write_atomically
from kmexp.base.text_tables import aligned

FILE = click.Path(dir_okay=False, path_type=Path, readable=False)
INTERRUPTED = 130  # what a shell reports after Ctrl-C
SPELL_OUT = "kmexp-spell-out"  # for characters that the output's encoding lacks

_SPELLINGS = {"β": "beta", "θ": "theta", "−": "-", "×": "x", "≈": "~"}


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    escaped = character.encode("ascii", "backslashreplace").decode()
    return _SPELLINGS.get(character, escaped), error.start + 1


codecs.register_error(SPELL_OUT, _spell_out)


def write_file(path: Path, content: Content) -> None:
    if callable(content):
        click.echo(f"Writing {path} in batches. This can take minutes.", err=True)
    write_atomically(path, content)
    click.echo(f"Wrote {path}", err=True)


def echo_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    click.echo("\n".join(aligned(header, rows)))
