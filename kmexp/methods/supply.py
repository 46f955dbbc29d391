"""Which parameters of an outside estimator the experiment supplies.

k is the experiment's. Beyond that, only blanks are filled: in a class, what the spec does not set; in an instance,
what is None. Any other value of an instance may be its user's choice, even if it equals the default.
"""

import inspect
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmexp.methods import declared
from kmexp.methods.declared import NESTING, REQUIRED

NAMES_OF_K = ("n_clusters", "k", "num_clusters")
NAMES_OF_SEED = ("random_state", "seed")


@dataclass(frozen=True)
class Supply:
    k: tuple[str, ...]  # one path, or none
    seed: tuple[str, ...]
    takes_start: bool  # as `init`
    run_once: tuple[str, ...]  # what is set to 1 along with a start


def supply_for(estimator: object, swept: Collection[str]) -> Supply:
    values = declared.all_values(estimator)
    is_class = inspect.isclass(estimator)

    def is_blank(path: str) -> bool:
        return path not in swept and (values[path] is None or (is_class and NESTING not in path))

    # In an instance, None for k means that it finds the number itself.
    k = [path for path in paths_of_k(estimator) if path not in swept and (is_class or values[path] is not None)]
    was_given_restarts = not is_class and values.get("n_init") not in (None, 1, "auto")
    restarts_itself = "n_init" in swept or was_given_restarts
    has_blank_start = "init" in values and is_blank("init")
    return Supply(
        k=tuple(k),
        seed=tuple(filter(is_blank, paths_of_seed(estimator))),
        takes_start=has_blank_start and _takes_array(estimator) and not restarts_itself,
        run_once=("n_init",) if "n_init" in values else (),
    )


def supply_in_format_2(estimator: object, swept: Collection[str]) -> Supply:
    """The rule of the release that stored format 2. An experiment that it began must go on under it."""
    defaults = declared.defaults_of(estimator)
    takes_start = "init" in defaults and _takes_array(estimator) and not {"init", "n_init"} & set(swept)
    if takes_start and not inspect.isclass(estimator):
        start = getattr(estimator, "init", None)
        restarts = getattr(estimator, "n_init", 1)
        chose_start = isinstance(start, str) and start != defaults["init"]
        chose_restarts = isinstance(restarts, int) and restarts > 1 and restarts != defaults.get("n_init")
        takes_start = not (chose_start or chose_restarts)
    return Supply(
        k=_first_of(NAMES_OF_K, defaults),
        seed=tuple(name for name in _first_of(NAMES_OF_SEED, defaults) if name not in swept),
        takes_start=takes_start,
        run_once=_first_of(("n_init",), defaults),
    )


def paths_of_k(estimator: Any) -> tuple[str, ...]:
    """Its own parameter, or else that of the one clusterer inside it. Of several, none can be singled out."""
    values = declared.own_values(estimator)
    nested = declared.nested_in(estimator)
    if own := [name for name in _first_of(NAMES_OF_K, values) if name not in nested]:
        return tuple(own)
    if "n_components" in values and _is_mixture(estimator):
        return ("n_components",)
    if declared.is_pipeline(estimator):
        nested = {name: step for name, step in nested.items() if name == estimator.steps[-1][0]}
    paths = []
    for name, inner in nested.items():
        if _may_cluster(inner):
            paths += [name + NESTING + path for path in paths_of_k(inner)]
    return tuple(paths) if len(paths) == 1 else ()


def paths_of_seed(estimator: object) -> list[str]:
    paths = list(_first_of(NAMES_OF_SEED, declared.own_values(estimator)))
    for name, inner in declared.nested_in(estimator).items():
        paths += [name + NESTING + path for path in paths_of_seed(inner)]
    return paths


def _is_mixture(estimator: object) -> bool:
    """Elsewhere `n_components` counts dimensions, and then its default is 2, more, or None."""
    default = declared.defaults_of(estimator).get("n_components")
    is_required_of_us = default is REQUIRED and inspect.isclass(estimator)
    return declared.derives_from(estimator, "DensityMixin") or default == 1 or is_required_of_us


def _may_cluster(nested: object) -> bool:
    return hasattr(nested, "fit_predict") or not hasattr(declared.last_step(nested), "transform")


def _takes_array(estimator: object) -> bool:
    """scikit-learn's classes say what they accept. BisectingKMeans has an init that cannot be centres."""
    allowed = getattr(estimator, "_parameter_constraints", {}).get("init", "no_validation")
    return allowed == "no_validation" or any(kind in ("array-like", np.ndarray) for kind in allowed)


def _first_of(names: tuple[str, ...], declared_names: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name in declared_names)[:1]
