"""What a user can say about a file. Whatever is left out is worked out from the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kmexp.base.errors import InputError, check_choice
from kmexp.datasets.importing.roles import ROLES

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

    def __post_init__(self) -> None:
        for role in self.roles:
            check_choice("role", role, ROLES)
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
