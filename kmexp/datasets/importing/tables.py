"""A plain table: its columns of numbers, with an id for each row, its text, and perhaps true labels."""

import re

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option
from kmexp.datasets.catalogue import About
from kmexp.datasets.importing import labels, numbers, rejecting
from kmexp.datasets.importing.columns import Conversion
from kmexp.datasets.importing.ids import convert_id
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.sources.header import column_names
from kmexp.datasets.importing.vocabulary import header_says, names_an_id
from kmexp.datasets.importing.writing import write_lines

_NUMERIC_SHARE = 0.8  # a column with fewer readable numbers than this is text


def write_table(connection: sql.Connection, plan: ImportPlan, options: ImportOptions) -> About:
    rejecting.screen_rows(connection, plan)
    numeric, ids = _numbers_and_ids(connection, plan)
    names = [column.name for column in numeric]
    texts = [column for column in plan.roleless_columns if column not in names]
    key = _key_column(connection, plan, ids, texts)
    kept = [column for column in texts if column != key]

    notes: list[Message] = []
    converted, formats = numbers.convert(numeric, options.decimal, plan.separator)
    conversions = {f"v{place}": conversion for place, conversion in enumerate(converted)}
    values = {name: name for name in conversions}
    if key:
        conversions["key"] = convert_id(connection, plan, key, notes)
        values["id"] = "coalesce(key, 'line ' || line)"
    else:
        values["id"] = "(row_number() OVER (ORDER BY line))::VARCHAR"

    roles = dict(plan.roles)
    source = "body"
    if plan.staged.labels:
        conversions["label"] = labels.match_to_rows(connection, plan.staged.labels, options)
        if "label" in roles:
            kept.append(roles["label"])  # another labelling is no feature either
        roles["label"] = column_names([*plan.columns, "label"], len(plan.columns) + 1)[-1]
        source = labels.LABELLED_BODY
    elif "label" in roles:
        conversions["label"] = convert_id(connection, plan, roles["label"], notes)
    if "label" in roles:
        values |= {"label": "label", "truth": "-1::BIGINT"}  # until the classes are numbered

    if plan.is_declared_table or not numeric:  # a row with no number keeps its place, where it would pass for a note
        conversions["place"] = Conversion(name="line", cell="line", value="line", problem=None)
    write_lines(connection, plan, source, conversions, values, kept)
    return About(
        layout="table",
        totals={},
        roles=roles,
        numeric_columns=names,
        id_columns=[name for name in names if name in ids],
        kept_columns=kept,
        key_column=key,
        columns=plan.columns,
        date_format=options.date_format or "",
        formats=formats,
        notes=notes,
        has_truth="label" in roles,
    )


def _numbers_and_ids(connection: sql.Connection, plan: ImportPlan) -> tuple[list[numbers.Survey], list[str]]:
    """The columns to store as numbers, and the names of those that hold ids. A column can be both."""
    surveys = numbers.survey(connection, plan, plan.roleless_columns)
    numeric = [column for column in surveys if _is_numeric(plan, column) and not _is_padded_code(plan, column.name)]
    ids = [column.name for column in surveys if names_an_id(column.name)]
    if numeric and _counts_rows(connection, plan, numeric[0].cell):
        ids.insert(0, numeric[0].name)
    if all(column.name in ids for column in numeric) and not _has_dates_or_categories(plan):
        raise _no_numbers(plan)
    return [column for column in numeric if column.name not in ids or _is_small(connection, column.cell)], ids


def _key_column(connection: sql.Connection, plan: ImportPlan, ids: list[str], texts: list[str]) -> str:
    """The column that names each row, or "" if none does."""
    if "customer" in plan.roles:
        return plan.roles["customer"]
    if ids:
        return ids[0]
    first = plan.columns[0]
    return first if first in texts and _is_unique(connection, "c0") else ""


def _is_numeric(plan: ImportPlan, column: numbers.Survey) -> bool:
    return bool(column.typed) if plan.is_declared_table else column.readable_share >= _NUMERIC_SHARE


def _is_padded_code(plan: ImportPlan, name: str) -> bool:
    """A postcode or a phone number, which as a number would lose its leading zero."""
    return not header_says(name, "measure") and any(re.fullmatch(r"0\d{4,}", cell) for cell in plan.sample[name].values)


def _has_dates_or_categories(plan: ImportPlan) -> bool:
    """Under a header. A single column of repeated values is more likely a file that was split wrongly."""
    columns = plan.roleless_samples
    categories = sum(1 < column.distinct <= len(column.values) / 2 for column in columns)
    has_dates = "customer" in plan.roles and any(column.date_share > 0.9 for column in columns)
    return bool(plan.header or plan.staged.first.types) and (categories >= 2 or has_dates)


def _no_numbers(plan: ImportPlan) -> InputError:
    if plan.is_declared_table:
        return InputError("The data has no numeric column to cluster, apart from any label or id.")
    return InputError(
        "The file has no column of numbers, and no headers that say what its columns are. Check the "
        "sheet, the separator and the header line. For sales lines, name the "
        "columns. For one basket per line, choose that layout.",
        *map(Option, ("sheet", "separator", "header_row", "customer", "date", "amount")),
        Option("layout", "baskets"),
    )


def _counts_rows(connection: sql.Connection, plan: ImportPlan, cell: str) -> bool:
    """Whether the first column is a running number under a blank header, as data frames write their index."""
    if cell != "c0" or not plan.header or plan.header[0].strip():
        return False
    return _is_unique(connection, "TRY_CAST(c0 AS UBIGINT)")


def _is_unique(connection: sql.Connection, value: str) -> bool:
    return bool(sql.one_row(connection, f"SELECT count(DISTINCT {value}) = count(*) FROM body")[0])


def _is_small(connection: sql.Connection, cell: str) -> bool:
    """Whether an id column could be a feature if the user insists: plain whole numbers that a double holds."""
    plain = f"regexp_full_match({cell}, '(0|[1-9][0-9]{{0,14}})([.]0)?')"
    return bool(sql.one_row(connection, f"SELECT bool_and({plain}) FROM body")[0])
