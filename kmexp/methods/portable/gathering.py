"""Gathering an experiment's outside code when it starts, since the files may change and the objects will be gone."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path

from kmexp.methods import loading
from kmexp.methods.portable.imports import follow_imports, root_of
from kmexp.methods.portable.writing import NotWritableError, SourceWriter

FOLDER = "code"


@dataclass
class PortableCode:
    references: list[str] = field(default_factory=list)  # one for each that was given, now relative to a bundle
    files: dict[str, str] = field(default_factory=dict)
    requirements: dict[str, str] = field(default_factory=dict)  # the version of each installed package that it needs
    problem: str = ""  # why it cannot travel


def gather(references: Sequence[str], handed_over: Iterable[object]) -> PortableCode:
    """`handed_over` holds the object for each reference that has no file or module, in order."""
    gatherer = _Gatherer()
    objects = iter(handed_over)
    try:
        portable = []
        for reference in references:
            place, _, name = reference.rpartition(":")
            if place == loading.INSTANCE:
                reference = gatherer.of_object(name, next(objects))
            elif place.endswith(".py"):
                reference = gatherer.of_file(Path(place), name)
            elif place:
                reference = gatherer.of_module(place, name)
            portable.append(reference)
    except NotWritableError as error:
        return PortableCode(problem=f"{name} holds {error}. Define it in a file, and name it as FILE.py:{name}.")
    except (OSError, SyntaxError, ValueError, RecursionError) as error:  # the experiment itself must run all the same
        return PortableCode(problem=f"The code of {name} could not be read: {error}")
    return PortableCode(portable, gatherer.files, _versions(gatherer.installed))


class _Gatherer:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.installed: set[str] = set()

    def of_file(self, path: Path, name: str) -> str:
        file = self._add(path.name, path.read_bytes(), [path.parent])
        return f"{file}:{name}"

    def of_module(self, module: str, name: str) -> str:
        root = root_of(module)
        if root is None:
            self.installed.add(module.partition(".")[0])
            return f"{module}:{name}"
        source = f"from {module} import {name.partition('.')[0]}\n"
        file = self._add(f"given_{loading.class_name(name)}.py", source.encode(), [root])
        return f"{file}:{name}"

    def of_object(self, name: str, value: object) -> str:
        writer = SourceWriter()
        source = writer.module_with(name, value)
        roots = list(dict.fromkeys(filter(None, map(root_of, sorted(writer.modules)))))
        self.installed |= {module.partition(".")[0] for module in writer.modules}
        file = self._add(f"given_{name}.py", source.encode(), roots)
        return f"{file}:given.{name}"

    def _add(self, name: str, source: bytes, roots: list[Path]) -> str:
        """A file and those that it imports go into the first folder in which they clash with nothing."""
        files = {name: source}
        for root in roots:
            imported, elsewhere = follow_imports(source, root)
            files |= imported
            self.installed |= elsewhere
        texts = {name: _text(content) for name, content in files.items()}
        folder = FOLDER
        number = 1
        while any(self.files.get(f"{folder}/{name}", text) != text for name, text in texts.items()):
            number += 1
            folder = f"{FOLDER}/{number}"
        self.files |= {f"{folder}/{name}": text for name, text in texts.items()}
        return f"{folder}/{name}"


def _text(source: bytes) -> str:
    """Any bytes survive as Latin-1, so a file is stored and written back whatever its own encoding."""
    return source.decode("latin-1")


def _versions(modules: set[str]) -> dict[str, str]:
    third_party = frozenset(modules - sys.stdlib_module_names)
    return {name: version(name) for name in _packages_with(third_party)} if third_party else {}


@cache
def _packages_with(modules: frozenset[str]) -> list[str]:
    """The installed packages that provide these modules. Finding them reads every package's list of files."""
    providers = packages_distributions()
    packages: list[str] = []
    for module in sorted(modules):
        packages += providers.get(module, [])
    return packages
