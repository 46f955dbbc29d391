"""Hashes of a user's code, which show whether it has changed since an experiment began."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType

from kmexp.base.errors import InputError


def file_digest(path: str) -> str:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", about="algorithms") from error


def class_digest(owner: type) -> str:
    """Of the file that defines a class or, for one from a notebook, of its compiled methods."""
    return _digest(owner.__module__, _code_of(owner))


def function_digest(function: Callable[..., object]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return _digest(getattr(function, "__module__", ""), [code] if code else [])


def _digest(module: str, compiled: Iterable[CodeType]) -> str:
    path = getattr(sys.modules.get(module), "__file__", None)
    if path and module != "__main__" and Path(path).is_file():
        return file_digest(path)
    contents = [(code.co_code, code.co_names, _plain_constants(code)) for code in compiled]
    return hashlib.sha256(repr(contents).encode()).hexdigest()


def _plain_constants(code: CodeType) -> list[object]:
    return [value for value in code.co_consts if isinstance(value, str | int | float)]


def _code_of(owner: type) -> Iterator[CodeType]:
    """The code of a class's methods, inherited ones included, and of the functions that they call by name."""
    for _, member in sorted(inspect.getmembers_static(owner), key=lambda pair: pair[0]):
        function = inspect.unwrap(member) if inspect.isfunction(member) else None
        if inspect.isfunction(function):
            yield function.__code__
            called = map(function.__globals__.get, function.__code__.co_names)
            yield from (one.__code__ for one in called if inspect.isfunction(one))
