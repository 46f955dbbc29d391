"""The `kmexp` command."""

import os
import sys

import click

import kmexp
from kmexp.cli import data, experiments, segments
from kmexp.datasets.errors import InputError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(kmexp.__version__)
def commands() -> None:
    """Fair k-means experiments and customer segments on transaction data."""


@commands.command()
@click.option("--port", type=click.IntRange(1, 65535), help="8501, or the next free one, unless given.")
@click.option("--scheduler", metavar="ADDRESS", envvar="KMEXP_SCHEDULER", help="Run experiments on this Dask cluster.")
def app(port: int | None, scheduler: str | None) -> None:
    """Start the dashboard, on this machine only."""
    command = [sys.executable, "-P", "-m", "kmexp.ui.server", *([f"--server.port={port}"] if port else [])]
    os.execve(sys.executable, command, os.environ | {"KMEXP_SCHEDULER": scheduler or ""})


for _command in (*data.COMMANDS, *experiments.COMMANDS, segments.segment):
    commands.add_command(_command)


def main(arguments: list[str] | None = None) -> None:
    try:
        sys.exit(commands.main(arguments, "kmexp", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except (InputError, click.ClickException) as error:
        click.echo(f"Error: {error.format_message() if isinstance(error, click.ClickException) else error}", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
