"""`kmexp run`, `resume`, `list`, `cancel`, `delete` and `export`."""

import re
import shlex
from pathlib import Path
from typing import Any

import click

from kmexp.base.errors import InputError
from kmexp.base.paths import kind_of
from kmexp.cli.output import FILE, INTERRUPTED, echo_table, write_file
from kmexp.cli.wording import flag
from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.failures import failure_sentences, failure_table
from kmexp.experiments.design.spec import Spec, fields, parse_spec
from kmexp.experiments.design.toml import read_toml
from kmexp.experiments.running import foreground, queue
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import failed_counts, fits_table
from kmexp.experiments.storage.records import Experiment, State
from kmexp.experiments.storage.samples import centres_table
from kmexp.methods.parameters import Choice, Parameter, Text
from kmexp.reports import verdict
from kmexp.reports.files import TABLE_KINDS, table_bytes
from kmexp.workflows.experiment_files import KINDS, write_results
from kmexp.workflows.exporting import Export
from kmexp.workflows.fit_labels import labels_table

_LARGEST_SPEC = 2_000_000

_out = click.option("--out", type=FILE, help="Write the results to a .csv, .xlsx, .parquet, .html, .tex or .zip file.")
_set = click.option(
    "--set",
    "swept",
    multiple=True,
    metavar="CLASS.PARAMETER=LIST",
    help="Sweep a parameter of your own algorithm. Can be repeated.",
)
_scheduler = click.option("--scheduler", metavar="ADDRESS", envvar="KMEXP_SCHEDULER", help="Run on this Dask cluster.")


def commands() -> list[click.Command]:
    options = [_option(parameter) for parameter in fields().values()]
    spec_file = click.Argument(["spec_file"], metavar="[SPEC.toml | BUNDLE.zip]", type=FILE, required=False)
    run = click.Command("run", callback=_run, params=[spec_file, *options], help=_run.__doc__)
    return [_scheduler(_out(_set(run))), resume, list_, cancel, delete, export]


def _option(parameter: Parameter) -> click.Option:
    kind, sentences = parameter.kind, [parameter.help]
    if isinstance(kind, Choice):
        sentences.append(f"{'Any' if parameter.many else 'One'} of: {', '.join(kind.meanings)}.")
    repeatable = isinstance(kind, Text) and parameter.many
    if repeatable:
        sentences.append("Can be repeated.")
    if default := ",".join(map(summary.format_value, parameter.defaults)):
        sentences.append(f"Default: {default}.")
    metavar = "LIST" if parameter.many and not repeatable else "VALUE"
    return click.Option(
        [flag(parameter.name), parameter.name], multiple=repeatable, metavar=metavar, help=" ".join(sentences)
    )


def _run(
    spec_file: Path | None, scheduler: str | None, out: Path | None, swept: tuple[str, ...], **options: Any
) -> int:
    """Run a comparison or a sweep, and print the verdict. Options override the spec.

    A LIST is one value, several with commas between them, or a range such as 2..12, 2..20:2 or 1..16*2.

    Given a bundle, it reruns that and says which figures were reproduced. This runs any code that the bundle holds.
    """
    _check_out(out)
    given = {field: value for field, value in options.items() if value not in (None, ())} | _swept_parameters(swept)
    if spec_file and spec_file.suffix.lower() == ".zip":
        return _rerun(spec_file, given, scheduler, out)
    spec = _spec_from(spec_file, given) if spec_file else parse_spec(given, may_import=True)
    return _report(foreground.run(spec, scheduler, disposable=True), out)


def _rerun(path: Path, given: dict[str, Any], scheduler: str | None, out: Path | None) -> int:
    from kmexp.workflows.bundles.opening import open_bundle
    from kmexp.workflows.bundles.reproducing import reproduction

    if changed := [name for name in given if name != "name"]:
        raise InputError("A bundle is rerun as it is, so none of its settings can be changed.", about=changed[0])
    bundle = open_bundle(path)
    if bundle.outside_code:
        click.echo(f"This runs the bundle's own code on this machine: {', '.join(bundle.outside_code)}", err=True)
    experiment = foreground.run_planned(bundle.plan(given.get("name")), scheduler, disposable=True)
    status = _report(experiment, out)
    if status == INTERRUPTED:
        return status
    checked = reproduction(bundle, fits_table(experiment))
    click.echo(f"\n{checked}")
    return status if checked.is_whole else 1


@click.command()
@click.argument("name")
@click.option("--add-repeats", type=click.IntRange(0), default=0, metavar="N", help="Run this many more repeats.")
@_scheduler
@_out
def resume(name: str, add_repeats: int, scheduler: str | None, out: Path | None) -> int:
    """Run what is left of an experiment, or add repeats to it."""
    _check_out(out)
    return _report(foreground.resume(records.named(name), scheduler, add_repeats, disposable=True), out)


