"""From what a spec lists as its scores to their functions."""

import re
from collections.abc import Callable, Collection

from kmexp.base.errors import InputError
from kmexp.methods import digests, loading
from kmexp.methods.own_scores import OwnScore


def own_scores(given: object, taken: Collection[str], may_import: bool) -> tuple[tuple[str, ...], list[OwnScore]]:
    """The references to store, and the functions. `taken` holds the names that the table of fits has already.

    Without `may_import`, only what the process was started with is loaded, whatever is asked for.
    """
    entries = dict.fromkeys(given) if isinstance(given, list | tuple) else [given]
    references = []
    scores: list[OwnScore] = []
    for entry in entries:
        reference = _reference(entry)
        name = loading.class_name(reference)
        if name in taken or name in (score.name for score in scores):
            raise InputError(f"The table of fits has a column {name!r} already. Rename the function.", about="scores")
        function = entry if callable(entry) else _loaded(reference, may_import)
        references.append(reference)
        scores.append(OwnScore(name, function, digests.function_digest(function)))
    return tuple(references), scores


def _reference(entry: object) -> str:
    if isinstance(entry, str):
        return loading.offered_scores().get(entry) or loading.in_full(entry.strip())
    name = getattr(entry, "__name__", "")
    if not callable(entry) or not re.fullmatch(r"\w+", name):
        raise InputError("Give a function that was made with def, since its name heads its column.", about="scores")
    return f"{loading.INSTANCE}:{name}"


def _loaded(reference: str, may_import: bool) -> Callable[..., object]:
    name = loading.class_name(reference)
    if reference.startswith(f"{loading.INSTANCE}:"):
        problem = f"{name} was handed over in Python, and can run only from there."
    elif not may_import and reference not in loading.offered_scores().values():
        problem = f"{name} was not named when the dashboard started, so it cannot run here."
    elif ":" not in reference:
        problem = f"Name a function as FILE.py:function or package.module:function, not {reference!r}."
    else:
        return loading.load_function(reference)
    raise InputError(problem, about="scores")
