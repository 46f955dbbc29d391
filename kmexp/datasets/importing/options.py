"""What a user can say about a file. Whatever is left out is worked out from the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from kmexp.base.errors import InputError, check_choice
from kmexp.datasets.importing.roles import ALL_ROLES

LAYOUTS = {"transactions": "Transaction lines", "baskets": "One basket per line", "table": "Plain table of numbers"}
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "spaces": " "}
DECIMAL_MARKS = {"point": ".", "comma": ","}


class NeedsChoice(InputError):
    """The file can be read in more than one way, and only its owner knows which is right."""


@dataclass(frozen=True)
class ImportOptions:
    roles: Mapping[str, str] = field(default_factory=dict)  # role → column; "" leaves the role unused
    layout: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # a line number; 0 means that there is no header

    @staticmethod
    def of(given: Mapping[str, Any]) -> "ImportOptions":
        """From the command's options, in which each role is one."""
        chosen = {name: value for name, value in given.items() if value is not None}
        for name in chosen:
            check_choice("option", name, [*ALL_ROLES, *(one.name for one in fields(ImportOptions)[1:])])
        roles = {role: chosen.pop(role) for role in ALL_ROLES if role in chosen}
        return ImportOptions(roles, **chosen)

    def __post_init__(self) -> None:
        for role in self.roles:
            check_choice("role", role, ALL_ROLES)
        if self.layout is not None:
            check_choice("layout", self.layout, LAYOUTS)
        if self.decimal is not None:
            check_choice("decimal mark", self.decimal, [*DECIMAL_MARKS, *DECIMAL_MARKS.values()])
        if (
            self.separator is not None
            and self.separator not in SEPARATORS
            and (len(self.separator) != 1 or self.separator in '"\r\n')
        ):
            raise InputError(f"Give one character or one of: {', '.join(SEPARATORS)}.", about="separator")
