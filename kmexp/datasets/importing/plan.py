"""How staged cells will be read: the layout, and each role's column."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.columns import find_column
from kmexp.datasets.importing.evidence import Column, sample_columns
from kmexp.datasets.importing.joining import Raw, define_raw
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.roles import Chooser
from kmexp.datasets.importing.sources.cells import NO_ROWS
from kmexp.datasets.importing.staging import Staged
from kmexp.datasets.importing.vocabulary import NUMBER_ROLES, names_an_id, score
from kmexp.datasets.kinds import Kind, kind_of_numbers

_ENOUGH_ROWS = 8  # to take it for more than chance that no customer comes twice
_UNIQUE_SHARE = 0.98  # a list of customers may have a few twice
_SALE_DATE = 8  # the score of headers such as "date" and "order date", but not "created"


@dataclass(frozen=True)
class Plan:
    staged: Staged
    raw: Raw
    layout: str
    roles: dict[str, str]
    sample: dict[str, Column]
    question: NeedsChoice | None = None  # which must be answered before anything is imported

    @property
    def columns(self) -> list[str]:
        return self.raw.columns

    @property
    def header(self) -> list[str] | None:
        return self.staged.parts[0].header

    @property
    def is_declared_table(self) -> bool:
        return self.layout == "table" and self.staged.is_declared

    @property
    def notes(self) -> list[Message]:
        return [*self.staged.notes, *self.raw.notes]

    def cell(self, role: str) -> str:
        """The staged column that holds a role."""
        return self.cell_of(self.roles[role])

    def cell_of(self, column: str) -> str:
        return f"c{self.columns.index(column)}"

    def typed_number(self, column: str) -> str | None:
        position = self.columns.index(column)
        return f"n{position}" if position in self.raw.numbers else None

    def evidence(self, role: str) -> Column | None:
        return self.sample[self.roles[role]] if role in self.roles else None

    @property
    def roleless_columns(self) -> list[str]:
        return [column for column in self.columns if column not in self.roles.values()]


def make_plan(connection: sql.Connection, staged: Staged, options: ImportOptions) -> Plan:
    """Defines the view `raw` on the connection."""
    raw = define_raw(connection, staged, options)
    if staged.parts[0].is_baskets:
        return Plan(staged, raw, "baskets", {}, {})
    sample = {column.name: column for column in sample_columns(connection, staged, raw.columns)}
    if not sample[raw.columns[0]].cells and not sql.one_row(connection, "SELECT count(*) FROM raw")[0]:
        raise InputError(NO_ROWS)
    given = {
        role: sample[find_column(raw.columns, name, role)] if name else None for role, name in options.roles.items()
    }
    chooser = Chooser(list(sample.values()), given)
    if staged.is_declared and _wants_table(options):
        return Plan(staged, raw, "table", _declared_roles(chooser, given, staged), sample)
    is_table = bool(staged.labels) or (_wants_table(options) and _has_one_row_each(connection, raw, chooser))
    layout = options.layout or ("table" if is_table else _layout(chooser, options))
    if layout == "transactions":
        if given.get("label"):
            raise InputError("Only a plain table has true labels.", Option("layout", "table"), about="label")
        roles, question = chooser.roles, chooser.question or _heading_question(chooser, options)
    else:
        kept = {"customer": chooser.roles.get("customer"), "label": chooser.label()}
        roles = {role: column for role, column in kept.items() if column}
        question = None if options.layout or options.roles or is_table else _sales_question(chooser, staged)
    return Plan(staged, raw, layout, {role: column.name for role, column in roles.items()}, sample, question)


def _wants_table(options: ImportOptions) -> bool:
    sales_roles = [role for role, column in options.roles.items() if column and role not in ("customer", "label")]
    return options.layout == "table" or bool(options.label_file) or not (options.layout or sales_roles)


def _declared_roles(chooser: Chooser, given: Mapping[str, Column | None], staged: Staged) -> dict[str, str]:
    """No column of an array or a benchmark gets a role for the look of its values."""
    chosen = {"customer": given.get("customer"), "label": chooser.label()}
    roles = {role: column.name for role, column in chosen.items() if column}
    if "label" not in given and (marked := staged.parts[0].label):
        roles["label"] = marked
    return roles


def _layout(chooser: Chooser, options: ImportOptions) -> str:
    """Sales have baskets, or dates, or customers who come back."""
    roles = chooser.roles
    if options.roles.get("label"):
        return "table"
    if any(column and role != "customer" for role, column in options.roles.items()):
        return "transactions"
    if len(roles) < 2 or not roles.keys() - set(NUMBER_ROLES):
        return "table"
    if "basket" in roles:
        return "transactions"
    if _lists_things(chooser):
        return "table"
    comes_back = "customer" in roles and roles["customer"].repeats and roles.keys() & {"amount", "price", "quantity"}
    return "transactions" if roles.keys() & {"date", "item"} or comes_back or len(chooser.free) < 2 else "table"


def _has_one_row_each(connection: sql.Connection, raw: Raw, chooser: Chooser) -> bool:
    """Whether each customer has one row, whatever dates and amounts stand beside it."""
    roles = chooser.roles
    if "basket" in roles or {"date", "customer", "item"} <= roles.keys():
        return False
    is_sale_date = "date" in roles and score(roles["date"].name, "date") >= _SALE_DATE
    if "customer" in roles:
        keys = [roles["customer"]]
    else:  # beside a sale's date or an item, an id numbers the sales
        keys = [] if is_sale_date or "item" in roles else [one for one in chooser.free if _is_key(one)]
    least = 1 if is_sale_date else _UNIQUE_SHARE
    for key in keys:
        if len(key.values) >= _ENOUGH_ROWS and key.distinct >= least * len(key.values):
            cell = f"c{raw.columns.index(key.name)}"  # a sample of a large file misses most of those who come back
            return bool(
                sql.one_row(connection, f"SELECT count(DISTINCT {cell}) >= {least} * count({cell}) FROM raw")[0]
            )
    return False


def _is_key(column: Column) -> bool:
    numbers = np.array(column.present_numbers)
    is_counter = column.number_share == 1 and kind_of_numbers(column.name, numbers) is Kind.ID
    return is_counter or names_an_id(column.name) or score(column.name, "customer") > 0


def _lists_things(chooser: Chooser) -> bool:
    """Measurements with no customer: beside items that come once each, or beside dates that nothing calls a sale's."""
    item, date = chooser.roles.get("item"), chooser.roles.get("date")
    if item:
        is_list = not item.repeats and len(item.values) >= _ENOUGH_ROWS
    else:
        is_list = date is not None and not score(date.name, "date")
    return (
        is_list
        and "customer" not in chooser.roles
        and any(column.number_share > 0.8 and "id" not in column.ideas for column in chooser.free)
    )


