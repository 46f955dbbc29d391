"""`kmexp run`, `list`, `resume` and `export`."""

import shlex
import signal
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from kmexp.cli.output import FILE, echo_table, kind_of, write_file
from kmexp.datasets.errors import InputError
from kmexp.experiments import jobs, planning, results, store, summary, tickets, verdict
from kmexp.experiments.algorithms import ALGORITHMS, SEARCHES, STARTS
from kmexp.experiments.runner import Runner, time_left_in_words
from kmexp.experiments.spec import parse_spec, read_toml
from kmexp.experiments.store import Experiment, State
from kmexp.reports.files import MEDIA_TYPES, table_bytes

_KINDS = (*MEDIA_TYPES, "html")
_LARGEST_SPEC = 2_000_000
_STOPPED = 130  # what a shell reports after Ctrl-C

_out = click.option("--out", type=FILE, help="Write the results to a .csv, .xlsx, .parquet or .html file.")
_scheduler = click.option("--scheduler", metavar="ADDRESS", envvar="KMEXP_SCHEDULER", help="Run on this Dask cluster.")


@click.command()
@click.argument("spec_file", metavar="[SPEC.toml]", type=FILE, required=False)
@click.option("--name", help="Made up unless given.")
@click.option("--dataset", help="Default: supermarket.")
@click.option("--features", help="Default: basket-mix, or else the first that the dataset can use.")
@click.option("--algorithms", help=f"Of {', '.join(ALGORITHMS)}. Default: standard,improved.")
@click.option("--k", help="Such as 4,8 or 2..12. Default: 8.")
@click.option("--sizes", help="Such as 1000,10000,all. Default: about eight, up to all rows.")
@click.option("--init", help=f"Of {', '.join(STARTS)}. Default: random.")
@click.option("--search", help=f"Of {', '.join(SEARCHES)}. Default: auto.")
@click.option("--beta", help="Multiples of the automatic β. Default: 1.")
@click.option("--tol", help="Default: 1e-4.")
@click.option("--max-iter", help="Default: 300.")
@click.option("--scaling", help="Of none, standard, robust, log, log-standard. Default: the feature set's own.")
@click.option("--outliers", help="Shares of planted outliers, such as 0,0.05. Default: 0.")
@click.option("--outlier-kind", help="uniform (the default), heavy-tails or slipped-decimal.")
@click.option("--order", help="shuffle (the default) or time.")
@click.option("--theta", help="What fills the pool: item-mean (the default), global-mean or a number.")
@click.option("--column", "columns", multiple=True, help="Use only this column. Can be repeated.")
@click.option("--repeats", help="Default: 10.")
@click.option("--seed", help="Default: 0.")
@_scheduler
@_out
def run(spec_file: Path | None, scheduler: str | None, out: Path | None, **options: Any) -> int:
    """Run a comparison or a sweep, and print the verdict. Options override the spec."""
    if out:
        kind_of(out, _KINDS)
    given = {field: value for field, value in options.items() if value not in (None, ())}
    spec = parse_spec((_read_spec(spec_file) if spec_file else {}) | given)
    store.check_name_free(spec.name)
    loader = planning.SpaceLoader()
    plan = planning.plan(spec, loader)
    return _in_foreground(lambda claim: jobs.submit(plan, claim), scheduler, out, loader)


@click.command()
@click.argument("name")
@_scheduler
@_out
def resume(name: str, scheduler: str | None, out: Path | None) -> int:
    """Run what is left of an experiment."""
    if out:
        kind_of(out, _KINDS)
    return _in_foreground(lambda claim: jobs.resume(store.named(name).id, claim), scheduler, out, None)


@click.command("list")
def list_() -> None:
    """List the experiments, newest first."""
    echo_table(
        ["NAME", "STATE", "FITS", "DATASET", "CREATED"],
        (
            [e.name, e.state, f"{e.done}/{e.total}", e.spec.dataset, f"{e.created:%Y-%m-%d %H:%M}"]
            for e in store.experiments()
        ),
    )


