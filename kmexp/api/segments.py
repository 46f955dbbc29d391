"""`kmexp.segment`."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path

import pandas as pd

from kmexp.base.home import write_atomically
from kmexp.base.paths import kind_of
from kmexp.datasets import library
from kmexp.datasets.scope import Filter, parse_day, parse_filters
from kmexp.segments import saved
from kmexp.segments.profiles import profiles_table
from kmexp.segments.tables import kinds_table
from kmexp.workflows import segmenting
from kmexp.workflows.segment_request import OUTPUTS, SegmentRequest
from kmexp.workflows.segment_result import SegmentResult

Filters = Mapping[str, object] | Sequence[str] | None  # column → value or values, or as the command takes them

_USUAL = SegmentRequest()
_OUTPUT_OF_ENDING = dict.fromkeys(OUTPUTS["out"].kinds, "out") | {
    "html": "report",
    "sql": "rules",
    "json": "segmentation",
}


class Segments:
    def __init__(self, result: SegmentResult) -> None:
        self._result = result
        self.names = list(result.names)
        self.notes = list(result.segmented.notes)
        self.k = len(self.names)
        self.advice = result.advice.reason if result.advice else None

    @cached_property
    def rows(self) -> pd.DataFrame:
        return self._result.rows()

    @cached_property
    def profiles(self) -> pd.DataFrame:
        return profiles_table(self._result.segmented, self._result.profiles())

    @cached_property
    def movement(self) -> pd.DataFrame:
        return self._result.movement().table(self._result.names)

    @cached_property
    def columns(self) -> pd.DataFrame:
        """Each column of a plain table, with its kind and whether it defines or describes the segments."""
        return kinds_table(self._result.segmented)

    @cached_property
    def rules(self) -> pd.DataFrame:
        return self._result.rules().table(self._result.names)

    @cached_property
    def recommendations(self) -> pd.DataFrame:
        """Each customer's top items not yet bought, by the ranking that tested best."""
        return self._result.recommender().table()

    def renamed(self, names: Sequence[str]) -> "Segments":
        return Segments(self._result.renamed(names))

    def export(self, path: str | os.PathLike[str]) -> None:
        """The rows as a table, the report as .html, the rules as .sql, or the segmentation as .json."""
        kind = kind_of(Path(path), list(_OUTPUT_OF_ENDING))
        write_atomically(Path(path), self._result.content(_OUTPUT_OF_ENDING[kind], kind))

    def save(self, name: str, replace: bool = False) -> None:
        saved.save(name, self._result.segmented.model, replace=replace)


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
    drop_filters: str | Sequence[str] = (),
    names: Sequence[str] | None = None,
    max_k: int = _USUAL.max_k,
    algorithm: str = _USUAL.algorithm,
    columns: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
    kinds: Mapping[str, str] | None = None,
    scaling: str = _USUAL.scaling,
    theta: str | float = _USUAL.theta,
    seed: int = _USUAL.seed,
) -> Segments:
    request = SegmentRequest(
        features=features,
        k=k,
        max_k=max_k,
        as_of=parse_day(as_of),
        months=months,
        only=_filters(only, "only"),
        without=_filters(without, "without"),
        algorithm=algorithm,
        columns=tuple(columns),
        weights=tuple((weights or {}).items()),
        kinds=tuple((kinds or {}).items()),
        scaling=scaling,
        theta=theta,
        seed=seed,
        names=None if names is None else tuple(names),
        apply=None if apply is None else os.fspath(apply),
        drop_filters=(drop_filters,) if isinstance(drop_filters, str) else tuple(drop_filters),
    )
    return Segments(segmenting.segment(library.open_dataset(dataset), request))


def _filters(given: Filters, about: str) -> tuple[Filter, ...]:
    if isinstance(given, str):
        return parse_filters([given], about)
    if not isinstance(given, Mapping):
        return parse_filters(given or (), about)
    filters = []
    for column, values in given.items():
        several = values if isinstance(values, list | tuple | set) else [values]
        filters += [(column, str(value)) for value in several]
    return tuple(filters)