@click.command("list")
def list_() -> None:
    """List the experiments, newest first."""
    known = records.experiments()
    failed = failed_counts(known)
    rows = []
    for one in known:
        fits, created = f"{one.done}/{one.total}", f"{one.created:%Y-%m-%d %H:%M}"
        rows.append([one.name, one.state, fits, failed.get(one.id, 0), ", ".join(one.spec.dataset), created])
    echo_table(["NAME", "STATE", "FITS", "FAILED", "DATASET", "CREATED"], rows)
    for experiment in known:
        if experiment.id in failed:
            for sentence in failure_sentences(failure_table(fits_table(experiment))):
                click.echo(f"In {experiment.name!r}: {sentence}")
        if experiment.state == State.QUEUED and (ahead := queue.ahead_of(experiment)):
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


@click.command()
@click.argument("name")
@click.option("--out", type=FILE, required=True, help=f"Its ending gives the format: {', '.join(KINDS)}.")
@click.option("--summary", is_flag=True, help="Medians and means over repeats, not a row per fit.")
@click.option("--effects", is_flag=True, help="Paired effects with their intervals, by setting and pooled.")
@click.option(
    "--ranks", is_flag=True, help="Mean ranks over the datasets; as a figure, the critical-difference diagram."
)
@click.option("--means", is_flag=True, help="The mean on each dataset, from which the ranks come.")
@click.option("--tests", is_flag=True, help="The p-value of each pair of algorithms over the datasets.")
@click.option("--failures", is_flag=True, help="Failed fits, counted by algorithm, value and reason.")
@click.option("--measure", metavar="COLUMN", help="What a table or figure shows, such as silhouette.")
@click.option("--baseline", default="", metavar="ALGORITHM", help="What the others are compared with.")
@click.option("--centres", type=int, metavar="FIT", help="The centres of the fit with this number.")
@click.option("--labels", type=int, metavar="FIT", help="The label of each row in the fit with this number.")
def export(
    name: str, out: Path, baseline: str, centres: int | None, labels: int | None, measure: str | None, **tables: bool
) -> None:
    """Write an experiment's results, a figure, its spec or a bundle (.zip) to a file."""
    of_one_fit = {table: fit for table, fit in (("centres", centres), ("labels", labels)) if fit is not None}
    kind = kind_of(out, TABLE_KINDS if of_one_fit else KINDS)
    asked = [table for table, wanted in tables.items() if wanted]
    if len(asked) + len(of_one_fit) > 1:
        raise InputError("Ask for one table at a time.")
    experiment = records.named(name).against(baseline)
    for table, fit in of_one_fit.items():
        table_of = labels_table if table == "labels" else centres_table
        write_file(out, table_bytes({table: table_of(experiment, fit)}, kind))
        return
    if experiment.state != State.FINISHED:
        click.echo(f"It is {experiment.state}, with {experiment.done:,} of {experiment.total:,} fits.", err=True)
    _write(Export(experiment), out, asked[0] if asked else None, measure)


def _write(results: Export, out: Path, table: str | None = None, measure: str | None = None) -> None:
    notices = write_results(results, out, table, measure)
    click.echo("\n".join([f"Wrote {out}", *notices]), err=True)


def _check_out(out: Path | None) -> None:
    if out and kind_of(out, KINDS) in ("svg", "pdf"):
        from kmexp.reports.printing import check_can_print

        check_can_print()


def _swept_parameters(settings: tuple[str, ...]) -> dict[str, str]:
    for setting in settings:
        if not re.fullmatch(r"\w+\.\w+=.+", setting):
            raise InputError(f"Write it as Class.parameter=1,2,4, not {setting!r}.", about="set")
    return dict(setting.split("=", 1) for setting in settings)


def _spec_from(path: Path, overrides: dict[str, Any]) -> Spec:
    try:
        if path.stat().st_size > _LARGEST_SPEC:
            raise InputError(
                f"{path} is larger than a spec can be ({_LARGEST_SPEC // 10**6} MB). To add data, use kmexp import."
            )
        return parse_spec(read_toml(path.read_bytes()) | overrides, may_import=True)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except InputError as error:
        if error.message.about and error.message.about not in overrides:  # a field of the file, and not a flag
            raise InputError(f"{path.name}: {error}") from error
        raise


def _resuming(experiment: Experiment, *options: str) -> str:
    end_of_options = ["--"] if experiment.name.startswith("-") else []
    return shlex.join(["kmexp", "resume", *options, *end_of_options, experiment.name])


def _report(experiment: Experiment, out: Path | None) -> int:
    if experiment.state != State.FINISHED:
        go_on = _resuming(experiment)
        click.echo(f"Stopped after {experiment.done:,} of {experiment.total:,} fits. To go on: {go_on}", err=True)
        return INTERRUPTED
    results = Export(experiment)
    if out:  # first, so that a closed pipe cannot cost the file
        _write(results, out)
    click.echo(f"{experiment.name}: finished, {experiment.total:,} fits\n")
    click.echo(verdict.as_text(results.evidence))
    question = verdict.open_question(results.evidence)
    if question and (more := min(question.more_repeats, experiment.room_for_repeats)):
        click.echo(f"  {_resuming(experiment, f'--add-repeats={more}')}")
    for note in experiment.notes:
        click.echo(note)
    return 0 if results.evidence.measures else 1
