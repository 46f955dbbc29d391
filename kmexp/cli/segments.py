"""`kmexp segment`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from kmexp.base.errors import InputError
from kmexp.base.paths import check_distinct, kind_of
from kmexp.cli.output import FILE, echo_table, write_file
from kmexp.datasets import library
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import default_feature_set
from kmexp.datasets.scope import Scope, parse_day, parse_filters
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.methods.preparation import parse_theta
from kmexp.reports.files import TABLE_KINDS, table_bytes
from kmexp.segments import saved
from kmexp.segments.model import Segmentation
from kmexp.segments.recipe import MOST_SUGGESTED, Recipe
from kmexp.segments.tables import centres_table, export_tables

if TYPE_CHECKING:
    import pandas as pd

_TABLES = ("out", "profiles", "centres", "recommendations", "movement")
_FITTING_OPTIONS = (
    "features",
    "k",
    "max_k",
    "months",
    "algorithm",
    "columns",
    "weights",
    "scaling",
    "theta",
    "seed",
    "recommendations",
)


@click.command()
@click.option("--dataset", "dataset_name", default="supermarket", show_default=True)
@click.option("--features", help="Default: rfm, or else the first that the dataset can use.")
@click.option("--k", type=int, help="The number of segments. One is suggested unless given.")
@click.option("--max-k", default=MOST_SUGGESTED, show_default=True, help="The largest k to try.")
@click.option("--as-of", metavar="YYYY-MM-DD", help="The period's last day. Default: the dataset's.")
@click.option("--months", type=int, help="The period's length. Default: from the dataset's first day.")
@click.option("--only", multiple=True, metavar="COLUMN=VALUE", help="Keep only such lines. Can be repeated.")
@click.option("--without", multiple=True, metavar="COLUMN=VALUE", help="Leave out such lines. Can be repeated.")
@click.option("--algorithm", type=click.Choice(list(ALGORITHMS)), default="robust", show_default=True)
@click.option("--column", "columns", multiple=True, help="Use only this column. Can be repeated.")
@click.option("--weight", "weights", multiple=True, metavar="COLUMN=W", help="0 leaves a column out. Can be repeated.")
@click.option("--scaling", default="default", help="none, standard, robust, log or log-standard.")
@click.option("--theta", default="item-mean", help="What fills the pool: item-mean, global-mean or a number.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--names", help="The segments' names in order, with commas between them.")
@click.option("--save", metavar="NAME|FILE.json", help="Save the segmentation, for --apply.")
@click.option("--replace", is_flag=True, help="Replace a saved segmentation of the same name.")
@click.option("--apply", metavar="NAME|FILE.json", help="Use a saved segmentation, and fit nothing.")
@click.option("--out", type=FILE, help="Every row's id, values, segment and outlier mark: .csv, .xlsx or .parquet.")
@click.option("--profiles", type=FILE, help="Write the profiles to this file.")
@click.option("--centres", type=FILE, help="Write the centres to this file.")
@click.option("--recommendations", type=FILE, help="Write each customer's top items not yet bought to this file.")
@click.option("--movement", type=FILE, help="Write who went where since the period before to this file.")
@click.option("--report", type=FILE, metavar="FILE.html", help="Write one offline page for a manager.")
def segment(dataset_name: str, save: str | None, **options: Any) -> None:
    """Put customers or baskets into segments, and describe them."""
    paths = {name: options[name] for name in (*_TABLES, "report") if options[name]}
    kinds = {name: kind_of(path, ["html"] if name == "report" else TABLE_KINDS) for name, path in paths.items()}
    check_distinct(*paths.values())
    if save and saved.is_file_name(save):
        kind_of(Path(save), ["json"])
    elif save and not options["replace"]:
        saved.check_name_free(save)
    dataset = library.open_dataset(dataset_name)
    source = click.get_current_context().get_parameter_source
    if options["apply"] and (clash := [name for name in _FITTING_OPTIONS if source(name) != ParameterSource.DEFAULT]):
        raise InputError(
            f"--apply uses the saved settings, so it cannot be combined with a choice of {', '.join(clash)}."
        )
    recipe = _recipe(dataset, options)
    model, labels, files = _segment(dataset, recipe, options, kinds)
    if "recommendations" in kinds:  # only now, with the memory of the feature table free again
        files["recommendations"] = _recommend(dataset, recipe, labels, len(model.centres), kinds["recommendations"])
    for name, path in paths.items():
        write_file(path, files[name])
    if save and saved.is_file_name(save):
        write_file(Path(save), model.to_json().encode())
    elif save:
        saved.save(save, model, replace=options["replace"])


def _segment(
    dataset: Dataset, recipe: Recipe, options: dict[str, Any], kinds: dict[str, str]
) -> tuple[Segmentation, "pd.Series[int]", dict[str, bytes]]:
    """Finds and prints the segments. Returns their model and labels, and the files asked for."""
    # Imported only now, since the kernels take seconds to load.
    from kmexp.segments import applying, finding, movement, profiles

    if options["apply"]:
        model = saved.load_name_or_file(options["apply"])
        found = finding.Found(applying.apply_segmentation(model, dataset, recipe.scope))
    else:
        found = finding.find_segments(dataset, recipe, options["k"], options["max_k"])
    segmented = found.segmented if options["names"] is None else found.segmented.renamed(options["names"].split(","))
    moved = movement.movement(dataset, segmented) if "movement" in kinds else None
    described, names = profiles.profile(segmented), segmented.model.names
    if scope := segmented.scope.in_words(dataset):
        click.echo(f"{scope[0].upper()}{scope[1:]}.\n")
    if found.advice:
        click.echo(found.advice.reason + "\n")
    for name, sentence in zip(names, described.sentences, strict=True):
        click.echo(f"{name}: {sentence}")
    click.echo(f"\nTypical values are {described.statistic}s. Outliers: {segmented.outliers.sum():,}.")
    for line in (*segmented.notes, *((moved.in_words(), moved.definitions()) if moved else ())):
        click.echo(line)

    tables: dict[str, Callable[[], dict[str, pd.DataFrame]]] = {
        "out": lambda: export_tables(segmented, described),
        "profiles": lambda: {"profiles": profiles.profiles_table(segmented, described)},
        "centres": lambda: {"centres": centres_table(segmented)},
    }
    files = {name: table_bytes(make(), kinds[name]) for name, make in tables.items() if name in kinds}
    if moved:
        files["movement"] = table_bytes({"movement": moved.table(names)}, kinds["movement"])
    if "report" in kinds:
        from kmexp.reports.segment_report import segment_report

        files["report"] = segment_report(dataset, segmented, found.advice).encode()
    return segmented.model, segmented.by_id(), files


def _recipe(dataset: Dataset, options: dict[str, Any]) -> Recipe:
    try:
        weights = tuple(
            (column, float(weight)) for column, weight in (given.rsplit("=", 1) for given in options["weights"])
        )
    except ValueError as error:
        raise InputError("Write --weight as COLUMN=NUMBER, such as monetary=2, once for each column.") from error
    only, without = (parse_filters(options[name], name) for name in ("only", "without"))
    return Recipe(
        options["features"] or default_feature_set(dataset.about, "rfm"),
        options["algorithm"],
        options["columns"],
        weights,
        options["scaling"],
        parse_theta(options["theta"]),
        options["seed"],
        Scope(parse_day(options["as_of"]), options["months"], only, without),
    )


def _recommend(dataset: Dataset, recipe: Recipe, labels: "pd.Series[int]", k: int, kind: str) -> bytes:
    from kmexp.segments import recommending

    tested = recommending.evaluate(dataset, recipe, k)
    click.echo()
    echo_table(
        ["RANKING", "PRECISION AT 10"],
        ([row.ranking, f"{row.precision_at_10:.3f}"] for row in tested.table.itertuples()),
    )
    click.echo(f"{tested.verdict} {tested.basis}")
    ranked = recommending.recommendations(dataset, recommending.history_of(dataset, recipe, labels, k), tested.best)
    return table_bytes({"recommendations": ranked}, kind)


def commands() -> list[click.Command]:
    return [segment]
