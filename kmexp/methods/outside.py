"""Any clusterer in the manner of scikit-learn, as an algorithm. It needs `fit_predict`, or `fit` and `labels_`."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError
from kmexp.methods import declared, loading
from kmexp.methods.algorithms import INIT
from kmexp.methods.declared import NESTING, REQUIRED
from kmexp.methods.estimator import Algorithm, Request
from kmexp.methods.given import (
    SEED,
    START,
    SUPPLIED_IN_WORDS,
    Given,
    K,
    described,
    described_parameters,
    digest,
    full_name,
    in_words,
)
from kmexp.methods.parameters import Anything, Parameter, Value
from kmexp.methods.supply import NAMES_OF_K, Supply, paths_of_k, supply_for, supply_in_format_2

_SET_UP = "set-up of"  # format 2 has no such entry in an experiment's environment


@dataclass(frozen=True)
class _NoNumber(Anything):
    """For the parameter that gets k."""

    def checked(self, value: object) -> Value:
        if value is not None:
            raise InputError("This is the experiment's k. Sweep that, or set it to None.")
        return None


@dataclass(frozen=True)
class _Maker:
    source: object  # a class, or an instance of which each fit gets a copy
    supply: Supply
    swept: Mapping[str, Parameter]  # by path
    untouched: Given  # the source as it came

    def build(self, request: Request) -> Any:
        return declared.made_with(self.source, self._changes(request))

    def given(self, request: Request) -> Given:
        changes = {path: described(value) for path, value in self._changes(request).items()}
        supplied = dict.fromkeys(self.supply.k, K) | dict.fromkeys(self.supply.seed, SEED)
        if self._has_start(request):
            supplied["init"] = START
        chosen = [path for path in dict.fromkeys([*self.untouched.chosen, *changes]) if path not in supplied]
        return Given(self.untouched.estimator, self.untouched.parameters | changes, supplied, chosen)

    def _changes(self, request: Request) -> dict[str, Any]:
        changes: dict[str, Any] = dict.fromkeys(self.supply.k, request.k)
        changes |= dict.fromkeys(self.supply.seed, request.seed)
        if self._has_start(request):
            changes |= {"init": np.array(request.start)} | dict.fromkeys(self.supply.run_once, 1)
        return changes | {path: request[parameter] for path, parameter in self.swept.items()}

    def _has_start(self, request: Request) -> bool:
        return self.supply.takes_start and isinstance(request.start, np.ndarray)


def outside_algorithm(name: str, source: object, swept: list[str], in_format_2: bool = False) -> Algorithm:
    """`source` is a class or an instance, and `swept` names those of its parameters that the spec sets."""
    check_clusterer(name, source)
    supply = (supply_in_format_2 if in_format_2 else supply_for)(source, swept)
    _check_parameters(name, source, supply, swept)
    parameters = {path: _parameter(name, source, path) for path in swept}
    maker = _Maker(source, supply, parameters, _as_it_came(source))
    owner = declared.class_of(source)
    code = {f"source of {name}": f"sha256:{loading.source_digest(owner)}"}
    code |= _set_up_in_format_2(name, maker) if in_format_2 else _set_up(name, maker)
    default_start = declared.defaults_of(source).get("init", "") if supply.takes_start and not in_format_2 else ""
    return Algorithm(
        (inspect.getdoc(owner) or name).partition("\n")[0],
        maker.build,
        (*([INIT] if supply.takes_start else []), *parameters.values()),
        skips={"init": ("grow",)},
        fit=_fit_and_read if in_format_2 else _labels_from_fitting,
        needs_centres=default_start is REQUIRED,
        may_need_centres=default_start is None,
        given=maker.given,
        code=code,
    )


def is_of_format_2(environment: Mapping[str, str]) -> bool:
    return not any(what.startswith(_SET_UP) for what in environment)


def settable(source: object) -> dict[str, str]:
    """By path, the parameters that a spec can give plain values, each with what it gets otherwise, in words."""
    supply = supply_for(source, ())
    described_values = described_parameters(source)
    words = {
        path: in_words(described_values[path]) if path in described_values else "needs a value"
        for path, value in declared.all_values(source).items()
        if not declared.is_estimator(value)
        and not declared.is_cache_folder(path)
        and not (path == "steps" and declared.is_pipeline(source))
    }
    supplied = dict.fromkeys(supply.k, K) | dict.fromkeys(supply.seed, SEED)
    supplied |= {"init": START} if supply.takes_start else {}
    return words | {path: SUPPLIED_IN_WORDS[what] for path, what in supplied.items()}


def _parameter(name: str, source: object, path: str) -> Parameter:
    full = f"{name}.{path}"
    is_k = path in paths_of_k(source) and path.split(NESTING)[-1] in NAMES_OF_K
    return Parameter(full, full, "", _NoNumber() if is_k else Anything(), None)


def _as_it_came(source: object) -> Given:
    parameters, defaults = described_parameters(source), declared.all_defaults(source)
    is_instance = not inspect.isclass(source)

    def is_chosen(path: str) -> bool:
        if path not in defaults:  # such as a step of a pipeline, which `steps` names too
            return not isinstance(parameters[path], dict)
        default = defaults[path]
        if path.split(NESTING)[-1] in ("init", "n_init"):  # they can decide a comparison, so they are always stated
            return True
        return (is_instance or NESTING in path) and (default is REQUIRED or described(default) != parameters[path])

    return Given(full_name(declared.class_of(source)), parameters, {}, list(filter(is_chosen, parameters)))


def _set_up(name: str, maker: _Maker) -> dict[str, str]:
    """What guards resuming. A class's defaults are part of its source."""
    replaced = {*maker.supply.k, *maker.swept}
    kept = {path: value for path, value in maker.untouched.parameters.items() if path not in replaced}
    return {f"{_SET_UP} {name}": digest([asdict(maker.supply), None if inspect.isclass(maker.source) else kept])}


