"""`kmexp segment`."""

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
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.methods.preparation import parse_theta
from kmexp.reports.files import MEDIA_TYPES, table_bytes
from kmexp.segments import saved
from kmexp.segments.model import Segmentation, from_json
from kmexp.segments.recipe import Recipe

if TYPE_CHECKING:
    from kmexp.segments.segmenting import Segmented

_FITTING_OPTIONS = (
    "features",
    "k",
    "max_k",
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
@click.option("--max-k", type=click.IntRange(2, 40), default=10, show_default=True, help="The largest k to try.")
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
def segment(dataset_name: str, names: str | None, save: str | None, apply: str | None, **options: Any) -> None:
    """Put customers or baskets into segments, and describe them."""
    paths = {name: options[name] for name in ("out", "profiles", "centres", "recommendations") if options[name]}
    kinds = {name: kind_of(path, MEDIA_TYPES) for name, path in paths.items()}
    check_distinct(*paths.values())
    if save and _is_file_name(save):
        kind_of(Path(save), ["json"])
    elif save and not options["replace"]:
        saved.check_name_free(save)
    dataset = library.open_dataset(dataset_name)
    source = click.get_current_context().get_parameter_source
    if apply and (clash := [name for name in _FITTING_OPTIONS if source(name) != ParameterSource.DEFAULT]):
        raise InputError(
            f"--apply uses the saved settings, so it cannot be combined with a choice of {', '.join(clash)}."
        )

    # Imported only now, since the kernels take seconds to load.
    from kmexp.segments import finding, profiles, segmenting

    tables = {}
    if apply:
        segmented = segmenting.apply_segmentation(_load(apply), dataset)
    else:
        recipe = _recipe(dataset, options)
        found = finding.find_segments(dataset, recipe, options["k"], options["max_k"])
        segmented = found.segmented
        if found.advice:
            click.echo(found.advice.reason + "\n")
        if "recommendations" in paths:
            tables["recommendations"] = {"recommendations": _recommend(dataset, recipe, segmented)}
    if names is not None:
        segmented = segmented.renamed(names.split(","))
    described = profiles.profile(segmented)
    for name, sentence in zip(segmented.model.names, described.sentences, strict=True):
        click.echo(f"{name}: {sentence}")
    click.echo(
        "\n".join(
            [f"Typical values are {described.statistic}s. Outliers: {segmented.outliers.sum():,}.", *segmented.notes]
        )
    )

    sheets = profiles.export_tables(segmented, described)
    tables |= {"out": sheets, "profiles": {"profiles": sheets["profiles"]}, "centres": {"centres": sheets["centres"]}}
    for name, path in paths.items():
        write_file(path, table_bytes(tables[name], kinds[name]))
    if save and _is_file_name(save):
        write_file(Path(save), segmented.model.to_json().encode())
    elif save:
        saved.save(save, segmented.model, replace=options["replace"])


def _is_file_name(name: str) -> bool:
    return name.lower().endswith(".json")


def _load(name: str) -> Segmentation:
    return from_json(Path(name).read_bytes()) if _is_file_name(name) and Path(name).is_file() else saved.load(name)


def _recipe(dataset: Dataset, options: dict[str, Any]) -> Recipe:
    try:
        weights = tuple(
            (column, float(weight)) for column, weight in (given.rsplit("=", 1) for given in options["weights"])
        )
    except ValueError as error:
        raise InputError("Write --weight as COLUMN=NUMBER, such as monetary=2, once for each column.") from error
    features = options["features"] or default_feature_set(dataset.about, "rfm")
    theta = parse_theta(options["theta"])
    return Recipe(
        features, options["algorithm"], options["columns"], weights, options["scaling"], theta, options["seed"]
    )


def _recommend(dataset: Dataset, recipe: Recipe, segmented: "Segmented") -> Any:
    from kmexp.segments import recommending

    tested = recommending.evaluate(dataset, recipe, len(segmented.model.centres))
    echo_table(
        ["RANKING", "PRECISION AT 10"],
        ([row.ranking, f"{row.precision_at_10:.3f}"] for row in tested.table.itertuples()),
    )
    click.echo(f"{tested.verdict} {tested.basis}\n")
    return recommending.recommendations(dataset, recommending.history_of(dataset, segmented, recipe.theta), tested.best)


def commands() -> list[click.Command]:
    return [segment]
