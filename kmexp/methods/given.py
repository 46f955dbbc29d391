"""The record of what an outside estimator was given in one fit, as JSON that is the same on any machine."""

import functools
import hashlib
import inspect
import json
import math
import os
import pickle
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np

from kmexp.methods import declared, digests, loading

K, SEED, START = "k", "seed", "start"
SUPPLIED_IN_WORDS = {K: "k", SEED: "the repeat's seed", START: "the starting centres"}
LARGEST_ARRAY = 10_000  # values; a larger one is known by its hash, since each fit has a record
_HASH_DIGITS = 16


@dataclass(frozen=True)
class Given:
    estimator: str
    parameters: dict[str, Any]  # every one, by its path, as `described` gives it
    supplied: dict[str, str]  # for those that came from the experiment: K, SEED or START
    chosen: list[str]  # the others that are not known to be left at their default

    @classmethod
    def read(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def __str__(self) -> str:
        return json.dumps(vars(self), ensure_ascii=False, allow_nan=False)

    def has(self, what: str) -> bool:
        return what in self.supplied.values()

    def named(self, *names: str) -> dict[str, Any]:
        """The parameters of these names, at any depth."""
        return {path: value for path, value in self.parameters.items() if declared.last_name(path) in names}

    @property
    def restarts(self) -> dict[str, Any]:
        """Each `n_init` by which it keeps the best of several runs. "auto" does so from a random start."""

        def is_several(path: str, count: object) -> bool:
            if count != "auto":
                return isinstance(count, int) and count > 1
            start = self.parameters.get(path.removesuffix("n_init") + "init")
            return start == "random" or (isinstance(start, dict) and "function" in start)

        return {path: count for path, count in self.named("n_init").items() if is_several(path, count)}


def described_parameters(estimator: object) -> dict[str, Any]:
    """A nested estimator whose parameters have paths of their own is only named."""
    values = declared.all_values(estimator)
    with_own_paths = frozenset(id(value) for value in values.values() if declared.is_estimator(value))
    return {path: described(value, with_own_paths) for path, value in values.items() if value is not declared.REQUIRED}


def described(value: Any, with_own_paths: frozenset[int] = frozenset()) -> Any:
    """Plain values and lists stand for themselves. Anything else is an object whose first key says what it is.

    `with_own_paths` holds the ids of the nested estimators whose parameters are recorded elsewhere.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float | os.PathLike | None):
        return _described_scalar(value)
    if isinstance(value, list | tuple):
        items = [described(item, with_own_paths) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, Mapping):
        return {"dict": [[described(key), described(item, with_own_paths)] for key, item in value.items()]}
    if isinstance(value, np.ndarray):
        return _described_array(value)
    if declared.is_estimator(value):
        named = {"estimator": full_name(type(value)), "code": digests.class_digest(type(value))[:_HASH_DIGITS]}
        return named if id(value) in with_own_paths else named | {"parameters": described_parameters(value)}
    return _described_object(value)


def _described_scalar(value: "str | float | os.PathLike[str] | None") -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, os.PathLike) or (isinstance(value, str) and Path(value).is_absolute()):
        return {"path": Path(value).name}
    return value


def _described_array(values: np.ndarray) -> dict[str, Any]:
    kind = {"dtype": str(values.dtype), "shape": list(values.shape)}
    if values.size > LARGEST_ARRAY:
        return {"array": None, **kind, "hash": _hash(values)}
    return {"array": described(values.tolist()), **kind}


def _described_object(value: Any) -> dict[str, Any]:
    if inspect.isclass(value):
        return {"class": full_name(value), "code": digests.class_digest(value)[:_HASH_DIGITS]}
    if isinstance(value, functools.partial):
        return _described_object(value.func) | {"bound": described([*value.args, value.keywords])}
    if inspect.isroutine(value):
        code = digests.function_digest(value)[:_HASH_DIGITS]
        return {"function": full_name(value), "code": code, "bound": described(_numbers_bound_in(value))}
    if isinstance(value, set | frozenset):
        return {"set": sorted(map(described, value), key=repr)}
    return {"object": full_name(type(value)), "hash": _hash(value)}


def _numbers_bound_in(function: Any) -> list[object]:
    """Functions from one factory share their code, and differ only in these."""
    if not inspect.isfunction(function):
        return []
    bound = list(function.__defaults__ or ())
    bound += [cell.cell_contents for cell in function.__closure__ or ()]
    return [value for value in bound if isinstance(value, str | int | float | np.generic | np.ndarray)]


def _hash(value: object) -> str | None:
    try:
        return str(joblib.hash(value))[:_HASH_DIGITS]
    except (pickle.PicklingError, TypeError, AttributeError):  # such as an open file
        return None


def full_name(code: Any) -> str:
    """As it is imported from a package. What comes from a user's file or notebook goes by its name alone."""
    module = getattr(code, "__module__", None) or ""
    name = getattr(code, "__name__", type(code).__name__)
    if module in ("", "__main__") or module.startswith(loading.FROM_FILE):
        return name
    public = module.partition("._")[0]
    is_public = getattr(sys.modules.get(public), name, None) is code
    return f"{public if is_public else module}.{name}"


def digest(record: object) -> str:
    return f"sha256:{hashlib.sha256(json.dumps(record).encode()).hexdigest()}"


def in_words(value: Any) -> str:
    """A described value, much as it is written in Python."""
    if isinstance(value, list):
        return f"[{', '.join(map(in_words, value))}]"
    if not isinstance(value, dict):
        return repr(value)
    kind, content = next(iter(value.items()))
    match kind:
        case "array":
            return f"an array of {' × '.join(map(str, value['shape'])) or 1} values"
        case "tuple":
            return f"({', '.join(map(in_words, content))})"
        case "set":
            return "{" + ", ".join(map(in_words, content)) + "}"
        case "dict":
            items = [f"{in_words(key)}: {in_words(item)}" for key, item in content]
            return "{" + ", ".join(items) + "}"
        case "function" | "path":
            return f"the {kind} {content}"
        case _:
            return str(content)
