"""`kmexp segment`."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kmexp.base.errors import InputError
from kmexp.base.paths import check_distinct, kind_of
from kmexp.cli.output import FILE, echo_table, write_file
from kmexp.datasets import library
from kmexp.datasets.kinds import ColumnKind
from kmexp.datasets.scope import parse_day, parse_filters
from kmexp.reports.files import TABLE_KINDS, table_bytes
from kmexp.segments import saved
from kmexp.segments.recipe import SEGMENT_ALGORITHMS
from kmexp.workflows.segment_request import OUTPUTS, SegmentRequest

if TYPE_CHECKING:
    from kmexp.segments.recommending import Recommender
    from kmexp.workflows.segment_result import SegmentResult

_USUAL = SegmentRequest()


@click.command()
@click.option("--dataset", "dataset_name", default="supermarket", show_default=True, help="Segment this dataset.")
@click.option(
    "--features", help="Use this feature set. The default is rfm, or else the first that the dataset can use."
)
@click.option("--k", type=int, help="Find this many segments. A number is suggested if you give none.")
@click.option("--max-k", default=_USUAL.max_k, show_default=True, help="Suggest at most this many segments.")
@click.option("--as-of", metavar="YYYY-MM-DD", help="End the period on this day. The default is the dataset's last.")
@click.option(
    "--months", type=int, help="Use a period of this many months. By default it begins on the dataset's first day."
)
@click.option("--only", multiple=True, metavar="COLUMN=VALUE", help="Keep only such lines. You can repeat this option.")
@click.option(
    "--without", multiple=True, metavar="COLUMN=VALUE", help="Leave out such lines. You can repeat this option."
)
@click.option(
    "--algorithm",
    type=click.Choice(list(SEGMENT_ALGORITHMS)),
    default=_USUAL.algorithm,
    show_default=True,
    help="Cluster with this algorithm.",
)
@click.option("--column", "columns", multiple=True, help="Use only this column. You can repeat this option.")
@click.option(
    "--weight",
    "weights",
    multiple=True,
    metavar="COLUMN=W",
    help="A weight of 0 leaves a column out, and 1 brings in a flag or a category. You can repeat this option.",
)
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    metavar="COLUMN=KIND",
    help=f"Read a table's column as: {', '.join(ColumnKind)}. You can repeat this option.",
)
@click.option(
    "--scaling", default=_USUAL.scaling, help="Scale the columns by one of: none, standard, robust, log, log-standard."
)
@click.option(
    "--theta", default=_USUAL.theta, help="Fill the pool's unrated entries with item-mean, global-mean or a number."
)
@click.option("--seed", type=click.IntRange(0), default=_USUAL.seed, help="The same seed gives the same segments.")
@click.option("--names", help="Name the segments in order, with commas between the names.")
@click.option("--save", metavar="NAME|FILE.json", help="Save the segmentation, for --apply.")
@click.option("--replace", is_flag=True, help="Replace a saved segmentation of the same name.")
@click.option("--apply", metavar="NAME|FILE.json", help="Use a saved segmentation, and fit nothing.")
@click.option("--drop-filters", multiple=True, metavar="COLUMN", help="Apply without the saved filters on this column.")
@click.option(
    "--out", type=FILE, help="Write every row's id, values, segment and outlier mark to a .csv, .xlsx or .parquet file."
)
@click.option("--profiles", type=FILE, help="Write the profiles to this file.")
@click.option("--centres", type=FILE, help="Write the centres to this file.")
@click.option("--recommendations", type=FILE, help="Write each customer's top items not yet bought to this file.")
@click.option("--movement", type=FILE, help="Write who went where since the period before to this file.")
@click.option(
    "--rules", type=FILE, metavar="FILE.sql", help="Write a query that rebuilds the segments from thresholds."
)
@click.option("--report", type=FILE, metavar="FILE.html", help="Write one offline page for a manager.")
def segment(dataset_name: str, save: str | None, replace: bool, recommendations: Path | None, **options: Any) -> None:
    """Put customers or baskets into segments, and describe them."""
    given_paths = {name: options.pop(name, None) for name in OUTPUTS}
    paths = {name: path for name, path in given_paths.items() if path}
    if save and saved.is_file_name(save):
        paths["segmentation"] = Path(save)
        save = None
    elif save and not replace:
        saved.check_name_free(save)
    kinds = {name: kind_of(path, OUTPUTS[name].kinds) for name, path in paths.items()}
    ranked_kind = kind_of(recommendations, TABLE_KINDS) if recommendations else ""
    check_distinct(*paths.values(), *filter(None, [recommendations]))
    request = _request(options)
    dataset = library.open_dataset(dataset_name)

    from kmexp.workflows import segmenting  # only now, since the kernels take seconds to load

    result = segmenting.segment(dataset, request)
    recommender = result.recommender() if recommendations else None
    files = {path: result.content(name, kinds[name]) for name, path in paths.items()}
    _describe(result, paths)
    model = result.segmented.model
    del result  # frees the feature table, since recommendations need as much memory again
    if recommendations and recommender:
        files[recommendations] = _recommend(recommender, ranked_kind)
    for path, content in files.items():
        write_file(path, content)
    if save:
        saved.save(save, model, replace=replace)


def _request(options: dict[str, Any]) -> SegmentRequest:
    parsed: dict[str, Any] = {
        "weights": tuple(map(_parse_weight, options["weights"])),
        "kinds": tuple(map(_parse_kind, options["kinds"])),
        "as_of": parse_day(options["as_of"]),
        "only": parse_filters(options["only"], "only"),
        "without": parse_filters(options["without"], "without"),
        "names": None if options["names"] is None else tuple(options["names"].split(",")),
    }
    return SegmentRequest(**options | parsed)


def _parse_weight(given: str) -> tuple[str, float]:
    try:
        column, weight = given.rsplit("=", 1)
        return column, float(weight)
    except ValueError as error:
        raise InputError("Write --weight as COLUMN=NUMBER, such as monetary=2, once for each column.") from error


def _parse_kind(given: str) -> tuple[str, str]:
    if "=" not in given:
        raise InputError("Write it as COLUMN=KIND, such as Region=category, once for each column.", about="kinds")
    column, kind = given.rsplit("=", 1)
    return column, kind


def _describe(result: "SegmentResult", outputs: Collection[str]) -> None:
    segmented = result.segmented
    described = result.profiles()
    if scope := segmented.scope.in_words(result.dataset):
        click.echo(f"{scope[0].upper()}{scope[1:]}.\n")
    for name, sentence in zip(result.names, described.sentences, strict=True):
        click.echo(f"{name}: {sentence}")
    click.echo()
    if result.advice:
        click.echo(result.advice.reason)
    for line in result.columns_in_words():
        click.echo(line)
    click.echo(f"Typical values are {described.statistic}s. Outliers: {described.outliers.sum():,}.")
    for note in segmented.notes:
        click.echo(note)
    if "rules" in outputs:
        click.echo(f"\n{result.rules().summary}")
        for name, rule in zip(result.names, result.rules().in_words, strict=True):
            click.echo(f"{name}: {rule}")
    if "movement" in outputs:
        click.echo(f"{result.movement().in_words()}\n{result.movement().definitions()}")


def _recommend(recommender: "Recommender", kind: str) -> bytes:
    tested = recommender.evaluation
    click.echo()
    echo_table(
        ["RANKING", "PRECISION AT 10"],
        ([row.ranking, f"{row.precision_at_10:.3f}"] for row in tested.table.itertuples()),
    )
    click.echo(f"{tested.verdict} {tested.basis}")
    return table_bytes({"recommendations": recommender.table()}, kind)


def commands() -> list[click.Command]:
    return [segment]
