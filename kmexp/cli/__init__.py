"""The `kmexp` command."""

import importlib
import io
import os
import sys

import click

import kmexp
from kmexp.base.errors import InputError
from kmexp.cli import data, experiments, segments
from kmexp.cli.output import INTERRUPTED, SPELL_OUT
from kmexp.cli.wording import worded
from kmexp.experiments.design.spec import parse_spec
from kmexp.methods import loading


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="8501, or the next free one, unless given.")
@click.option("--scheduler", metavar="ADDRESS", envvar="KMEXP_SCHEDULER", help="Run experiments on this Dask cluster.")
@click.option(
    "--algorithm",
    "algorithms",
    multiple=True,
    metavar="FILE.py:CLASS",
    help="Offer your own algorithm. Can be repeated.",
)
def app(port: int | None, scheduler: str | None, algorithms: tuple[str, ...]) -> None:
    """Start the dashboard, on this machine only."""
    loading.offer(parse_spec({"algorithms": algorithms}, may_import=True).algorithms if algorithms else ())
    os.environ["KMEXP_SCHEDULER"] = scheduler or ""
    # By name, since the two shells share nothing else, and no other command should wait for Streamlit to load.
    importlib.import_module("kmexp.ui.server").serve(port)


def _commands() -> click.Group:
    group = click.Group(
        commands=[app, *data.COMMANDS, *experiments.commands(), segments.segment],
        help="Fair k-means experiments and customer segments on transaction data.",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    return click.version_option(kmexp.__version__)(group)


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected output on Windows has a code page with no β
            stream.reconfigure(errors=SPELL_OUT)
    try:
        sys.exit(_commands().main(arguments, "kmexp", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message())
    except InputError as error:
        _fail(worded(error.message))
    except click.Abort:
        sys.exit(INTERRUPTED)


def _fail(message: str) -> None:
    click.echo(f"Error: {message}", err=True)
    sys.exit(2)
