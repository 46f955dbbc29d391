"""What sets two experiments' fits apart: their settings, and what no column of the fits holds."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from kmexp.experiments.analysis.outside_terms import records_of
from kmexp.experiments.analysis.summary import noun, settings_of
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.spec import Spec
from kmexp.methods.given import in_words

ValueSet = frozenset[Any]  # None among them stands for a parameter that was not set


class ExperimentFacts(Protocol):
    """What is known of an experiment besides its fits."""

    @property
    def name(self) -> str: ...
    @property
    def spec(self) -> Spec: ...
    @property
    def sources(self) -> Sequence[Source]: ...
    @property
    def environment(self) -> Mapping[str, str]: ...


@dataclass(frozen=True)
class Difference:
    what: str  # in words, for the middle of a sentence
    ours: ValueSet = frozenset()  # empty where the values are ids, which tell a reader nothing
    theirs: ValueSet = frozenset()
    example: tuple[Any, ...] = ()  # the point that has these values, if they are not those of all the fits


@dataclass(frozen=True)
class _Id:
    text: str


def in_settings(ours: pd.DataFrame, theirs: pd.DataFrame, shown: Sequence[str]) -> list[Difference]:
    """The two tables must have the same columns."""
    names = ["algorithm", *settings_of(ours)]
    our_rows = _distinct_rows(ours[names])
    their_rows = _distinct_rows(theirs[names])
    found = (_in_setting(name, our_rows, their_rows, shown) for name in names)
    return [difference for difference in found if difference]


def _distinct_rows(settings: pd.DataFrame) -> list[dict[Any, Any]]:
    distinct = settings.drop_duplicates().astype(object)
    return distinct.where(distinct.notna(), None).to_dict("records")


def _in_setting(
    name: str, ours: list[dict[str, Any]], theirs: list[dict[str, Any]], shown: Sequence[str]
) -> Difference | None:
    here = frozenset(row[name] for row in ours) - {None}
    there = frozenset(row[name] for row in theirs) - {None}
    if here and there and here != there:
        return Difference("algorithms" if name == "algorithm" else noun(name), here, there)
    # An algorithm can have a parameter set in one experiment only, and the same values can lie at other points.
    for keys in (["algorithm"], ["algorithm", *shown]):
        our_values = _values_by(keys, name, ours)
        their_values = _values_by(keys, name, theirs)
        for point, values in our_values.items():
            if point in their_values and their_values[point] != values:
                example = point if here and there else ()
                return Difference(noun(name), frozenset(values), frozenset(their_values[point]), example)
    return None


def _values_by(keys: Sequence[str], name: str, rows: list[dict[str, Any]]) -> dict[tuple[Any, ...], set[Any]]:
    values = defaultdict(set)
    for row in rows:
        values[tuple(row[key] for key in keys)].add(row[name])
    return dict(values)


def circumstances(experiment: ExperimentFacts, fits: pd.DataFrame, measure: str) -> dict[str, Any]:
    """What shaped these fits besides their settings. Whatever had no bearing on them is absent."""
    spec = experiment.spec
    found: dict[str, Any] = {
        noun("repeats"): fits["repeat"].nunique(),
        noun("seed"): str(spec.seed),
        noun("order"): spec.order,
        noun("columns"): ", ".join(sorted(spec.columns)) or "all",
        "host": ", ".join(sorted(fits["host"].unique())),
    }
    if fits["outliers"].gt(0).any():
        found[noun("outlier_kind")] = spec.outlier_kind
    if fits["features"].eq("pool").any():
        found[noun("theta")] = spec.theta
    datasets = set(fits["dataset"])
    for source in experiment.sources:
        if source.dataset in datasets:
            found[f"the file that was imported as “{source.dataset}”"] = _Id(source.dataset_id)
    return found | _environment(experiment, fits, measure)


def _environment(experiment: ExperimentFacts, fits: pd.DataFrame, measure: str) -> dict[str, Any]:
    """The machine, the versions, and the outside code that is in use, which is stored as "source of NAME"."""
    in_use = {*fits["algorithm"], measure}
    found: dict[str, Any] = {}
    for key, value in experiment.environment.items():
        what, _, owner = key.partition(" of ")
        if not owner:
            found[f"the environment's {key}"] = value
        elif what == "source" and owner in in_use:
            found[f"the code of {owner}"] = _Id(value)
            found[f"the fixed parameters of {owner}"] = _fixed_parameters(experiment, fits, owner)
    return found


def _fixed_parameters(experiment: ExperimentFacts, fits: pd.DataFrame, algorithm: str) -> frozenset[str]:
    """Such as "eps=0.3", for each parameter that an outside estimator came with, and that no setting replaced."""
    if in_format_2 := experiment.environment.get(f"parameters of {algorithm}"):
        return frozenset(re.split(r", (?=\w+=)", in_format_2))
    fixed = set()
    for given in records_of(fits).get(algorithm, []):
        for path in given.chosen:
            if f"{algorithm}.{path}" not in experiment.spec.parameters:
                fixed.add(f"{path}={in_words(given.parameters[path])}")
    return frozenset(fixed or ["its defaults"])


def in_circumstances(ours: dict[str, Any], theirs: dict[str, Any]) -> list[Difference]:
    differing = [what for what in ours if what in theirs and ours[what] != theirs[what]]
    return [_contrast(what, ours[what], theirs[what]) for what in differing]


def _contrast(what: str, ours: Any, theirs: Any) -> Difference:
    if isinstance(ours, _Id):
        return Difference(what)
    if isinstance(ours, frozenset):
        not_set = frozenset([None])
        return Difference(what, ours - theirs or not_set, theirs - ours or not_set)
    return Difference(what, frozenset([ours]), frozenset([theirs]))
