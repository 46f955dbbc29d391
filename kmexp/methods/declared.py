"""What an outside estimator declares. It may be a class or an instance, and none of it is fitted here.

A parameter of a nested estimator has a path, as in scikit-learn: `kmeans__n_clusters`.
"""

import copy
import inspect
from collections import defaultdict
from collections.abc import Mapping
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
    return own_values(estimator) | {
        name + NESTING + path: value
        for name, nested in nested_in(estimator).items()
        for path, value in all_values(nested).items()
    }


def all_defaults(estimator: object) -> dict[str, Any]:
    return defaults_of(estimator) | {
        name + NESTING + path: default
        for name, nested in nested_in(estimator).items()
        for path, default in all_defaults(nested).items()
    }


def is_pipeline(estimator: object) -> bool:
    return derives_from(estimator, "Pipeline") and not inspect.isclass(estimator) and hasattr(estimator, "steps")


def is_cache_folder(path: str) -> bool:
    """scikit-learn writes pickles to the folder that `memory` names, and loads those that it finds there."""
    return path.split(NESTING)[-1] == "memory"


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
    own = {name: made_with(own_values(estimator)[name], values) for name, values in below.items()} | own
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
