"""An experiment as one frozen value. A comparison is a sweep over size and algorithm alone."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kmexp.base.errors import InputError, check_choice
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.scaling import Theta
from kmexp.experiments.design.algorithm_list import names_of, resolve_algorithms
from kmexp.experiments.design.outliers import OUTLIER_KINDS
from kmexp.experiments.design.own_scores import own_scores
from kmexp.experiments.design.ranges import MOST_FITS, as_list, expand, expand_free
from kmexp.methods import algorithms, loading
from kmexp.methods.estimator import Algorithm
from kmexp.methods.own_scores import OwnScore
from kmexp.methods.parameters import LARGEST_COUNT, Anything, Choice, Number, Parameter, Text, Value, ValueKind
from kmexp.methods.preparation import SCALING, SEED, THETA
from kmexp.methods.scores import MEASURES, OTHER_COLUMNS

AUTO = "auto"
ALL = "all"
TRUE = "true"
ORDERS = {
    "resample": "a fresh shuffle in each repeat",
    "shuffle": "one shuffle for all repeats",
    "time": "oldest first",
}


def _field(parameter: Parameter) -> Any:
    default = parameter.defaults if parameter.many else parameter.default
    return field(default=default, metadata={"parameter": parameter})


def _many(label: str, help: str, kind: ValueKind, *default: Value, column: str = "", axis: str = "") -> Any:
    return _field(Parameter("", label, help, kind, default, column=column, axis=axis))


def _one(label: str, help: str, kind: ValueKind, default: Value) -> Any:
    return _field(Parameter("", label, help, kind, default, many=False))


_FEATURES = {name: f"one row per {one.row}: {one.summary}" for name, one in FEATURE_SETS.items()}


@dataclass(frozen=True)
class Spec:
    """Build one with `parse_spec`, which checks every field."""

    name: str = _one(
        "Name",
        "The experiment is stored under this name. One is made up if you give none.",
        Text(may_be_empty=True),
        "",
    )
    dataset: tuple[str, ...] = _many(
        "Datasets",
        "Name built-in or imported datasets, with commas between them.",
        Text(any_text=True),
        "supermarket",
        axis="Dataset",
    )
    features: tuple[str, ...] = _many(
        "Features",
        "A feature set says what the rows and columns to be clustered are.",
        Choice(_FEATURES | {AUTO: "the first of these that the dataset can use"}),
        AUTO,
        axis="Feature set",
    )
    algorithms: tuple[str, ...] = _many(
        "Algorithms",
        "These are compared. Name your own as FILE.py:Class or package.module:Class.",
        Choice({}),
        "standard",
        "improved",
        column="algorithm",
    )
    baseline: str = _one(
        "Baseline",
        "The other algorithms are compared with this one, which is standard unless you name another.",
        Text(may_be_empty=True),
        "",
    )
    k: tuple[int | str, ...] = _many(
        "Clusters (k)",
        "Give the number of clusters, or true for the number of classes in a labelled dataset.",
        Number(1, LARGEST_COUNT, whole=True, words=(TRUE,)),
        8,
        axis="k",
    )
    sizes: tuple[int | str, ...] = _many(
        "Sizes",
        "Each fit gets this many rows. Give all for every row, or auto for about eight sizes up to the largest.",
        Number(1, LARGEST_COUNT, whole=True, words=(ALL, AUTO)),
        AUTO,
        column="n_rows",
        axis="Rows",
    )
    widths: tuple[int, ...] = _many(
        "Widths",
        "Each fit gets this many of the first columns, or all of them if you give no number.",
        Number(1, LARGEST_COUNT, whole=True),
        column="n_columns",
        axis="Columns",
    )
    scaling: tuple[str, ...] = _field(SCALING)
    outliers: tuple[float, ...] = _many(
        "Share of outliers", "This share of extra rows is planted as outliers, such as 0, 1%, 5%.", Number(0, 0.5), 0.0
    )
    outlier_kind: str = _one(
        "Kind of outliers",
        "The planted outliers are made in this way.",
        Choice({name: kind.summary for name, kind in OUTLIER_KINDS.items()}),
        "uniform",
    )
    repeats: int = _one(
        "Repeats",
        "Each repeat has its own rows and start. More repeats give narrower intervals.",
        Number(1, MOST_FITS, whole=True),
        30,
    )
    seed: int = _field(SEED)
    order: str = _one(
        "Order of rows", "A fit on part of the data gets the first rows in this order.", Choice(ORDERS), "resample"
    )
    theta: Theta = _field(THETA)
    columns: tuple[str, ...] = _many("Columns", "Use only these feature columns.", Text(any_text=True))
    scores: tuple[str, ...] = _many("Own scores", "Add a score of your own, as FILE.py:function.", Text(any_text=True))
    # The values of the algorithms' own parameters, by name. In a spec file they stand beside the fields above.
    parameters: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    # By name. A spec that was only read from the store has none, since finding them may import code.
    definitions: Mapping[str, Algorithm] = field(default_factory=dict, compare=False)
    own_scores: Sequence[OwnScore] = field(default=(), compare=False)
    handed_over: Sequence[object] = field(default=(), compare=False)  # the estimators that came from Python

    @property
    def names(self) -> list[str]:
        """Of the algorithms, as tables and charts show them."""
        return names_of(self.algorithms)

    @property
    def code(self) -> dict[str, str]:
        """A digest of each piece of outside code. It is empty if the spec has none."""
        digests: dict[str, str] = {}
        for algorithm in self.definitions.values():
            digests |= algorithm.code
        for score in self.own_scores:
            digests[f"source of {score.name}"] = f"sha256:{score.digest}"
        return digests

    def values_of(self, parameter: str) -> tuple[Value, ...]:
        """The values that fits take. The spec itself keeps the start `auto`, so that it follows an edited copy."""
        asked = self.parameters[parameter]
        if parameter != algorithms.INIT.name:
            return asked
        automatic = algorithms.automatic_start(self.definitions.values())
        return tuple(dict.fromkeys(automatic if start == AUTO else start for start in asked))

    def as_dict(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in _OWN} | dict(self.parameters)
        if not has_several_datasets(self.dataset):
            values["dataset"] = self.dataset[0]
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    def as_exported(self) -> dict[str, Any]:
        """Without the parameters that none of its algorithms has, such as β where `improved` does not run."""
        unused = {parameter.name for parameter in algorithms.EVERYDAY}
        for reference in self.algorithms:
            if reference in algorithms.ALGORITHMS:
                unused -= {parameter.name for parameter in algorithms.ALGORITHMS[reference].parameters}
            elif ":" in reference:  # whether an outside class takes a start is known only by importing it
                unused.discard(algorithms.INIT.name)
            else:  # a built-in algorithm of another version may have had any of them
                unused.clear()
        return {name: value for name, value in self.as_dict().items() if name not in unused}


_OWN: dict[str, Parameter] = {
    one.name: replace(one.metadata["parameter"], name=one.name) for one in dataclasses.fields(Spec) if one.metadata
}

SPEC_COLUMNS = {parameter.column for parameter in _OWN.values()}


def fields() -> dict[str, Parameter]:
    """Everything that a spec can say: its own fields, and the parameters of every known algorithm."""
    choice = replace(_OWN["algorithms"], kind=Choice(algorithms.summaries() | loading.offered()))
    return _OWN | {"algorithms": choice} | algorithms.parameters_of(algorithms.ALGORITHMS.values())


def unusual_settings(spec: Spec) -> dict[str, Any]:
    """The fields that are not at their default, as `as_dict` gives them."""
    known = fields()
    unusual = {}
    for name, value in spec.as_dict().items():
        if name not in known or tuple(as_list(value)) != known[name].defaults:
            unusual[name] = value
    return unusual


def has_several_datasets(names: Iterable[str]) -> bool:
    """Of a spec's datasets, or of the column `dataset` of any table of fits."""
    return len(set(names)) > 1


