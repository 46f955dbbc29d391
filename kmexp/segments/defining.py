"""Which columns of a plain table define the segments, and the feature table that they make."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError, check_choice
from kmexp.base.frames import unclashed
from kmexp.base.messages import counted
from kmexp.datasets import limits
from kmexp.datasets.catalogue import About, Dataset
from kmexp.datasets.feature_table import FeatureTable, Whole
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.scope import Scope
from kmexp.datasets.table_columns import PlainTable, TableColumn, column_kinds, column_names, read_table
from kmexp.segments.encoding import MOST_LEVELS, Encoding, by_coordinate

_MOSTLY_EMPTY = 0.5
_NEARLY_CONSTANT = 0.9  # the share of the rows with one value, at which a measure acts as a rare flag
_CLOSE = 0.02
UNUSED_KINDS = (ColumnKind.ID, ColumnKind.CONSTANT)


def read_with_choices(dataset: Dataset, kinds: Mapping[str, str], asked: Collection[str], scope: Scope) -> PlainTable:
    """Numbers that the user asks for by name are a measure, even where they look like an id or never vary."""
    for name in (*kinds, *asked):
        check_choice("column", name, column_names(dataset.about))
    chosen = {name: ColumnKind(kind) for name, kind in kinds.items()}
    for name in asked:
        is_numeric = name in dataset.about.numeric_columns
        if name not in chosen and is_numeric and column_kinds(dataset)[name] in UNUSED_KINDS:
            chosen[name] = ColumnKind.MEASURE
    return read_table(dataset, chosen, scope)


def defining_columns(
    table: PlainTable, about: About, named: Sequence[str] = (), weights: Mapping[str, float] | None = None
) -> list[TableColumn]:
    """The named columns, or else the usual ones, together with those that have a weight above 0."""
    weights = weights or {}
    by_name = {column.name: column for column in table.columns}
    offered = [column for column in table.columns if weights.get(column.name, 1)]
    added = [name for name, weight in weights.items() if weight]
    if named:
        chosen = [by_name[name] for name in dict.fromkeys([*named, *added]) if weights.get(name, 1)]
    else:
        usual = _usual(offered, about, has_others=bool(added))
        wanted = {*added, *(column.name for column in usual)}
        chosen = [column for column in offered if column.name in wanted]
    for column in chosen:
        if column.kind in UNUSED_KINDS or not column.cells.count():
            what = {ColumnKind.ID: "an id", ColumnKind.CONSTANT: "a constant"}.get(column.kind, "empty")
            raise InputError(f"{column.name!r} is {what}, so it cannot define segments. Leave it out.")
    if not chosen and len(offered) < len(table.columns):
        raise InputError("Every column has been left out. Give at least one a weight above 0.")
    if not chosen:
        raise InputError("No column can define segments: each is an id, a constant or the label. Change one's kind.")
    return chosen


def _usual(columns: list[TableColumn], about: About, has_others: bool) -> list[TableColumn]:
    """Measures and dates. Only where there is nothing else do flags and categories stand in."""
    usable = [one for one in columns if one.kind not in UNUSED_KINDS and one.name != about.roles.get("label")]
    usable = [one for one in usable if one.cells.count()]
    measures = [one for one in usable if one.is_quantity and not _why_only_describes(one)]
    if measures or has_others:
        return measures
    return [one for one in usable if not _why_only_describes(one)] or usable


def _why_only_describes(column: TableColumn) -> str:
    """Why a column does not define segments unless it is asked for."""
    if column.kind is not ColumnKind.FLAG and column.gaps > _MOSTLY_EMPTY * len(column.cells):
        return "mostly empty"
    if not column.is_quantity:
        shares = column.cells.value_counts(normalize=True)
        return "spread over too many values" if shares.head(MOST_LEVELS).sum() < 0.5 else ""
    filled = column.cells.dropna()
    if column.kind is ColumnKind.MEASURE and _is_all_but_a_flag(filled.to_numpy(float)):
        return "nearly always close to 0 or 1"
    middle = filled.quantile(0.5, interpolation="nearest")
    return "nearly always the same" if (filled == middle).mean() >= _NEARLY_CONSTANT else ""


def _is_all_but_a_flag(numbers: Floats) -> bool:
    """As is a model's confident prediction of one."""
    if numbers.min() < 0 or numbers.max() > 1:
        return False
    near_zero = (numbers <= _CLOSE).mean()
    near_one = (1 - numbers <= _CLOSE).mean()
    return bool(min(near_zero, near_one) >= _CLOSE and near_zero + near_one >= 1 - _CLOSE)


