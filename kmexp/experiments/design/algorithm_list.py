"""From what a spec lists as its algorithms to their names and definitions."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from kmexp.base.errors import InputError
from kmexp.experiments.design.ranges import as_list
from kmexp.methods import loading
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.methods.declared import class_of, is_cache_folder
from kmexp.methods.estimator import Algorithm
from kmexp.methods.outside import check_clusterer, outside_algorithm


def names_of(references: Sequence[str]) -> list[str]:
    """An outside algorithm goes by its class's name, with a number from the second of that name on."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(loading.class_name, references):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return names


def resolve_algorithms(
    given: object, swept: Collection[str], may_import: bool, in_format_2: bool = False
) -> tuple[tuple[str, ...], Mapping[str, Algorithm]]:
    """The references to store, and each one's definition by name. `swept` holds names such as `Class.parameter`.

    Without `may_import`, only what the process was started with is loaded, whatever is asked for.
    """
    entries = _entries(given)
    if not entries:
        raise InputError("Give at least one value.", about="algorithms")
    references = tuple(
        entry if isinstance(entry, str) else f"{loading.INSTANCE}:{class_of(entry).__name__}" for entry in entries
    )
    for entry in entries:
        if isinstance(entry, str):
            _check_allowed(entry, may_import)
    definitions = {}
    for name, entry in zip(names_of(references), entries, strict=True):
        if isinstance(entry, str) and entry in ALGORITHMS:
            definitions[name] = ALGORITHMS[entry]
        else:
            own = [key.removeprefix(f"{name}.") for key in swept if key.startswith(f"{name}.")]
            if not may_import:
                _check_no_cache_folder(name, own)
            source = loading.load_estimator(entry) if isinstance(entry, str) else entry
            definitions[name] = outside_algorithm(name, source, own, in_format_2)
    return references, definitions


def loaded(given: object, may_import: bool) -> dict[str, object]:
    """By reference, the outside estimators that are named. Their parameters can still be set after this."""
    estimators = {}
    for reference in (str(entry) for entry in _entries(given) if entry not in ALGORITHMS):
        _check_allowed(reference, may_import)
        estimators[reference] = loading.load_estimator(reference)
        check_clusterer(loading.class_name(reference), estimators[reference])
    return estimators


def _entries(given: object) -> list[object]:
    entries: list[object] = []
    for part in as_list(given):
        if isinstance(part, str | int | float | dict | list | None):
            for reference in dict.fromkeys(map(_reference, _split(str(part)))):
                # Two estimators from Python can be of one class, and so have one reference.
                if reference not in entries or loading.INSTANCE in reference:
                    entries.append(reference)
        else:
            entries.append(part)
    return entries


def _split(text: str) -> list[str]:
    """A path may hold spaces, so they separate only built-in names."""
    colons_outside_drives = text.count(":") - text.count(":\\")
    if colons_outside_drives == 1 and re.fullmatch(r"(/|\w:\\).*\.py:[\w.]+", text):
        return [text]  # a whole path, as it is stored, which may hold commas too
    words: list[str] = []
    for piece in re.split(r"[,;]", text):
        words += [piece.strip()] if ".py:" in piece else piece.split()
    return words


def _reference(word: str) -> str:
    if word.lower() in ALGORITHMS:
        return word.lower()
    offered = loading.offered()
    by_class = {loading.class_name(reference): reference for reference in offered.values()}
    return (by_class | offered).get(word) or loading.in_full(word)


def _check_allowed(reference: str, may_import: bool) -> None:
    if reference in ALGORITHMS or reference in loading.offered().values():
        return
    name = loading.class_name(reference)
    known = ", ".join([*ALGORITHMS, *loading.offered()])
    if reference.startswith(f"{loading.INSTANCE}:"):
        problem = f"{name} was handed over in Python, and can run only from there."
    elif ":" not in reference:
        also = ", or name a class as FILE.py:Class or package.module:Class" if may_import else ""
        problem = f"Unknown algorithm {reference!r}. Choose from: {known}{also}."
    elif may_import:
        return
    else:
        problem = f"{name} was not installed or named when the dashboard started, so it cannot run here."
    raise InputError(problem, about="algorithms")


def _check_no_cache_folder(name: str, paths: Sequence[str]) -> None:
    for path in filter(is_cache_folder, paths):
        raise InputError(f"{name}.{path} names a folder on the server, so the dashboard cannot set it.", about="set")
