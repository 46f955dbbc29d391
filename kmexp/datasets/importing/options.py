"""What a user can say about a file. Whatever is left out is worked out from the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from kmexp.base.errors import InputError, check_choice
from kmexp.base.messages import Option
from kmexp.datasets.importing.addresses import check_not_address
from kmexp.datasets.importing.vocabulary import ALL_ROLES

LAYOUTS = {"transactions": "Transaction lines", "baskets": "One basket per line", "table": "Plain table of numbers"}
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "spaces": " "}
DECIMAL_MARKS = {"point": ".", "comma": ","}
ALL_SHEETS = "all"
CHOICES = {
    "layout": list(LAYOUTS),
    "decimal": [*DECIMAL_MARKS, *DECIMAL_MARKS.values()],
    "amount_per": ["line", "basket"],
    "discount_as": ["money", "percent"],
}
_LISTS = ("join", "on", "missing", "guest", "not_guest", "noise")


class NeedsChoice(InputError):
    """The file can be read in more than one way, and only its owner knows which. Each option is one reading."""


@dataclass(frozen=True)
class ImportOptions:
    roles: Mapping[str, str] = field(default_factory=dict)  # role → column; "" leaves the role unused
    layout: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    table: str | None = None
    query: str | None = None
    header_row: int | None = None  # a line number; 0 means that there is no header
    join: tuple[str, ...] = ()  # look-up files, or tables of the same database
    on: tuple[str, ...] = ()  # the key of each
    decimal: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    guest: tuple[str, ...] = ()  # "" says that there is no placeholder
    not_guest: tuple[str, ...] = ()  # real customers who look like placeholders
    label_file: str | None = None
    noise: tuple[str, ...] = ()  # labels that are no class, besides the usual ones; "" says that those are classes
    amount_per: str | None = None
    discount_as: str | None = None
    only_currency: str | None = None
    keep_cancelled: bool = False
    skip_bad_rows: bool = False

    @staticmethod
    def of(given: Mapping[str, Any]) -> "ImportOptions":
        """From the command's options, in which each role is one."""
        chosen = {name: value for name, value in given.items() if value is not None}
        others = [option.name for option in fields(ImportOptions) if option.name != "roles"]
        for name in chosen:
            check_choice("option", name, [*ALL_ROLES, *others])
        for name in chosen.keys() & set(_LISTS):
            several = isinstance(chosen[name], list | tuple)
            chosen[name] = tuple(map(str, chosen[name] if several else [chosen[name]]))
        if "label_file" in chosen:
            chosen["label_file"] = str(chosen["label_file"])
        for file in (*chosen.get("join", ()), chosen.get("label_file")):
            check_not_address(file)
        roles = {role: str(chosen.pop(role)) for role in ALL_ROLES if role in chosen}
        return ImportOptions(roles, **chosen)

    @property
    def reading(self) -> tuple[object, ...]:
        """The options that change which cells are staged. The others can be changed without reading the file again."""
        how = (self.encoding, self.separator, self.sheet, self.table, self.query, self.header_row, self.join)
        guesses = (self.layout is None and not self.roles, self.allows_bare_numbers)
        return (*how, self.label_file, self.layout == "baskets", *guesses)

    @property
    def allows_bare_numbers(self) -> bool:
        """Whether nothing that was said stands against reading text as `numpy.loadtxt` does."""
        has_roles = any(column for role, column in self.roles.items() if role != "label")
        has_format = self.separator not in (None, "spaces") or self.decimal in ("comma", ",") or self.header_row
        return self.layout in (None, "table") and not (has_roles or has_format or self.join)

    def __post_init__(self) -> None:
        for role in self.roles:
            check_choice("role", role, ALL_ROLES)
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in choices:
                raise InputError(f"Unknown value {value!r}. Choose from: {', '.join(choices)}.", about=name)
        separator = self.separator or ","
        if separator not in SEPARATORS and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError(f"Give one character or one of: {', '.join(SEPARATORS)}.", about="separator")
        if self.table and self.query:
            raise InputError("Give a table or a query, and not both.", Option("table"), Option("query"))
        if self.label_file and self.roles.get("label"):
            raise InputError(
                "Give a label column or a file of labels, not both.", Option("label"), Option("label_file")
            )
        if self.label_file and self.layout not in (None, "table"):
            raise InputError("Only a plain table has true labels.", Option("layout", "table"), about="label_file")
        if both := sorted(set(self.guest) & set(self.not_guest) - {""}):
            raise InputError(f"{both[0]!r} cannot be both a guest and a real customer.", about="not_guest")
        if len(self.on) > len(self.join):
            raise InputError("There are more keys than look-up tables.", about="on")
