"""What an outside estimator declares. It may be a class or an instance, and none of it is fitted here.

A parameter of a nested estimator has a path, as in scikit-learn: `kmeans__n_clusters`.
"""

import copy
import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from kmexp.methods.loading import can_fit

REQUIRED = inspect.Parameter.empty
NESTING = "__"


def class_of(estimator: object) -> type:
    return estimator if inspect.isclass(estimator) else type(estimator)


def defaults_of(estimator: object) -> dict[str, Any]:
    return {
        name: parameter.default
        for name, parameter in inspect.signature(class_of(estimator)).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def own_values(estimator: Any) -> dict[str, Any]:
    """A class's defaults, or those parameters of an instance that a copy can be given anew."""
    if inspect.isclass(estimator):
        return defaults_of(estimator)
    if _has_params(estimator):
        return {name: value for name, value in estimator.get_params().items() if NESTING not in name}
    return {name: getattr(estimator, name) for name in defaults_of(estimator) if hasattr(estimator, name)}


def is_estimator(value: object) -> bool:
    return can_fit(value) and not inspect.isclass(value)


def nested_in(estimator: object) -> dict[str, Any]:
    return {name: value for name, value in own_values(estimator).items() if is_estimator(value)}


def all_values(estimator: object) -> dict[str, Any]:
    return _at_every_depth(estimator, own_values)


def all_defaults(estimator: object) -> dict[str, Any]:
    return _at_every_depth(estimator, defaults_of)


def _at_every_depth(estimator: object, read: Callable[[object], dict[str, Any]]) -> dict[str, Any]:
    by_path = read(estimator)
    for name, nested in nested_in(estimator).items():
        for path, value in _at_every_depth(nested, read).items():
            by_path[name + NESTING + path] = value
    return by_path


def last_name(path: str) -> str:
    """Such as n_clusters, for `kmeans__n_clusters`."""
    return path.split(NESTING)[-1]


def is_pipeline(estimator: object) -> bool:
    return derives_from(estimator, "Pipeline") and not inspect.isclass(estimator) and hasattr(estimator, "steps")


def is_cache_folder(path: str) -> bool:
    """scikit-learn writes pickles to the folder that `memory` names, and loads those that it finds there."""
    return last_name(path) == "memory"


def last_step(estimator: Any) -> Any:
    """The estimator itself, unless it is a pipeline."""
    return last_step(estimator.steps[-1][1]) if is_pipeline(estimator) else estimator


def derives_from(estimator: object, base: str) -> bool:
    """By name, since scikit-learn is slow to import."""
    return base in (one.__name__ for one in class_of(estimator).__mro__)


def made_with(estimator: Any, changes: Mapping[str, Any]) -> Any:
    """A new estimator, with these values at these paths. The original stays as it is."""
    own: dict[str, Any] = {}
    below: dict[str, dict[str, Any]] = defaultdict(dict)
    for path, value in changes.items():
        name, _, rest = path.partition(NESTING)
        if rest:
            below[name][rest] = value
        else:
            own[name] = value
    for name, nested_changes in below.items():
        own.setdefault(name, made_with(own_values(estimator)[name], nested_changes))
    if inspect.isclass(estimator):
        return estimator(**own)
    if _has_params(estimator):
        from sklearn.base import clone

        return clone(estimator).set_params(**own)
    model = copy.deepcopy(estimator)
    for name, value in own.items():
        setattr(model, name, value)
    return model


def _has_params(instance: object) -> bool:
    return hasattr(instance, "get_params") and hasattr(instance, "set_params")
