"""From a dataset and a recipe to segments: the one path that the page, the command and Python all take."""

from dataclasses import dataclass

from kmexp.datasets.catalogue import Dataset
from kmexp.segments.choosing import Advice, advise
from kmexp.segments.recipe import Recipe, prepare
from kmexp.segments.segmenting import Segmented, fit_segments


@dataclass(frozen=True)
class Found:
    segmented: Segmented
    advice: Advice | None  # None where the user chose k


def find_segments(dataset: Dataset, recipe: Recipe, k: int | None, most: int) -> Found:
    prepared = prepare(dataset, recipe)
    if k is not None:
        return Found(fit_segments(prepared, recipe, k), None)
    advice = advise(prepared.points, recipe, most)
    return Found(fit_segments(prepared, recipe, advice.k), advice)
