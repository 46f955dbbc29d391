"""`kmexp list`, `kmexp cancel` and `kmexp delete`."""

import click

from kmexp.cli.output import echo_table
from kmexp.experiments.analysis.failures import failure_sentences, failure_table
from kmexp.experiments.running import queue
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import failed_counts, fits_table
from kmexp.experiments.storage.records import State


@click.command("list")
def list_() -> None:
    """List the experiments, newest first."""
    known = records.experiments()
    failed = failed_counts(known)
    rows = []
    for one in known:
        fits = f"{one.done}/{one.total}"
        created = f"{one.created:%Y-%m-%d %H:%M}"
        rows.append([one.name, one.state, fits, failed.get(one.id, 0), ", ".join(one.spec.dataset), created])
    echo_table(["NAME", "STATE", "FITS", "FAILED", "DATASET", "CREATED"], rows)
    for experiment in known:
        if experiment.id in failed:
            for sentence in failure_sentences(failure_table(fits_table(experiment))):
                click.echo(f"In {experiment.name!r}: {sentence}")
        ahead = queue.ahead_of(experiment) if experiment.state == State.QUEUED else []
        if ahead:
            click.echo(f"{experiment.name!r} waits for {ahead[0].name!r}.")


@click.command()
@click.argument("name")
def cancel(name: str) -> None:
    """Stop an experiment. Its finished fits are kept, and it can be resumed."""
    experiment = queue.cancel(records.named(name))
    click.echo(f"{experiment.name!r} is {experiment.state}, with {experiment.done:,} of {experiment.total:,} fits.")


@click.command()
@click.argument("name")
def delete(name: str) -> None:
    """Delete an experiment and its fits for good."""
    experiment = records.named(name)
    records.delete(experiment.id)
    click.echo(f"Deleted {experiment.name!r}.")


def commands() -> list[click.Command]:
    return [list_, cancel, delete]
