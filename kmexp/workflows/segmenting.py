"""From a request to segments, by finding them or by applying saved ones."""

from dataclasses import replace

from kmexp.base.errors import InputError
from kmexp.base.messages import Option, counted
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.scope import Filter, stored_column
from kmexp.segments import saved
from kmexp.segments.applying import QUIET_DAYS, apply_segmentation
from kmexp.segments.finding import find_segments
from kmexp.segments.model import Segmentation
from kmexp.segments.recipe import Recipe
from kmexp.workflows.segment_request import SegmentRequest
from kmexp.workflows.segment_result import SegmentResult

_QUIET_SHARE = 0.1  # of the days with data. It lets a period run to the end of the data's last month.


def segment(dataset: Dataset, request: SegmentRequest) -> SegmentResult:
    if request.apply is None:
        recipe = request.recipe(dataset)
        _check_data_reaches_last_day(dataset, recipe)
        found = find_segments(dataset, recipe, request.k, request.max_k)
        result = SegmentResult(dataset, found.segmented, recipe, found.advice, request.max_k)
    else:
        model = _without_filters_on(request.drop_filters, saved.load_name_or_file(request.apply))
        _check_filters_fit(model, dataset)
        result = SegmentResult(dataset, apply_segmentation(model, dataset, request.scope))
    return result if request.names is None else result.renamed(request.names)


def _check_data_reaches_last_day(dataset: Dataset, recipe: Recipe) -> None:
    """Days past the end of the data would count as days on which every customer stayed away."""
    as_of = recipe.scope.as_of
    covered = recipe.scope.covered(dataset)
    features = FEATURE_SETS.get(recipe.features)
    counts_days = features and features.row == "customer" and not features.open_columns
    if not (counts_days and as_of and covered and covered.days):
        return
    quiet = (as_of - covered.last).days
    if quiet > max(QUIET_DAYS, _QUIET_SHARE * covered.days):
        raise InputError(
            f"{dataset.name!r} ends on {covered.last}, so by {as_of} all its customers would seem to have stayed "
            f"away for {counted(quiet, 'day')}. Choose a day that the data reaches, or none for its last.",
            about="as_of",
        )


def _without_filters_on(columns: tuple[str, ...], model: Segmentation) -> Segmentation:
    filtered = {column.casefold(): column for column, _ in (*model.only, *model.without)}
    dropped = {column.strip().casefold(): column for column in columns}
    if unknown := [column for folded, column in dropped.items() if folded not in filtered]:
        known = ", ".join(filtered.values()) or "nothing"
        raise InputError(f"The segmentation has no filter on {unknown[0]!r}. It filters: {known}.")

    def kept(filters: tuple[Filter, ...]) -> tuple[Filter, ...]:
        return tuple((column, value) for column, value in filters if column.casefold() not in dropped)

    return replace(model, only=kept(model.only), without=kept(model.without))


def _check_filters_fit(model: Segmentation, dataset: Dataset) -> None:
    for column, _ in (*model.only, *model.without):
        try:
            stored_column(dataset, column)
        except InputError as error:
            raise InputError(
                f"The segmentation has a filter on {column!r}, and {dataset.name!r} has no such column. "
                "Drop that filter to use all its rows.",
                Option("drop_filters", column),
            ) from error