def _sales_question(chooser: Chooser, staged: Staged) -> NeedsChoice | None:
    """Dates beside ids that repeat are sales, even under headers that we cannot read."""
    date, part = chooser.roles.get("date"), staged.parts[0]
    if date is None or "customer" in chooser.roles or not (part.header or part.types):
        return None
    unread = [column for column in chooser.free if not column.ideas]
    repeating = [one for one in unread if one.repeats and one.distinct > len(one.values) / 20 and not one.has_fractions]
    ids = [one for one in repeating if one.number_share < 0.5 or one.share_with_one(date.days) >= 0.8]
    if not ids:
        return None
    return NeedsChoice(
        f"With dates in {date.name} and repeating values in {ids[0].name}, these look like sales, but the headers do "
        "not say which column is which. Name the roles, or read it as a plain table.",
        *map(Option, ("customer", "basket", "amount")),
        Option("layout", "table"),
    )


def is_heading(column: Column, date: Column | None) -> bool:
    """Whether it is filled only on rows of its own, above the lines that it applies to."""
    if date is None or not column.values or column.number_share > 0.5:
        return False
    return not any(cell and day for cell, day in zip(column.cells, date.cells, strict=True))


def _heading_question(chooser: Chooser, options: ImportOptions) -> NeedsChoice | None:
    if "customer" in chooser.roles or "customer" in options.roles:
        return None
    date = chooser.roles.get("date")
    for column in chooser.free[:2]:
        if date and is_heading(column, date):
            above_a_sale = [cell for cell, day in zip(column.cells, date.cells[1:], strict=False) if cell and day]
            if len(above_a_sale) > 1:
                return NeedsChoice(
                    f"The lines stand under headings in {column.name}, such as {above_a_sale[0]!r}. "
                    "Are those customers?",
                    Option("customer", column.name),
                    Option("customer", ""),
                )
    return None
