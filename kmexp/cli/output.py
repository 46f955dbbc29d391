"""Writing files and tables for the terminal."""

import os
import uuid
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import click
from rich.cells import cell_len

from kmexp.datasets.errors import InputError

FILE = click.Path(dir_okay=False, path_type=Path, readable=False)


def kind_of(path: Path, kinds: Collection[str]) -> str:
    """The format that a file's ending asks for. Call it before any work, so that no work is wasted."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in kinds:
        raise InputError(
            f"Cannot tell what format {path.name!r} should have. End it in {', '.join('.' + k for k in kinds)}."
        )
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {path.parent} is missing or not writable.")
    return kind


def check_distinct(*paths: Path | None) -> None:
    resolved = [path.resolve() for path in paths if path]
    for path in resolved:
        if resolved.count(path) > 1:
            raise InputError(f"{path.name} is named twice, and would be overwritten. Give each file its own name.")


def write_file(path: Path, content: bytes) -> None:
    """An earlier file of that name is replaced whole or not at all."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
    click.echo(f"Wrote {path}", err=True)


def echo_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        )
