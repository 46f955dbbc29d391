"""Finding outside algorithms and scores. This is the only module that imports code that a user names."""

import importlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache, reduce
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import cast

import cloudpickle

from kmexp.base.errors import InputError
from kmexp.methods.crash_notice import notice_on_crash
from kmexp.methods.digests import file_digest

ENTRY_POINTS = "kmexp.algorithms"
INSTANCE = "<instance>"  # stands where a file or module would, for an estimator that was handed over in Python
FROM_FILE = "kmexp_outside_"  # begins the name of a module that was made from a file
_ALGORITHMS_AT_START = "KMEXP_ALGORITHMS"  # how the dashboard tells its workers
_SCORES_AT_START = "KMEXP_SCORES"


def class_name(reference: str) -> str:
    return reference.rpartition(":")[2].rpartition(".")[2]


def in_full(reference: str) -> str:
    """With a file's whole path, so that an experiment can be resumed from any folder."""
    place, _, name = reference.rpartition(":")
    return f"{Path(place).expanduser().resolve()}:{name}" if place.endswith(".py") else reference


def offered() -> dict[str, str]:
    """Name → reference, for what was installed or named when this process started. Nothing is imported."""
    named = json.loads(os.environ.get(_ALGORITHMS_AT_START, "[]"))
    return _installed() | {class_name(reference): reference for reference in named}


@cache
def _installed() -> dict[str, str]:
    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINTS)}


def offered_scores() -> dict[str, str]:
    named = json.loads(os.environ.get(_SCORES_AT_START, "[]"))
    return {class_name(reference): reference for reference in named}


def offer(references: Sequence[str], scores: Sequence[str] = ()) -> None:
    os.environ[_SCORES_AT_START] = json.dumps(list(scores))
    os.environ[_ALGORITHMS_AT_START] = json.dumps([reference for reference in references if ":" in reference])
    offered()  # so that what is installed later is not among them


def _module(place: str) -> ModuleType:
    try:
        if place.endswith(".py"):
            return _from_file(Path(place), file_digest(place))
        return _from_package(place)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise _fault(f"Cannot import {place}: {type(error).__name__}: {error}") from error


def load_function(reference: str) -> Callable[..., object]:
    place, _, name = reference.rpartition(":")
    try:
        found: object = _module(place)
    except InputError as error:
        raise InputError(error.message.text, about="scores") from error
    for attribute in name.split("."):
        found = getattr(found, attribute, None)
    if not callable(found):
        raise InputError(f"{place} has no function {name!r}.", about="scores")
    return cast("Callable[..., object]", found)


def load_estimator(reference: str) -> object:
    """A class or an instance."""
    place, _, name = reference.rpartition(":")
    module = _module(place)
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError as error:
        known = ", ".join(one for one, value in vars(module).items() if can_fit(value)) or "none with fit"
        raise _fault(f"{place} has no class or estimator {name!r}. It has: {known}.") from error


def can_fit(value: object) -> bool:
    return any(callable(getattr(value, method, None)) for method in ("fit", "fit_predict"))


def _from_package(name: str) -> ModuleType:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # as in Python itself, and last, so that it shadows nothing
    if name in sys.modules:
        return importlib.import_module(name)
    with _importing(name):
        return importlib.import_module(name)


@cache
def _from_file(path: Path, digest: str) -> ModuleType:
    """From the source itself: cached bytecode goes by a time in whole seconds, and could be an earlier edit's."""
    module = ModuleType(FROM_FILE + digest[:12])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it
    with _importing(str(path)):
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    cloudpickle.register_pickle_by_value(module)  # a Dask worker does not have the file
    return module


def _importing(place: str) -> AbstractContextManager[None]:
    return notice_on_crash(
        f"Error: Python crashed while importing {place}. Import that by itself to find the cause, "
        "which is often a compiled library that it loads."
    )


def _fault(text: str) -> InputError:
    return InputError(text, about="algorithms")