def feature_table(dataset: Dataset, table: PlainTable, encodings: Sequence[Encoding], scope: Scope) -> FeatureTable:
    """If the whole table would pass the limit, this is a sample, whose `batches()` lead to every row."""
    if scope.as_of and not any(column.kind is ColumnKind.DATE for column in table.columns):
        raise InputError(f"A last day needs a date column, and {dataset.name!r} has none.", about="as_of")
    notes = _notes(table.columns, encodings)
    rows = len(table.ids)
    width = len(by_coordinate(encodings))
    if rows <= limits.slice_rows(width):
        return _encoded(dataset, table, encodings, notes)

    def batches() -> Iterator[FeatureTable]:
        size = limits.batch_rows(width)
        for start in range(0, rows, size):
            batch = table.take(np.arange(start, min(start + size, rows)))
            yield _encoded(dataset, batch, encodings, notes)

    sampled = np.sort(np.random.default_rng(0).choice(rows, limits.sample_rows(width), replace=False))
    sample = _encoded(dataset, table.take(sampled), encodings, notes)
    return sample.as_sample_of(Whole(rows, batches, table.columns))


def _encoded(dataset: Dataset, table: PlainTable, encodings: Sequence[Encoding], notes: list[str]) -> FeatureTable:
    by_name = {column.name: column for column in table.columns}
    names = unclashed([name for encoding in encodings for name in encoding.coordinates], ())
    values = np.empty((len(table.ids), len(names)), order="F")
    start = 0
    for encoding in encodings:
        end = start + len(encoding.coordinates)
        values[:, start:end] = encoding.values_of(by_name[encoding.column])
        start = end
    return FeatureTable(
        "columns",
        names,
        values,
        notes,
        default_scaling="standard",
        basis="",
        counts_baskets=False,
        titles=names,
        id_name=dataset.about.key_column or "id",
        ids=table.ids,
        file_columns=table.columns,
    )


def filled_gaps(column: TableColumn, encoding: Encoding | None) -> int:
    """A flag with one value has no gaps to fill: its empty cells mean no."""
    return column.gaps if encoding and len(encoding.levels) != 1 else 0


def _notes(columns: list[TableColumn], encodings: Sequence[Encoding]) -> list[str]:
    encoded = {encoding.column: encoding for encoding in encodings}
    notes = []
    gaps = []
    for column in columns:
        if count := filled_gaps(column, encoded.get(column.name)):
            gaps.append(f"{count:,} in {column.name}")
        if note := _note_on(column, defines=column.name in encoded):
            notes.append(note)
    if gaps:
        notes.append(f"Gaps: {', '.join(gaps)}. Those rows are placed by their other values, and keep their gaps.")
    return notes


def _note_on(column: TableColumn, defines: bool) -> str:
    if column.doubt:
        return f"{column.name} is not read as dates. {column.doubt} You can do so when you import the file."
    if defines and column.last_day:
        late = int((column.numbers() < 0).sum())
        after = f" It is negative in {counted(late, 'row')}." if late else ""
        return f"{column.name} counts as the number of days before {column.last_day}.{after}"
    if not defines and column.is_quantity:
        reason = _why_only_describes(column)
        if reason:
            return f"{column.name} is {reason}, so it only describes the segments."
    return ""
