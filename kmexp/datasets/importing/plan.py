"""How staged cells will be read: the layout, and each role's column."""

from dataclasses import dataclass
from functools import partial

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option
from kmexp.datasets.importing.assignment import RoleAssignment
from kmexp.datasets.importing.columns import find_column
from kmexp.datasets.importing.evidence import SampledColumn, sample_columns
from kmexp.datasets.importing.joining import Raw, define_raw
from kmexp.datasets.importing.layout import SALES, TABLE, UNSURE, Contents, layout_of
from kmexp.datasets.importing.missing_roles import MissingRoles, heading_question
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.roles import assign_roles, label_of
from kmexp.datasets.importing.sources.cells import NO_ROWS
from kmexp.datasets.importing.staging import Staged


@dataclass(frozen=True)
class ImportPlan:
    staged: Staged
    raw: Raw
    layout: str
    roles: dict[str, str]
    sample: dict[str, SampledColumn]
    question: NeedsChoice | None = None  # which must be answered before anything is imported

    @property
    def columns(self) -> list[str]:
        return self.raw.columns

    @property
    def header(self) -> list[str] | None:
        return self.staged.first.header

    @property
    def own_columns(self) -> list[str]:
        """Without those of look-up tables."""
        return self.staged.first.columns

    @property
    def separator(self) -> str | None:
        return self.staged.first.formats.get("separator")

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

    def evidence(self, role: str) -> SampledColumn | None:
        return self.sample[self.roles[role]] if role in self.roles else None

    @property
    def roleless_columns(self) -> list[str]:
        return [column for column in self.columns if column not in self.roles.values()]

    @property
    def roleless_samples(self) -> list[SampledColumn]:
        return [self.sample[name] for name in self.roleless_columns]


def make_plan(connection: sql.Connection, staged: Staged, options: ImportOptions) -> ImportPlan:
    """Defines the view `raw` on the connection."""
    raw = define_raw(connection, staged, options)
    if staged.first.is_baskets:
        return ImportPlan(staged, raw, "baskets", {}, {})
    sample = {column.name: column for column in sample_columns(connection, staged, raw.columns)}
    if not sample[raw.columns[0]].cells and not sql.one_row(connection, "SELECT count(*) FROM raw")[0]:
        raise InputError(NO_ROWS)
    given: dict[str, SampledColumn | None] = {}
    for role, name in options.roles.items():
        given[role] = sample[find_column(raw.columns, name, role)] if name else None
    assignment = assign_roles(list(sample.values()), given)
    missing = MissingRoles(assignment)
    contents = Contents(staged, assignment, missing, unique_share=partial(_unique_share, connection, raw))
    layout = options.layout or layout_of(contents)
    if layout != SALES:
        question = missing.question(may_be_table=True) if layout == UNSURE else None
        return ImportPlan(staged, raw, TABLE, _table_roles(assignment, staged), sample, question)
    if given.get("label"):
        raise InputError("Only a plain table has true labels.", Option("layout", "table"), about="label")
    question = assignment.questions[0] if assignment.questions else heading_question(assignment) or missing.question()
    roles = {role: column.name for role, column in assignment.roles.items()}
    return ImportPlan(staged, raw, SALES, roles, sample, question)


def _unique_share(connection: sql.Connection, raw: Raw, column: SampledColumn) -> float:
    cell = f"c{raw.columns.index(column.name)}"
    return float(sql.one_row(connection, f"SELECT count(DISTINCT {cell}) / count({cell}) FROM raw")[0])


def _table_roles(assignment: RoleAssignment, staged: Staged) -> dict[str, str]:
    """No column of an array or a benchmark is a customer for the look of its values."""
    customer = assignment.given.get("customer") if staged.is_declared else assignment.roles.get("customer")
    chosen = {"customer": customer, "label": label_of(assignment)}
    roles = {role: column.name for role, column in chosen.items() if column}
    if "label" not in assignment.given and staged.first.label:
        roles["label"] = staged.first.label
    return roles
