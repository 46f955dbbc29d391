"""Printing results as Markdown."""

from collections.abc import Iterable, Sequence

from kmexp.experiments.running.environment import describe_environment


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def print_machine() -> None:
    print(", ".join(f"{name} {value}" for name, value in describe_environment().items()), end="\n\n", flush=True)