def axis_label(column: str) -> str:
    """Stored fits can hold a parameter whose algorithm is no longer known. It goes by its name."""
    return next((parameter.axis for parameter in fields().values() if parameter.column == column), column)


def parse_spec(given: Mapping[str, Any], *, may_import: bool = False, in_format_2: bool = False) -> Spec:
    """A spec from typed values. Each error names its field.

    Only with `may_import` can it name code that was not installed or offered when the process started.
    `in_format_2` is for resuming an experiment that was stored in that format.
    """
    given = _flattened(given)
    known = fields()
    outside = [name for name in given if "." in name]
    for name in given.keys() - outside:
        check_choice("field", name, known)
    wanted_algorithms = given.pop("algorithms", known["algorithms"].default)
    scores = given.pop("scores", ())
    values: dict[str, Any] = {name: parse_field(known[name], given[name]) for name in given if name not in outside}
    values["algorithms"], definitions = resolve_algorithms(wanted_algorithms, outside, may_import, in_format_2)
    used = algorithms.parameters_of(definitions.values())
    for name in outside:
        if name not in used:
            classes = ", ".join(own for own, one in definitions.items() if one.is_outside) or "none"
            raise InputError(
                f"{name} belongs to no outside algorithm of this experiment. It has: {classes}.", about="set"
            )
        values[name] = parse_field(used[name], given[name])
    values["scores"], functions = own_scores(scores, _taken_columns(known | used), may_import)
    spec = unchecked_spec(values)
    check_baseline(spec.baseline, spec.names)
    return replace(
        spec,
        parameters={name: values.get(name, parameter.defaults) for name, parameter in used.items()},
        definitions=definitions,
        own_scores=functions,
        handed_over=[entry for entry in as_list(wanted_algorithms) if not isinstance(entry, str)],
    )


