"""`kmexp import` and `kmexp datasets`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from kmexp.base.errors import InputError
from kmexp.base.paths import check_distinct, kind_of
from kmexp.cli.output import FILE, echo_table, write_file
from kmexp.cli.wording import worded
from kmexp.datasets import library, overview
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import usable_feature_sets
from kmexp.datasets.importing.options import LAYOUTS, SEPARATORS, ImportOptions
from kmexp.datasets.importing.roles import ALL_ROLES
from kmexp.reports.files import MEDIA_TYPES, table_bytes

_REJECTED_SHOWN = 10


def _role_options(command: Callable[..., None]) -> Callable[..., None]:
    for role in reversed(ALL_ROLES):
        command = click.option(f"--{role}", metavar="COLUMN", help=f'The {role} column, or "" for none.')(command)
    return command


@click.command("import")
@click.argument("file", type=FILE)
@click.option("--name", help="The dataset's name. The file's name unless given.")
@_role_options
@click.option("--layout", type=click.Choice(list(LAYOUTS)), help="What one row of the file is.")
@click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y or %m/%d/%Y.")
@click.option("--encoding", help="Such as utf-8, cp1252 or gbk.")
@click.option("--separator", help=f"One character, or: {', '.join(SEPARATORS)}.")
@click.option("--decimal", metavar="point|comma", help="The decimal mark.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--header-row", type=click.IntRange(0), metavar="LINE", help="The header's line number, or 0 for none.")
@click.option("--replace", is_flag=True, help="Replace a dataset of the same name.")
@click.option("--rejected", type=FILE, help="Write the rows that could not be read to this file.")
@click.option("--json", "as_json", is_flag=True, help="Print the totals as JSON.")
def import_(file: Path, name: str | None, replace: bool, rejected: Path | None, as_json: bool, **given: Any) -> None:
    """Import a CSV, Excel or Parquet file. What is not given is worked out from the file."""
    kind = rejected and kind_of(rejected, MEDIA_TYPES)
    check_distinct(file, rejected)
    dataset = library.import_file(file, name, ImportOptions.of(given), replace=replace)
    if as_json:
        click.echo(json.dumps(dataset.about.totals))
        for role, column in dataset.about.roles.items():
            click.echo(f"{role.capitalize()} column: {column}", err=True)
    else:
        _describe(dataset)
    for note in dataset.about.notes:
        click.echo(worded(note), err=as_json)
    for row in overview.rejected_rows(dataset, _REJECTED_SHOWN).itertuples():
        click.echo(f"Line {row.line} is left out: {row.reason}.", err=True)
    if (more := dataset.about.totals["rejected_rows"] - _REJECTED_SHOWN) > 0 and not rejected:
        click.echo(f"{more:,} more are left out. --rejected FILE lists them all, and so does the Data page.", err=True)
    if rejected and kind:
        write_file(rejected, table_bytes({"rejected": overview.rejected_rows(dataset)}, kind))


def _describe(dataset: Dataset) -> None:
    about = dataset.about
    facts = {
        "layout": LAYOUTS[about.layout],
        **about.formats,
        **{f"{role} column": name for role, name in about.roles.items()},
    }
    facts |= overview.totals_in_words(about) | {"feature sets": ", ".join(usable_feature_sets(about)) or "none"}
    echo_table(["Imported", dataset.name], ([name.capitalize(), value] for name, value in facts.items()))


@click.command()
def datasets() -> None:
    """List the datasets."""
    faults = []
    rows = []
    for name in library.names():
        if library.is_built_in(name) and not library.is_built(name):
            rows.append([name, "", "built in, loaded on first use"])
            continue
        try:
            about = library.open_dataset(name).about
            rows.append([name, f"{about.totals['rows']:,}", ", ".join(usable_feature_sets(about))])
        except InputError as error:
            rows.append([name, "", "cannot be read"])
            faults.append(worded(error.message))
    echo_table(["NAME", "ROWS", "FEATURE SETS"], rows)
    for fault in faults:
        click.echo(fault, err=True)


COMMANDS = (import_, datasets)
