"""From a spec to its fits, with no duplicates: a parameter multiplies only the algorithms that use it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import Any

from kmexp.datasets.errors import InputError
from kmexp.experiments.algorithms import ALGORITHMS
from kmexp.experiments.spec import Spec
from kmexp.experiments.values import MOST_FITS

# The columns of a result table that a sweep can vary, besides the algorithm.
PARAMETERS = {
    "n_rows": "Rows",
    "k": "k",
    "beta_multiple": "β (× auto)",
    "outliers": "Share of outliers",
    "init": "Start",
    "search": "Search",
    "tol": "Tolerance",
    "max_iter": "Iteration limit",
    "features": "Feature set",
    "scaling": "Scaling",
}
Sizes = Mapping[str, Sequence[int]]  # for each feature set


@dataclass(frozen=True)
class Fit:
    """A parameter that does not apply to the algorithm is None."""

    fit: int
    algorithm: str
    init: str | None = None
    search: str | None = None
    tol: float | None = None
    max_iter: int | None = None
    beta_multiple: float | None = None


@dataclass(frozen=True)
class Trial:
    """Paired fits: the same rows and the same start, run back to back in one place."""

    features: str
    scaling: str
    n_rows: int
    outliers: float
    k: int
    repeat: int
    fits: tuple[Fit, ...]


def _choices(spec: Spec, algorithm: str) -> dict[str, Sequence[Any]]:
    """The values that an algorithm takes for each parameter that it uses."""
    definition = ALGORITHMS[algorithm]
    starts = [start for start in spec.init if start != "grow" or definition.can_grow]
    every = {
        "init": starts,
        "search": spec.search,
        "tol": spec.tol,
        "max_iter": spec.max_iter,
        "beta_multiple": spec.beta,
    }
    return {name: every[name] for name in definition.parameters}


def count_fits(spec: Spec, slices: int) -> int:
    """The number of fits over that many slices, without expanding the grid. Refuses a sweep past the limit."""
    variants = {name: math.prod(map(len, _choices(spec, name).values())) for name in spec.algorithms}
    if idle := [name for name, number in variants.items() if not number]:
        raise InputError(f"init: {idle[0]} cannot use the start 'grow'. Add another start, or leave {idle[0]} out.")
    total = slices * len(spec.scaling) * len(spec.outliers) * len(spec.k) * spec.repeats * sum(variants.values())
    if total > MOST_FITS:
        raise InputError(
            f"This sweep has {total:,} fits, above the limit of {MOST_FITS:,}. Use fewer values or repeats."
        )
    return total


def trials(spec: Spec, sizes: Sizes) -> Iterator[Trial]:
    """Every trial, small slices first. Resuming relies on this numbering, so it is part of the store's format."""
    pairings = _pairings(spec)
    numbers = count()
    for features, scaling in product(sizes, spec.scaling):
        for rows, share, k, pairing, repeat in product(
            sizes[features], spec.outliers, spec.k, pairings, range(spec.repeats)
        ):
            fits = tuple(Fit(next(numbers), algorithm, **settings) for algorithm, settings in pairing)
            yield Trial(features, scaling, rows, share, k, repeat, fits)


def _pairings(spec: Spec) -> list[list[tuple[str, dict[str, Any]]]]:
    """Fits grouped by the settings of the loop. One that ignores a setting joins the group with its first value."""
    first = {"init": spec.init[0], "search": spec.search[0], "tol": spec.tol[0], "max_iter": spec.max_iter[0]}
    groups: dict[tuple[Any, ...], list[tuple[str, dict[str, Any]]]] = {}
    for algorithm in spec.algorithms:
        choices = _choices(spec, algorithm)
        for values in product(*choices.values()):
            settings = dict(zip(choices, values, strict=True))
            key = tuple(settings.get(name, value) for name, value in first.items())
            groups.setdefault(key, []).append((algorithm, settings))
    return list(groups.values())
