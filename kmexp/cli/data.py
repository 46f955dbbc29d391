"""`kmexp import` and `kmexp datasets`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kmexp.base.errors import InputError
from kmexp.base.paths import check_distinct, kind_of
from kmexp.cli.output import FILE, echo_table, write_file
from kmexp.cli.wording import worded
from kmexp.datasets import library, overview
from kmexp.datasets.feature_sets import usable_feature_sets
from kmexp.datasets.importing.addresses import is_address
from kmexp.datasets.importing.options import CHOICES, LAYOUTS, SEPARATORS, ImportOptions
from kmexp.datasets.importing.rejecting import TooManyBadRows
from kmexp.datasets.importing.vocabulary import ALL_ROLES

if TYPE_CHECKING:
    import pandas as pd

_REJECTED_SHOWN = 10


def _role_options(command: Callable[..., None]) -> Callable[..., None]:
    for role in reversed(ALL_ROLES):
        command = click.option(f"--{role}", metavar="COLUMN", help=f'Use this as the {role} column. Give "" for none.')(
            command
        )
    return command


@click.command("import")
@click.argument(
    "files", metavar="FILE...|ADDRESS", type=click.Path(dir_okay=False, readable=False), nargs=-1, required=True
)
@click.option("--name", help="Name the dataset. The default is the name of the first file, or of a server's table.")
@_role_options
@click.option("--label-file", type=FILE, help="Read each row's true label from this text, gzipped text or .npy file.")
@click.option(
    "--noise",
    multiple=True,
    metavar="VALUE",
    help='Treat this label as no class, like -1 and "noise". Give "" if every label is a class.',
)
@click.option("--layout", type=click.Choice(list(LAYOUTS)), help="Say what one row of the file is.")
@click.option("--date-format", metavar="FORMAT", help="Read dates in this format, such as %d/%m/%Y or %m/%d/%Y.")
@click.option("--encoding", help="Read the text in this encoding, such as utf-8, cp1252 or gbk.")
@click.option("--separator", help=f"Split lines at this character, or at one of: {', '.join(SEPARATORS)}.")
@click.option("--decimal", metavar="point|comma", help="Read numbers with this decimal mark.")
@click.option(
    "--header-row",
    type=click.IntRange(0),
    metavar="LINE",
    help="Take the header from this line. Give 0 if there is none.",
)
@click.option("--sheet", help="Read this sheet of a workbook. Give all for every sheet.")
@click.option("--table", help="Read this table of a DuckDB or SQLite file, or of a server.")
@click.option("--query", metavar="SQL", help="Read the result of this SELECT on a database, in place of a table.")
@click.option(
    "--join",
    multiple=True,
    metavar="FILE",
    help="Add the columns of this file, table or sheet, such as a list of products. You can repeat this option.",
)
@click.option(
    "--on",
    multiple=True,
    metavar="COLUMN",
    help="Join on this column, or on OURS=THEIRS if its names differ. The default is the shared column.",
)
@click.option(
    "--missing", multiple=True, metavar="TEXT", help="Treat this text as a missing value. You can repeat this option."
)
@click.option(
    "--guest",
    multiple=True,
    metavar="ID",
    help='Treat this customer id as a placeholder for guests. Give "" for none. You can repeat this option.',
)
@click.option(
    "--not-guest",
    multiple=True,
    metavar="ID",
    help="Keep this id as a real customer, though it looks like a guest's. You can repeat this option.",
)
@click.option(
    "--amount-per",
    type=click.Choice(CHOICES["amount_per"]),
    help="Say whether each amount is that of its line, or the total of its basket.",
)
@click.option(
    "--discount-as",
    type=click.Choice(CHOICES["discount_as"]),
    help="Say whether the discount is money or a percentage.",
)
@click.option("--only-currency", metavar="CODE", help="Keep the lines in this currency, and set the others aside.")
@click.option("--keep-cancelled", is_flag=True, help="Count cancelled, failed and refunded orders too.")
@click.option("--skip-bad-rows", is_flag=True, help="Keep the good rows, however many cannot be read.")
@click.option("--replace", is_flag=True, help="Replace a dataset of the same name.")
@click.option(
    "--rejected", type=FILE, help="Write the rows that were left out to this file, even if the import is refused."
)
@click.option("--json", "as_json", is_flag=True, help="Print the totals, the layout and the roles as JSON.")
def import_(
    files: tuple[str, ...], name: str | None, replace: bool, rejected: Path | None, as_json: bool, **given: Any
) -> None:
    """Import text, workbooks, Parquet, .npy, .arff or a database's table.

    Most files need no options, since kmexp works out what is not given. A server's
    address is written like postgresql://USER@HOST/DATABASE.
    """
    if rejected:
        kind_of(rejected, ("csv", "xlsx", "parquet"))
        for file in (*files, *given["join"], *filter(None, [given["label_file"]])):
            check_distinct(Path(file), rejected)
    options = ImportOptions.of(given)
    try:
        if len(files) == 1 and is_address(files[0]):
            dataset = library.import_from_server(files[0], name, options, replace=replace)
        else:
            dataset = library.import_files(list(map(Path, files)), name, options, replace=replace)
    except TooManyBadRows as error:
        _report_rejected(error.rejected, len(error.rejected), rejected)
        raise
    about = dataset.about
    facts = {"layout": LAYOUTS[about.layout], **about.formats, **overview.roles_in_words(about)}
    if as_json:
        click.echo(json.dumps(about.totals | {"layout": about.layout, "roles": about.roles}))
        for fact, value in facts.items():
            click.echo(f"{fact.capitalize()}: {value}", err=True)
    else:
        facts |= overview.totals_in_words(about) | {"feature sets": ", ".join(usable_feature_sets(about)) or "none"}
        echo_table(["Imported", dataset.name], ([fact.capitalize(), value] for fact, value in facts.items()))
    for note in about.notes:
        click.echo(worded(note), err=as_json)
    count = about.totals["rejected_rows"]
    if count or rejected:
        rows = overview.rejected_rows(dataset, None if rejected else _REJECTED_SHOWN)
        _report_rejected(rows, count, rejected)


def _report_rejected(rows: "pd.DataFrame", count: int, path: Path | None) -> None:
    from kmexp.reports.files import table_bytes

    for row in rows.head(_REJECTED_SHOWN).to_dict("records"):
        place = f" of {row['file']}" if "file" in row else ""
        click.echo(f"Line {row['line']}{place} is left out: {row['reason']}.", err=True)
    if path:
        write_file(path, table_bytes({"rejected": rows}, path.suffix.lower()[1:]))
    elif count > _REJECTED_SHOWN:
        click.echo(f"{count - _REJECTED_SHOWN:,} more are left out. --rejected FILE lists them all.", err=True)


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


def commands() -> list[click.Command]:
    return [import_, datasets]
