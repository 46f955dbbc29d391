"""Source code that makes an estimator or a function again, for those that were handed over in Python.

A pickle would be shorter, but a reviewer could not read it, and it would hold the author's paths.
"""

import ast
import inspect
import linecache
import math
import symtable
import sys
import textwrap
from types import FunctionType, ModuleType
from typing import Any

import numpy as np


class NotWritableError(Exception):
    """Says what could not be written as source code."""


class SourceWriter:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._definitions: dict[str, str] = {}  # by name, each after those that it needs

    def module_with(self, name: str, value: object) -> str:
        """A module in which `given.NAME` is the value. That class keeps the name apart from the value's own class."""
        expression = self._expression(value)
        imports = "\n".join(f"import {module}" for module in sorted(self.modules))
        parts = [imports, *self._definitions.values(), f"class given:\n    {name} = {expression}"]
        return "\n\n\n".join(filter(None, parts)) + "\n"

    def _expression(self, value: object) -> str:
        match value:
            case np.ndarray() | np.generic():
                self.modules.add("numpy")
                array = f"numpy.array({self._expression(value.tolist())}, dtype={value.dtype.str!r})"
                return array if isinstance(value, np.ndarray) else f"{array}[()]"
            case float() if not math.isfinite(value):
                return f"float({str(value)!r})"
            case None | int() | float() | str() | bytes() | range() | slice():
                return repr(value)
            case list():
                return f"[{', '.join(map(self._expression, value))}]"
            case tuple():
                return "(" + " ".join(f"{self._expression(item)}," for item in value) + ")"
            case dict():
                items = (f"{self._expression(key)}: {self._expression(item)}" for key, item in value.items())
                return "{" + ", ".join(items) + "}"
            case _:
                return self._named(value) if hasattr(value, "__name__") else self._call_of_its_class(value)

    def _call_of_its_class(self, instance: Any) -> str:
        if not hasattr(instance, "__dict__"):
            raise NotWritableError(f"a value of the type {type(instance).__name__}")
        arguments = []
        for name, parameter in inspect.signature(type(instance)).parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if not hasattr(instance, name):
                raise NotWritableError(f"a {type(instance).__name__} that does not keep its parameter {name}")
            value = getattr(instance, name)
            if type(value) is not type(parameter.default) or repr(value) != repr(parameter.default):
                arguments.append(f"{name}={self._expression(value)}")
        return f"{self._named(type(instance))}({', '.join(arguments)})"

    def _named(self, value: Any) -> str:
        """A module, class or function. It is imported if it can be, and otherwise its definition is copied."""
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        name: str = value.__name__
        if module := _module_that_offers(value):
            self.modules.add(module)
            return f"{module}.{name}"
        if name not in self._definitions:
            self._copy_definition(value)
        return name

    def _copy_definition(self, value: Any) -> None:
        functions = _functions_of(value)
        source = _source_of(value, functions)
        self._definitions[value.__name__] = ""  # it may refer to itself
        known = dict(vars(sys.modules[value.__module__])) if value.__module__ in sys.modules else {}
        for function in functions:
            known |= function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
        undefined = known.keys() - self._definitions.keys()
        for name in sorted(_free_names(source) & undefined):
            expression = self._expression(known[name])
            if expression != name:
                self._definitions[name] = f"{name} = {expression}"
        del self._definitions[value.__name__]  # so that it comes after what it needs
        self._definitions[value.__name__] = source


def _module_that_offers(value: Any) -> str | None:
    """The shortest path to it, since the private modules of a library move between versions."""
    parts = (getattr(value, "__module__", None) or "__main__").split(".")
    if parts == ["__main__"]:
        return None
    for length in range(1, len(parts) + 1):
        module = ".".join(parts[:length])
        if getattr(sys.modules.get(module), value.__name__, None) is value:
            return module
    return None


def _functions_of(value: Any) -> list[FunctionType]:
    members = [getattr(one, "__func__", one) for one in vars(value).values()] if inspect.isclass(value) else [value]
    return [function for function in map(inspect.unwrap, members) if inspect.isfunction(function)]


def _source_of(value: Any, functions: list[FunctionType]) -> str:
    """By way of a method, since a notebook keeps the source of functions and not of classes."""
    for code in (function.__code__ for function in functions):
        lines = linecache.getlines(code.co_filename)
        for node in ast.walk(ast.parse("".join(lines))):
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == value.__name__:
                first = min(one.lineno for one in (node, *node.decorator_list))
                if first <= code.co_firstlineno <= (node.end_lineno or first):
                    return textwrap.dedent("".join(lines[first - 1 : node.end_lineno])).rstrip()
    try:
        if value.__name__ != "<lambda>":
            return textwrap.dedent(inspect.getsource(value)).rstrip()
    except (OSError, TypeError):
        pass
    raise NotWritableError(f"{value.__name__}, whose source code cannot be found")


def _free_names(source: str) -> set[str]:
    """Those that the source reads and does not bind. A local X must not bring the script's own X along."""
    tables = [symtable.symtable(source, "<source>", "exec")]
    names = set[str]()
    while tables:
        table = tables.pop()
        names |= {one.get_name() for one in table.get_symbols() if one.is_global() and one.is_referenced()}
        tables += table.get_children()
    return names
