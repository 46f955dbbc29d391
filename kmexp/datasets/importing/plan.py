"""How a file will be read, worked out from its first rows: its kind, header, layout and column roles."""

import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets import limits
from kmexp.datasets.importing import header
from kmexp.datasets.importing.delimited import DelimitedText, too_large
from kmexp.datasets.importing.header import Row
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.parquet import ParquetFile
from kmexp.datasets.importing.roles import NUMBER_ROLES, candidates, propose_roles
from kmexp.datasets.importing.workbook import Sheet

NO_ROWS = "The file has no rows of data. Check that the export finished and that this is the right file or sheet."

Source = DelimitedText | Sheet | ParquetFile


@dataclass(frozen=True)
class Plan:
    source: Source
    layout: str
    columns: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    header: Row | None = None
    first_line: int = 1

    def cell(self, role: str) -> str:
        """The staged column that holds a role."""
        return self.cell_of(self.roles[role])

    def cell_of(self, column: str) -> str:
        return f"c{self.columns.index(column)}"

    @property
    def roleless_columns(self) -> list[str]:
        return [column for column in self.columns if column not in self.roles.values()]

    def is_typed_number(self, cell: str) -> bool:
        return isinstance(self.source, ParquetFile) and int(cell[1:]) in self.source.numeric


def is_workbook(path: Path) -> bool:
    return _signature(path) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_parquet(path: Path) -> bool:
    return _signature(path) == b"PAR1"


def make_plan(path: Path, options: ImportOptions) -> Plan:
    source = _open_source(path, options)
    heading, first_line = None, 1
    if isinstance(source, ParquetFile):
        if options.layout == "baskets":
            raise InputError(
                "One basket per line needs a text or Excel file. Read Parquet as lines.",
                Option("layout", "transactions"),
            )
        columns = source.columns
    else:
        head = list(islice((row for row in source.rows() if header.filled(row[1])), header.HEAD_ROWS))
        if not head:
            raise InputError(NO_ROWS)
        if options.layout == "baskets" or (options.layout is None and not options.roles and _looks_like_baskets(head)):
            return Plan(source, "baskets", first_line=_first_basket(head, options.header_row))
        heading, first_line = _locate_header(head, options.header_row)
        heading = heading and header.with_row_names(heading, [row for row in head if row[0] >= first_line])
        widths = [header.extent(cells) for line, cells in head if line >= first_line]
        if not widths:
            raise InputError(NO_ROWS)
        width = header.extent(heading[1]) if heading else header.usual(widths)[0]
        if heading and header.usual(widths)[0] <= len(heading[1]):
            width = max(width, header.usual(widths)[0])  # the last headers are there, but blank
        columns = header.column_names(heading[1] if heading else [], min(width, limits.COLUMNS + 1))
    if len(columns) > limits.COLUMNS:
        raise InputError(f"The file has more than the limit of {limits.COLUMNS:,} columns. Leave some out.")
    roles = _assign_roles(columns, options)
    layout = options.layout or _guess_layout(columns, roles, options)
    if layout == "table":
        roles = {role: column for role, column in roles.items() if role in ("customer", "label")}
        if "label" not in options.roles and (labels := candidates("label", columns)):
            roles["label"] = labels[0]
    return Plan(source, layout, columns, roles, heading, first_line)


def _signature(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _open_source(path: Path, options: ImportOptions) -> Source:
    if is_workbook(path):
        return Sheet(path, options.sheet)
    if path.stat().st_size > limits.UNPACKED_BYTES:
        raise InputError(too_large())
    if options.sheet is not None:
        raise InputError("Only a workbook has sheets, and this file is not one.", about="sheet")
    return ParquetFile(path) if is_parquet(path) else DelimitedText(path, options)


def _locate_header(head: list[Row], line: int | None) -> tuple[Row | None, int]:
    if line is None:
        return header.find_header(head)
    found = next((row for row in head if row[0] == line), None)
    if found is None and line != 0:
        raise InputError(
            f"{line} is not a filled line near the top of the file. Use 0 for no header.", about="header_row"
        )
    return found, line + 1


def _looks_like_baskets(head: list[Row]) -> bool:
    """Rows of words, of many different lengths, with no header."""
    cells = [cell for _, row in head for cell in row if cell.strip()]
    return (
        len(head) >= 10
        and header.usual([header.extent(row) for _, row in head])[1] < 0.6
        and sum(map(header.looks_like_value, cells)) < len(cells) / 10
        and all(header.roles_named(row) < 2 for _, row in head[:40])
    )


def _first_basket(head: list[Row], header_row: int | None) -> int:
    if header_row is not None:
        return header_row + 1
    line, cells = head[0]
    return line + all(re.fullmatch(r"(?i)((items?|products?|商品)[\s_(s)]*\d*)?", cell.strip()) for cell in cells)


def _assign_roles(columns: list[str], options: ImportOptions) -> dict[str, str]:
    chosen = {role: _find_column(columns, name, role) for role, name in options.roles.items() if name}
    return propose_roles([column for column in columns if column not in chosen.values()], list(options.roles)) | chosen


def _find_column(columns: list[str], name: str, role: str) -> str:
    matches = [name] if name in columns else [c for c in columns if c.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise InputError(
            f"{name!r} is not a column. The columns are: {', '.join(columns[:50])}. "
            "If the header is elsewhere, give its line, or 0 for none.",
            Option("header_row"),
            about=role,
        )
    return matches[0]


def _guess_layout(columns: list[str], roles: dict[str, str], options: ImportOptions) -> str:
    if any(column and role not in ("customer", "label") for role, column in options.roles.items()):
        return "transactions"
    if "label" in roles:
        return "table"
    describes_events = roles.keys() & {"basket", "date", "item"} or len(columns) - len(roles) < 2
    return "transactions" if len(roles) >= 2 and describes_events and roles.keys() - set(NUMBER_ROLES) else "table"
