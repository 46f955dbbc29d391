"""`kmexp export`."""

from pathlib import Path

import click

from kmexp.base.errors import InputError
from kmexp.base.paths import kind_of
from kmexp.cli.output import FILE, write_file
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import State
from kmexp.experiments.storage.samples import centres_table
from kmexp.reports.files import TABLE_KINDS, table_bytes
from kmexp.workflows.experiment_files import KINDS, write_results
from kmexp.workflows.exporting import Export
from kmexp.workflows.fit_labels import labels_table


@click.command()
@click.argument("name")
@click.option(
    "--out", type=FILE, required=True, help=f"Write this file. Its ending gives the format: {', '.join(KINDS)}."
)
@click.option("--summary", is_flag=True, help="Write medians and means over the repeats, in place of a row per fit.")
@click.option("--effects", is_flag=True, help="Write how each algorithm differs from the baseline, with 95% intervals.")
@click.option(
    "--ranks", is_flag=True, help="Write the mean ranks over the datasets, or draw the critical-difference diagram."
)
@click.option("--means", is_flag=True, help="Write the mean on each dataset, from which the ranks come.")
@click.option("--tests", is_flag=True, help="Write the p-value of each pair of algorithms over the datasets.")
@click.option("--failures", is_flag=True, help="Count the failed fits by algorithm, value and reason.")
@click.option("--measure", metavar="COLUMN", help="Show this measure, such as silhouette, in the table or figure.")
@click.option("--baseline", default="", metavar="ALGORITHM", help="Compare the other algorithms with this one.")
@click.option("--centres", type=int, metavar="FIT", help="Write the centres of the fit with this number.")
@click.option("--labels", type=int, metavar="FIT", help="Write each row's cluster in the fit with this number.")
def export(
    name: str, out: Path, baseline: str, centres: int | None, labels: int | None, measure: str | None, **tables: bool
) -> None:
    """Write an experiment's results, a figure, its spec or a bundle (.zip) to a file."""
    chosen_fits = [fit for fit in (centres, labels) if fit is not None]
    kind = kind_of(out, TABLE_KINDS if chosen_fits else KINDS)
    asked = [table for table, wanted in tables.items() if wanted]
    if len(asked) + len(chosen_fits) > 1:
        raise InputError("Ask for one table at a time.")
    experiment = records.named(name).against(baseline)
    if centres is not None:
        write_file(out, table_bytes({"centres": centres_table(experiment, centres)}, kind))
        return
    if labels is not None:
        write_file(out, table_bytes({"labels": labels_table(experiment, labels)}, kind))
        return
    if experiment.state != State.FINISHED:
        click.echo(f"It is {experiment.state}, with {experiment.done:,} of {experiment.total:,} fits.", err=True)
    write_export(Export(experiment), out, asked[0] if asked else None, measure)


def write_export(results: Export, out: Path, table: str | None = None, measure: str | None = None) -> None:
    notices = write_results(results, out, table, measure)
    click.echo("\n".join([f"Wrote {out}", *notices]), err=True)


def commands() -> list[click.Command]:
    return [export]