def _taken_columns(parameters: Mapping[str, Parameter]) -> set[str]:
    """The names that a user's score cannot have, because a table of fits uses them."""
    settings = {parameter.column for parameter in parameters.values()}
    return {*settings, *MEASURES, *OTHER_COLUMNS, "fit", "experiment", "stopped"}


def _flattened(given: Mapping[str, Any]) -> dict[str, Any]:
    """`Class.parameter` may stand alone, in a table `set`, or as TOML reads it: `parameter` in a table `Class`."""
    flat: dict[str, Any] = {}
    for name, value in given.items():
        if name == "set" and isinstance(value, Mapping):
            flat |= _flattened(value)
        elif isinstance(value, Mapping) and name not in fields():
            flat |= {f"{name}.{own}": values for own, values in value.items()}
        else:
            flat[name] = value
    return flat


def check_baseline(baseline: str, names: Sequence[str]) -> None:
    if baseline and baseline not in names:
        raise InputError(f"{baseline!r} is not among the algorithms: {', '.join(names)}.", about="baseline")


def unchecked_spec(stored: Mapping[str, Any]) -> Spec:
    """A spec as it was stored. It can be shown and exported even if it names what is no longer known."""
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    if isinstance(values.get("dataset"), str):
        values["dataset"] = (values["dataset"],)
    own = {name: value for name, value in values.items() if name in _OWN}
    parameters = {name: value for name, value in values.items() if name not in _OWN}
    return Spec(**own, parameters=parameters)


def parse_field(parameter: Parameter, given: object) -> Value | tuple[Value, ...]:
    if hasattr(given, "tolist") or isinstance(given, range):  # from NumPy or pandas
        given = np.asarray(given).tolist()
    parts = [part.item() if isinstance(part, np.generic) else part for part in as_list(given)]
    if isinstance(parameter.kind, Anything):
        parts = expand_free(parameter.name, parts)
    elif not isinstance(parameter.kind, Text):
        parts = expand(parameter.name, parts)
    if not parameter.many and len(parts) != 1:
        problem = f"Give one value, not {len(parts)}." if parts else "Give a value."
        raise InputError(problem, about=parameter.name)
    if not parts and parameter.defaults:
        raise InputError("Give at least one value.", about=parameter.name)
    values = tuple(dict.fromkeys(map(parameter.checked, parts)))
    return values if parameter.many else values[0]
