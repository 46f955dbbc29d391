"""The `kmexp` command."""

import atexit
import faulthandler
import gc
import importlib
import io
import os
import sys

import click

import kmexp
from kmexp.base.errors import InputError
from kmexp.cli.output import INTERRUPTED, SPELL_OUT
from kmexp.cli.wording import worded

_MODULES = {
    "import": "data",
    "datasets": "data",
    "run": "running",
    "resume": "running",
    "list": "experiments",
    "cancel": "experiments",
    "delete": "experiments",
    "export": "exporting",
    "segment": "segments",
    "compile": "kernels",
}


@click.command()
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="Listen on this port. The default is 8501, or the next free one.",
)
@click.option("--scheduler", metavar="ADDRESS", envvar="KMEXP_SCHEDULER", help="Run experiments on this Dask cluster.")
@click.option(
    "--algorithm",
    "algorithms",
    multiple=True,
    metavar="FILE.py:CLASS",
    help="Offer your own algorithm. You can repeat this option.",
)
@click.option(
    "--score",
    "scores",
    multiple=True,
    metavar="FILE.py:FUNCTION",
    help="Offer your own score. You can repeat this option.",
)
def app(port: int | None, scheduler: str | None, algorithms: tuple[str, ...], scores: tuple[str, ...]) -> None:
    """Start the dashboard, on this machine only."""
    from kmexp.experiments.design.algorithm_list import loaded
    from kmexp.experiments.design.spec import parse_spec
    from kmexp.methods import loading

    spec = parse_spec({"scores": scores}, may_import=True)
    loading.offer(list(loaded(algorithms, may_import=True)), spec.scores)
    os.environ["KMEXP_SCHEDULER"] = scheduler or ""
    # By name, since the two shells share nothing else, and no other command should wait for Streamlit to load.
    importlib.import_module("kmexp.ui.server").serve(port)


class _Commands(click.Group):
    """Each command's module is loaded only when it is asked for, since those for experiments take a second."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return ["app", *_MODULES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == "app":
            return app
        if cmd_name not in _MODULES:
            return None
        commands: list[click.Command] = importlib.import_module(f"kmexp.cli.{_MODULES[cmd_name]}").commands()
        return next(command for command in commands if command.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(kmexp.__version__)
def _commands() -> None:
    """Compare k-means algorithms fairly, and find customer segments in transaction data.

    To begin, run kmexp app. To see a command's options, run kmexp COMMAND --help.
    """


def main(arguments: list[str] | None = None) -> None:
    # The collector would otherwise spend a second of each command on the objects that the libraries bring.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    faulthandler.enable(2)  # so that a crash in a user's module shows the line at fault
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected output on Windows has a code page with no β
            stream.reconfigure(errors=SPELL_OUT)
    try:
        sys.exit(_commands.main(arguments, "kmexp", standalone_mode=False) or 0)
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
