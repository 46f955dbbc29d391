"""Any clusterer in the manner of scikit-learn, as an algorithm. It needs only `fit` and `labels_`."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kmexp.base.errors import InputError
from kmexp.methods import loading
from kmexp.methods.algorithms import INIT
from kmexp.methods.estimator import Algorithm, Estimator, Floats, Request
from kmexp.methods.parameters import Anything, Parameter

_NAMES_OF_K = ("n_clusters", "k", "num_clusters")
_NAMES_OF_SEED = ("random_state", "seed")
_TRIAL_ROWS_PER_CLUSTER = 20


@dataclass(frozen=True)
class _Maker:
    owner: type
    instance: object | None  # if there is one, each fit gets a copy of it
    accepted: Mapping[str, Any]  # the class's parameters, with their defaults
    swept: Mapping[str, Parameter]  # by the class's own name for them
    shares_start: bool
    tried: dict[str, bool] = field(default_factory=dict)  # what `needs_centres` found, by settings

    def __call__(self, request: Request) -> Estimator:
        given: dict[str, Any] = dict.fromkeys(_first_of(_NAMES_OF_K, self.accepted), request.k)
        given |= dict.fromkeys(_first_of(_NAMES_OF_SEED, self.accepted), request.seed)
        if self.shares_start and isinstance(request.start, np.ndarray):
            given["init"] = request.start.copy()
            given |= dict.fromkeys(_first_of(("n_init",), self.accepted), 1)
        given |= {name: request[parameter] for name, parameter in self.swept.items()}
        model: Estimator = self.owner(**given) if self.instance is None else _copy_with(self.instance, given)
        return model

    def needs_centres(self, request: Request) -> bool:
        if not self.shares_start:
            return False
        if self.accepted["init"] is inspect.Parameter.empty:
            return True
        if getattr(self.instance, "init", self.accepted["init"]) is not None:
            return False
        # None means "I seed myself" in one class and "to be filled in" in another. Only a trial tells them apart.
        settings = repr((request.k, request.settings))
        if settings not in self.tried:
            values = np.random.default_rng(0).random((_TRIAL_ROWS_PER_CLUSTER * request.k, request.rows.width))
            unseeded = replace(request, seed=0)
            seeded = replace(unseeded, start=values[: request.k])
            self.tried[settings] = not self._can_fit(unseeded, values) and self._can_fit(seeded, values)
        return self.tried[settings]

    def _can_fit(self, request: Request, values: Floats) -> bool:
        try:
            self(request).fit(values.copy())
        except Exception:
            return False
        return True


def outside_algorithm(name: str, source: object, swept: list[str]) -> Algorithm:
    """`source` is a class or an instance, and `swept` names those of its parameters that the spec sets."""
    owner, instance = (source, None) if inspect.isclass(source) else (type(source), source)
    _check_clusterer(owner)
    accepted = _parameters_of(owner)
    for own in swept:
        if own not in accepted:
            raise InputError(f"{name} has no parameter {own!r}. It has: {', '.join(accepted) or 'none'}.", about="set")
        if own in _first_of(_NAMES_OF_K, accepted):
            raise InputError(f"{name}.{own} is the experiment's k. Sweep that.", about="set")
    shares_start = _takes_centres(owner, instance, accepted) and not {"init", "n_init"} & set(swept)
    supplied = {*_first_of(_NAMES_OF_K, accepted), *_first_of(_NAMES_OF_SEED, accepted), *swept}
    needed = [own for own, default in accepted.items() if default is inspect.Parameter.empty and own not in supplied]
    if instance is None and (missing := [own for own in needed if not (own == "init" and shares_start)]):
        raise InputError(f"{name} needs a value for {missing[0]}. Set {name}.{missing[0]}.", about="set")
    parameters = {own: Parameter(f"{name}.{own}", f"{name}.{own}", "", Anything(), None) for own in swept}
    code = {f"source of {name}": f"sha256:{loading.source_digest(owner)}"}
    if instance is not None:
        values = {own: getattr(instance, own, None) for own in accepted if own not in supplied}
        plain = {own: value for own, value in values.items() if isinstance(value, str | int | float | None)}
        code[f"parameters of {name}"] = ", ".join(f"{own}={value!r}" for own, value in plain.items())
    maker = _Maker(owner, instance, accepted, parameters, shares_start)
    return Algorithm(
        (inspect.getdoc(owner) or name).partition("\n")[0],
        maker,
        (*([INIT] if shares_start else []), *parameters.values()),
        skips={"init": ("grow",)},
        needs_centres=maker.needs_centres,
        code=code,
    )


def _check_clusterer(owner: type) -> None:
    """Without running it, since a fit may take for ever."""
    if not callable(getattr(owner, "fit", None)):
        raise InputError(f"{owner.__name__} is not a clusterer: it has no method fit.", about="algorithms")
    declared = "ClusterMixin" in (base.__name__ for base in owner.__mro__) or hasattr(owner, "labels_")
    mentioned = any("labels_" in (*code.co_names, *code.co_consts) for code in loading.code_of(owner))
    if not (declared or mentioned or hasattr(owner, "__getattr__")):
        raise InputError(
            f"{owner.__name__} is not a clusterer: it sets no labels_, and does not derive from ClusterMixin.",
            about="algorithms",
        )


def _parameters_of(owner: type) -> dict[str, Any]:
    return {
        name: parameter.default
        for name, parameter in inspect.signature(owner).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def _takes_centres(owner: type, instance: object | None, accepted: Mapping[str, Any]) -> bool:
    if "init" not in accepted:
        return False
    if instance is not None:  # a start or restarts that the user chose for it stand
        chosen, restarts = getattr(instance, "init", None), getattr(instance, "n_init", 1)
        if (isinstance(chosen, str) or callable(chosen)) and chosen != accepted["init"]:
            return False
        if isinstance(restarts, int) and restarts > 1 and restarts != accepted.get("n_init"):
            return False
    # scikit-learn's classes say what they accept. BisectingKMeans has an init that cannot be centres.
    allowed = getattr(owner, "_parameter_constraints", {}).get("init", "no_validation")
    return allowed == "no_validation" or any(kind in ("array-like", np.ndarray) for kind in allowed)


def _first_of(names: tuple[str, ...], accepted: Mapping[str, Any]) -> list[str]:
    return [name for name in names if name in accepted][:1]


def _copy_with(instance: Any, given: Mapping[str, Any]) -> Any:
    if hasattr(instance, "get_params") and hasattr(instance, "set_params"):
        from sklearn.base import clone

        return clone(instance).set_params(**given)
    model = copy.deepcopy(instance)
    for name, value in given.items():
        setattr(model, name, value)
    return model
