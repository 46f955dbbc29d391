"""Finished trials on their way to the store. A transaction per trial would cost more than small fits do."""

import json
from typing import Any

from kmexp.experiments import tickets


def append(ticket: str, results: list[dict[str, Any]]) -> None:
    with tickets.file_of(ticket, "journal").open("a", encoding="utf-8") as file:
        file.write(json.dumps(results) + "\n")


def read(ticket: str) -> list[dict[str, Any]]:
    path = tickets.file_of(ticket, "journal")
    lines = (
        path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    )  # a torn last line has no newline
    return [result for line in lines for result in json.loads(line)]


def clear(ticket: str) -> None:
    tickets.file_of(ticket, "journal").unlink(missing_ok=True)