def _set_up_in_format_2(name: str, maker: _Maker) -> dict[str, str]:
    if inspect.isclass(maker.source):
        return {}
    replaced = {*maker.supply.k, *maker.supply.seed, *maker.swept}
    values = {
        own: getattr(maker.source, own, None) for own in declared.defaults_of(maker.source) if own not in replaced
    }
    plain = [f"{own}={value!r}" for own, value in values.items() if isinstance(value, str | int | float | None)]
    return {f"parameters of {name}": ", ".join(plain)}


def check_clusterer(name: str, source: object) -> None:
    """Only a fit shows whether a class sets `labels_`, but scikit-learn's own clusterers all have `fit_predict`."""
    last = declared.last_step(source)
    if not loading.can_fit(last):
        raise InputError(f"{name} is not a clusterer: it has no method fit or fit_predict.", about="algorithms")
    if declared.class_of(last).__module__.startswith("sklearn.") and not hasattr(last, "fit_predict"):
        problem = f"{name} is not a clusterer: {declared.class_of(last).__name__} has no method fit_predict."
        raise InputError(problem, about="algorithms")


def _check_parameters(name: str, source: object, supply: Supply, swept: Collection[str]) -> None:
    values = declared.all_values(source)
    for path in swept:
        if path not in values:
            known = ", ".join(settable(source)) or "none"
            raise InputError(f"{name} has no parameter {path!r}. It has: {known}.", about="set")
    filled = {*supply.k, *supply.seed, *swept, *(["init", *supply.run_once] if supply.takes_start else [])}
    for path, value in values.items():
        if value is REQUIRED and path not in filled:
            raise InputError(f"{name} needs a value for {path}. Set {name}.{path}.", about="set")


def _labels_from_fitting(model: Any, values: Floats) -> object:
    last = declared.last_step(model)
    if not hasattr(last, "fit_predict"):
        return _fit_and_read(model, values)
    if not _overrides_only_fit(type(last)):
        return model.fit_predict(values)
    model.fit(values)
    return last.labels_ if hasattr(last, "labels_") else model.predict(values)


def _overrides_only_fit(owner: type) -> bool:
    """The `fit_predict` that it inherits need not call its `fit`, and that of a mixture does not."""
    definer = next((base for base in owner.__mro__ if {"fit", "fit_predict"} & vars(base).keys()), None)
    return definer is not None and "fit_predict" not in vars(definer)


def _fit_and_read(model: Any, values: Floats) -> object:
    model.fit(values)
    last = declared.last_step(model)
    if not hasattr(last, "labels_"):
        raise TypeError(f"{type(last).__name__} is not a clusterer: it has no fit_predict, and its fit sets no labels_")
    return last.labels_
