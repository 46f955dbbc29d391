"""`kmexp.segment`."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from kmexp.base.home import write_atomically
from kmexp.base.paths import kind_of
from kmexp.datasets import library
from kmexp.datasets.feature_sets import default_feature_set
from kmexp.methods.preparation import parse_theta
from kmexp.reports.files import MEDIA_TYPES, table_bytes
from kmexp.segments import profiles
from kmexp.segments.finding import Found, find_segments
from kmexp.segments.recipe import Recipe


class Segments:
    def __init__(self, found: Found) -> None:
        self._segmented = found.segmented
        self._described = profiles.profile(found.segmented)

    @cached_property
    def rows(self) -> pd.DataFrame:
        return profiles.rows_table(self._segmented)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        return profiles.profiles_table(self._segmented, self._described)

    def export(self, path: str | os.PathLike[str]) -> None:
        path = Path(path)
        write_atomically(
            path, table_bytes(profiles.export_tables(self._segmented, self._described), kind_of(path, MEDIA_TYPES))
        )


def segment(
    dataset: str = "supermarket",
    features: str | None = None,
    k: int | None = None,
    *,
    max_k: int = 10,
    algorithm: str = "robust",
    columns: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
    scaling: str = "default",
    theta: str | float = "item-mean",
    seed: int = 0,
) -> Segments:
    opened = library.open_dataset(dataset)
    features = features or default_feature_set(opened.about, "rfm")
    recipe = Recipe(
        features, algorithm, tuple(columns), tuple((weights or {}).items()), scaling, parse_theta(theta), seed
    )
    return Segments(find_segments(opened, recipe, k, max_k))
