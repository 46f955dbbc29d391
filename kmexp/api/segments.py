"""`kmexp.segment`."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path

import pandas as pd

from kmexp.base.errors import InputError
from kmexp.base.home import write_atomically
from kmexp.base.paths import kind_of
from kmexp.datasets import library
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import default_feature_set
from kmexp.datasets.scope import Filter, Scope, parse_day, parse_filters
from kmexp.methods.preparation import parse_theta
from kmexp.reports.files import TABLE_KINDS, table_bytes
from kmexp.reports.segment_report import segment_report
from kmexp.segments import profiles, saved
from kmexp.segments.applying import apply_segmentation
from kmexp.segments.finding import Found, find_segments
from kmexp.segments.movement import movement
from kmexp.segments.recipe import MOST_SUGGESTED, Recipe
from kmexp.segments.tables import export_tables, rows_table

Filters = Mapping[str, object] | Sequence[str] | None  # column → value or values, or as the command takes them


class Segments:
    def __init__(self, dataset: Dataset, found: Found) -> None:
        self._dataset, self._segmented, self._advice = dataset, found.segmented, found.advice
        self._described = profiles.profile(found.segmented)
        self.names, self.notes = list(found.segmented.model.names), list(found.segmented.notes)
        self.k, self.advice = len(self.names), found.advice.reason if found.advice else None

    @cached_property
    def rows(self) -> pd.DataFrame:
        return rows_table(self._segmented)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        return profiles.profiles_table(self._segmented, self._described)

    @cached_property
    def movement(self) -> pd.DataFrame:
        return movement(self._dataset, self._segmented).table(self._segmented.model.names)

    def renamed(self, names: Sequence[str]) -> "Segments":
        return Segments(self._dataset, Found(self._segmented.renamed(list(names)), self._advice))

    def export(self, path: str | os.PathLike[str]) -> None:
        """The rows as a table, the report as .html, or the segmentation as .json."""
        kind = kind_of(Path(path), [*TABLE_KINDS, "html", "json"])
        if kind == "html":
            content = segment_report(self._dataset, self._segmented, self._advice).encode()
        elif kind == "json":
            content = self._segmented.model.to_json().encode()
        else:
            content = table_bytes(export_tables(self._segmented, self._described), kind)
        write_atomically(Path(path), content)

    def save(self, name: str, replace: bool = False) -> None:
        saved.save(name, self._segmented.model, replace=replace)


def segment(
    dataset: str = "supermarket",
    features: str | None = None,
    k: int | None = None,
    *,
    as_of: str | date | None = None,
    months: int | None = None,
    only: Filters = None,
    without: Filters = None,
    apply: str | os.PathLike[str] | None = None,
    names: Sequence[str] | None = None,
    max_k: int = MOST_SUGGESTED,
    algorithm: str = "robust",
    columns: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
    scaling: str = "default",
    theta: str | float = "item-mean",
    seed: int = 0,
) -> Segments:
    opened = library.open_dataset(dataset)
    scope = Scope(parse_day(as_of), months, _filters(only, "only"), _filters(without, "without"))
    chosen = features or default_feature_set(opened.about, "rfm")
    weighted = tuple((weights or {}).items())
    recipe = Recipe(chosen, algorithm, tuple(columns), weighted, scaling, parse_theta(theta), seed, scope)
    if apply is None:
        found = find_segments(opened, recipe, k, max_k)
    elif features or k or months or recipe != Recipe(chosen, scope=scope):
        raise InputError("It uses the saved settings, so give only as_of, only, without or names.", about="apply")
    else:
        found = Found(apply_segmentation(saved.load_name_or_file(os.fspath(apply)), opened, scope))
    return Segments(opened, found) if names is None else Segments(opened, found).renamed(names)


def _filters(given: Filters, about: str) -> tuple[Filter, ...]:
    if not isinstance(given, Mapping):
        return parse_filters([given] if isinstance(given, str) else given or (), about)
    return tuple(
        (column, str(value))
        for column, values in given.items()
        for value in (values if isinstance(values, list | tuple | set) else [values])
    )
