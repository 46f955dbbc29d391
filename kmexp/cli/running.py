"""`kmexp run` and `kmexp resume`."""

import re
import shlex
from pathlib import Path
from typing import Any

import click

from kmexp.base.errors import InputError
from kmexp.base.paths import kind_of
from kmexp.cli.exporting import write_export
from kmexp.cli.output import FILE, INTERRUPTED
from kmexp.cli.wording import flag
from kmexp.experiments.analysis import summary
from kmexp.experiments.design.spec import Spec, fields, parse_spec
from kmexp.experiments.design.toml import read_toml
from kmexp.experiments.running import foreground
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from kmexp.experiments.storage.records import Experiment, State
from kmexp.methods.parameters import Choice, Parameter, Text
from kmexp.reports import verdict
from kmexp.workflows.experiment_files import KINDS
from kmexp.workflows.exporting import Export

_LARGEST_SPEC = 2_000_000

_out = click.option("--out", type=FILE, help="Write the results to a .csv, .xlsx, .parquet, .html, .tex or .zip file.")
_set = click.option(
    "--set",
    "swept",
    multiple=True,
    metavar="CLASS.PARAMETER=LIST",
    help="Sweep a parameter of your own algorithm. You can repeat this option.",
)
_scheduler = click.option("--scheduler", metavar="ADDRESS", envvar="KMEXP_SCHEDULER", help="Run on this Dask cluster.")


def commands() -> list[click.Command]:
    options = [_option(parameter) for parameter in fields().values()]
    spec_file = click.Argument(["spec_file"], metavar="[SPEC.toml | BUNDLE.zip]", type=FILE, required=False)
    run = click.Command("run", callback=_run, params=[spec_file, *options], help=_run.__doc__)
    return [_scheduler(_out(_set(run))), resume]


def _option(parameter: Parameter) -> click.Option:
    kind = parameter.kind
    sentences = [parameter.help]
    if isinstance(kind, Choice):
        how_many = "any" if parameter.many else "one"
        sentences.append(f"Choose {how_many} of: {', '.join(kind.meanings)}.")
    repeatable = isinstance(kind, Text) and parameter.many
    if repeatable:
        sentences.append("You can repeat this option.")
    default = ",".join(map(summary.format_value, parameter.defaults))
    if default:
        sentences.append(f"The default is {default}.")
    metavar = "LIST" if parameter.many and not repeatable else "VALUE"
    return click.Option(
        [flag(parameter.name), parameter.name], multiple=repeatable, metavar=metavar, help=" ".join(sentences)
    )


def _run(
    spec_file: Path | None, scheduler: str | None, out: Path | None, swept: tuple[str, ...], **options: Any
) -> int:
    """Run a comparison or a sweep, and print the verdict.

    A spec is a file that holds the settings below, and an option overrides it. A LIST is one value, several with
    commas between them, or a range: 2..12 counts in ones, 2..20:2 counts in twos, and 1..16*2 doubles.

    A bundle is a .zip file from kmexp export. Given one, this command reruns it and says which figures were
    reproduced. That runs any code that the bundle holds.
    """
    _check_out(out)
    given = {field: value for field, value in options.items() if value not in (None, ())}
    given |= _swept_parameters(swept)
    if spec_file and spec_file.suffix.lower() == ".zip":
        return _rerun(spec_file, given, scheduler, out)
    spec = _spec_from(spec_file, given) if spec_file else parse_spec(given, may_import=True)
    return _report(foreground.run(spec, scheduler, disposable=True), out)


def _rerun(path: Path, given: dict[str, Any], scheduler: str | None, out: Path | None) -> int:
    from kmexp.workflows.bundles.opening import open_bundle
    from kmexp.workflows.bundles.reproducing import reproduction

    changed = [name for name in given if name != "name"]
    if changed:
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


def _resume_command(experiment: Experiment, *options: str) -> str:
    end_of_options = ["--"] if experiment.name.startswith("-") else []
    return shlex.join(["kmexp", "resume", *options, *end_of_options, experiment.name])


def _report(experiment: Experiment, out: Path | None) -> int:
    if experiment.state != State.FINISHED:
        go_on = _resume_command(experiment)
        click.echo(f"Stopped after {experiment.done:,} of {experiment.total:,} fits. To go on: {go_on}", err=True)
        return INTERRUPTED
    results = Export(experiment)
    if out:  # first, so that a closed pipe cannot cost the file
        write_export(results, out)
    click.echo(f"{experiment.name}: finished, {experiment.total:,} fits\n")
    click.echo(verdict.as_text(results.evidence))
    question = verdict.open_question(results.evidence)
    more = min(question.more_repeats, experiment.room_for_repeats) if question else 0
    if more:
        click.echo("  " + _resume_command(experiment, f"--add-repeats={more}"))
    for note in experiment.notes:
        click.echo(note)
    return 0 if results.evidence.measures else 1