@click.command()
@click.argument("name")
@click.option("--out", type=FILE, required=True, help="A .csv, .xlsx, .parquet or .html file, or .toml for the spec.")
@click.option("--summary", "summarised", is_flag=True, help="Medians and quartiles over repeats, not a row per fit.")
@click.option("--centres", type=int, metavar="FIT", help="The centres of the fit with this number.")
def export(name: str, out: Path, summarised: bool, centres: int | None) -> None:
    """Write an experiment's results to a file."""
    kind = kind_of(out, (*_KINDS, "toml") if centres is None else MEDIA_TYPES)
    experiment = store.named(name)
    if centres is not None:
        write_file(out, table_bytes({"centres": results.centres_table(experiment.id, centres)}, kind))
    elif kind == "toml":
        write_file(out, experiment.spec.to_toml().encode())
    else:
        if experiment.state != State.FINISHED:
            click.echo(f"It is {experiment.state}, with {experiment.done:,} of {experiment.total:,} fits.", err=True)
        _write_results(experiment, out, "summary" if summarised else "fits")


def _read_spec(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _LARGEST_SPEC:
            raise InputError(
                f"{path} is larger than a spec can be ({_LARGEST_SPEC // 10**6} MB). To add data, use kmexp import."
            )
        return read_toml(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _write_results(experiment: Experiment, out: Path, table: str = "fits") -> None:
    from kmexp.reports.report import experiment_file  # Plotly is slow to import

    write_file(out, experiment_file(experiment, results.fits_table(experiment.id), kind_of(out, _KINDS), table))


def _in_foreground(
    start: Callable[[jobs.Claim], Experiment],
    scheduler: str | None,
    out: Path | None,
    loader: planning.SpaceLoader | None,
) -> int:
    with ExitStack() as stack:

        def claim(ticket: str) -> None:
            stack.enter_context(tickets.holding(ticket))

            # A request to stop, not an exception: that could land inside compiled code or a transaction.
            def stop(number: int, _: object) -> None:
                tickets.ask_to_stop(ticket)
                signal.signal(number, signal.SIG_DFL)  # a second Ctrl-C ends it at once

            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, stop))

        experiment = start(claim)
        if experiment.is_active:
            _run_with_progress(experiment, scheduler, loader)
    experiment = jobs.current(experiment.id)
    if experiment.state != State.FINISHED:
        go_on = shlex.join(["kmexp", "resume", *(["--"] if experiment.name.startswith("-") else []), experiment.name])
        click.echo(f"Stopped after {experiment.done:,} of {experiment.total:,} fits. To go on: {go_on}", err=True)
        return _STOPPED
    fits = results.fits_table(experiment.id)
    click.echo(f"{experiment.name}: finished, {experiment.total:,} fits\n")
    _echo_medians(fits)
    click.echo("\n".join([verdict.as_text(fits), *experiment.notes]))
    if out:
        _write_results(experiment, out)
    return 0 if fits["error"].isna().any() else 1


def _run_with_progress(experiment: Experiment, scheduler: str | None, loader: planning.SpaceLoader | None) -> None:
    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("fits {task.description}", markup=False))
    # Drawn between fits, since a thread of its own would run during the timed ones.
    with Progress(*columns, console=console, auto_refresh=False) as bar:
        task, said = bar.add_task("", total=experiment.total, completed=experiment.done), {""}

        def show(done: int, message: str, seconds_left: float | None) -> None:
            if message not in said:
                said.add(message)
                console.print(message, markup=False, highlight=False, soft_wrap=True)
            left = time_left_in_words(seconds_left) if done < experiment.total else ""
            bar.update(task, completed=done, description=left, refresh=True)

        Runner(experiment, scheduler, loader, show).run()


def _echo_medians(fits: Any) -> None:
    by = summary.swept(fits) or ["n_rows"]
    table = summary.summarise(fits, by, ["runtime_s", "iterations", "silhouette"]).filter(regex="^(?!.*_q[27]5$)")
    if 0 < len(table) <= 40:
        header = [name.removesuffix("_median") for name in table.columns]
        echo_table(header, ([*map(summary.format_value, row)] for row in table.itertuples(index=False)))
        click.echo("Medians over repeats.\n")


COMMANDS = (run, list_, resume, export)
