"""An experiment as one frozen value. A comparison is a sweep over size and algorithm alone."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kmexp.base.errors import InputError, check_choice
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.scaling import Theta
from kmexp.experiments.design.outliers import OUTLIER_KINDS
from kmexp.experiments.design.ranges import MOST_FITS, expand
from kmexp.methods import algorithms
from kmexp.methods.parameters import COUNT, LARGEST_COUNT, Choice, Kind, Name, Number, Parameter, Value
from kmexp.methods.preparation import SCALING, SEED, THETA

AUTO, ALL = "auto", "all"
ORDERS = {
    "resample": "a fresh shuffle in each repeat",
    "shuffle": "one shuffle for all repeats",
    "time": "oldest first",
}


def _field(parameter: Parameter) -> Any:
    return field(default=parameter.defaults if parameter.many else parameter.default, metadata={"is": parameter})


def _many(label: str, help: str, kind: Kind, *default: Value, column: str = "", axis: str = "") -> Any:
    return _field(Parameter("", label, help, kind, default, column=column, axis=axis))


def _one(label: str, help: str, kind: Kind, default: Value) -> Any:
    return _field(Parameter("", label, help, kind, default, many=False))


_FEATURES = {name: f"one row per {one.row}: {one.summary}" for name, one in FEATURE_SETS.items()}


@dataclass(frozen=True)
class Spec:
    """Build one with `parse_spec`, which checks every field."""

    name: str = _one("Name", "Made up if left empty.", Name(may_be_empty=True), "")
    dataset: str = _one("Dataset", "A built-in or imported dataset.", Name(), "supermarket")
    features: tuple[str, ...] = _many(
        "Features",
        "What is clustered.",
        Choice(_FEATURES | {AUTO: "the first of these that the dataset can use"}),
        AUTO,
        axis="Feature set",
    )
    algorithms: tuple[str, ...] = _many(
        "Algorithms", "What is compared.", Choice({}), "standard", "improved", column="algorithm"
    )
    baseline: str = _one("Baseline", "What the others are compared with: standard, if left empty.", Name(True), "")
    k: tuple[int, ...] = _many("Clusters (k)", "The number of clusters.", COUNT, 8, axis="k")
    sizes: tuple[int | str, ...] = _many(
        "Sizes",
        "Rows per slice. all is every row, and auto is about eight sizes up to that.",
        Number(1, LARGEST_COUNT, whole=True, words=(ALL, AUTO)),
        AUTO,
        column="n_rows",
        axis="Rows",
    )
    scaling: tuple[str, ...] = _field(SCALING)
    outliers: tuple[float, ...] = _many(
        "Share of outliers", "Extra rows planted in each slice, such as 0, 1%, 5%.", Number(0, 0.5), 0.0
    )
    outlier_kind: str = _one(
        "Kind of outliers",
        "How planted rows are made.",
        Choice({name: kind.summary for name, kind in OUTLIER_KINDS.items()}),
        "uniform",
    )
    repeats: int = _one(
        "Repeats",
        "Each has its own rows and start. More give narrower intervals.",
        Number(1, MOST_FITS, whole=True),
        30,
    )
    seed: int = _field(SEED)
    order: str = _one("Order of rows", "A slice is the first rows in this order.", Choice(ORDERS), "resample")
    theta: Theta = _field(THETA)
    columns: tuple[str, ...] = _many("Columns", "Use only these feature columns.", Name(of_column=True))
    # The values of the algorithms' own parameters, by name. In a spec file they stand beside the fields above.
    parameters: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in _OWN} | dict(self.parameters)
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


_OWN: dict[str, Parameter] = {
    one.name: replace(one.metadata["is"], name=one.name) for one in dataclasses.fields(Spec) if one.metadata
}

SPEC_COLUMNS = {parameter.column for parameter in _OWN.values()}


def fields() -> dict[str, Parameter]:
    """Everything that a spec can say: its own fields, and the parameters of every known algorithm."""
    choice = replace(_OWN["algorithms"], kind=Choice(algorithms.summaries()))
    return _OWN | {"algorithms": choice} | algorithms.parameters_of(*algorithms.ALGORITHMS)


def axis_label(column: str) -> str:
    """Stored fits can hold a parameter whose algorithm is no longer known. It goes by its name."""
    return next((parameter.axis for parameter in fields().values() if parameter.column == column), column)


def parse_spec(given: Mapping[str, Any]) -> Spec:
    """A spec from typed values. Each error names its field."""
    known = fields()
    for name in given:
        check_choice("field", name, known)
    values: dict[str, Any] = {name: _parse(known[name], value) for name, value in given.items()}
    spec = unchecked_spec(values)
    check_baseline(spec.baseline, spec.algorithms)
    used = algorithms.parameters_of(*spec.algorithms)
    return replace(spec, parameters={name: values.get(name, one.defaults) for name, one in used.items()})


def check_baseline(baseline: str, names: Sequence[str]) -> None:
    if baseline and baseline not in names:
        raise InputError(f"{baseline!r} is not among the algorithms: {', '.join(names)}.", about="baseline")


def unchecked_spec(stored: Mapping[str, Any]) -> Spec:
    """A spec as it was stored. It can be shown and exported even if it names what is no longer known."""
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    own = {name: value for name, value in values.items() if name in _OWN}
    return Spec(**own, parameters={name: value for name, value in values.items() if name not in _OWN})


def _parse(parameter: Parameter, given: object) -> Value | tuple[Value, ...]:
    if not isinstance(parameter.kind, Name):
        parts = expand(parameter.name, given)
    elif parameter.many and not isinstance(given, list | tuple):
        raise InputError("Give a list of names.", about=parameter.name)
    else:
        parts = list(given) if isinstance(given, list | tuple) else [given]
    if not parameter.many and len(parts) != 1:
        raise InputError(f"Give one value, not {len(parts)}.", about=parameter.name)
    if not parts and parameter.defaults:
        raise InputError("Give at least one value.", about=parameter.name)
    values = tuple(dict.fromkeys(map(parameter.checked, parts)))
    return values if parameter.many else values[0]
