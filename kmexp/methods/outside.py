"""Any clusterer in the manner of scikit-learn, as an algorithm. It needs `fit_predict`, or `fit` and `labels_`."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.base.errors import InputError
from kmexp.methods import declared, digests, loading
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
class _Factory:
    """Makes the estimator for each fit, and the record of what it was given."""

    source: object  # a class, or an instance of which each fit gets a copy
    supply: Supply
    swept: Mapping[str, Parameter]  # by path
    untouched: Given  # the source as it came

    def build(self, request: Request) -> Any:
        return declared.made_with(self.source, self._changes(request))

    def given(self, request: Request) -> Given:
        changes = {path: described(value) for path, value in self._changes(request).items()}
        supplied = _supplied(self.supply, with_start=self._has_start(request))
        chosen = [path for path in dict.fromkeys([*self.untouched.chosen, *changes]) if path not in supplied]
        return Given(self.untouched.estimator, self.untouched.parameters | changes, supplied, chosen)

    def _changes(self, request: Request) -> dict[str, Any]:
        changes: dict[str, Any] = dict.fromkeys(self.supply.k, request.k)
        changes |= dict.fromkeys(self.supply.seed, request.seed)
        if self._has_start(request):
            changes["init"] = np.array(request.start)
            changes |= dict.fromkeys(self.supply.run_once, 1)
        return changes | {path: request[parameter] for path, parameter in self.swept.items()}

    def _has_start(self, request: Request) -> bool:
        return self.supply.takes_start and isinstance(request.start, np.ndarray)


def outside_algorithm(name: str, source: object, swept: list[str], in_format_2: bool = False) -> Algorithm:
    """`source` is a class or an instance, and `swept` names those of its parameters that the spec sets."""
    check_clusterer(name, source)
    supply = supply_in_format_2(source, swept) if in_format_2 else supply_for(source, swept)
    _check_parameters(name, source, supply, swept)
    parameters = {path: _parameter(name, source, path) for path in swept}
    factory = _Factory(source, supply, parameters, _as_it_came(source))
    owner = declared.class_of(source)
    code = {f"source of {name}": f"sha256:{digests.class_digest(owner)}"}
    code |= _set_up_in_format_2(name, factory) if in_format_2 else _set_up(name, factory)
    shared_parameters = [INIT] if supply.takes_start else []
    default_start: object = ""
    if supply.takes_start and not in_format_2:
        default_start = declared.defaults_of(source).get("init", "")
    return Algorithm(
        summary=(inspect.getdoc(owner) or name).partition("\n")[0],
        build=factory.build,
        parameters=(*shared_parameters, *parameters.values()),
        skips={"init": ("grow",)},
        fit=_fit_and_read if in_format_2 else _labels_from_fitting,
        needs_centres=default_start is REQUIRED,
        may_need_centres=default_start is None,
        given=factory.given,
        code=code,
    )


def is_of_format_2(environment: Mapping[str, str]) -> bool:
    return not any(what.startswith(_SET_UP) for what in environment)


def settable(source: object) -> dict[str, str]:
    """By path, the parameters that a spec can give plain values, each with what it gets otherwise, in words."""
    supply = supply_for(source, ())
    described_values = described_parameters(source)
    words = {}
    for path, value in declared.all_values(source).items():
        is_steps = path == "steps" and declared.is_pipeline(source)
        if is_steps or declared.is_estimator(value) or declared.is_cache_folder(path):
            continue
        words[path] = in_words(described_values[path]) if path in described_values else "needs a value"
    for path, what in _supplied(supply, with_start=supply.takes_start).items():
        words[path] = SUPPLIED_IN_WORDS[what]
    return words


def _supplied(supply: Supply, with_start: bool) -> dict[str, str]:
    """By path, what the experiment gives: K, SEED or START."""
    supplied = dict.fromkeys(supply.k, K) | dict.fromkeys(supply.seed, SEED)
    if with_start:
        supplied["init"] = START
    return supplied


def _parameter(name: str, source: object, path: str) -> Parameter:
    full = f"{name}.{path}"
    is_k = path in paths_of_k(source) and declared.last_name(path) in NAMES_OF_K
    return Parameter(full, label=full, help="", kind=_NoNumber() if is_k else Anything(), default=None)


def _as_it_came(source: object) -> Given:
    parameters = described_parameters(source)
    defaults = declared.all_defaults(source)
    is_instance = not inspect.isclass(source)

    def is_chosen(path: str) -> bool:
        if path not in defaults:  # such as a step of a pipeline, which `steps` names too
            return not isinstance(parameters[path], dict)
        default = defaults[path]
        if declared.last_name(path) in ("init", "n_init"):  # they can decide a comparison, so they are always stated
            return True
        if not is_instance and NESTING not in path:
            return False
        return default is REQUIRED or described(default) != parameters[path]

    chosen = list(filter(is_chosen, parameters))
    return Given(full_name(declared.class_of(source)), parameters, supplied={}, chosen=chosen)


def _set_up(name: str, factory: _Factory) -> dict[str, str]:
    """What guards resuming. A class's defaults are part of its source."""
    replaced = {*factory.supply.k, *factory.swept}
    kept = {path: value for path, value in factory.untouched.parameters.items() if path not in replaced}
    set_up = [asdict(factory.supply), None if inspect.isclass(factory.source) else kept]
    return {f"{_SET_UP} {name}": digest(set_up)}


def _set_up_in_format_2(name: str, factory: _Factory) -> dict[str, str]:
    if inspect.isclass(factory.source):
        return {}
    replaced = {*factory.supply.k, *factory.supply.seed, *factory.swept}
    values = {
        own: getattr(factory.source, own, None) for own in declared.defaults_of(factory.source) if own not in replaced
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
    filled = {*supply.k, *supply.seed, *swept}
    if supply.takes_start:
        filled |= {"init", *supply.run_once}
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
    for base in owner.__mro__:
        if "fit_predict" in vars(base):
            return False
        if "fit" in vars(base):
            return True
    return False


def _fit_and_read(model: Any, values: Floats) -> object:
    model.fit(values)
    last = declared.last_step(model)
    if not hasattr(last, "labels_"):
        raise TypeError(f"{type(last).__name__} is not a clusterer: it has no fit_predict, and its fit sets no labels_")
    return last.labels_
