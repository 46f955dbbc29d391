"""From a dataset and a recipe to segments: the one path that the page, the command and Python all take."""

from dataclasses import dataclass

from kmexp.base.errors import InputError
from kmexp.datasets.catalogue import Dataset
from kmexp.segments.choosing import Advice, advise
from kmexp.segments.naming import with_proposed_names
from kmexp.segments.preparing import prepare
from kmexp.segments.recipe import MOST_SEGMENTS, MOST_SUGGESTED, Recipe
from kmexp.segments.segmenting import Segmented, fit_segments


@dataclass(frozen=True)
class FoundSegments:
    segmented: Segmented
    advice: Advice | None = None  # None where k was not suggested


def find_segments(dataset: Dataset, recipe: Recipe, k: int | None, max_k: int = MOST_SUGGESTED) -> FoundSegments:
    if not 2 <= max_k <= MOST_SEGMENTS:
        raise InputError(f"Give a number from 2 to {MOST_SEGMENTS}, not {max_k}.", about="max_k")
    recipe.scope.check_values(dataset)
    prepared = prepare(dataset, recipe)
    advice = None
    if k is None:
        advice = advise(prepared.points, recipe.seed, max_k)
        k = advice.k
    start = advice.start if advice else None
    segmented = with_proposed_names(fit_segments(prepared, recipe, k, start))
    segmented.notes.extend(recipe.scope.gaps(dataset))
    return FoundSegments(segmented, advice)
